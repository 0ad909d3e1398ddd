"""What each execution of a test says about the finding of its case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from math import sqrt

from flakeboard.domain.analysis.result import Execution
from flakeboard.domain.cases.company import ran_clear_of, still_running
from flakeboard.domain.cases.members import CaseFinding, FindingKind, Member
from flakeboard.domain.cases.proof import Uncounted
from flakeboard.domain.cases.survey import Survey
from flakeboard.domain.findings import DivergenceKind, Standing
from flakeboard.domain.hazards.resources import matches
from flakeboard.domain.origin import Env
from flakeboard.domain.reading import Outcome


class Sight(Enum):
    SHOWN = auto()
    DOUBTFUL = auto()  # it failed, but the code under test may be to blame
    AWAY = auto()


Judge = Callable[[Execution], Sight | Uncounted]


# Never changed, but not frozen: one is made for each execution, and freezing triples the cost.
@dataclass(slots=True)
class Sighting:
    test: int
    execution: Execution
    sight: Sight | Uncounted
    signatures: tuple[int, ...]  # those that say something
    order_matters: bool  # a suspected polluter still runs


# Failures that are no flake, yet are the very subject of these kinds of case.
OWN_STANDING = {
    FindingKind.FLAKY: (Standing.COUNTED,),
    FindingKind.FAILS: (Standing.COUNTED, Standing.ALWAYS_FAILS_HERE),
    FindingKind.BROKEN: (Standing.COUNTED, Standing.ALWAYS_FAILS_HERE, Standing.REGRESSION),
}


def sightings_of(member: Member, survey: Survey, suspects: Sequence[int] = ()) -> list[Sighting]:
    """Oldest first. With `suspects`, a pass that ran before them all says nothing."""
    suspects = still_running(suspects, survey) if member.finding.kind.about_failures else ()
    if member.finding.kind.about_failures:
        judge = _judge_failures(member, survey, suspects)
    elif member.finding.kind.is_hazard:
        judge = _judge_hazard(member, survey)
    else:
        judge = _judge_divergence(member, survey)
    return [
        Sighting(
            member.test,
            each,
            Uncounted.OUTAGE if each.standing is Standing.OUTAGE else judge(each),
            each.signatures and survey.signatures(each),
            bool(suspects),
        )
        for each in survey.executions(member.test)
    ]


def _judge_failures(member: Member, survey: Survey, suspects: Sequence[int]) -> Judge:
    is_hollow = _hollow_passes(member.test, survey)
    own = OWN_STANDING[member.finding.kind]
    elsewhere = set(member.other_signatures)

    def judge(execution: Execution) -> Sight | Uncounted:
        if execution.first is Outcome.SKIPPED:
            return Uncounted.SKIPPED
        if execution.first is Outcome.PASSED and execution.last is Outcome.PASSED:
            if suspects and ran_clear_of(suspects, member.test, execution.upload, survey):
                return Uncounted.BEFORE_POLLUTER
            return Uncounted.HOLLOW if is_hollow(execution) else Sight.AWAY
        signatures = survey.signatures(execution)
        if signatures and elsewhere.issuperset(signatures):
            return Uncounted.OTHER_FAILURE
        if execution.standing in own or execution.last is Outcome.PASSED:
            return Sight.SHOWN
        return Uncounted.OTHER_FAILURE if execution.standing is Standing.ALWAYS_FAILS_HERE else Sight.DOUBTFUL

    return judge


def _hollow_passes(test: int, survey: Survey) -> Callable[[Execution], bool]:
    """A pass is hollow if it checks nothing where others did, or is of a known hollow kind."""
    ever_asserts = any(execution.assertions for execution in survey.executions(test))
    most_when_hollow: dict[Env, float] = dict.fromkeys(Env, 0 if ever_asserts else -1)
    for divergence in survey.assessment(test).divergences:
        typical = divergence.ci_typical if divergence.side is Env.CI else divergence.local_typical
        if divergence.kind is DivergenceKind.HOLLOW and typical is not None:
            most_when_hollow[divergence.side] = typical
    return lambda each: (
        each.assertions is not None and each.assertions <= most_when_hollow[each.upload.origin.env]
    )


def _judge_hazard(member: Member, survey: Survey) -> Judge:
    finding = member.finding
    is_allowed = matches(finding.resource or "", survey.allowed)

    def judge(execution: Execution) -> Sight | Uncounted:
        hazards = survey.hazards(member.test, execution.upload.id)
        touched = (each.resource for each in hazards or () if finding.covers(each.kind, each.resource))
        # Allowing the case's resource fixes nothing, but an allowed file was never a part of its folder.
        if any(is_allowed or not matches(each, survey.allowed) for each in touched):
            return Sight.SHOWN
        # A test that did not pass may not have got that far.
        if execution.first is not Outcome.PASSED:
            return _not_passed(execution)
        return Uncounted.NOT_OBSERVED if hazards is None else Sight.AWAY

    return judge


def _judge_divergence(member: Member, survey: Survey) -> Judge:
    finding = member.finding

    def judge(execution: Execution) -> Sight | Uncounted:
        origin = execution.upload.origin
        if origin.env is not finding.side or (finding.hosts and origin.host not in finding.hosts):
            return Uncounted.OTHER_CONDITIONS
        if (
            finding.kind in (FindingKind.SKIPPED, FindingKind.MISSING)
            and execution.first is not Outcome.SKIPPED
        ):
            return Sight.AWAY
        if finding.kind is FindingKind.SKIPPED:
            return Sight.SHOWN
        return _measure(finding, execution) if execution.first is Outcome.PASSED else _not_passed(execution)

    return judge


def _measure(finding: CaseFinding, execution: Execution) -> Sight | Uncounted:
    measured: float | None
    if finding.kind is FindingKind.HOLLOW:
        measured, line = execution.assertions, finding.typical or 0
    else:
        # Halfway between the two speeds, as ratios go. Reports round to a millisecond.
        measured, line = execution.seconds, sqrt(max(finding.typical or 0, 0.001) * (finding.healthy or 0))
    if measured is None:
        return Uncounted.NOT_OBSERVED
    return Sight.SHOWN if measured <= line else Sight.AWAY


def _not_passed(execution: Execution) -> Uncounted:
    return Uncounted.SKIPPED if execution.first is Outcome.SKIPPED else Uncounted.OTHER_FAILURE
