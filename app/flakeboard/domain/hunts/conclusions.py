"""Puts a hunt's counts into words, which claim only what was tested."""

from collections.abc import Sequence
from dataclasses import replace

from flakeboard.domain.hunts.culprits import LASTING_STREAK
from flakeboard.domain.hunts.evidence import CONFIDENCE, rate_ruled_out
from flakeboard.domain.hunts.experiment_runner import ExperimentRunner
from flakeboard.domain.hunts.recipe import ALONE, Recipe
from flakeboard.domain.hunts.result import Conclusion, Culprits, Experiment, HuntFinding, Tally
from flakeboard.domain.parsed_reports import Outcome


def polluted(runner: ExperimentRunner, culprits: Culprits) -> Conclusion:
    if culprits.lasting:
        summary = (
            f"Passed until {culprits.names[-1]} changed {', '.join(culprits.lasting)}, and has failed in"
            " every process since. That state is still there: reset it before you run the test again."
        )
    else:
        summary = _contrast(runner, culprits.recipe, culprits.control)
    if len(culprits.names) > 1:
        summary += " No single one of them is enough."
    tally = runner.by_recipe[culprits.recipe]
    return Conclusion(HuntFinding.ORDER, summary, culprits.recipe, tally, culprits=culprits)


def dependent(runner: ExperimentRunner, culprits: Culprits) -> Conclusion:
    if culprits.lasting:
        summary = (
            f"Failed until {culprits.names[-1]} changed {', '.join(culprits.lasting)}, and has passed in"
            " every process since. Reset that state to see it fail again."
        )
    else:
        summary = _contrast(runner, culprits.control, culprits.recipe)
    tally = runner.by_recipe[culprits.control]
    return Conclusion(
        HuntFinding.NEEDS_OTHER_TEST, summary, culprits.control, tally, needs=culprits.names[-1]
    )


def conditional(runner: ExperimentRunner, failing: Recipe, passing: Recipe) -> Conclusion:
    finding = HuntFinding.LOAD if failing.load else HuntFinding.ENVIRONMENT
    return Conclusion(finding, _contrast(runner, failing, passing), failing, runner.by_recipe[failing])


def unexplained(runner: ExperimentRunner) -> Conclusion:
    """What can be said when no condition was shown to matter."""
    alone = runner.by_recipe[ALONE]
    if not alone.failures:
        return _not_reproduced(runner, alone)
    failed = f"Failed {alone} runs {runner.describe(ALONE)}"
    if alone.failures == alone.runs:
        summary = f"{failed}, and no experiment was shown to make it pass."
        return Conclusion(HuntFinding.ALWAYS_FAILS, summary, ALONE, alone)
    if _kept_failing(runner):
        return _cannot_tell(
            f"{failed}, and has not passed since its first failure.",
            "whether it fails by itself: a run may have spoilt a file or a server that outlives it",
        )
    summary = f"{failed}, so it needs no other test to fail." if runner.adapter.runs_alone else f"{failed}."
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
    unsure = _cannot_tell(found.summary, f"whether another test is the cause: {why}")
    return replace(found, finding=unsure.finding if known else found.finding, summary=unsure.summary)


def cached(advice: str) -> Conclusion:
    summary = (
        f"The hunt cannot tell anything: a cache restores the test's result, so it does not run. {advice}"
    )
    return Conclusion(HuntFinding.CANNOT_TELL, summary)


def _cannot_tell(seen: str, what: str) -> Conclusion:
    """It has no recipe: passing once the state has been reset would prove no fix."""
    return Conclusion(HuntFinding.CANNOT_TELL, f"{seen} The hunt cannot tell {what}.")


def _kept_failing(runner: ExperimentRunner) -> bool:
    since = runner.alone[runner.alone.index(Outcome.FAILED) :]
    return len(since) >= LASTING_STREAK and Outcome.PASSED not in since


def _not_reproduced(runner: ExperimentRunner, alone: Tally) -> Conclusion:
    rate = rate_ruled_out(alone.runs)
    if rate is None:
        return Conclusion(HuntFinding.NOT_REPRODUCED, "The hunt ended before the test had run once.")
    summary = (
        f"Failed {alone} runs {runner.describe(ALONE)}, which rules out a rate above {rate:.1%}"
        f" on this machine with {CONFIDENCE:.0%} confidence."
    )
    if runner.lead is not None:
        tally = runner.by_recipe[runner.lead]
        seen = f"Failed {tally} runs" if tally.failures else "Failed once"
        summary = f"{seen} {runner.lead.describe()}, but the hunt ended before that was confirmed. {summary}"
    elif failed := [name.label for name in Experiment if runner.by_experiment[name].failures]:
        summary += f" It did fail ({', '.join(failed)}), but no cause for that was confirmed."
    return Conclusion(HuntFinding.NOT_REPRODUCED, summary, ruled_out=rate, lead=runner.lead)


def _contrast(runner: ExperimentRunner, failing: Recipe, passing: Recipe) -> str:
    return (
        f"Failed {runner.by_recipe[failing]} runs {runner.describe(failing)},"
        f" and {runner.by_recipe[passing]} {runner.describe(passing)}."
    )
