"""Once one polluter is proven: all the others, what each leaks, and which other tests they fail."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from flakeboard.domain.hunts.adapter import OutOfTimeError, Step
from flakeboard.domain.hunts.culprits import SURELY, CulpritSearch
from flakeboard.domain.hunts.evidence import runs_to_see
from flakeboard.domain.hunts.experiment_runner import ExperimentRunner
from flakeboard.domain.hunts.orders import Orders
from flakeboard.domain.hunts.result import Culprits, Experiment, Pollution, Victim
from flakeboard.domain.hunts.suite_check import SuiteCheck
from flakeboard.domain.hunts.victims import VictimSearch
from flakeboard.domain.parsed_reports import Outcome

# A run that failed is made again until its cause is found, but no more than so many may stay unexplained.
MOST_UNEXPLAINED = 3

_OUT_OF_TIME = "The hunt ended first. A larger --budget would go on."
_LASTING = "The state outlives the process, so no other test could be tried."
_UNEXPLAINED = "It also failed in runs for which no polluter was confirmed."


@dataclass
class PollutionExtent:
    pollutions: list[Pollution] = field(default_factory=list)
    victims: list[Victim] = field(default_factory=list)
    cut_short: str | None = None  # why there may be more of either


def find_extent(runner: ExperimentRunner, first: Culprits) -> PollutionExtent:
    extent = PollutionExtent()
    tally = runner.by_recipe[first.recipe]
    check = SuiteCheck(runner, first.control, rounds=runs_to_see(tally.failures / tally.runs))
    try:
        _add(runner, extent, first, check, was_swept=False)
        problem = _LASTING if _lasts(first) else _find_polluters(runner, extent, first, check)
    except OutOfTimeError:
        problem = _OUT_OF_TIME
    gap = check.gap()
    if problem or gap:
        extent.cut_short = " ".join(filter(None, ["There may be more polluters.", gap, problem]))
    if not problem and runner.suite.follows_orders:
        search, complete = VictimSearch(runner, extent.pollutions), False
        with suppress(OutOfTimeError):
            complete = search.run()
        extent.victims = search.found
        if not complete and not extent.cut_short:
            extent.cut_short = (
                "All the polluters were found, but they may have more victims: not every test could be run"
                " after them in the time given."
            )
    return extent


def _find_polluters(
    runner: ExperimentRunner, extent: PollutionExtent, first: Culprits, check: SuiteCheck
) -> str | None:
    """Returns why it had to stop, if it did."""
    search = CulpritSearch(runner, Orders(runner), Outcome.FAILED, effect_is_proven=True)
    unexplained = 0
    for step, trial in check.failures(thorough=True):
        if found := search.follow(step, trial, first.control):
            _add(runner, extent, found, check, was_swept=runner.suite.test in trial.ran)
            if _lasts(found) or found.control != first.control:
                return _LASTING
        elif not check.comes_from_repeating(trial):
            unexplained += 1
            if unexplained == MOST_UNEXPLAINED or runner.by_recipe[first.control].failures:
                return _UNEXPLAINED
    if check.unfinished:
        return f"It could not be run {check.unfinished[0].label}."
    return _UNEXPLAINED if unexplained else None


def _add(
    runner: ExperimentRunner, extent: PollutionExtent, found: Culprits, check: SuiteCheck, *, was_swept: bool
) -> None:
    polluter = found.names[-1]
    tally = runner.by_recipe[found.recipe]
    tries = runs_to_see(tally.failures / tally.runs, SURELY)
    extent.pollutions.append(Pollution(polluter, found.recipe, tally))
    check.exclude(polluter)
    runner.adapter.found_polluter(polluter)
    leaked = found.lasting or runner.adapter.find_leaks(found.recipe, polluter, tries)
    extent.pollutions[-1] = replace(extent.pollutions[-1], leaked=leaked)
    if not was_swept and not _lasts(found) and check.in_one_process and _sweeps_miss(runner, found, tries):
        check.use_separate_processes()


def _lasts(found: Culprits) -> bool:
    """Whether the state stays on the machine, unless a test that cleans up runs first."""
    return bool(found.lasting or found.control.before)


def _sweeps_miss(runner: ExperimentRunner, found: Culprits, tries: int) -> bool:
    """A test that has run once may be immune, as when it has cached what the polluter changes."""
    recipe = replace(found.recipe, before=(runner.suite.test, *found.recipe.before))
    step = Step(Experiment.AFTER_EACH, recipe)
    return not any(runner.run(step).outcome is Outcome.FAILED for _ in range(tries))
