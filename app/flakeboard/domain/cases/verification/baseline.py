"""A test's baseline: how often it failed before the fix, where, and in what ways."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from itertools import groupby

from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.context import CaseContext
from flakeboard.domain.cases.members import FindingKind, Member, source_of
from flakeboard.domain.cases.summary import share_of
from flakeboard.domain.cases.verification.observations import (
    OWN_STANDING,
    FindingObservation,
    FindingState,
    suite_context_of,
    suite_mismatch,
    suspects_of,
)
from flakeboard.domain.cases.verification.proof import Baseline, Conditions, Place, SuiteContext
from flakeboard.domain.findings import ClueKind, Standing
from flakeboard.domain.history import NO_ID, Upload
from flakeboard.domain.origin import Env
from flakeboard.domain.significance import CHANCE_OF_LUCK, chance_of_so_few

# Passes do not count where it failed at under half its main rate: they would verify a fix too easily.
MIN_RATE_SHARE = 0.5
# Strict, because the start of a flake is picked by looking at the very runs that it then leaves out.
CHANCE_OF_LATE_ONSET = 0.001
# With this many failures, most of them worded like no other, signatures cannot tell old from new.
FAILURES_TO_JUDGE_WORDING = 4

_Occurrence = tuple[int, Upload, str | None, int]  # test, upload, variant, signature


@dataclass(slots=True)
class _FunctionRun:
    """One run of a test function: a failure of any parametrisation is a failure of the run."""

    at: datetime
    place: Place
    host: str | None
    failed: set[int] = field(default_factory=set)


def functions_of(members: Iterable[Member]) -> list[list[Member]]:
    """The members that are verified together: the parametrisations of one function, with one finding."""
    groups = defaultdict(list)
    for member in members:
        groups[member.name.family, member.finding.topic].append(member)
    return list(groups.values())


class BaselineIndex:
    """Finds a function's baseline among a case's, which may be thousands."""

    def __init__(self, records: Iterable[Baseline]) -> None:
        self._records = list(records)
        self._places: dict[tuple[str, int], int] = {}
        for place, baseline in enumerate(self._records):
            for test in baseline.tests:
                self._places.setdefault((baseline.topic, test), place)

    def place_of(self, members: Sequence[Member]) -> int | None:
        """Of the first baseline that holds any of them."""
        keys = ((members[0].finding.topic, member.test) for member in members)
        return min((self._places[key] for key in keys if key in self._places), default=None)

    def find(self, members: Sequence[Member]) -> Baseline | None:
        place = self.place_of(members)
        return None if place is None else self._records[place]


def baseline_of(
    members: Sequence[Member],
    before: Sequence[FindingObservation],
    context: CaseContext,
    earlier: Sequence[Baseline | None],
    last_fix_at: datetime | None = None,
) -> Baseline:
    """The baseline in these observations. `last_fix_at` is when an earlier fix, since refuted, arrived."""
    finding = members[0].finding
    shown = [each for each in before if each.state is FindingState.PRESENT]
    suite = suite_context_of([each.execution.upload for each in shown], members, context, earlier)
    trials = _trials(before, suite, context)
    conditions = replace(_conditions(trials, members, context), company=suite)
    here = [t for t in trials if conditions.include(t.place.env, t.place.variant or "", t.host)]
    in_streaks = finding.kind.about_failures and has_clue(members, ClueKind.STICKY, context)
    if finding.kind is FindingKind.BROKEN:
        counted = _last_streak(here)
    else:
        counted = _since_last_change(_one_per_streak(here) if in_streaks else here, last_fix_at)
    wordings = Counter(each.signatures[0] for each in shown if each.signatures)
    unique = sum(count == 1 for count in wordings.values())
    return Baseline(
        topic=finding.topic,
        tests=tuple(sorted(member.test for member in members)),
        failures=_failures(counted),
        runs=len(counted),
        conditions=conditions,
        failing_tests=tuple(sorted({test for trial in here for test in trial.failed})),
        signatures=tuple(sorted({signature for each in shown for signature in each.signatures})),
        any_signature=wordings.total() >= FAILURES_TO_JUDGE_WORDING and unique > wordings.total() / 2,
        in_streaks=in_streaks,
        since=trials[0].at if trials else None,
        until=trials[-1].at if trials else None,
    )


def extended(baseline: Baseline, before: Sequence[FindingObservation], context: CaseContext) -> Baseline:
    """A stored baseline whose runs have left the window, plus the runs that followed it."""
    if (until := baseline.until) is None:
        return baseline
    runs = {each.execution.upload.run for each in before if each.execution.upload.at > until}
    recent = (each for each in before if each.execution.upload.run in runs)
    later = [
        trial
        for trial in _trials(recent, baseline.conditions.suite, context)
        if trial.at > until
        and baseline.conditions.include(trial.place.env, trial.place.variant or "", trial.host)
    ]
    if not later:
        return baseline
    counted = _one_per_streak(later) if baseline.in_streaks else later
    failures = baseline.failures + _failures(counted)
    return replace(baseline, failures=failures, runs=baseline.runs + len(counted), until=later[-1].at)


def _trials(
    observations: Iterable[FindingObservation], suite: SuiteContext, context: CaseContext
) -> list[_FunctionRun]:
    trials: dict[tuple[int, str, int], _FunctionRun] = {}
    repeats: dict[tuple[int, int, str], int] = defaultdict(int)
    place_of = cache(Place)
    unlike: dict[tuple[int, bool], bool] = {}
    present, absent, counted = FindingState.PRESENT, FindingState.ABSENT, Standing.COUNTED  # for speed
    for each in observations:
        execution, failed = each.execution, each.state is present
        # A pass counts only where a failure would have counted, or the rate would come out too low.
        if not (failed or (each.state is absent and execution.standing is counted)):
            continue
        upload, variant = execution.upload, execution.variant
        if (where := (upload.id, each.order_matters)) not in unlike:
            unlike[where] = bool(suite_mismatch(suite, upload, context, order_matters=each.order_matters))
        if unlike[where]:
            continue
        own = each.test, upload.run, variant
        repeats[own] = repeat = repeats[own] + 1
        if (trial := trials.get(key := (upload.run, variant, repeat))) is None:
            trial = trials[key] = _FunctionRun(
                upload.at, place_of(upload.origin.env, variant), upload.origin.host
            )
        if failed:
            trial.failed.add(each.test)
            trial.host = upload.origin.host
    return sorted(trials.values(), key=lambda trial: trial.at)


def _failures(trials: Iterable[_FunctionRun]) -> int:
    return sum(bool(trial.failed) for trial in trials)


def has_clue(members: Sequence[Member], kind: ClueKind, context: CaseContext) -> bool:
    return any(clue.kind is kind for member in members for clue in context.assessment(member.test).clues)


def _conditions(
    trials: Sequence[_FunctionRun], members: Sequence[Member], context: CaseContext
) -> Conditions:
    side = members[0].finding.side
    if not _failures(trials):
        return Conditions((Place(side),) if side else ())
    hosts = {env: _hosts([trial for trial in trials if trial.place.env is env], env) for env in Env}
    on_hosts = [t for t in trials if not hosts[t.place.env] or t.host in hosts[t.place.env]]
    runs = Counter(trial.place for trial in on_hosts)
    failures = Counter(trial.place for trial in on_hosts if trial.failed)
    main = max(failures, key=lambda place: (failures[place], -runs[place]))
    least = MIN_RATE_SHARE * failures[main] / runs[main]
    places = [place for place in failures if failures[place] / runs[place] >= least]
    places.sort(key=lambda place: (place.env, place.variant or ""))
    return Conditions(tuple(places), hosts[Env.CI], hosts[Env.LOCAL])


def _hosts(trials: Sequence[_FunctionRun], env: Env) -> tuple[str, ...]:
    """The machines on which it failed, unless any other would do as well."""
    runs = Counter(trial.host for trial in trials)
    failures = Counter(trial.host for trial in trials if trial.failed)
    named = tuple(sorted(filter(None, failures)))
    if len(named) < len(failures) or not named:
        return ()
    if env is Env.LOCAL:
        # Developers' machines all differ, but a container's name is never seen again.
        return named if all(runs[host] > 1 for host in named) else ()
    # CI machines are short-lived, so they are named only if failures recur on them more than by chance.
    share = sum(runs[host] for host in named) / len(trials)
    return named if share ** (failures.total() - len(named)) <= CHANCE_OF_LUCK else ()


def _one_per_streak(trials: Sequence[_FunctionRun]) -> list[_FunctionRun]:
    """Counts a streak as one failure, whether it is on one machine or across them all."""

    def collapsed(line_of: Callable[[_FunctionRun], object]) -> list[_FunctionRun]:
        failing: dict[object, bool] = {}
        kept = []
        for trial in trials:
            if not (trial.failed and failing.get(line_of(trial))):
                kept.append(trial)
            failing[line_of(trial)] = bool(trial.failed)
        return kept

    return min(collapsed(lambda t: (t.place, t.host)), collapsed(lambda t: t.place), key=_failures)


def _last_streak(trials: Sequence[_FunctionRun]) -> list[_FunctionRun]:
    """A broken test's baseline is its last streak of failures: its earlier passes say nothing."""
    streaks = [list(streak) for failed, streak in groupby(trials, lambda trial: bool(trial.failed)) if failed]
    return streaks[-1] if streaks else []


def _since_last_change(trials: list[_FunctionRun], last_fix_at: datetime | None) -> list[_FunctionRun]:
    """Leaves out the runs before the flake began, or before a partial fix made it rarer."""
    first = next((index for index, trial in enumerate(trials) if trial.failed), None)
    if first is None:
        return trials
    rest = trials[first + 1 :]
    if chance_of_so_few(0, first, _failures(rest), len(rest)) < CHANCE_OF_LATE_ONSET:
        trials = rest
    if last_fix_at is not None:
        later = [trial for trial in trials if trial.at >= last_fix_at]
        failures = _failures(later)
        chance = chance_of_so_few(
            failures, len(later), _failures(trials) - failures, len(trials) - len(later)
        )
        if failures and chance < CHANCE_OF_LUCK:
            return later
    return trials


def with_saved_baselines(case: Case, was: Case | None, context: CaseContext) -> Case:
    """Saves a rough baseline at each new failure, which may leave the window before a fix is claimed.

    It comes from the assessments, at no cost. It counts runs under all conditions, so it errs towards a lower
    rate, and so towards asking for more clean runs.
    """
    same_tests = was is not None and was.claimed_at is None and set(was.tests) == set(case.tests)
    seen_again = was is None or was.summary.last_seen_at != case.summary.last_seen_at
    if case.claimed_at is not None or (same_tests and not seen_again):
        return case
    earlier = BaselineIndex(case.records)
    records = (_rough_baseline(each, context, earlier.find(each)) for each in functions_of(case.members))
    return replace(case, records=tuple(filter(None, records)))


def _rough_baseline(
    members: Sequence[Member], context: CaseContext, earlier: Baseline | None
) -> Baseline | None:
    shown = [each for member in members for each in _occurrences(member, context)]
    if not shown:
        return earlier
    in_streaks = has_clue(members, ClueKind.STICKY, context)
    # With no passes to show where a streak ends, a day's failures are taken for one.
    failures = len({up.at.date() if in_streaks else (up.run, variant) for _, up, variant, _ in shown})
    shares = (share_of(member, context.assessment(member.test)) for member in members)
    places = {Place(upload.origin.env, variant) for _, upload, variant, _ in shown}
    finding = members[0].finding
    suite = suite_context_of([upload for _, upload, _, _ in shown], members, context, [earlier])
    hosts = {env: finding.hosts if finding.side is env else () for env in Env}
    return Baseline(
        topic=finding.topic,
        tests=tuple(sorted(member.test for member in members)),
        failures=failures,
        runs=max(
            [failures, *(share.runs for share in shares if share and finding.kind is not FindingKind.BROKEN)]
        ),
        conditions=Conditions(tuple(sorted(places, key=repr)), hosts[Env.CI], hosts[Env.LOCAL], suite),
        failing_tests=tuple(sorted({test for test, *_ in shown})),
        signatures=tuple(sorted({sign for *_, sign in shown if sign != NO_ID and context.has_details(sign)})),
        in_streaks=in_streaks,
        suspects=suspects_of(members, context),
        since=min(upload.at for _, upload, _, _ in shown),
        until=context.end,
    )


def _occurrences(member: Member, context: CaseContext) -> list[_Occurrence]:
    assessment, finding = context.assessment(member.test), member.finding
    if not finding.kind.about_failures:
        source = source_of(finding, assessment)
        return [
            (member.test, context.uploads[each], None, NO_ID) for each in (source.uploads if source else ())
        ]
    return [
        (member.test, context.uploads[failure.upload], failure.variant, failure.signature)
        for failure in assessment.failures
        if failure.standing in OWN_STANDING[finding.kind]
        and failure.signature not in member.other_signatures
        and finding.side in (None, context.uploads[failure.upload].origin.env)
    ]
