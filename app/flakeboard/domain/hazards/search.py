"""What tests do that they should not, and whether they still do it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache

import numpy as np

from flakeboard.domain.analysis.arrays import NONE
from flakeboard.domain.analysis.result import Analysis
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.analysis.verdicts.reasons import assess_quiet
from flakeboard.domain.findings import Assessment, Hazard, HazardKind
from flakeboard.domain.hazards.naming import random_names, scratch_folders
from flakeboard.domain.hazards.observations import parse_observation
from flakeboard.domain.hazards.resources import hazards_of
from flakeboard.domain.history import Attempts, Integers, Upload
from flakeboard.domain.origin import Env
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.domain.wording import WHERE

# A machine that has not run a test for this long no longer speaks for it, nor does a deleted test.
RECENT = timedelta(days=14)
# The latest runs of a test that are weighed in each place. A hazard rarer than one in this many lapses.
RUNS_WEIGHED = 50
# A hazard has ceased once so long a silence would come by chance less often than this.
CHANCE_OF_SILENCE = 0.05

_GRAVEST_FIRST = (
    HazardKind.WRITES_LIVE_STATE,
    HazardKind.SHARED_SERVER,
    HazardKind.LEAKS_STATE,
    HazardKind.READS_LIVE_STATE,
)
_SEEN_IN = "Seen in"

_Key = tuple[HazardKind, str]
_Shown = Mapping[_Key, Hazard]
# Live state belongs to a machine, so each developer's is judged apart. CI's machines are interchangeable.
_Place = tuple[Env, str | None, str | None]


@dataclass(frozen=True, slots=True, eq=False)
class _ObservedRun:
    """One test's observed attempts in one upload. Tests that did the same share the object."""

    upload: Upload
    shown: _Shown
    passed: bool


_RecentRuns = tuple[tuple[_ObservedRun, ...], ...]  # a test's latest runs in each place, newest first


def has_ceased(seen: Sequence[bool]) -> bool:
    """Whether a hazard has been absent for longer than its own rate explains. The newest run comes first.

    What a test did every time is cleared by one run without it, and what it did one time in eight by 23.
    """
    silence = seen.index(True)
    span = len(seen) - silence - seen[::-1].index(True)  # from the first run that showed it to the last
    rate = (sum(seen) - 1) / (span - 1) if span > 1 else 1
    return (1 - rate) ** silence < CHANCE_OF_SILENCE


def gravity(kind: HazardKind) -> int:
    """For sorting: 0 is the gravest."""
    return _GRAVEST_FIRST.index(kind)


def where_seen(hazard: Hazard) -> str:
    """The last sentence of its summary, for showing where its kind and resource go without saying."""
    return hazard.summary[hazard.summary.rfind(_SEEN_IN) :]


def with_hazards(analysis: Analysis, found: Mapping[int, tuple[Hazard, ...]]) -> Analysis:
    def assessment(test: int) -> Assessment:
        passed, _failed, skipped, _cached = analysis.timeline.counts[test].sum(axis=0).tolist()
        return analysis.assessments.get(test) or assess_quiet(passed=passed, skipped=skipped)

    hazardous = {test: replace(assessment(test), hazards=each) for test, each in found.items()}
    return replace(analysis, assessments={**analysis.assessments, **hazardous})


def find_hazards(
    timeline: Timeline, allowed: Sequence[str], worked_on: Collection[str] = ()
) -> dict[int, tuple[Hazard, ...]]:
    """The hazards that each test still has, by test id.

    The resources in `worked_on` keep their names, and are never gathered with others.
    """
    shown = _hazards_by_record(timeline, allowed)
    suspects = _runs_of_suspects(timeline, shown, allowed) if any(shown.values()) else {}
    recent_by_test = {test: tuple(map(tuple, places.values())) for test, places in suspects.items()}
    # A fixture that every test uses gives thousands of them the same runs, which are judged once.
    steady = {recent: _without_random_names(recent, worked_on) for recent in set(recent_by_test.values())}
    runs = {run for recent in steady.values() for runs in recent for run in runs}
    folders = scratch_folders({path for run in runs for path in _written(run, worked_on)})
    found = {recent: _current(_renamed(named, folders)) for recent, named in steady.items()}
    return {test: hazards for test, recent in recent_by_test.items() if (hazards := found[recent])}


def _hazards_by_record(timeline: Timeline, allowed: Sequence[str]) -> dict[int, _Shown]:
    """For each of the probe's records that can be read."""
    before, now = timeline.cache.tables(("hazards", *allowed))
    for key, text in timeline.history.observations.items():
        if key in before:
            now[key] = before[key]
        elif (observation := parse_observation(text)) is not None:
            now[key] = {(each.kind, each.resource): each for each in hazards_of(observation, allowed)}
    return now


def _runs_of_suspects(
    timeline: Timeline, shown: Mapping[int, _Shown], allowed: Sequence[str]
) -> dict[int, dict[_Place, list[_ObservedRun]]]:
    """The latest runs in each place, newest first, of every test that has lately shown a hazard."""
    hazardous = {record for record, hazards in shown.items() if hazards}
    records = timeline.contents["observations"]

    def suspects_of_rows(rows: range) -> Iterator[bytes]:
        for row in rows:
            wanted = list(hazardous & records[row])
            attempts = timeline.attempts[row] if wanted else None
            yield attempts.test[np.isin(_records(attempts), wanted)].tobytes() if attempts else b""

    suspects_in = timeline.cache.by_upload(("suspects", *allowed), np.dtype(object), suspects_of_rows)
    observed = np.flatnonzero(records.astype(np.bool_))
    observed = observed[np.lexsort((timeline.facts["id"][observed], timeline.at[observed]))[::-1]]
    at = timeline.at[observed]
    observed = observed[at.max(initial=0) - at <= RECENT.total_seconds()]
    suspects = np.unique(np.frombuffer(b"".join(set(suspects_in[observed].tolist())), np.int32))

    runs: dict[int, dict[_Place, list[_ObservedRun]]] = defaultdict(lambda: defaultdict(list))
    wanted_in: dict[_Place, set[int]] = {}
    for row in observed.tolist():
        upload = timeline.uploads[row]
        origin, spans = upload.origin, timeline.spans[upload.origin.env is Env.LOCAL]
        place = (origin.env, origin.variant, origin.host if origin.env is Env.LOCAL else None)
        if place not in wanted_in:
            wanted_in[place] = set(suspects[spans.last[suspects] != NONE].tolist())
        if wanted := wanted_in[place]:
            for test, run in _runs_in(upload, timeline.attempts[row], wanted, shown):
                runs[test][place].append(run)
                if len(runs[test][place]) == RUNS_WEIGHED:
                    wanted.remove(test)
    return runs


def _records(attempts: Attempts) -> Integers:
    return np.zeros(len(attempts), np.int32) if attempts.observation is None else attempts.observation


def _runs_in(
    upload: Upload, attempts: Attempts, wanted: set[int], shown: Mapping[int, _Shown]
) -> Iterator[tuple[int, _ObservedRun]]:
    rows = np.isin(attempts.test, list(wanted), kind="table")
    columns = (attempts.test, attempts.outcome, _records(attempts))
    run_of = cache(
        lambda observation, outcome: _ObservedRun(upload, shown[observation], outcome == Outcome.PASSED)
    )
    runs: dict[int, _ObservedRun] = {}
    for test, outcome, observation in zip(*(column[rows].tolist() for column in columns), strict=True):
        if observation in shown:
            run = run_of(observation, outcome)
            if earlier := runs.get(test):
                run = _ObservedRun(upload, {**earlier.shown, **run.shown}, earlier.passed or run.passed)
            runs[test] = run
    yield from runs.items()


def _written(run: _ObservedRun, but_for: Collection[str]) -> list[str]:
    return [path for kind, path in run.shown if kind is HazardKind.WRITES_LIVE_STATE and path not in but_for]


def _without_random_names(recent: _RecentRuns, worked_on: Collection[str]) -> _RecentRuns:
    return _renamed(recent, random_names([_written(run, worked_on) for runs in recent for run in runs]))


def _renamed(recent: _RecentRuns, names: Mapping[str, str]) -> _RecentRuns:
    """A hazard's summary still gives a file that was written."""

    def renamed(run: _ObservedRun) -> _ObservedRun:
        hazards = (
            replace(each, resource=names[each.resource])
            if each.kind is HazardKind.WRITES_LIVE_STATE and each.resource in names
            else each
            for each in run.shown.values()
        )
        return replace(run, shown={(each.kind, each.resource): each for each in hazards})

    return tuple(tuple(map(renamed, runs)) for runs in recent) if names else recent


def _current(places: _RecentRuns) -> tuple[Hazard, ...]:
    every = sorted((run for runs in places for run in runs), key=lambda run: (run.upload.at, run.upload.id))
    latest = {key: hazard for run in every for key, hazard in run.shown.items()}
    standing = [
        _with_evidence(latest[key], every) for key in latest if any(_stands(key, runs) for runs in places)
    ]
    return tuple(sorted(standing, key=lambda hazard: (gravity(hazard.kind), hazard.resource)))


def _stands(key: _Key, runs: Sequence[_ObservedRun]) -> bool:
    # A test that failed or was skipped may not have got that far, so only a pass can show that it stopped.
    seen = [key in run.shown for run in runs if run.passed or key in run.shown]
    return any(seen) and not has_ceased(seen)


def _with_evidence(hazard: Hazard, runs: Sequence[_ObservedRun]) -> Hazard:
    affected = [run.upload for run in runs if (hazard.kind, hazard.resource) in run.shown]
    counts: list[str] = []
    for env, where in WHERE.items():
        if total := sum(run.upload.origin.env is env for run in runs):
            noun = "" if counts else " run" if total == 1 else " runs"
            counts.append(f"{sum(upload.origin.env is env for upload in affected)} of {total}{noun} {where}")
    return replace(
        hazard,
        summary=f"{hazard.summary} {_SEEN_IN} {', '.join(counts)}.",
        uploads=tuple(upload.id for upload in affected[-RUNS_WEIGHED:]),
    )
