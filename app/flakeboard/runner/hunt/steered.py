"""One pytest process that follows a plan, and the events that it sends back."""

import json
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any

from flakeboard.domain.hunts.recipe import EnvironmentChange, Recipe
from flakeboard.runner.hunt.adapter import HuntJob
from flakeboard.runner.hunt.launcher import Ended, launch
from flakeboard.runner.hunt.observations import Observations
from flakeboard.runner.hunt.servers import ServerWatch
from flakeboard.runner.injection import inject

# These plugins import pytest, which need not be installed here, so they are read as text and never imported.
_PROBE = resources.files("flakeboard.probe")
_PLAN_VARIABLE = "FLAKEBOARD_HUNT_PLAN"
EXIT_SECONDS = 15.0  # a thread that a test left running can keep a finished pytest alive for ever

Event = dict[str, Any]


@dataclass
class Events:
    path: Path
    seen: list[Event] = field(default_factory=list)
    _offset: int = 0
    _latest_at: float = field(default_factory=time.monotonic)

    def catch_up(self) -> None:
        with self.path.open("rb") as file:
            file.seek(self._offset)
            lines = [line for line in file if line.endswith(b"\n")]
        if lines:
            self._offset += sum(map(len, lines))
            self._latest_at = time.monotonic()
            self.seen += map(json.loads, lines)

    def of(self, kind: str) -> list[Event]:
        return [event for event in self.seen if event["event"] == kind]

    @property
    def unfinished(self) -> str | None:
        """The test that has started and not ended."""
        latest = next((event for event in reversed(self.seen) if event["event"] in ("start", "end")), None)
        return latest["id"] if latest and latest["event"] == "start" else None

    @property
    def quiet_seconds(self) -> float:
        return time.monotonic() - self._latest_at


def run_pytest(
    job: HuntJob,
    command: Sequence[str],
    plan: Mapping[str, object],
    recipe: Recipe,
    hang_seconds: Callable[[str], float],
    observations: Observations | None = None,
    servers: ServerWatch | None = None,
) -> tuple[Events, Ended]:
    """The probe observes only if there are `observations` to add to."""
    modules = ["steering", "python_state"] if "polluter" in plan else ["steering"]
    plugins = {f"flakeboard_{name}": (_PROBE / f"{name}.py").read_text(encoding="utf-8") for name in modules}
    with (
        tempfile.TemporaryDirectory(prefix="flakeboard-hunt-") as folder,
        inject(job.environ, observe=observations is not None, plugins=plugins) as probe,
    ):
        events, plan_file = Events(Path(folder, "events")), Path(folder, "plan.json")
        events.path.touch()
        plan_file.write_text(json.dumps({**plan, "events": str(events.path)}), encoding="utf-8")

        def is_stuck() -> bool:
            events.catch_up()
            if servers:
                servers.look()
            job.user.waiting(len(events.of("end")))
            if test := events.unfinished:
                return events.quiet_seconds > hang_seconds(test)
            return bool(events.of("finish")) and events.quiet_seconds > EXIT_SECONDS

        ended = launch(command, {**probe.env, _PLAN_VARIABLE: str(plan_file)}, recipe, job.clock, is_stuck)
        # What a stuck test does on being interrupted is no outcome of its own.
        if ended.code is not None:
            events.catch_up()
        if observations is not None:
            reports = probe.reports(crashed=events.unfinished is not None)
            observations.add(reports, at_home=EnvironmentChange.CLEAN_HOME not in recipe.environment)
    return events, ended
