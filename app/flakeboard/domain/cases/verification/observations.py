"""Whether each execution of a test shows its case's finding, and whether it ran with a comparable suite."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from math import ceil, sqrt

import numpy as np

from flakeboard.domain.analysis.result import Execution
from flakeboard.domain.cases.context import CaseContext
from flakeboard.domain.cases.members import CaseFinding, FindingKind, Member
from flakeboard.domain.cases.verification.proof import Baseline, SuiteContext, Uncounted
from flakeboard.domain.findings import ClueKind, DivergenceKind, RunCondition, Standing
from flakeboard.domain.hazards.resources import matches
from flakeboard.domain.history import Upload
from flakeboard.domain.origin import Env
from flakeboard.domain.parsed_reports import Outcome

# A pass counts in a run with this share of the failing runs' tests: suites vary, but one file is too few.
MIN_SUITE_SHARE = 0.25


class FindingState(Enum):
    PRESENT = auto()
    UNCERTAIN = auto()  # it failed, but the code under test may be to blame
    ABSENT = auto()


Judge = Callable[[Execution], FindingState | Uncounted]


# Never changed, but not frozen: one is made for each execution, and freezing triples the cost.
@dataclass(slots=True)
class FindingObservation:
    test: int
    execution: Execution
    state: FindingState | Uncounted
    signatures: tuple[int, ...]  # only those with details
    order_matters: bool  # a suspected polluter still runs


# Which failures each kind of case is about. Some are no flakes, as for a broken test.
OWN_STANDING = {
    FindingKind.FLAKY: (Standing.COUNTED,),
    FindingKind.FAILS: (Standing.COUNTED, Standing.ALWAYS_FAILS_HERE),
    FindingKind.BROKEN: (Standing.COUNTED, Standing.ALWAYS_FAILS_HERE, Standing.REGRESSION),
}


def observe_finding(
    member: Member, context: CaseContext, suspects: Sequence[int] = ()
) -> list[FindingObservation]:
    """Oldest first. With `suspects`, a pass that ran before them all says nothing."""
    suspects = still_running(suspects, context) if member.finding.kind.about_failures else ()
    if member.finding.kind.about_failures:
        judge = _judge_failures(member, context, suspects)
    elif member.finding.kind.is_hazard:
        judge = _judge_hazard(member, context)
    else:
        judge = _judge_divergence(member, context)
    return [
        FindingObservation(
            member.test,
            each,
            Uncounted.OUTAGE if each.standing is Standing.OUTAGE else judge(each),
            each.signatures and context.signatures(each),
            bool(suspects),
        )
        for each in context.executions(member.test)
    ]


def _judge_failures(member: Member, context: CaseContext, suspects: Sequence[int]) -> Judge:
    is_hollow = _hollow_passes(member.test, context)
    own = OWN_STANDING[member.finding.kind]
    elsewhere = set(member.other_signatures)

    def judge(execution: Execution) -> FindingState | Uncounted:
        if execution.first is Outcome.SKIPPED:
            return Uncounted.SKIPPED
        if execution.first is Outcome.PASSED and execution.last is Outcome.PASSED:
            if suspects and ran_before_suspects(suspects, member.test, execution.upload, context):
                return Uncounted.BEFORE_POLLUTER
            return Uncounted.HOLLOW if is_hollow(execution) else FindingState.ABSENT
        signatures = context.signatures(execution)
        if signatures and elsewhere.issuperset(signatures):
            return Uncounted.OTHER_FAILURE
        if execution.standing in own or execution.last is Outcome.PASSED:
            return FindingState.PRESENT
        return (
            Uncounted.OTHER_FAILURE
            if execution.standing is Standing.ALWAYS_FAILS_HERE
            else FindingState.UNCERTAIN
        )

    return judge


def _hollow_passes(test: int, context: CaseContext) -> Callable[[Execution], bool]:
    """A pass is hollow if it checks nothing where others did, or is of a known hollow kind."""
    ever_asserts = any(execution.assertions for execution in context.executions(test))
    most_when_hollow: dict[Env, float] = dict.fromkeys(Env, 0 if ever_asserts else -1)
    for divergence in context.assessment(test).divergences:
        typical = divergence.ci_typical if divergence.side is Env.CI else divergence.local_typical
        if divergence.kind is DivergenceKind.HOLLOW and typical is not None:
            most_when_hollow[divergence.side] = typical
    return lambda each: (
        each.assertions is not None and each.assertions <= most_when_hollow[each.upload.origin.env]
    )


def _judge_hazard(member: Member, context: CaseContext) -> Judge:
    finding = member.finding
    is_allowed = matches(finding.resource or "", context.allowed)

    def judge(execution: Execution) -> FindingState | Uncounted:
        hazards = context.hazards(member.test, execution.upload.id)
        touched = (each.resource for each in hazards or () if finding.covers(each.kind, each.resource))
        # Allowing the case's resource fixes nothing, but an allowed file was never a part of its folder.
        if any(is_allowed or not matches(each, context.allowed) for each in touched):
            return FindingState.PRESENT
        # A test that did not pass may not have got that far.
        if execution.first is not Outcome.PASSED:
            return _not_passed(execution)
        return Uncounted.NOT_OBSERVED if hazards is None else FindingState.ABSENT

    return judge


def _judge_divergence(member: Member, context: CaseContext) -> Judge:
    finding = member.finding

    def judge(execution: Execution) -> FindingState | Uncounted:
        origin = execution.upload.origin
        if origin.env is not finding.side or (finding.hosts and origin.host not in finding.hosts):
            return Uncounted.OTHER_CONDITIONS
        if (
            finding.kind in (FindingKind.SKIPPED, FindingKind.MISSING)
            and execution.first is not Outcome.SKIPPED
        ):
            return FindingState.ABSENT
        if finding.kind is FindingKind.SKIPPED:
            return FindingState.PRESENT
        return _measure(finding, execution) if execution.first is Outcome.PASSED else _not_passed(execution)

    return judge


def _measure(finding: CaseFinding, execution: Execution) -> FindingState | Uncounted:
    measured: float | None
    if finding.kind is FindingKind.HOLLOW:
        measured, line = execution.assertions, finding.typical or 0
    else:
        # Halfway between the two speeds, as ratios go. Reports round to a millisecond.
        measured, line = execution.seconds, sqrt(max(finding.typical or 0, 0.001) * (finding.healthy or 0))
    if measured is None:
        return Uncounted.NOT_OBSERVED
    return FindingState.PRESENT if measured <= line else FindingState.ABSENT


def _not_passed(execution: Execution) -> Uncounted:
    return Uncounted.SKIPPED if execution.first is Outcome.SKIPPED else Uncounted.OTHER_FAILURE


def suite_context_of(
    failed: Sequence[Upload],
    members: Sequence[Member],
    context: CaseContext,
    earlier: Iterable[Baseline | None],
) -> SuiteContext:
    """What all the uploads that show the failure have in common."""
    if not failed or not members[0].finding.kind.about_failures:
        return SuiteContext()
    fewest = min(context.suite_size(upload) for upload in failed)
    return SuiteContext(
        shuffled=all(upload.origin.seed for upload in failed),
        fewest_tests=max(ceil(fewest * MIN_SUITE_SHARE), min(fewest, 2)),
        in_order=all(upload.in_order for upload in failed),
        run_conditions=_run_conditions(members, context, earlier),
    )


def _run_conditions(
    members: Sequence[Member], context: CaseContext, earlier: Iterable[Baseline | None]
) -> tuple[RunCondition, ...]:
    """One of each kind. A clue disappears as clean runs come in, so `earlier` baselines are the fallback."""
    known = [each for baseline in earlier if baseline for each in baseline.conditions.suite.run_conditions]
    clues = (clue for member in members for clue in context.assessment(member.test).clues)
    by_kind: dict[bool, RunCondition] = {}
    for condition in (*(clue.run_condition for clue in clues if clue.run_condition), *known):
        by_kind.setdefault(bool(condition.hours), condition)
    return tuple(by_kind[kind] for kind in sorted(by_kind))


def suite_mismatch(
    suite: SuiteContext, upload: Upload, context: CaseContext, *, order_matters: bool
) -> Uncounted | None:
    if suite.fewest_tests > 1 and context.suite_size(upload) < suite.fewest_tests:
        return Uncounted.WITHOUT_SUITE
    if order_matters and suite.in_order and not upload.in_order:
        return Uncounted.BEFORE_POLLUTER
    for condition in suite.run_conditions:
        if not condition.met_by(upload.origin, context.slowdown(upload)):
            return Uncounted.OTHER_HOURS if condition.hours else Uncounted.WITHOUT_LOAD
    return Uncounted.NOT_SHUFFLED if suite.shuffled and not upload.origin.seed else None


def suspects_of(members: Sequence[Member], context: CaseContext) -> tuple[int, ...]:
    """The tests that an `order` clue blames."""
    clues = (clue for member in members for clue in context.assessment(member.test).clues)
    return tuple(sorted({test for clue in clues if clue.kind is ClueKind.ORDER for test in clue.tests}))


def ran_before_suspects(suspects: Sequence[int], test: int, upload: Upload, context: CaseContext) -> bool:
    """Whether the report shows that none of them ran before it in the same process."""
    if not upload.in_order:
        return False
    attempts = context.history.attempts[upload.id]
    start = int(np.argmax(attempts.test == test))
    earlier = np.isin(attempts.test[:start], suspects) & (attempts.outcome[:start] != int(Outcome.SKIPPED))
    if attempts.worker is not None:
        earlier &= attempts.worker[:start] == attempts.worker[start]
    return not earlier.any()


def still_running(suspects: Sequence[int], context: CaseContext) -> list[int]:
    """The suspects that are still in the suite, under today's ids. Deleting a polluter is a valid fix."""
    suspects = [context.joins.survivor(test) for test in suspects]
    in_window = np.isin(suspects, context.analysis.tallies.test).tolist() if suspects else []
    return [
        test
        for test, present in zip(suspects, in_window, strict=True)
        if present and not context.assessment(test).stopped_running
    ]
