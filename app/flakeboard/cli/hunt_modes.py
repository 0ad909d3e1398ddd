"""The three things that `flakeboard hunt` does. Each returns its exit code and its JSON."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import click

from flakeboard.cli.hunt_display import show_report, show_results
from flakeboard.cli.terminal import Terminal, harmless
from flakeboard.domain.cases.case import Stage
from flakeboard.domain.errors import InvalidError, NotFoundError
from flakeboard.domain.hunts.experiment_runner import ExperimentRunner
from flakeboard.domain.hunts.recipe import NAMES_SHOWN, Recipe
from flakeboard.domain.hunts.replay import Replayed, replay, verify
from flakeboard.domain.hunts.result import Experiment
from flakeboard.domain.significance import clean_runs_needed
from flakeboard.domain.wording import plural
from flakeboard.runner.hunt import hunting
from flakeboard.runner.hunt.adapter import ProcessAdapter
from flakeboard.runner.hunt.archive import Archive, Reproduction
from flakeboard.wire.hunts import HuntReceipt

FAILED = 1
UNDECIDED = 3  # 2 is click's, for a wrong command line
_CACHED = "A cache restores the test's result, so it does not run."

Result = tuple[int, dict[str, Any]]


@dataclass(frozen=True)
class HuntModes:
    adapter: ProcessAdapter
    archive: Archive
    terminal: Terminal

    def hunt(self) -> Result:
        adapter = self.adapter
        report = hunting.hunt(adapter, self.archive.store)
        show_report(report, self.terminal)
        # What was found before a Ctrl-C is shown, but half a hunt is no evidence for a case.
        stopped = adapter.job.clock.stopped_by is not None
        if stopped:
            self.terminal.warn("The hunt was interrupted, so it was neither kept nor sent.")
        elif report.recipe is not None:
            self.terminal.say("Verify", hunting.verify_command(adapter.job, report.test))
        receipt = self.archive.file(report, adapter.names) if report.experiments and not stopped else None
        return 0, {
            **asdict(report),
            "polluters": report.polluters,
            "interrupted": stopped,
            **self._announce(receipt),
        }

    def replay(self, recipe: Recipe) -> Result:
        self.adapter.check(recipe)
        runner = hunting.experiment_runner(self.adapter)
        result = replay(runner, recipe)
        if result.failed:
            self._show_failure(runner, result)
        elif self.adapter.cache_advice:
            raise InvalidError(f"{_CACHED} {self.adapter.cache_advice}")
        else:
            self.terminal.say(
                "Result", f"Failed {result.tally} runs {runner.describe(recipe)} in the time given."
            )
        return FAILED if result.failed else 0, self._replayed(recipe, result)

    def verify(self, *, load: bool) -> Result:
        adapter, runner = self.adapter, hunting.experiment_runner(self.adapter)
        known = self._reproduction()
        needed = clean_runs_needed(known.reproduced.failures, known.reproduced.runs)
        recipe = replace(adapter.without_removed(known.recipe), load=load or known.recipe.load)
        further = [(adapter.without_removed(other), tally) for other, tally in known.further]
        for each in (recipe, *(other for other, _ in further)):
            adapter.check(each)
        Terminal(aside=True).say(
            "Recipe",
            f"It failed {known.reproduced} runs {runner.describe(known.recipe)}, so {needed} must pass.",
        )
        if self._is_dirty:
            self.terminal.warn("The tree has uncommitted changes, so these runs cannot close a case.")
        result = verify(runner, recipe, needed, further, order_matters=known.order_matters)
        if adapter.cache_advice:
            result.unchecked = f"{_CACHED} {adapter.cache_advice}"
        undecided = None if result.failed else _undecided(result, needed)
        verified = not (result.failed or undecided)
        if result.failed:
            self._show_failure(runner, result)
        else:
            show_results(runner.experiments, self.terminal, alone=adapter.runs_alone)
        for note in adapter.notes:
            self.terminal.say("Note", note)
        if verified:
            self.terminal.say("Verified", _proof(runner, recipe, result, len(further)), "green")
        elif undecided:
            self.terminal.say("Undecided", undecided, "yellow")
        # Clean runs of the one recipe are no proof until every other way of failing has been tried.
        receipt = self._file(known.hunt, result, load) if result.failed or not result.unchecked else None
        facts = {"verified": verified, "needed": needed, "undecided": undecided, **self._announce(receipt)}
        if verified and receipt and receipt.case is not None and receipt.stage != Stage.CLOSED:
            self.terminal.say("Next", self._what_closing_takes(receipt))
        code = 0 if verified else FAILED if result.failed else UNDECIDED
        return code, self._replayed(recipe, result) | facts

    @property
    def _is_dirty(self) -> bool:
        return self.archive.origin.get("dirty") == "true"

    def _reproduction(self) -> Reproduction:
        """A hunt that could not choose its runner's tests was kept under the name as it was typed."""
        try:
            return self.archive.reproduction(self.adapter.suite.test)
        except NotFoundError:
            if self.adapter.job.test == self.adapter.suite.test:
                raise
            return self.archive.reproduction(self.adapter.job.test)

    def _file(self, hunt: int | None, result: Replayed, load: bool) -> HuntReceipt | None:
        receipt = self.archive.file_replay(self.adapter.suite.test, hunt, result.tally, load=load)
        if hunt is None:
            self.terminal.say("Case", "none yet: the next --verify that reaches a server sends this replay")
        return receipt

    def _what_closing_takes(self, receipt: HuntReceipt) -> str:
        if self._is_dirty:
            return "Commit the fix and verify again for proof."
        if receipt.stage == Stage.VERIFYING:
            return f"The case still waits for proof. {receipt.waiting_for or 'Its page says which.'}"
        commit = self.archive.origin.get("commit", "")[:12]
        return (
            f"Give the case its cause and the fix's commit{f' (this is {commit})' if commit else ''},"
            " and move it to verifying. These runs then count as its proof."
        )

    def _show_failure(self, runner: ExperimentRunner, result: Replayed) -> None:
        if (step := result.failed) is None:
            return
        for line in self.adapter.failures[step.recipe].output.splitlines():
            click.echo(harmless(click.unstyle(line).expandtabs()), err=self.terminal.aside)
        if step.experiment is Experiment.REPLAY:
            runs = runner.by_recipe[step.recipe].runs
            self.terminal.say("Failed", f"On run {runs} {runner.describe(step.recipe)}.", "red")
            return
        after = result.failed_after
        where = Recipe(after).describe() if 0 < len(after) <= NAMES_SHOWN else step.experiment.label
        self.terminal.say("Failed", f"It passed the recipe, but failed {where}.", "red")
        self.terminal.say("Next", "The fix is not whole. Hunt again to name what still fails it.")

    def _replayed(self, recipe: Recipe, result: Replayed) -> dict[str, Any]:
        failed = result.failed and self.adapter.failures[result.failed.recipe]
        facts = {"test": self.adapter.suite.test, "recipe": asdict(recipe), **asdict(result.tally)}
        return facts | {"failure": failed.message if failed else None}

    def _announce(self, receipt: HuntReceipt | None) -> dict[str, Any]:
        if receipt is None:
            return {"hunt": None, "case": None, "link": None, "other_cases": []}
        link = self.archive.client.link(receipt.page)
        case = "none" if receipt.case is None else f"{receipt.case}, {receipt.stage}".replace("_", " ")
        self.terminal.say("Case", f"{case}: {link}")
        if others := receipt.other_cases:
            self.terminal.say("", f"Also attached to the other victims' cases: {', '.join(map(str, others))}")
        return {"hunt": receipt.id, "case": receipt.case, "link": link, "other_cases": others}


def _undecided(result: Replayed, needed: int) -> str | None:
    if result.unchecked or result.clean >= needed:
        return result.unchecked
    return f"Only {result.clean} of the {needed} clean runs were made. Raise --budget."


def _proof(runner: ExperimentRunner, recipe: Recipe, result: Replayed, further: int) -> str:
    passed = f"Passed {plural(result.clean, 'run')} {runner.describe(recipe)}"
    ways = [f"with {plural(further, 'other recipe')}"] * bool(further)
    ways += [name.label for name in runner.experiments if name not in (Experiment.REPLAY, Experiment.CONTROL)]
    return f"{passed}. It also passed: {', '.join(ways)}." if ways else f"{passed}."
