"""Puts a lab's counts into words."""

from flakeboard.domain.hunts.culprits import Culprits
from flakeboard.domain.hunts.evidence import CONFIDENCE, rate_ruled_out
from flakeboard.domain.hunts.lab import Lab
from flakeboard.domain.hunts.recipe import ALONE, Recipe
from flakeboard.domain.hunts.result import Conclusion, Experiment, HuntFinding, Tally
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
    return Conclusion(HuntFinding.ORDER, summary, culprits.recipe, tally, polluter=culprits.names[-1])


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
    if alone.failures == alone.runs:
        summary = f"Failed {alone} runs alone, and no experiment was shown to make it pass."
        return Conclusion(HuntFinding.ALWAYS_FAILS, summary, ALONE, alone)
    summary = f"Failed {alone} runs alone, so it needs no other test to fail."
    first = lab.alone.index(Outcome.FAILED)
    if alone.failures == alone.runs - first > 2:
        summary += " It has not passed since its first failure: look for state that outlives a process."
    return Conclusion(HuntFinding.FAILS_ALONE, summary, ALONE, alone)


def _not_reproduced(lab: Lab, alone: Tally) -> Conclusion:
    rate = rate_ruled_out(alone.runs)
    if rate is None:
        return Conclusion(HuntFinding.NOT_REPRODUCED, "The hunt ended before the test had run once.")
    summary = (
        f"Failed {alone} runs alone, which rules out a rate above {rate:.1%} on this machine"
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
        f"Failed {lab.by_recipe[failing]} runs {failing.describe()},"
        f" and {lab.by_recipe[passing]} {passing.describe()}."
    )
