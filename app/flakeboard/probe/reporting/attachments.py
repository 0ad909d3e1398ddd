"""Sends the files of failed attempts once their upload is stored, so that no file can cost the results."""

from __future__ import annotations

import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .config import ServerConfig
from .deadline import Deadline
from .transport import InvalidRequestError, ServerError, UnreachableError, exchange

_SLOWEST_SENDING = 1_000_000  # bytes a second
_NAMES_SHOWN = 3
_NO_SUCH_ROUTE = (403, 404)  # an upload token is not told which routes there are
_NO_LINK_NO_WAIT = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


@dataclass(frozen=True)
class LocalFile:
    path: str  # as the report wrote it
    file: Path  # with no link in it
    size: int

    def read(self, attached: Attached) -> bytes | None:
        """None if it cannot be had, which is noted in `attached`."""
        try:
            return self._read()
        except OSError as error:
            attached.leave_out(f"It cannot be read: {error.strerror or error}.", self.path)
            return None

    def _read(self) -> bytes:
        """Checks it again once it is open, since tests may leave processes behind."""
        with open(
            self.file, "rb", opener=lambda path, flags: os.open(path, flags | _NO_LINK_NO_WAIT)
        ) as file:
            status = os.fstat(file.fileno())
            is_in_place = self.file.resolve() == self.file and os.path.samestat(status, self.file.lstat())
            if not (is_in_place and stat.S_ISREG(status.st_mode)):
                raise OSError("it has been replaced")
            return file.read(self.size)


@dataclass
class Attached:
    sent: int = 0
    left_out: dict[str, list[str]] = field(default_factory=dict)  # paths, under a sentence that says why
    obstacle: UnreachableError | None = None  # why the others were not sent

    def leave_out(self, why: str, *paths: str) -> None:
        self.left_out.setdefault(why, []).extend(paths)

    @property
    def warnings(self) -> list[str]:
        return [f"{_listed(paths)} left out. {why}" for why, paths in self.left_out.items() if paths]


def _listed(paths: Sequence[str]) -> str:
    if len(paths) == 1:
        return f"The attachment {paths[0]!r} was"
    more = f" and {len(paths) - _NAMES_SHOWN:,} more" if len(paths) > _NAMES_SHOWN else ""
    return f"The attachments {', '.join(map(repr, paths[:_NAMES_SHOWN]))}{more} were"


def smallest_first(files: Sequence[LocalFile]) -> list[LocalFile]:
    """Where there is no room for all, many screenshots tell more than one video."""
    return sorted(files, key=lambda each: each.size)


def send_attachments(
    destination: ServerConfig, project: str, upload_id: int, files: Sequence[LocalFile], attached: Attached
) -> None:
    """Notes in `attached` what became of them. They have time of their own, and take none of the gate's."""
    if not files:
        return
    destination = replace(destination, deadline=Deadline(destination.deadline.seconds))
    route = f"/api/v1/projects/{project}/uploads/{upload_id}"
    waiting = smallest_first(files)
    try:
        missing = exchange(destination, "GET", f"{route}/missing-attachments")
        wanted, (room, limit) = set(missing["paths"]), _room(missing["room"])
        waiting = [each for each in waiting if each.path in wanted]
        while waiting and waiting[0].size <= room:
            if answer := _put(destination, route, waiting[0], attached):
                room, limit = _room(answer)
            del waiting[0]
    except UnreachableError as error:
        attached.obstacle = error
        return
    except ServerError as error:
        is_old = error.status in _NO_SUCH_ROUTE and not attached.sent
        limit = "The server is too old to keep attachments: upgrade it." if is_old else str(error)
    except (KeyError, TypeError, ValueError):
        limit = f"{destination.url} answered, but not as Flakeboard does."
    attached.leave_out(limit, *(each.path for each in waiting))


def _room(answer: Any) -> tuple[float, str]:
    return float(answer["bytes"]), str(answer["limit"])


def _put(destination: ServerConfig, route: str, file: LocalFile, attached: Attached) -> Any:
    if (content := file.read(attached)) is None:
        return None
    destination.deadline.left += file.size / _SLOWEST_SENDING
    query, kind = {"path": file.path}, "application/octet-stream"
    try:
        answer = exchange(destination, "PUT", f"{route}/attachments", query, content, kind)
    except InvalidRequestError as error:
        attached.leave_out(str(error), file.path)
        return None
    attached.sent += 1
    return answer
