"""How a person names a test: by node id, by name, by class and name, or as `FILE::suite > title`."""

import re
from collections.abc import Iterable, Mapping, Sequence

from flakeboard.domain import runners
from flakeboard.domain.hunts.recipe import file_of
from flakeboard.domain.names import TestName
from flakeboard.domain.runners.base import SCRIPT_FILE

_SEPARATORS = ("::", ".", "#", " ")
_MOST_PARTS = 100

_LEVEL = re.compile("::| > ")
_BETWEEN_TITLES = re.compile(" [>›] ")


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


def above(test: str) -> list[str]:
    """Its file, and then each of its suites."""
    return [test[: found.start()] for found in _LEVEL.finditer(test)]


def tests_called(wanted: str, tests: Mapping[str, TestName]) -> list[str]:
    """Those that fit best. Reports join titles in three ways, and start a path where their runner does."""
    if wanted in tests:
        return [wanted]
    file, separator, title = wanted.partition("::")
    near = [test for test in tests if file_of(test) == file]
    near = near or [test for test in tests if separator and _is_same_file(file_of(test), file)]
    if not near:
        near, title = list(tests), wanted
    spaced = _spaced(title)
    return (
        [test for test in near if _spaced(test.partition("::")[2]) == spaced]
        or [test for test in near if is_called(tests[test], title) or is_called(tests[test], wanted)]
        or [test for test in near if test.endswith(f" > {title}")]
    )


def in_one_piece(order: Sequence[str], last: str | None = None) -> list[str]:
    """The nearest order in which no file or suite is entered twice. Each goes where its first test is."""
    tests = dict.fromkeys([*order, *([last] if last else [])])
    places: dict[str, int] = {}
    for place, test in enumerate(tests):
        for part in (*above(test), test):
            places.setdefault(part, place)
    if last:
        places |= dict.fromkeys((*above(last), last), len(tests))
    return sorted(tests, key=lambda test: [places[part] for part in (*above(test), test)])


def _is_same_file(listed: str, typed: str) -> bool:
    one, other = f"/{listed}", "/" + typed.replace("\\", "/").removeprefix("./")
    return one.endswith(other) or other.endswith(one)


def _spaced(titles: str) -> str:
    return _BETWEEN_TITLES.sub(" ", titles).strip()
