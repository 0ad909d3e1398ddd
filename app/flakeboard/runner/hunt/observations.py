"""What the probe saw each test do, over all the runs of a hunt."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from flakeboard.domain.findings import HazardKind
from flakeboard.domain.hazards.observations import Observation, parse_observation
from flakeboard.domain.hazards.resources import hazards_of
from flakeboard.domain.names import TestName
from flakeboard.probe.observer.readback import attempts_in


class Observations:
    def __init__(self) -> None:
        self.names: dict[str, TestName] = {}
        self._anywhere: dict[str, set[Observation]] = defaultdict(set)
        # With HOME and the temporary folder moved, the probe takes the wrong places for live ones.
        self._at_home: dict[str, set[Observation]] = defaultdict(set)

    def add(self, reports: Iterable[Path], *, at_home: bool, owner: Callable[[str], str] = str) -> None:
        """`owner` gives the test that answers for a subtest."""
        for attempt in (attempt for report in reports for attempt in attempts_in(report)):
            self.names[attempt.nodeid] = TestName("", attempt.classname, attempt.name)
            if observation := parse_observation(attempt.observed):
                self._anywhere[owner(attempt.nodeid)].add(observation)
                if at_home:
                    self._at_home[owner(attempt.nodeid)].add(observation)

    def resources(self, test: str, *kinds: HazardKind) -> tuple[str, ...]:
        hazards = (hazard for seen in self._at_home[test] for hazard in hazards_of(seen))
        return tuple(sorted({hazard.resource for hazard in hazards if hazard.kind in kinds}))

    def leaks(self, test: str) -> tuple[str, ...]:
        return tuple(sorted({name for seen in self._anywhere[test] for name in seen.leaked}))

    def saw_everything(self, test: str) -> bool:
        """False if it started a program that the probe cannot look into, or the probe was kept out."""
        return bool(self._anywhere[test]) and not any(seen.unseen for seen in self._anywhere[test])

    def shared(self, writer: str, reader: str) -> tuple[str, ...]:
        """What `writer` changed and `reader` used. Files that `reader` also writes may be its own fault."""
        changed = self._written(writer) - self._written(reader)
        looks = (seen.read + seen.fixtures + seen.found + seen.missing for seen in self._anywhere[reader])
        if files := changed & set().union(*looks):
            return tuple(sorted(files))
        # What a server reads is not seen, so any live file that another of its users changed may be its own.
        servers = self._servers(writer) & self._servers(reader)
        live = changed.intersection(self.resources(writer, HazardKind.WRITES_LIVE_STATE))
        return (*sorted(live), *sorted(servers)) if live and servers else ()

    def _servers(self, test: str) -> set[str]:
        return {name for seen in self._anywhere[test] for name in seen.servers}

    def _written(self, test: str) -> set[str]:
        return {name for seen in self._anywhere[test] for name in seen.written}
