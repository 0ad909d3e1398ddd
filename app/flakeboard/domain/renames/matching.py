"""Suggests which new test is an old one under another name. A person decides; nothing is joined here."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from difflib import SequenceMatcher

from flakeboard.domain.names import TestName

# The new name appears on a branch before it is merged, and the old one lives on in stale branches.
NEAR = timedelta(days=14)

_MIN_SIMILARITY = 0.6
_MIN_LEAD = 0.05  # over the next best candidate, without which the choice would be a guess
_MAX_CANDIDATES = 12  # a word shared by more names than this says nothing about any of them
_COMPARED_CHARS = 150
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")
_TEST_PREFIX = re.compile(r"(?i)^test_?")


@dataclass(frozen=True, slots=True)
class DatedName:
    """A test that vanished, at its last run, or a test that appeared, at its first."""

    test: int
    names: TestName
    at: datetime


@dataclass(frozen=True, slots=True)
class Rename:
    old: int
    new: int
    reason: str


_Pair = tuple[DatedName, DatedName]


def likely_renames(vanished: Iterable[DatedName], appeared: Iterable[DatedName]) -> list[Rename]:
    """Pairs with no close rival, the surest first. No test is the old side or the new side of two."""
    old = [dated for dated in vanished if not dated.names.is_collection_error]
    new = [dated for dated in appeared if not dated.names.is_collection_error]
    renames: list[Rename] = []
    for shared, match, reason in _RULES:
        for before, after in _groups(old, new, shared):
            renames += (Rename(one.test, other.test, reason) for one, other in match(before, after))
        taken_old, taken_new = {rename.old for rename in renames}, {rename.new for rename in renames}
        old = [dated for dated in old if dated.test not in taken_old]
        new = [dated for dated in new if dated.test not in taken_new]
    return renames


def _groups(
    old: Sequence[DatedName], new: Sequence[DatedName], shared: Callable[[TestName], Hashable]
) -> Iterable[tuple[list[DatedName], list[DatedName]]]:
    groups: dict[Hashable, tuple[list[DatedName], list[DatedName]]] = defaultdict(lambda: ([], []))
    for side, dated_names in enumerate((old, new)):
        for dated in dated_names:
            groups[shared(dated.names)][side].append(dated)
    return (group for group in groups.values() if all(group))


def _could_follow(old: DatedName, new: DatedName) -> bool:
    return old.test != new.test and abs(new.at - old.at) <= NEAR


def _only_pair(old: list[DatedName], new: list[DatedName]) -> Iterator[_Pair]:
    if len(old) == len(new) == 1 and _could_follow(old[0], new[0]):
        yield old[0], new[0]


def _similar_pairs(old: list[DatedName], new: list[DatedName]) -> Iterator[_Pair]:
    scored = sorted(
        ((_similarity(one, other), one, other) for one, other in _candidates(old, new)),
        key=lambda entry: -entry[0],
    )
    of_old, of_new = defaultdict(list), defaultdict(list)
    for score, one, other in scored:
        of_old[one.test].append(score)
        of_new[other.test].append(score)
    for score, one, other in scored:
        rivals = of_old[one.test][1:2] + of_new[other.test][1:2]
        if score >= _MIN_SIMILARITY and all(score - rival >= _MIN_LEAD for rival in rivals):
            yield one, other


def _candidates(old: list[DatedName], new: list[DatedName]) -> Iterator[_Pair]:
    """All pairs of a small group. In a large one, only those that share a rare word."""
    holders = defaultdict(list)
    for dated in new:
        for word in _words(dated):
            holders[word].append(dated)
    for one in old:
        lists = (
            [new] if len(new) <= _MAX_CANDIDATES else sorted((holders[word] for word in _words(one)), key=len)
        )
        rare = {other.test: other for found in lists if len(found) <= _MAX_CANDIDATES for other in found}
        yield from (
            (one, other) for other in list(rare.values())[:_MAX_CANDIDATES] if _could_follow(one, other)
        )


def _title(dated: DatedName) -> str:
    return _TEST_PREFIX.sub("", dated.names.family[2])[-_COMPARED_CHARS:]


def _words(dated: DatedName) -> list[str]:
    return sorted({word.lower() for word in _WORD.findall(_title(dated))})


def _similarity(old: DatedName, new: DatedName) -> float:
    return SequenceMatcher(None, _title(old).lower(), _title(new).lower(), autojunk=False).ratio()


def _last_parts(names: TestName, count: int) -> Hashable:
    return tuple(re.split(r"[./\\]", names.classname)[-count:]), names.name, names.occurrence


def _place_and_parameters(names: TestName) -> Hashable:
    """Jest and Mocha put the title in the classname, where it changes with the name."""
    classname = "" if names.name.endswith(names.classname) else names.classname
    return names.suite, classname, names.file, names.name.removeprefix(names.family[2]), names.occurrence


_NEW_PREFIX = "Only the start of its module's name changed, as when the root folder moves."
_RULES: tuple[
    tuple[Callable[[TestName], Hashable], Callable[[list[DatedName], list[DatedName]], Iterator[_Pair]], str],
    ...,
] = (
    (
        lambda names: (names.classname, names.name, names.occurrence),
        _only_pair,
        "The same class and name, in another suite or file.",
    ),
    (lambda names: _last_parts(names, 3), _only_pair, _NEW_PREFIX),
    (lambda names: _last_parts(names, 2), _only_pair, _NEW_PREFIX),
    (lambda names: _last_parts(names, 1), _only_pair, "The same name, in a module or class that moved."),
    (lambda names: (names.name, names.occurrence), _only_pair, "The same name, in another module or class."),
    (_place_and_parameters, _similar_pairs, "A similar name, in the same place."),
)
