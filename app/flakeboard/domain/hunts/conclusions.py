"""Puts a lab's counts into words, which claim only what was tested."""

from collections.abc import Sequence
from dataclasses import replace

from flakeboard.domain.hunts.culprits import LASTING_STREAK
from flakeboard.domain.hunts.evidence import CONFIDENCE, rate_ruled_out
from flakeboard.domain.hunts.lab import Lab
from flakeboard.domain.hunts.recipe import ALONE, Recipe
from flakeboard.domain.hunts.result import Conclusion, Culprits, Experiment, HuntFinding, Tally
from flakeboard.domain.reading import Outcome


def polluted(lab: Lab, culprits: Culprits) -> Conclusion:
    if culprits.lasting:
        summary = (
            f"Passed until {culprits.names[-1]} changed {', '.join(culprits.lasting)}, and has failed in"
            " every process since. That state is still there: reset it before you run the test again."
        )
    else:
        summary = _contrast(lab, culprits.recipe, culprits.control)
    if len(culprits.names) > 1:
        summary += " No single one of them is enough."
    tally = lab.by_recipe[culprits.recipe]
    return Conclusion(HuntFinding.ORDER, summary, culprits.recipe, tally, culprits=culprits)


def dependent(lab: Lab, culprits: Culprits) -> Conclusion:
    if culprits.lasting:
        summary = (
            f"Failed until {culprits.names[-1]} changed {', '.join(culprits.lasting)}, and has passed in"
            " every process since. Reset that state to see it fail again."
        )
    else:
        summary = _contrast(lab, culprits.control, culprits.recipe)
    tally = lab.by_recipe[culprits.control]
    return Conclusion(
        HuntFinding.NEEDS_OTHER_TEST, summary, culprits.control, tally, needs=culprits.names[-1]
    )


def conditional(lab: Lab, failing: Recipe, passing: Recipe) -> Conclusion:
    finding = HuntFinding.LOAD if failing.load else HuntFinding.ENVIRONMENT
    return Conclusion(finding, _contrast(lab, failing, passing), failing, lab.by_recipe[failing])


def unexplained(lab: Lab) -> Conclusion:
    """What can be said when no condition was shown to matter."""
    alone = lab.by_recipe[ALONE]
    if not alone.failures:
        return _not_reproduced(lab, alone)
    failed = f"Failed {alone} runs {lab.describe(ALONE)}"
    if alone.failures == alone.runs:
        summary = f"{failed}, and no experiment was shown to make it pass."
        return Conclusion(HuntFinding.ALWAYS_FAILS, summary, ALONE, alone)
    if _kept_failing(lab):
        return _cannot_tell(
            f"{failed}, and has not passed since its first failure.",
            "whether it fails by itself: a run may have spoilt a file or a server that outlives it",
        )
    summary = f"{failed}, so it needs no other test to fail." if lab.bench.runs_alone else f"{failed}."
    return Conclusion(HuntFinding.FAILS_ALONE, summary, ALONE, alone)


def allowing_for_servers(found: Conclusion, servers: Sequence[str]) -> Conclusion:
    """`servers` were running before the hunt began, so no run started afresh."""
    if not servers:
        return found
    uses = f"uses {', '.join(servers)}, which was already listening"
    if found.finding is HuntFinding.ALWAYS_FAILS:
        return _cannot_tell(
            found.summary,
            f"whether it is broken or flaky: it {uses}, and an earlier run may have spoilt that",
        )
    return found if found.polluter else replace(found, summary=f"{found.summary} It {uses}.")


def allowing_for_other_tests(found: Conclusion, why: str, *, known: bool) -> Conclusion:
    """For a command that runs other tests too or, if that is not `known`, may do so."""
    if found.finding not in (HuntFinding.ALWAYS_FAILS, HuntFinding.FAILS_ALONE):
        return found
    doubt = _cannot_tell(found.summary, f"whether another test is the cause: {why}")
    return replace(found, finding=doubt.finding if known else found.finding, summary=doubt.summary)


def _cannot_tell(seen: str, what: str) -> Conclusion:
    """It has no recipe: passing once the state has been reset would prove no fix."""
    return Conclusion(HuntFinding.CANNOT_TELL, f"{seen} The hunt cannot tell {what}.")


def _kept_failing(lab: Lab) -> bool:
    since = lab.alone[lab.alone.index(Outcome.FAILED) :]
    return len(since) >= LASTING_STREAK and Outcome.PASSED not in since


def _not_reproduced(lab: Lab, alone: Tally) -> Conclusion:
    rate = rate_ruled_out(alone.runs)
    if rate is None:
        return Conclusion(HuntFinding.NOT_REPRODUCED, "The hunt ended before the test had run once.")
    summary = (
        f"Failed {alone} runs {lab.describe(ALONE)}, which rules out a rate above {rate:.1%} on this machine"
        f" with {CONFIDENCE:.0%} confidence."
    )
    if lab.lead is not None:
        tally = lab.by_recipe[lab.lead]
        seen = f"Failed {tally} runs" if tally.failures else "Failed once"
        summary = f"{seen} {lab.lead.describe()}, but the hunt ended before that was confirmed. {summary}"
    elif failed := [name.label for name in Experiment if lab.by_experiment[name].failures]:
        summary += f" It did fail ({', '.join(failed)}), but no cause for that was confirmed."
    return Conclusion(HuntFinding.NOT_REPRODUCED, summary, ruled_out=rate, lead=lab.lead)


def _contrast(lab: Lab, failing: Recipe, passing: Recipe) -> str:
    return (
        f"Failed {lab.by_recipe[failing]} runs {lab.describe(failing)},"
        f" and {lab.by_recipe[passing]} {lab.describe(passing)}."
    )
