"""What a hunt tries next, and when it stops."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, repeat

from flakeboard.domain.hunts import conclusions
from flakeboard.domain.hunts.adapter import OutOfTimeError, Step
from flakeboard.domain.hunts.culprits import CLEAN_HOME, CulpritSearch
from flakeboard.domain.hunts.evidence import lowest_rate, runs_to_see
from flakeboard.domain.hunts.experiment_runner import ExperimentRunner
from flakeboard.domain.hunts.orders import Orders
from flakeboard.domain.hunts.recipe import ALONE, LARGEST_HASH_SEED, EnvironmentChange, Recipe
from flakeboard.domain.hunts.result import Conclusion, Experiment
from flakeboard.domain.parsed_reports import Outcome

UNDER_LOAD = Recipe(load=True)

# The opening runs alone: so many, unless they would take more than this share of the budget.
OPENING_RUNS = 8
OPENING_SHARE = 0.04

# Then the orders, so that no polluter is hidden behind a weakness that only a hunt would provoke.
OPENING_ORDERS = 3
OPENING_ORDERS_SHARE = 0.25

# How the rest of the time is divided. Runs alone decide the rate that is ruled out.
SHARES = {"environment": 1, "load": 1, "order": 4, "alone": 4}
UNSWEPT_ORDER_SHARE = 14  # while some tests have yet to run before the test at all

ENOUGH_CLEAN_RUNS = runs_to_see(0.005)  # the median flake of published studies fails a little more often
ORDERS_FOR_A_PASS = 5  # one round of `Orders.steps`

# A test that fails alone is repeated until its rate is known well enough to verify a fix.
RATE_FAILURES = 5
RATE_RUNS = 20
MOST_RATE_RUNS = 60
STREAK = 3  # failures in a row that make a condition worth comparing with chance

_EXPERIMENTS = {
    EnvironmentChange.CLEAN_HOME: Experiment.HOME,
    EnvironmentChange.TIME_ZONE_EAST: Experiment.TIME_ZONE,
    EnvironmentChange.TIME_ZONE_WEST: Experiment.TIME_ZONE,
    EnvironmentChange.ASCII_LOCALE: Experiment.LOCALE,
    EnvironmentChange.FOREIGN_LOCALE: Experiment.LOCALE,
}


def hunt(runner: ExperimentRunner) -> Conclusion:
    """Experiments until one has an answer or the time runs out."""
    orders = Orders(runner)
    found = None
    with suppress(OutOfTimeError):
        _open(runner)
        if not runner.varies_alone:
            found = (
                _seek_pass(runner, orders)
                if Outcome.FAILED in runner.alone
                else _seek_failure(runner, orders)
            )
        if found is None and runner.varies_alone:
            found = _explain_chance(runner)
    if found is None and not runner.varies_alone and orders.can_sweep and orders.unswept:
        runner.note(
            f"The hunt ended before {len(orders.unswept):,} of the {len(orders.others):,} other tests"
            " had been tried right before this one. A larger --budget would reach them."
        )
    return found or conclusions.unexplained(runner)


def _open(runner: ExperimentRunner) -> None:
    while len(runner.alone) < OPENING_RUNS and not runner.varies_alone:
        runner.run(Step(Experiment.ALONE, ALONE))
        if len(runner.alone) > 1 and runner.adapter.elapsed() > runner.budget * OPENING_SHARE:
            return


def _seek_failure(runner: ExperimentRunner, orders: Orders) -> Conclusion | None:
    """The test passes alone, so far."""
    for step in _schedule(runner, orders):
        if found := _try(runner, orders, step, Outcome.FAILED):
            return found
        if runner.varies_alone or len(runner.alone) >= ENOUGH_CLEAN_RUNS:
            break
    return None


def _schedule(runner: ExperimentRunner, orders: Orders) -> Iterator[Step]:
    """Each experiment once, and then whichever kind is furthest behind its share of the time."""
    kinds: dict[str, Iterator[Step]] = {
        **({"order": orders.steps(Outcome.FAILED)} if runner.suite.has_others else {}),
        "alone": repeat(Step(Experiment.ALONE, ALONE)),
        "load": repeat(Step(Experiment.LOAD, UNDER_LOAD)),
        "environment": chain.from_iterable(map(_environments, repeat(runner))),
    }
    for step in islice(kinds.get("order", ()), OPENING_ORDERS):
        yield step
        if runner.adapter.elapsed() > runner.budget * OPENING_ORDERS_SHARE:
            break
    yield next(kinds["load"])
    yield from _environments(runner)

    spent = dict.fromkeys(kinds, 0.0)
    while True:
        shares = SHARES | ({"order": UNSWEPT_ORDER_SHARE} if orders.can_sweep and orders.unswept else {})
        kind = min((spent[kind] / shares[kind], turn, kind) for turn, kind in enumerate(kinds))[-1]
        began = runner.adapter.elapsed()
        yield next(kinds[kind])
        spent[kind] += runner.adapter.elapsed() - began


def _seek_pass(runner: ExperimentRunner, orders: Orders) -> Conclusion | None:
    """The test fails alone, so far."""
    among_others = islice(orders.steps(Outcome.PASSED), ORDERS_FOR_A_PASS if runner.suite.has_others else 0)
    for steps in (among_others, _environments(runner)):
        for step in steps:
            if found := _try(runner, orders, step, Outcome.PASSED):
                return found
            if runner.varies_alone:
                return None
    runner.run(Step(Experiment.ALONE, ALONE))
    return None


def _try(runner: ExperimentRunner, orders: Orders, step: Step, sought: Outcome) -> Conclusion | None:
    trial = runner.run(step)
    orders.record(step, trial)
    if trial.outcome is not sought or step.recipe == ALONE:
        return None
    if step.recipe.others:
        culprits = CulpritSearch(runner, orders, sought).follow(step, trial)
        conclude = conclusions.polluted if sought is Outcome.FAILED else conclusions.dependent
        return conclude(runner, culprits) if culprits else None
    if sought is Outcome.FAILED:
        return _blame(runner, step.recipe)
    if not runner.proves_effect(step.recipe, ALONE, sought):
        return None
    polluted = _polluter_of_home(runner, orders) if step.recipe == CLEAN_HOME else None
    return polluted or conclusions.conditional(runner, ALONE, step.recipe)


def _blame(runner: ExperimentRunner, condition: Recipe) -> Conclusion | None:
    runner.lead = condition
    convicted = runner.proves_effect(condition, ALONE, Outcome.FAILED)
    runner.lead = None
    return conclusions.conditional(runner, condition, ALONE) if convicted else None


def _polluter_of_home(runner: ExperimentRunner, orders: Orders) -> Conclusion | None:
    """Something in HOME fails the test. An earlier run of the suite may have left it there."""
    if not (runner.suite.has_others and orders.can_sweep):
        return None
    with suppress(OutOfTimeError):
        step = orders.sweep(Outcome.FAILED, CLEAN_HOME, again=True)
        trial = runner.run(step)
        search = CulpritSearch(runner, orders, Outcome.FAILED)
        if trial.outcome is Outcome.FAILED and (culprits := search.follow(step, trial, CLEAN_HOME)):
            runner.note("The state outlives the process, and is in your HOME or temporary folder now.")
            return conclusions.polluted(runner, culprits)
    return None


def _explain_chance(runner: ExperimentRunner) -> Conclusion | None:
    """The test both passes and fails alone. Measures how often, and tries what may lie behind the chance."""
    while (alone := runner.by_recipe[ALONE]).runs < MOST_RATE_RUNS:
        if alone.failures >= RATE_FAILURES and alone.runs >= RATE_RUNS:
            break
        runner.run(Step(Experiment.ALONE, ALONE))
    # Python picks a hash seed for each process, so a test that depends on it looks random.
    for _ in range(min(runs_to_see(lowest_rate(alone)), MOST_RATE_RUNS) if runner.suite.has_hash_seed else 0):
        seeded = _seeded(runner)
        if runner.shows(Outcome.FAILED, Experiment.HASH_SEED, seeded):
            if _keeps_failing(runner, Experiment.HASH_SEED, seeded) and (found := _blame(runner, seeded)):
                return found
            break
    return _blame(runner, UNDER_LOAD) if _keeps_failing(runner, Experiment.LOAD, UNDER_LOAD) else None


def _keeps_failing(runner: ExperimentRunner, experiment: Experiment, recipe: Recipe) -> bool:
    return all(runner.shows(Outcome.FAILED, experiment, recipe) for _ in range(STREAK))


def _environments(runner: ExperimentRunner) -> Iterator[Step]:
    for change in runner.adapter.changes:
        yield Step(_EXPERIMENTS[change], Recipe(environment=(change,)))
    if runner.suite.has_hash_seed:
        yield Step(Experiment.HASH_SEED, _seeded(runner))


def _seeded(runner: ExperimentRunner) -> Recipe:
    return Recipe(hash_seed=runner.random.randint(1, LARGEST_HASH_SEED))
