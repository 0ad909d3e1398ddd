"""What `run` and `hunt` do with a report once pytest has gone. Never loaded into a test session."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from html import unescape
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from .report import ENDING_STARTS, case_element, ending, junit_names

_CRASH = "pytest ended abruptly while this test was running"


class Reported(NamedTuple):
    """One attempt, by its node id, for which an upload has no place."""

    nodeid: str
    classname: str
    name: str
    observed: str | None


def attempts_in(path: Path) -> Iterator[Reported]:
    with path.open("rb") as file, suppress(ElementTree.ParseError):  # killed in the middle of a write
        for _, case in ElementTree.iterparse(file):
            if nodeid := case.get("nodeid"):
                yield Reported(
                    nodeid, case.get("classname", ""), case.get("name", ""), case.findtext("observed")
                )


def blame_running_test(path: Path) -> None:
    """Records the test during which pytest died, if there was one, as failed."""
    cases, _, rest = path.read_bytes().rpartition(ENDING_STARTS)
    run: dict[str, Any] = json.loads(unescape(rest.partition(b"</observed>")[0].decode()))
    if run.get("running") and not run.get("blamed"):
        crash = case_element(junit_names(run["running"], run.get("prefix")), f'<error message="{_CRASH}"/>')
        path.write_bytes(cases + crash + ending({**run, "blamed": True}))
