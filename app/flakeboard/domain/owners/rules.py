"""Reads CODEOWNERS in GitHub's syntax and in GitLab's. Lines that cannot be read are skipped."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from codeowners import path_to_regex

from flakeboard.domain.owners.copies import LONGEST_PATH, Syntax

MOST_WILDCARDS = 6  # each multiplies the time that a pattern can take to fail
MOST_OWNERS = 50  # of one file

_SECTION = re.compile(r"\^?\[([^\]]+)\](?:\[\s*\d*\s*\])?(?:\s+(.*))?")
_ENTRY = re.compile(r"((?:\\.|[^\s\\])+)(.*)")
_GLOB_PART = re.compile(r"(?<![^/])\*\*/|\*+|\[(?:\\.|[^\]\\])*+\]|\\?.")
_OWNER = re.compile(r"@@?[\w.-]{1,60}(?:/[\w.-]{1,60}){0,8}|[\w.+'-]{1,64}@[\w.-]{1,200}")


@dataclass(frozen=True, slots=True)
class _Rule:
    pattern: re.Pattern[str]
    owners: tuple[str, ...]
    excludes: bool


class Rules:
    def __init__(self, text: str, syntax: Syntax | None = None) -> None:
        stripped = (line.strip() for line in text.removeprefix("\ufeff").splitlines())
        lines = [line for line in stripped if line and not line.startswith("#")]
        gitlab = syntax is Syntax.GITLAB or (syntax is None and any(map(_SECTION.fullmatch, lines)))
        self._sections: dict[str, list[_Rule]] = defaultdict(list)
        for section, rule in _gitlab_rules(lines) if gitlab else _github_rules(lines):
            if rule:
                self._sections[section].append(rule)

    def owners_of(self, path: str) -> tuple[str, ...]:
        """The last matching line of each section counts, unless a line of that section excludes the path."""
        owners: set[str] = set()
        for rules in self._sections.values():
            last = next((rule for rule in reversed(rules) if rule.pattern.search(path)), None)
            if last and not any(rule.excludes and rule.pattern.search(path) for rule in rules):
                owners.update(last.owners)
        return tuple(sorted(owners)[:MOST_OWNERS])


def _github_rules(lines: Sequence[str]) -> Iterator[tuple[str, _Rule | None]]:
    for entry in filter(None, map(_ENTRY.fullmatch, lines)):
        named = entry[2].partition("#")[0]
        owners = _owners(named)
        if len(owners) == len(named.split()) and not entry[1].startswith("!"):
            yield "", _rule(_github_pattern, entry[1], owners)


def _gitlab_rules(lines: Sequence[str]) -> Iterator[tuple[str, _Rule | None]]:
    section = ""
    defaults: tuple[str, ...] = ()
    for line in lines:
        if heading := _SECTION.fullmatch(line):
            section, defaults = heading[1].lower(), _owners(heading[2] or "")
        elif entry := _ENTRY.fullmatch(line):
            path = entry[1].removeprefix("!")
            yield (
                section,
                _rule(_gitlab_pattern, path, _owners(entry[2]) or defaults, excludes=path != entry[1]),
            )


def _github_pattern(path: str) -> re.Pattern[str]:
    without_ranges = re.sub(r"(?<!\\)([\[\]])", r"\\\1", path)
    return path_to_regex("**" if path == "/" else without_ranges)


def _gitlab_pattern(path: str) -> re.Pattern[str]:
    """As Ruby's `File.fnmatch`, on the whole path: only a final slash takes in what a folder holds."""
    start = r"\A" if path.startswith("/") else r"(?<![^/])"
    parts = _GLOB_PART.findall(path.removeprefix("/"))
    return re.compile(start + "".join(map(_glob_part, parts)) + ("" if path.endswith("/") else r"\Z"))


def _glob_part(part: str) -> str:
    if part.startswith("*"):
        return "(?:[^/]+/)*" if part == "**/" else "[^/]*"
    if part.startswith("["):  # one that is never closed makes no pattern, and the line is skipped
        members = re.sub(r"\\?(.)", lambda one: one[0] if one[0] in "-]" else re.escape(one[1]), part[1:])
        return "(?!/)[" + re.sub(r"^(!|\\\^)", "^", members)
    return "[^/]" if part == "?" else re.escape(part[-1])


def _owners(text: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in text.split() if _OWNER.fullmatch(word))


def _rule(
    translate: Callable[[str], re.Pattern[str]], pattern: str, owners: tuple[str, ...], excludes: bool = False
) -> _Rule | None:
    if len(pattern) > LONGEST_PATH or "***" in pattern or len(re.findall(r"\*+", pattern)) > MOST_WILDCARDS:
        return None
    try:
        return _Rule(translate(pattern), owners, excludes)
    except (ValueError, re.error):
        return None
