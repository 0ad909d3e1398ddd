"""Sorts one test's failure in an upload, and says whether a quarantine excuses it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from math import exp, lgamma, log
from sys import float_info

from flakeboard.domain.analysis.thresholds import IMPLAUSIBLE, PERSISTENT_FAILURES, TWICE, UNLIKELY
from flakeboard.domain.analysis.verdicts.streaks import StreakOdds
from flakeboard.domain.failures.signatures import NO_DETAILS
from flakeboard.domain.findings import Assessment, Breakage, Standing, Verdict
from flakeboard.domain.quarantine.record import Ground, Quarantine, Signature
from flakeboard.domain.quarantine.this_change import ThisChange
from flakeboard.domain.quarantine.upload_outcomes import UploadOutcome
from flakeboard.domain.runners import RUNNERS, any_of
from flakeboard.domain.statistics import excess_p

# A process that died, or never started, is no flake and may have taken other tests with it.
_CRASH = any_of(runner.crash for runner in RUNNERS)


@dataclass(frozen=True, slots=True)
class Streak:
    """A test's outcomes on one branch since it last passed there, newest first. All of them failed."""

    outcomes: tuple[UploadOutcome, ...]
    never_passed_on_branch: bool = False  # only ever true of unmerged work

    @property
    def tries(self) -> int:
        return sum(len(outcome.tries) for outcome in self.outcomes)

    @property
    def attempts(self) -> int:
        return sum(len(outcome.signatures) for outcome in self.outcomes)


def odds_of_retries(earlier: Sequence[UploadOutcome]) -> StreakOdds | None:
    """How a test's retries went on good code, if they have failed with it in more than one run."""
    retried = [each for outcome in earlier for each in outcome.tries if each.signatures]
    if sum(len(each.signatures) > 1 for each in retried) < TWICE:
        return None
    failures = sum(len(each.signatures) - 1 for each in retried)
    return StreakOdds(failures, failures + sum(each.passed for each in retried))


def chance_of_so_many(failures: int, runs: int, rate: StreakOdds) -> float:
    """At most the chance that a flake which has failed once fails that many of those runs, in any order."""
    if failures <= 1 or failures <= runs * rate.rate:
        return 1.0
    orders = lgamma(runs) - lgamma(failures) - lgamma(runs - failures + 1)
    return exp(min(0.0, orders + log(rate.of_further(failures - 1) or float_info.min)))


def chance_of(streak: Streak, rate: StreakOdds, retries: StreakOdds | None) -> float:
    """That a flake which has failed once goes on to fail all the rest."""
    independent = rate.of_further(streak.attempts - 1)
    if retries is None:
        return independent
    lasting = rate.of_further(streak.tries - 1) * retries.of_further(streak.attempts - streak.tries)
    return max(independent, lasting)


class Group(StrEnum):
    """In the order that a summary shows them."""

    NEW = "new"
    KNOWN_FLAKY = "known_flaky"
    BROKEN = "broken"
    OUTAGE = "outage"


@dataclass(frozen=True, slots=True)
class FailingTest:
    """A test that failed in one variant of an upload, with all that bears on it."""

    outcome: UploadOutcome
    variant: str
    signatures: tuple[Signature, ...]  # see `informative_signatures`
    assessment: Assessment
    change: ThisChange
    is_collection_error: bool = False
    in_outage: bool = False
    streak: Streak = field(default=Streak(()))  # begins with `outcome`; empty if that has a pass
    retries: StreakOdds | None = None

    @property
    def standing(self) -> Standing | None:
        here = (self.outcome.upload, self.variant)
        return next((f.standing for f in self.assessment.failures if (f.upload, f.variant) == here), None)

    @property
    def breakage(self) -> Breakage | None:
        """The default branch's in this variant or, if it never runs that, one with this signature."""
        breakage = self.assessment.breakage
        if breakage is None or breakage.variant == self.variant:
            return breakage
        broken = (f for f in self.assessment.failures if f.standing is Standing.REGRESSION)
        known = {f.signature for f in broken if f.variant == breakage.variant}
        return (
            breakage if self.change.in_new_variant and known >= {one.id for one in self.signatures} else None
        )


@dataclass(frozen=True, slots=True)
class GateDecision:
    ground: Ground
    why: str
    signature: Signature  # the signature that decided it


def informative_signatures(outcome: UploadOutcome, texts: Mapping[int, str]) -> tuple[Signature, ...]:
    """Each way in which it failed. An attempt with no details is ignored if a retry has some."""
    found: list[int] = []
    for each in outcome.tries:
        found += [one for one in each.signatures if texts[one] != NO_DETAILS] or each.signatures
    return tuple(Signature(one, texts[one]) for one in dict.fromkeys(found))


def decide(failing: FailingTest, quarantine: Quarantine | None, now: datetime) -> GateDecision:
    """`quarantine` is the test's active one, or else its latest."""
    first = failing.signatures[0]
    if failing.is_collection_error:
        return GateDecision(Ground.STAND_IN, "A failure to collect, build or set up is never excused.", first)
    if quarantine is None or not quarantine.is_active(now):
        return GateDecision(*_without(quarantine), first)
    if crash := next((one for one in failing.signatures if _CRASH.search(one.text)), None):
        return GateDecision(Ground.CRASH, "A crash is never excused.", crash)
    if why := _why_broken(failing):
        return GateDecision(Ground.BROKEN, why, first)
    unknown = next((one for one in failing.signatures if not quarantine.knows(one.text)), None)
    if unknown and (refusal := _refuse_unknown(failing, quarantine, unknown)):
        return GateDecision(*refusal, unknown)
    if refusal := too_persistent(failing):
        return GateDecision(*refusal, first)
    if unknown:
        return GateDecision(Ground.ANY_FAILURE, "Its quarantine excuses any failure.", unknown)
    return GateDecision(Ground.KNOWN_SIGNATURE, "Its quarantine excuses this way of failing.", first)


def _without(ended: Quarantine | None) -> tuple[Ground, str]:
    if ended and (ended.ended_at or ended.expires_at) >= ended.expires_at:
        return Ground.EXPIRED, f"Its quarantine expired on {ended.expires_at:%Y-%m-%d}."
    return Ground.NOT_QUARANTINED, "It is not in quarantine."


def _why_broken(failing: FailingTest) -> str | None:
    if failing.assessment.verdict is Verdict.BROKEN:
        return "It is broken on the default branch, which is no flake."
    if failing.standing is Standing.REGRESSION:
        return "It was broken on this code. The default branch has been mended since."
    if failing.standing is Standing.ALWAYS_FAILS_HERE:
        return "It never passes in this variant or on this machine, which is no flake."
    return None


def _refuse_unknown(
    failing: FailingTest, quarantine: Quarantine, unknown: Signature
) -> tuple[Ground, str] | None:
    if quarantine.any_failure:
        outage = Ground.OUTAGE, "It failed in an outage, which “any failure” does not cover."
        return outage if failing.in_outage else None
    if unknown.text == NO_DETAILS:
        return (
            Ground.NO_DETAILS,
            "The report does not say how it failed, so only “any failure” could excuse it.",
        )
    return Ground.NEW_SIGNATURE, "It failed in a way that its quarantine does not cover."


def too_persistent(failing: FailingTest) -> tuple[Ground, str] | None:
    return _streak_too_long(failing) or _too_often_on_this_change(failing)


def _streak_too_long(failing: FailingTest) -> tuple[Ground, str] | None:
    streak = failing.streak
    rate = _recent_rate_without(failing, {outcome.upload for outcome in streak.outcomes})
    runs = len(streak.outcomes)
    if streak.never_passed_on_branch and runs >= PERSISTENT_FAILURES:
        return Ground.STREAK, f"It has failed {runs:,} runs of this branch, and never passed on it."
    if not runs or chance_of(streak, rate, failing.retries) >= IMPLAUSIBLE:
        return None
    unlike = f"too many for a test that had failed {rate.failures:,} of its last {rate.trials:,} runs"
    if runs == 1:
        return Ground.EVERY_RETRY, f"It failed all {streak.attempts:,} attempts: {unlike}."
    return Ground.STREAK, f"It has failed {streak.attempts:,} times in {runs:,} runs in a row here: {unlike}."


def _too_often_on_this_change(failing: FailingTest) -> tuple[Ground, str] | None:
    """A race that a change has made much likelier passes now and then, and so makes no streak."""
    change = failing.change
    record = change.record_without(failing.assessment)
    if change.kind is None or record is None:
        return None
    recent = _recent_rate_without(failing, change.uploads)
    rates = [
        StreakOdds(*record),
        *([recent] if recent.failures else []),
    ]  # it may have got worse everywhere lately
    if any(chance_of_so_many(change.failures_alike, change.runs, rate) >= IMPLAUSIBLE for rate in rates):
        return None
    return Ground.STREAK, (
        f"It has failed so in {change.failures_alike:,} of {change.runs:,} runs on this {change.kind}: "
        f"too many for a test that fails {record[0]:,} of {record[1]:,} without it."
    )


def _recent_rate_without(failing: FailingTest, uploads: Collection[int]) -> StreakOdds:
    """Its latest runs in this variant. Leaves out the failures being judged, which would raise it."""
    assessment = failing.assessment
    here = (each.recent for each in assessment.variants if each.variant == failing.variant)
    rate = next(here, assessment.recent_rate or assessment.flake_rate)
    if rate is None:
        return StreakOdds()
    own = sum(
        failure.upload in uploads and failure.variant == failing.variant
        for failure in failing.assessment.failures
        if failure.standing is Standing.COUNTED
    )
    own = min(own, rate.failures)
    return StreakOdds(rate.failures - own, rate.runs - own)


def group_of(failing: FailingTest, decision: GateDecision) -> Group:
    assessment = failing.assessment
    if _is_already_broken(failing):
        return Group.BROKEN
    if decision.ground.excuses:
        return Group.KNOWN_FLAKY
    if failing.in_outage:
        return Group.OUTAGE
    if decision.ground in (Ground.NEW_SIGNATURE, Ground.CRASH, Ground.BROKEN) or too_persistent(failing):
        return Group.NEW
    return Group.KNOWN_FLAKY if assessment.verdict is Verdict.FLAKY and _has_flaked_so(failing) else Group.NEW


def is_made_flaky(failing: FailingTest, group: Group) -> bool:
    """It passes and fails on this change's code, and is new or fails too often for an old, rare flake."""
    change = failing.change
    comes_and_goes = failing.outcome.passed or change.passed_on_same_code
    if group is not Group.NEW or not (comes_and_goes and change.kind and change.default_branch):
        return False
    if (record := change.record_without(failing.assessment)) is None:
        return not change.failed_when_merged
    return excess_p([(change.failures_alike, change.runs, *record)]) < UNLIKELY


def _is_already_broken(failing: FailingTest) -> bool:
    return failing.outcome.red and (failing.breakage is not None or failing.standing is Standing.REGRESSION)


def _has_flaked_so(failing: FailingTest) -> bool:
    """Without this change. The analysis knows a failure by the signature of its first attempt."""
    known = {each.signature for each in failing.assessment.failures if failing.change.is_known_without(each)}
    return all(one.id in known for one in failing.signatures)
