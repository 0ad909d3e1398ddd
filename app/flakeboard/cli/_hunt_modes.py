"""The three things that `flakeboard hunt` does. Each returns its exit code and its JSON."""

from dataclasses import asdict, dataclass
from typing import Any

import click

from flakeboard.cli._hunt_display import show_account
from flakeboard.cli._terminal import Terminal, count, harmless
from flakeboard.domain.cases.case import Stage
from flakeboard.domain.cases.odds import clean_runs_needed
from flakeboard.domain.hunts.recipe import Recipe
from flakeboard.domain.hunts.replay import replay
from flakeboard.domain.hunts.result import Tally
from flakeboard.runner.hunt import hunting
from flakeboard.runner.hunt.archive import Archive
from flakeboard.runner.hunt.bench import ProcessBench
from flakeboard.wire.hunts import HuntReceipt

FAILED = 1
UNDECIDED = 3  # 2 is click's, for a wrong command line

Result = tuple[int, dict[str, Any]]


@dataclass(frozen=True)
class Modes:
    bench: ProcessBench
    archive: Archive
    terminal: Terminal

    def hunt(self) -> Result:
        bench = self.bench
        account = hunting.hunt(bench, self.archive.shelf)
        show_account(account, self.terminal)
        # What was found before a Ctrl-C is shown, but half a hunt is no evidence for a case.
        stopped = bench.job.clock.stopped_by is not None
        if stopped:
            self.terminal.warn("The hunt was interrupted, so it was neither kept nor sent.")
        elif account.recipe is not None:
            self.terminal.say("Verify", hunting.verify_command(bench.job, account.test))
        receipt = self.archive.file(account, bench.names) if account.experiments and not stopped else None
        return 0, {**asdict(account), "interrupted": stopped, **self._announce(receipt)}

    def replay(self, recipe: Recipe) -> Result:
        tally = self._replay(recipe, None)
        if not tally.failures:
            self.terminal.say("Result", f"Failed {tally} runs {recipe.describe()} in the time given.")
        return FAILED if tally.failures else 0, self._replayed(recipe, tally)

    def verify(self) -> Result:
        known = self.archive.reproduction(self.bench.suite.test)
        needed = clean_runs_needed(known.reproduced.failures, known.reproduced.runs)
        Terminal(aside=True).say(
            "Recipe",
            f"It failed {known.reproduced} runs {known.recipe.describe()}, so it needs {needed} clean ones.",
        )
        tally = self._replay(known.recipe, needed)
        verified = not tally.failures and tally.runs >= needed
        if verified:
            self.terminal.say(
                "Verified", f"Passed {count(tally.runs, 'run')} {known.recipe.describe()}.", "green"
            )
        elif not tally.failures:
            text = f"Only {tally.runs} of the {needed} clean runs were made. Raise --budget."
            self.terminal.say("Undecided", text, "yellow")
        receipt = self.archive.file_replay(self.bench.suite.test, known.hunt, tally) if tally.runs else None
        if tally.runs and known.hunt is None:
            self.terminal.say("Case", "none yet: the next --verify that reaches a server sends this replay")
        facts = {"verified": verified, "needed": needed, **self._announce(receipt)}
        if verified and receipt and receipt.case is not None and receipt.stage != Stage.CLOSED:
            self.terminal.say("Next", self._what_closing_takes(receipt))
        code = 0 if verified else FAILED if tally.failures else UNDECIDED
        return code, self._replayed(known.recipe, tally) | facts

    def _what_closing_takes(self, receipt: HuntReceipt) -> str:
        if self.archive.origin.get("dirty") == "true":
            return "The tree has uncommitted changes. Commit the fix and verify again for proof."
        if receipt.stage == Stage.VERIFYING:
            return "The case's page says which proof it still waits for."
        commit = self.archive.origin.get("commit", "")[:12]
        return (
            f"Give the case its cause and the fix's commit{f' (this is {commit})' if commit else ''},"
            " and move it to verifying. These runs then count as its proof."
        )

    def _replay(self, recipe: Recipe, most_runs: int | None) -> Tally:
        self.bench.check(recipe)
        tally = replay(self.bench, recipe, most_runs)
        if tally.failures:
            for line in self.bench.failures[recipe].output.splitlines():
                click.echo(harmless(click.unstyle(line).expandtabs()), err=self.terminal.aside)
            self.terminal.say("Failed", f"On run {tally.runs}, {recipe.describe()}.", "red")
        return tally

    def _replayed(self, recipe: Recipe, tally: Tally) -> dict[str, Any]:
        failed = self.bench.failures.get(recipe)
        facts = {"test": self.bench.suite.test, "recipe": asdict(recipe), **asdict(tally)}
        return facts | {"failure": failed.message if failed else None}

    def _announce(self, receipt: HuntReceipt | None) -> dict[str, Any]:
        if receipt is None:
            return {"hunt": None, "case": None, "link": None}
        link = self.archive.client.link(receipt.page)
        case = "none" if receipt.case is None else f"{receipt.case}, {receipt.stage}".replace("_", " ")
        self.terminal.say("Case", f"{case}: {link}")
        return {"hunt": receipt.id, "case": receipt.case, "link": link}
