"""How a person may name a test: by its node id, by its name, or by its class and name."""

import re
from collections.abc import Iterable

from flakeboard.domain import runners
from flakeboard.domain.names import TestName
from flakeboard.domain.runners.base import SCRIPT_FILE

_SEPARATORS = ("::", ".", "#", " ")
_MOST_PARTS = 100


def is_called(test: TestName, text: str) -> bool:
    return text in (
        test.as_typed,
        test.name,
        *(test.classname + between + test.name for between in _SEPARATORS),
    )


def hunted_as(test: TestName) -> str:
    """A JavaScript test is named with its file where that is known, since titles recur."""
    if SCRIPT_FILE.search(test.file or "") and not SCRIPT_FILE.search(test.classname):
        suites = test.suite.split(" › ") if test.classname == "test" and test.suite else []  # node:test's
        return f"{test.file}::{' > '.join([*suites, test.name.strip()])}"
    return test.as_typed


def usual_command(test: TestName, producers: Iterable[str] = ()) -> str | None:
    """How its suite is most likely run, if a hunt can choose tests in that. `producers` reported the test."""
    if test.node_id:
        return "pytest"
    others = set(producers) - {"pytest", "flakeboard"}  # the second is the probe's report of pytest
    commands = {runner.usual_command for runner in runners.named(others)}
    if len(commands) == 1 and "" not in commands:
        return commands.pop()
    return "npm test" if SCRIPT_FILE.search(test.file or test.classname) and "" not in commands else None


def possible_names(text: str) -> set[str]:
    """Every `name` that a test so called may have."""
    ends = [found.end() for found in re.finditer("|".join(map(re.escape, _SEPARATORS)), text)]
    # Jest puts a space before a name that is in no `describe`.
    return {f" {text}", *(text[start:] for start in [0, *ends[:_MOST_PARTS]])}
