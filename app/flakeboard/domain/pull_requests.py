"""Which uploads belong to a pull request's latest push."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from flakeboard.domain.history import Upload
from flakeboard.domain.origin import Env, Origin
from flakeboard.domain.records import StoredUpload


def head_of(origin: Origin) -> str | None:
    """The author's commit. Each job may test a trial merge of its own."""
    return origin.head_commit or origin.commit


def job_of(origin: Origin) -> str:
    return ", ".join(filter(None, (origin.shard, origin.variant)))


def pushes(uploads: Sequence[StoredUpload]) -> list[list[StoredUpload]]:
    """The uploads of each push, oldest first. Local ones count only where CI has sent none."""
    in_ci = [each for each in uploads if each.upload.origin.env is Env.CI]
    by_head: dict[str | int, list[StoredUpload]] = defaultdict(list)
    for each in sorted(in_ci or uploads, key=lambda each: _moment(each.upload)):
        by_head[head_of(each.upload.origin) or each.upload.run].append(each)
    return sorted(by_head.values(), key=_pushed_at)


def _pushed_at(push: Sequence[StoredUpload]) -> tuple[datetime, int]:
    """A slow job or a re-run of an old push does not make it new. Pushing it again starts its first job."""
    first = push[0].upload
    again = (
        each.upload
        for each in push
        if job_of(each.upload.origin) == job_of(first.origin) and (each.upload.origin.run_attempt or 1) == 1
    )
    return max(map(_moment, [first, *again]))


def _moment(upload: Upload) -> tuple[datetime, int]:
    return upload.run_at or upload.at, upload.run


def is_later_run(upload: Upload, than: Upload) -> bool:
    one, other = upload.origin, than.origin
    if one.run and one.run == other.run:
        return (one.run_attempt or 1) > (other.run_attempt or 1)
    return _moment(upload) > _moment(than)


def awaited_jobs(latest: Sequence[StoredUpload], before: Sequence[StoredUpload]) -> list[str]:
    """Those that had failures on the push before, and have sent nothing for the latest."""
    failed = {job_of(each.upload.origin) for each in before if each.contents.attempts.failed}
    return sorted(failed - {job_of(each.upload.origin) for each in latest} - {""})
