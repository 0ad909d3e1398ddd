"""Tells what has just happened from history that has only just been learned."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from flakeboard.domain.history import Upload

LATE = timedelta(hours=12)  # from its start to its arrival: longer than a nightly suite takes
# A new project's first uploads are likely to be an import, so they are held to a stricter rule.
SETTLING = timedelta(minutes=15)
# So many old runs so close together are an import, whose other runs are no news either.
IMPORT_SIZE = 5
IMPORT_PAUSE = timedelta(minutes=5)


@dataclass(frozen=True, slots=True)
class Watch:
    """Where the last pass left off."""

    began_at: datetime  # when the project's first upload arrived
    newest_upload: int
    basis: str  # the release and the settings with which it judged


@dataclass(frozen=True, slots=True)
class Pass:
    quiet: bool  # whatever it found is history
    live: frozenset[int]  # uploads that are new, and of runs that have just happened
    watch: Watch


def read_pass(earlier: Watch | None, uploads: Sequence[Upload], basis: str, now: datetime) -> Pass:
    """`uploads` are those in the window, and there is at least one."""
    seen = earlier.newest_upload if earlier else 0
    began_at = earlier.began_at if earlier else min(upload.received_at for upload in uploads)
    arrived = [upload for upload in uploads if upload.id > seen]
    live = frozenset(upload.id for upload in arrived if is_live(upload, began_at))
    watch = Watch(began_at, max((upload.id for upload in arrived), default=seen), basis)

    since = min((upload.received_at for upload in arrived), default=now) - IMPORT_PAUSE
    old_runs = {each.run for each in uploads if each.received_at >= since and not is_live(each, began_at)}
    importing = bool(arrived) and (not live or len(old_runs) >= IMPORT_SIZE)
    return Pass(earlier is None or earlier.basis != basis or importing, live, watch)


def is_live(upload: Upload, began_at: datetime) -> bool:
    origin, settling = upload.origin, upload.received_at - began_at < SETTLING
    if origin.started_at:
        return upload.received_at - origin.started_at <= (SETTLING if settling else LATE)
    # An imported report with no date names no job and no commit either.
    return not settling and bool(origin.run or origin.commit)
