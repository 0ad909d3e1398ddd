"""The names of JavaScript tests, `FILE::suite > title`: finding one, and putting them in order."""

import re
from collections.abc import Mapping, Sequence

from flakeboard.domain.hunts.naming import is_called
from flakeboard.domain.hunts.recipe import file_of
from flakeboard.domain.names import TestName

_LEVEL = re.compile("::| > ")
_BETWEEN_TITLES = re.compile(" [>›] ")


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
