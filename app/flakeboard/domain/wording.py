"""Counts and names as they are written in sentences."""

import re

from flakeboard.domain.origin import Env, Origin

WHERE = {Env.CI: "in CI", Env.LOCAL: "locally"}

_LABEL_CHARS = 200
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def plural(number: int, noun: str, nouns: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else nouns or noun + 's'}"


def times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")


def of_runs(number: int, runs: int) -> str:
    return f"{number:,} of {plural(runs, 'run')}"


def listed(words: list[str], most: int = 3) -> str:
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return "under 1 ms"
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"


def describe_origin(origin: Origin) -> str:
    """Such as `CI, branch main, commit 3f2a9c1`."""
    parts = {
        "branch": origin.branch,
        "commit": origin.commit and origin.commit[:7],
        "variant": origin.variant,
    }
    side = "CI" if origin.env is Env.CI else "local"
    return ", ".join([side, *(f"{name} {value}" for name, value in parts.items() if value)])


def label(text: str) -> str:
    """A name from outside, made fit to quote in a one-line message."""
    if len(text) > _LABEL_CHARS:
        text = f"{text[: _LABEL_CHARS // 2]}…{text[-_LABEL_CHARS // 2 :]}"
    return _UNPRINTABLE.sub("\ufffd", text)
