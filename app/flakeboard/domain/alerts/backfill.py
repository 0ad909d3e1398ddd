"""Tells what has just happened from history that has only just been learned."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from flakeboard.domain.history import Upload

LATE = timedelta(hours=12)  # from its start to its arrival: longer than a nightly suite takes
# A new project's first uploads are likely to be an import, so they are held to a stricter rule.
SETTLING = timedelta(minutes=15)
# So many old runs so close together are an import, whose recent end is no news either.
IMPORT_SIZE = 5
IMPORT_PAUSE = timedelta(minutes=5)
FRESH = timedelta(hours=1)  # what happened within this time is news even during an import


@dataclass(frozen=True, slots=True)
class Watch:
    """Where the last pass left off."""

    began_at: datetime  # when the project's first upload arrived
    newest_upload: int
    basis: str  # the release and the settings with which it judged


@dataclass(frozen=True, slots=True)
class Pass:
    rereads_history: bool  # after an import or a change of rules, so most of what it finds is old
    live: frozenset[int]  # uploads that are new, and of runs that have just happened
    watch: Watch
    only_imports: bool = False  # nothing else has arrived since the last pass


def read_pass(earlier: Watch | None, uploads: Sequence[Upload], basis: str, now: datetime) -> Pass:
    """`uploads` are those in the window, and there is at least one."""
    seen = earlier.newest_upload if earlier else 0
    began_at = earlier.began_at if earlier else min(upload.received_at for upload in uploads)
    arrived = [upload for upload in uploads if upload.id > seen]
    watch = Watch(began_at, max((upload.id for upload in arrived), default=seen), basis)
    only_imports = bool(arrived) and all(each.origin.imported for each in arrived)
    if earlier is None or only_imports:
        return Pass(True, frozenset(), watch, only_imports)

    since = min((upload.received_at for upload in arrived), default=now) - IMPORT_PAUSE
    old = [each for each in uploads if each.received_at >= since and not is_live(each, began_at)]
    importing = len({each.run for each in old}) >= IMPORT_SIZE
    # A laptop that sends a week of spooled runs says nothing about what arrives from CI meanwhile.
    imported_envs = {each.origin.env for each in old} if importing else set()
    live = frozenset(
        each.id
        for each in arrived
        if is_live(each, began_at) and (each.origin.env not in imported_envs or _is_fresh(each))
    )
    return Pass(importing or earlier.basis != basis, live, watch)


def is_live(upload: Upload, began_at: datetime) -> bool:
    origin, settling = upload.origin, upload.received_at - began_at < SETTLING
    if origin.imported:
        return False
    if origin.started_at:
        return upload.received_at - origin.started_at <= (SETTLING if settling else LATE)
    # An imported report with no date names no job and no commit either.
    return not settling and bool(origin.run or origin.commit)


def _is_fresh(upload: Upload) -> bool:
    started_at = upload.origin.started_at
    return started_at is not None and upload.received_at - started_at <= FRESH
