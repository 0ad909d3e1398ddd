"""Reasons to doubt that a command ran all its tests, and failed through them alone."""

import re
import shlex
from collections.abc import Collection, Sequence
from importlib import resources
from pathlib import Path

from flakeboard.domain.observations import RunRecord

_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh"})
_TAKES_A_SCRIPT = re.compile(r"-[a-z]*c[a-z]*")
_SEPARATORS = ";&|\n"
_PYTEST = re.compile(r"(?:.*/)?py\.?test")


def witness_plugin() -> dict[str, str]:
    source = resources.files("flakeboard.probe") / "exit_witness.py"
    return {"flakeboard_exit_witness": source.read_text(encoding="utf-8")}


def witnessed(folder: Path) -> set[str]:
    return {path.name.split(".")[1] for path in folder.glob("*.witnessed")}


def doubt_about_sessions(records: Sequence[RunRecord | None], seen: Collection[str]) -> str | None:
    """One record for each pytest session that the command ran."""
    if any(record is None or record.exit_status is None for record in records):
        return "pytest ended abruptly"
    if "stopped" in seen or not all(record and record.complete for record in records):
        return "pytest stopped before its last test, as -x, --maxfail or a collection error makes it"
    if "plugin" in seen:
        return "a pytest plugin failed the session too, as a coverage threshold does"
    return None


def doubt_about_script(command: Sequence[str], sessions: int) -> str | None:
    """In `pytest && mypy` a flake keeps mypy from running, and in `pytest; mypy` the code is mypy's."""
    steps = _steps(command)
    if len(steps) < 2:
        return None
    runs_pytest = [any(_PYTEST.fullmatch(word) for word in step) for step in steps]
    if any(runs_pytest) and not runs_pytest[-1]:
        return "the script goes on after pytest, so a later step failed or never ran"
    if sessions and sum(runs_pytest) > sessions:
        return f"the script runs pytest {sum(runs_pytest)} times, and only {sessions} of them started"
    return None


def _steps(command: Sequence[str]) -> list[list[str]]:
    flag = next((n for n, word in enumerate(command[:-1]) if _TAKES_A_SCRIPT.fullmatch(word)), None)
    if Path(command[0]).name not in _SHELLS or flag is None:
        return []
    lexer = shlex.shlex(command[flag + 1].replace(">&", ">"), posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace, lexer.whitespace_split = " \t", True
    steps: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word == "|" or word.strip(_SEPARATORS):  # a pipe into `tee` is no step of its own
                steps[-1].append(word)
            else:
                steps.append([])
    except ValueError:  # quoting that only the shell understands
        return []
    return [step for step in steps if step]
