"""What a few chosen tests did, upload by upload, for drawing their histories."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isnan

from flakeboard.domain.findings import Assessment, Mark, Standing
from flakeboard.domain.history import NO_ID, Attempts, Upload
from flakeboard.domain.parsed_reports import Outcome

HISTORY_LENGTH = 60
FAILING_MARKS = (Mark.FAILED, Mark.PASSED_ON_RETRY, Mark.SET_ASIDE)

_WORST_FIRST = (*FAILING_MARKS, Mark.PASSED, Mark.SKIPPED)
_MARK_OF = {Outcome.PASSED: Mark.PASSED, Outcome.FAILED: Mark.FAILED, Outcome.SKIPPED: Mark.SKIPPED}


@dataclass(frozen=True, slots=True)
class Appearance:
    """A first attempt together with its retries."""

    test: int
    inner_variant: int
    mark: Mark
    seconds: float | None  # of the last attempt


@dataclass(frozen=True, slots=True)
class HistoryEntry:
    upload: Upload
    variant: str
    mark: Mark
    seconds: float | None
    not_counted_as: Standing | None = None


def appearances(attempts: Attempts, lineage: Mapping[int, int]) -> list[Appearance]:
    """`lineage` maps each id among the attempts to the test that it counts as."""
    found: list[Appearance] = []
    latest: dict[tuple[int, int], int] = {}
    variants = [NO_ID] * len(attempts) if attempts.variant is None else attempts.variant.tolist()
    columns = (each.tolist() for each in (attempts.test, attempts.outcome, attempts.seconds, attempts.retry))
    for variant, test, outcome, duration, retry in zip(variants, *columns, strict=True):
        mark, seconds = _MARK_OF[outcome], None if isnan(duration) else duration
        if retry and (index := latest.get((test, variant))) is not None:
            found[index] = replace(found[index], mark=_after_retry(found[index].mark, mark), seconds=seconds)
        else:
            latest[test, variant] = len(found)
            found.append(Appearance(lineage[test], variant, mark, seconds))
    return found


def _after_retry(before: Mark, retry: Mark) -> Mark:
    if before is Mark.FAILED and retry is Mark.PASSED:
        return Mark.PASSED_ON_RETRY
    return worst([before, retry])


def worst(marks: Iterable[Mark]) -> Mark:
    """The one mark that stands for several, such as those of a run's variants."""
    return min(marks, key=_WORST_FIRST.index)


def judged(seen: Iterable[tuple[Upload, Appearance]], assessment: Assessment) -> Iterator[HistoryEntry]:
    """One test's appearances, with the failures that are no flakes marked as set aside.

    A test that is broken, or that always fails somewhere, keeps its failures: its page is about them.
    """
    standings = {(failure.upload, failure.variant): failure.standing for failure in assessment.failures}
    for upload, appearance in seen:
        variant = upload.variant_name(appearance.inner_variant)
        standing = standings.get((upload.id, variant)) if appearance.mark in FAILING_MARKS else None
        mark = Mark.SET_ASIDE if standing in (Standing.OUTAGE, Standing.WORK_IN_PROGRESS) else appearance.mark
        reason = None if standing is Standing.COUNTED else standing
        yield HistoryEntry(upload, variant, mark, appearance.seconds, reason)


def pass_on_same_code(failed: Upload, histories: Iterable[Sequence[HistoryEntry]]) -> HistoryEntry | None:
    """The one most like the failure: its own retry, then one in its variant, then the nearest in time."""

    def is_same_code(upload: Upload) -> bool:
        one, other = failed.origin, upload.origin
        return bool(one.commit) and one.commit == other.commit and not (one.dirty or other.dirty)

    passes = (
        entry
        for entries in histories
        for entry in entries
        if (entry.mark is Mark.PASSED_ON_RETRY and entry.upload.id == failed.id)
        or (entry.mark is Mark.PASSED and is_same_code(entry.upload))
    )
    return min(
        passes,
        key=lambda entry: (
            entry.mark is not Mark.PASSED_ON_RETRY,
            entry.upload.origin.variant != failed.origin.variant,
            abs(entry.upload.at - failed.at),
        ),
        default=None,
    )
