"""Counts as they are written in sentences."""

from flakeboard.domain.origin import Env

WHERE = {Env.CI: "in CI", Env.LOCAL: "locally"}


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
