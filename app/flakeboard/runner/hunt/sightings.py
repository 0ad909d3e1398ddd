"""What the probe saw each test do, over all the runs of a hunt."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from flakeboard.domain.findings import HazardKind
from flakeboard.domain.names import TestName
from flakeboard.domain.observations import Observation, parse_observation
from flakeboard.domain.resources import hazards_of


class Sightings:
    def __init__(self) -> None:
        self.names: dict[str, TestName] = {}
        self._observations: dict[str, set[Observation]] = defaultdict(set)

    def add(self, reports: Iterable[Path]) -> None:
        """Reads the probe's own reports directly, since a `Reading` has no place for node ids."""
        for report in reports:
            with suppress(ElementTree.ParseError):  # killed in the middle of a write
                for _, element in ElementTree.iterparse(report):
                    if test := element.get("nodeid"):
                        self._add_case(test, element)

    def _add_case(self, test: str, case: ElementTree.Element) -> None:
        self.names[test] = TestName("", case.get("classname", ""), case.get("name", ""))
        if (text := case.findtext("observed")) and (observation := parse_observation(text)):
            self._observations[test].add(observation)

    def live_writes(self, test: str) -> tuple[str, ...]:
        hazards = (hazard for seen in self._observations.get(test, ()) for hazard in hazards_of(seen))
        return tuple(sorted({h.resource for h in hazards if h.kind is HazardKind.WRITES_LIVE_STATE}))

    def leaks(self, test: str) -> tuple[str, ...]:
        return tuple(sorted({name for seen in self._observations.get(test, ()) for name in seen.leaked}))

    def shared(self, changer: str, user: str) -> tuple[str, ...]:
        """The files that `changer` wrote and `user` read or looked for, and the servers that both called."""
        changed = {
            name for seen in self._observations.get(changer, ()) for name in seen.written + seen.servers
        }
        used = {
            name
            for seen in self._observations.get(user, ())
            for name in seen.read + seen.fixtures + seen.found + seen.missing + seen.servers
        }
        return tuple(sorted(changed & used))
