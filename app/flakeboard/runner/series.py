"""The runs of one `flakeboard run`: what each is uploaded as, and with which seed."""

import os
import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path

from flakeboard.client.reports import files_matching
from flakeboard.domain.parameters import parse_origin
from flakeboard.probe.reporting import facts, git
from flakeboard.runner.execution import ExecutionPlan


def seeds(shuffle: bool, seed: str | None) -> Iterator[str | None]:
    """A seed that was given repeats its order every time."""
    while True:
        yield seed or (str(secrets.randbelow(10**9)) if shuffle else None)


class RunSeries:
    """Knows the code as it is before each run, since the tests may change files."""

    def __init__(self, plan: ExecutionPlan, given: Mapping[str, str], runs: int) -> None:
        self._patterns = plan.report_patterns
        self._given = given
        self._runs = runs
        self._tracked = self._tracked_code() if runs > 1 else None
        self.facts = self._detect()
        parse_origin(self.facts.parameters)  # a wrong option is refused before the tests, not after

    def parameters(self, number: int) -> dict[str, str]:
        """Call it just before run `number` starts."""
        # What one run leaves behind does not make the next a test of other code. An edit or a commit does.
        if number > 1 and (tracked := self._tracked_code()) != self._tracked:
            self._tracked, self.facts = tracked, self._detect()
        key = self.facts.parameters.get("run")
        if key and self._runs > 1:
            key = f"{key}/{number}"  # shards that all repeat are joined round by round
        return {**self.facts.parameters, "run": key or facts.own_run_key()}

    def _detect(self) -> facts.Facts:
        return facts.detect(Path.cwd(), os.environ, self._given, files_matching(self._patterns))

    def _tracked_code(self) -> tuple[str | None, dict[str, str]]:
        folder = Path.cwd()
        return git.resolve(folder, "HEAD"), git.working_tree(
            folder, files_matching(self._patterns), untracked=False
        )
