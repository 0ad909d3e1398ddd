"""A simulated suite with a simulated clock, for trying a hunt's decisions thousands of times."""

from dataclasses import dataclass, field
from itertools import groupby
from random import Random

from flakeboard.domain.hunts.adapter import CollectedSuite, OutOfTimeError, Trial
from flakeboard.domain.hunts.experiment_runner import ExperimentRunner
from flakeboard.domain.hunts.naming import in_one_piece
from flakeboard.domain.hunts.recipe import EnvironmentChange, Recipe, file_of
from flakeboard.domain.hunts.strategy import hunt
from flakeboard.domain.parsed_reports import Outcome


def node(number):
    return f"tests/test_{number // 10:03}.py::test_{number}"


@dataclass
class Process:
    """What the test can see when it runs."""

    recipe: Recipe
    imported: set
    hash_seed: int
    random: Random
    ran: list = field(default_factory=list)  # in this process
    ever: list = field(default_factory=list)  # in any process
    in_home: list = field(default_factory=list)  # in any process that had this HOME
    outcomes: dict = field(default_factory=dict)  # of the other tests

    def chance(self, rate):
        return self.random.random() < rate


class SimulatedSuite:
    changes = tuple(EnvironmentChange)
    left_out = frozenset()
    runs_alone = True

    def __init__(self, fails, seed, *, size=40, victim=20, start_up=0.5, each=0.01, budget=300, **lasting):
        tests = tuple(map(node, range(size)))
        self.suite = CollectedSuite(node(victim), tests, tuple(dict.fromkeys(map(file_of, tests))))
        self.fails, self.start_up, self.each, self.budget = fails, start_up, each, budget
        self.random = Random(f"world {seed}")
        self.others_fail = lasting.get("others_fail", lambda name, process: False)
        self.starts = 0
        self.shared = lasting.get("shared", {})
        self.ever = list(lasting.get("earlier", ()))
        self.in_home = list(self.ever)
        self.now = 0.0

    def elapsed(self):
        return self.now

    def shared_with(self, other):
        return self.shared.get(other, ())

    def found_polluter(self, polluter):
        pass

    def find_leaks(self, recipe, polluter, tries):
        self._spend(self.start_up)
        return ()

    def run(self, step):
        self.starts += 1
        recipe, test = step.recipe, self.suite.test
        process = Process(
            recipe,
            {*recipe.imports, *map(file_of, recipe.before)},
            recipe.hash_seed or self.random.getrandbits(32),
            self.random,
            ever=self.ever,
            in_home=[] if EnvironmentChange.CLEAN_HOME in recipe.environment else self.in_home,
        )
        self._spend(self.start_up * (4 if recipe.load else 1))
        began = self.now
        for name in recipe.before:
            if step.allowance is not None and self.now - began > step.allowance:
                break
            if self._execute(name, process) is step.until is not None:
                return self._trial(step.until, process)
        return self._trial(self._execute(test, process), process)

    def _execute(self, name, process):
        self._spend(self.each)
        outcome = None
        if name == self.suite.test:
            outcome = Outcome.FAILED if self.fails(process) else Outcome.PASSED
        else:
            process.outcomes[name] = Outcome.FAILED if self.others_fail(name, process) else Outcome.PASSED
        for history in (process.ran, process.ever, process.in_home):
            history.append(name)
        return outcome

    def _trial(self, outcome, process):
        return Trial(
            outcome, tuple(process.ran[:-1]), dict.fromkeys(process.ran, self.each), process.outcomes
        )

    def _spend(self, seconds):
        self.now += seconds
        if self.now > self.budget:
            raise OutOfTimeError


class SimulatedFiles(SimulatedSuite):
    """As a JavaScript runner: a process for each file, and no test twice."""

    def __init__(self, *given, **world):
        super().__init__(*given, **world)
        self.suite = CollectedSuite(self.suite.test, self.suite.tests, by_file=True, has_hash_seed=False)

    def run(self, step):
        assert self.suite.test not in step.recipe.before
        self.starts += 1
        self._spend(self.start_up)
        order = in_one_piece(step.recipe.before, None if step.experiment == "victims" else self.suite.test)
        outcome, outcomes = None, {}
        for _, tests in groupby(order, file_of):
            process = Process(step.recipe, set(), 0, self.random, ever=self.ever, outcomes=outcomes)
            for name in tests:
                outcome = self._execute(name, process)
        return Trial(outcome, tuple(order[:-1]), dict.fromkeys(order, self.each), outcomes)


def simulate(fails, seed=0, kind=SimulatedSuite, **world):
    """The conclusion of a hunt for a test that fails when `fails(process)`, and its experiments."""
    adapter = kind(fails, seed, **world)
    runner = ExperimentRunner(adapter, adapter.suite, adapter.budget, Random(seed))
    return hunt(runner), runner
