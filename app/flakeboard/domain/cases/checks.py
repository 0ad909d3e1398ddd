"""One test function after its fix: the clean runs that it has, and any relapse."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice

from flakeboard.domain.cases.ancestry import Trace
from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.company import lacks, suspects_of
from flakeboard.domain.cases.members import FAILURES, FindingKind, Member
from flakeboard.domain.cases.odds import FEWEST_RUNS, clean_runs_needed
from flakeboard.domain.cases.proof import Check, Record, Uncounted
from flakeboard.domain.cases.record import RecordIndex, extended, functions_of, record_of
from flakeboard.domain.cases.sightings import Sight, Sighting, sightings_of
from flakeboard.domain.cases.survey import Survey
from flakeboard.domain.history import Upload

RUNS_FOR_PACE = 50


@dataclass(slots=True)
class _Progress:
    """One test's runs with the fix, up to any relapse."""

    clean_times: list[int]
    uncounted: Counter[Uncounted] = field(default_factory=Counter)
    relapse: Sighting | None = None
    novel: list[Sighting] = field(default_factory=list)  # failures with a new signature


@dataclass(frozen=True, slots=True)
class Checked:
    check: Check
    relapse: Sighting | None
    novel: Sequence[Sighting]


def check_functions(case: Case, members: Sequence[Member], trace: Trace, survey: Survey) -> list[Checked]:
    checks = case.verification.checks if case.verification else ()
    of_checks, remembered = RecordIndex(check.record for check in checks), RecordIndex(case.records)
    checked = []
    for function in functions_of(members):
        place = of_checks.place_of(function)
        earlier = None if place is None else checks[place]
        checked.append(_check_function(case, function, earlier, remembered.find(function), trace, survey))
    return checked


def _check_function(
    case: Case,
    members: Sequence[Member],
    earlier: Check | None,
    remembered: Record | None,
    trace: Trace,
    survey: Survey,
) -> Checked:
    kept = earlier.record if earlier else None
    records = filter(None, (kept, remembered))
    suspects = suspects_of(members, survey) or next((each.suspects for each in records if each.suspects), ())
    sightings = {member.test: sightings_of(member, survey, suspects) for member in members}
    pooled = [each for own in sightings.values() for each in own]
    record = _record(case, members, pooled, kept, remembered, trace, survey)
    record = replace(record, suspects=suspects)
    needed = _needed(record)

    tallies = {}
    for test, own in sightings.items():
        times = earlier.clean_times.get(test, ()) if earlier else ()
        tally = _Progress([time for time in times if time < int(survey.start.timestamp())])
        _count(tally, own, record, needed, trace, survey, proven=case.verified)
        tallies[test] = tally

    failing = set(record.failing_tests)
    required = [test for test in tallies if test in failing] or list(tallies)
    slowest = min(required, key=lambda test: len(tallies[test].clean_times))
    clean = len(tallies[slowest].clean_times)
    if needed and clean < needed and (cached := cached_with_fix(slowest, trace, survey)):
        tallies[slowest].uncounted[Uncounted.CACHED] = len({upload.run for upload in cached})
    check = Check(
        record=record,
        needed=needed,
        clean=clean,
        slowest_test=slowest,
        uncounted=dict(tallies[slowest].uncounted),
        wait_seconds=None if needed is None else _wait(needed - clean, sightings[slowest], record, survey),
        clean_times={test: tuple(tallies[test].clean_times) for test in required},
    )
    relapses = (tally.relapse for tally in tallies.values() if tally.relapse)
    first = min(relapses, key=lambda each: each.execution.upload.at, default=None)
    return Checked(check, first, [each for tally in tallies.values() for each in tally.novel])


def cached_with_fix(test: int, trace: Trace, survey: Survey) -> list[Upload]:
    return [upload for upload in survey.cached_in(test) if upload.id in trace.uploads]


def _needed(record: Record) -> int | None:
    if record.topic != FAILURES:
        return FEWEST_RUNS
    return clean_runs_needed(record.failures, record.runs) if record.failures else None


def _record(
    case: Case,
    members: Sequence[Member],
    sightings: Sequence[Sighting],
    kept: Record | None,
    remembered: Record | None,
    trace: Trace,
    survey: Survey,
) -> Record:
    seen_at = trace.whereabouts.seen_at
    old_code = [each for each in sightings if each.execution.upload.id not in trace.uploads]
    before = [each for each in old_code if seen_at is None or each.execution.upload.at <= seen_at]
    last_fix_at = case.refuted[-1].fix_seen_at if case.refuted else None
    record = record_of(members, before, survey, (kept, remembered), last_fix_at)

    slid = kept is not None and kept.failures > 0 and kept.since is not None and kept.since < survey.start
    stored = kept if slid or (kept and kept.failures and not remembered) else remembered
    # Once a test passes where it never did, the analysis reads its old failures there as unfinished work.
    reread = members[0].finding.kind is not FindingKind.FLAKY and stored and stored.failures > record.failures
    if stored and _stands_in(stored, record, seen_at, better=slid or bool(reread)):
        failing = {*stored.failing_tests, *record.failing_tests}
        record = replace(
            extended(stored, before, survey), tests=record.tests, failing_tests=tuple(sorted(failing))
        )
    elif not record.failures and any(each.sight is Sight.SHOWN for each in old_code):
        # It has failed only on branches that lack the fix, since the fix was first seen.
        record = record_of(members, old_code, survey, (kept, remembered))

    # Code without the fix goes on showing how the old failure can read.
    known = {*record.signatures, *_signatures(old_code, Sight.SHOWN)} or _signatures(before, Sight.DOUBTFUL)
    return replace(record, signatures=tuple(sorted(known)))


def _stands_in(stored: Record, fresh: Record, seen_at: datetime | None, *, better: bool) -> bool:
    """Whether a record from an earlier pass takes the place of what the window now gives."""
    if seen_at is not None and stored.since is not None and stored.since >= seen_at:
        return False
    before_fix = seen_at is None or (stored.until is not None and stored.until <= seen_at)
    return not fresh.failures or (better and before_fix and stored.tests == fresh.tests)


def _signatures(sightings: Sequence[Sighting], sight: Sight) -> set[int]:
    return {signature for each in sightings if each.sight is sight for signature in each.signatures}


def _count(
    tally: _Progress,
    sightings: Sequence[Sighting],
    record: Record,
    needed: int | None,
    trace: Trace,
    survey: Survey,
    *,
    proven: bool,
) -> None:
    seen_at = trace.whereabouts.seen_at
    for each in sightings:
        upload = each.execution.upload
        enough = proven or (needed is not None and len(tally.clean_times) >= needed)
        if upload.id not in trace.uploads:
            if seen_at is not None and upload.at > seen_at and not enough:
                tally.uncounted[Uncounted.WITHOUT_FIX] += 1
            continue
        sight = _against(record, each, survey, proven=enough)
        if sight is Uncounted.OTHER_FAILURE and each.sight is Sight.SHOWN:
            tally.novel.append(each)
        if sight is Sight.SHOWN or (sight is Sight.DOUBTFUL and _is_finished(each, trace, survey)):
            tally.relapse = each
            return
        if enough:
            continue
        if isinstance(sight, Uncounted):
            tally.uncounted[sight] += 1
        elif sight is Sight.DOUBTFUL:
            tally.uncounted[Uncounted.BEFORE_DOUBT] += len(tally.clean_times) + 1
            tally.clean_times.clear()
        elif needed is not None:
            tally.clean_times.append(int(upload.at.timestamp()))


def _against(record: Record, sighting: Sighting, survey: Survey, *, proven: bool) -> Sight | Uncounted:
    """The old failure counts wherever it shows. Its absence counts only where it used to show."""
    if sighting.sight is Sight.AWAY:
        return _unlike(record, sighting, survey) or Sight.AWAY
    signatures = sighting.signatures
    can_tell = record.topic == FAILURES and record.signatures and signatures and not record.any_signature
    # A fix often edits the line that failed, so until it is proven the same error refutes it from any place.
    ways = set if proven else survey.errors
    if (
        isinstance(sighting.sight, Sight)
        and can_tell
        and ways(signatures).isdisjoint(ways(record.signatures))
    ):
        return Uncounted.OTHER_FAILURE
    return sighting.sight


def _unlike(record: Record, sighting: Sighting, survey: Survey) -> Uncounted | None:
    """How its run differs from those in which the finding showed."""
    upload = sighting.execution.upload
    if not record.conditions.include(upload.origin.env, sighting.execution.variant, upload.origin.host):
        return Uncounted.OTHER_CONDITIONS
    return lacks(record.conditions.company, upload, survey, order_matters=sighting.order_matters)


def _is_finished(sighting: Sighting, trace: Trace, survey: Survey) -> bool:
    """Whether it ran the fix as claimed or as merged, with nobody's unfinished work on top."""
    origin = sighting.execution.upload.origin
    is_fix = trace.fix.is_commit(origin.commit) or trace.fix.is_commit(origin.head_commit)
    return not origin.dirty and (is_fix or survey.codebase.on_default_branch(origin))


def _wait(remaining: int, sightings: Sequence[Sighting], record: Record, survey: Survey) -> float | None:
    if remaining <= 0:
        return 0.0
    counted = (
        each
        for each in reversed(sightings)
        if isinstance(each.sight, Sight) and not _unlike(record, each, survey)
    )
    recent = [each.execution.upload.at for each in islice(counted, RUNS_FOR_PACE)]
    if len(recent) < 2:
        return None
    # Up to the project's newest run, so that the wait grows when the test stops running.
    return float(round(remaining * (survey.end - recent[-1]).total_seconds() / (len(recent) - 1)))
