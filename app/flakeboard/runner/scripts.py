"""Reads a command as the steps of a script, to tell whether its exit code is the test runner's."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

Step = Sequence[str]

_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh"})
_TAKES_A_SCRIPT = re.compile(r"-[a-z]*c[a-z]*")
_SEPARATORS = ";&|\n"
_PACKAGE_MANAGERS = frozenset({"npm", "pnpm", "yarn"})
_PYTEST = frozenset({"pytest", "py.test"})
_RUNNERS = _PYTEST | {"jest", "vitest", "mocha", "ctest", "gotestsum", "nextest", "rspec", "phpunit"}
_RUN_TESTS = {("node", "--test")} | {
    (tool, "test") for tool in ("playwright", "go", "mvn", "mvnw", "gradle", "gradlew", "dotnet")
}
_PROGRAM_FOLDERS = frozenset({"bin", ".bin", "Scripts"})
_MENTION_ONLY = frozenset({"install", "cd", "echo", "mkdir", "rm", "--version", "--clearCache"})
_DEEPEST = 5  # scripts that call scripts


def doubt_about_script(command: Step, sessions: int, folder: Path) -> str | None:
    """In `pytest && mypy` a flake keeps mypy from running, and in `pytest; mypy` the code is mypy's."""
    steps = list(_steps(command, folder, _DEEPEST))
    testing = [step for step in steps if _runs_tests(step)]
    if testing and not _runs_tests(steps[-1]):
        return f"the script goes on after the tests, so `{shlex.join(steps[-1])}` failed or never ran"
    started = sum(not _PYTEST.isdisjoint(_names(step)) for step in testing)
    if sessions and started > sessions:
        return f"the script runs pytest {started} times, and only {sessions} of them started"
    if len(testing) > 1 and started < len(testing):  # only the probe tells which of them started
        return (
            "the script runs tests in several steps, so a failure in one may have kept the next from running"
        )
    return None


def package_json(folder: Path, key: str) -> dict[str, object]:
    """One table of it. Empty if there is none to read."""
    try:
        return dict(json.loads((folder / "package.json").read_bytes())[key])
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def _names(step: Step) -> list[str]:
    """The programs that it may name. `reports/jest` is a folder, and `.venv/bin/pytest` is not."""
    paths = enumerate(map(PurePath, step))
    return [path.name if n == 0 or path.parent.name in _PROGRAM_FOLDERS else str(path) for n, path in paths]


def _runs_tests(step: Step) -> bool:
    names = _names(step)
    if not _MENTION_ONLY.isdisjoint(names):
        return False
    return not _RUNNERS.isdisjoint(names) or any(tool in names and verb in step for tool, verb in _RUN_TESTS)


def _steps(command: Step, folder: Path, depth: int) -> Iterator[Step]:
    scripts = (_shell_script(command) or _package_scripts(command, folder)) if depth else []
    inner = [step for script in scripts for step in _split(script)]
    if not inner:
        yield command
    for step in inner:
        if step[0] == "cd" and len(step) == 2:
            folder /= step[1]
        yield from _steps(step, folder, depth - 1)


def _shell_script(command: Step) -> list[str]:
    """The shell may stand behind a wrapper, such as `env`, `timeout` or `uv run`."""
    shell = next((n for n, name in enumerate(_names(command)) if name in _SHELLS), len(command))
    flags = (n for n in range(shell + 1, len(command) - 1) if _TAKES_A_SCRIPT.fullmatch(command[n]))
    return [command[n + 1] for n in flags][:1]


def _package_scripts(command: Step, folder: Path) -> list[str]:
    manager = next((n for n, name in enumerate(_names(command)) if name in _PACKAGE_MANAGERS), len(command))
    words = (word for word in command[manager + 1 :] if word not in ("run", "run-script") and word[:1] != "-")
    if (name := next(words, None)) is None:
        return []
    scripts = package_json(folder, "scripts")
    return [str(scripts[each]) for each in (f"pre{name}", name, f"post{name}") if each in scripts]


def _split(script: str) -> list[Step]:
    script = script.replace("\\\n", " ").replace(">&", ">").replace("&>", ">")
    lexer = shlex.shlex(script, posix=True, punctuation_chars=_SEPARATORS)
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
