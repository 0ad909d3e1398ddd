"""Reads a command as the steps that it runs, through shells, script files and `package.json`."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PurePath

from flakeboard.domain.runners import RUNNERS, pytest

PYTEST = frozenset(pytest.RUNNER.programs)
TASK_RUNNERS = frozenset().union(
    ("tox", "nox", "make", "just"), ("npm-run-all", "run-s", "run-p", "turbo", "lerna", "nx")
)

# Besides those whose reports we know.
_RUNNERS = frozenset({"tox", "nox", "ava", "jasmine", "karma", "bats"}).union(*(r.programs for r in RUNNERS))
_TOOLS_THAT_TEST = (
    frozenset({"bun", "deno", "ng", "dotnet"}).union(*(r.tools for r in RUNNERS)) - TASK_RUNNERS
)
_TEST_VERBS = frozenset({"test", "--test"})
_ONLY_MENTION = frozenset({"install", "cd", "echo", "mkdir", "rm", "chmod", "shellcheck"})
_RUN_NOTHING = frozenset({"--version", "--clearCache"})
_PROGRAM_FOLDERS = frozenset({"bin", ".bin", "Scripts"})
_JAVASCRIPT = frozenset({".js", ".cjs", ".mjs"})

_PACKAGE_MANAGERS = frozenset({"npm", "pnpm", "yarn"})
_RUN_VERBS = ("run", "run-script")
_OTHER_WAYS_TO_RUN = {"bun": "run", "node": "--run"}  # `bun test` runs no script
_FOLDER_OPTIONS = ("--prefix", "--cwd", "--dir", "-C")
_SHORT_FOR_TEST = ("t", "tst")
_WORKSPACE_WORDS = {
    "npm": ("-w", "-ws", "--workspace", "--workspaces"),
    "pnpm": ("-r", "--recursive", "recursive", "-F", "--filter"),
    "yarn": ("workspace", "workspaces"),
    "bun": ("-F", "--filter", "--workspaces"),
}
_VERSION = re.compile(r"(?<=\w)@[^/]*$")  # as in `npx jest@29`

_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh"})
_SHEBANG = re.compile(rf"#!.*\b({'|'.join(_SHELLS)})\b")
_TAKES_A_SCRIPT = re.compile(r"-[a-z]*c[a-z]*")
_SEPARATORS = ";&|\n"
_ALL_ARGUMENTS = re.compile(r"\$(?:[@*]|\{[@*]\})")
_KEEP_THE_CODE = (["exit"], ["exit", "$?"])
_LONGEST_SCRIPT = 100_000
_DEEPEST = 5  # scripts that call scripts


@dataclass(frozen=True)
class Step:
    words: Sequence[str]
    folder: Path

    @property
    def names(self) -> list[str]:
        """The programs that it may name. `reports/jest` is a folder, and `.venv/bin/pytest` is not."""
        paths = [PurePath(_VERSION.sub("", word.strip("(){}")).removesuffix(".exe")) for word in self.words]
        return [path.name if n == 0 else _program_at(path) for n, path in enumerate(paths)]

    def starts(self, programs: frozenset[str]) -> str | None:
        """Which of them it starts. `pip install pytest` does not start pytest, and `pytest install` does."""
        first = next((name for name in self.names if name in programs or name in _ONLY_MENTION), None)
        return first if first in programs and _RUN_NOTHING.isdisjoint(self.words) else None

    @property
    def runs_in_workspaces(self) -> bool:
        """Then each package has its own script, and the first that fails may stop the others."""
        manager = self.starts(frozenset(_WORKSPACE_WORDS)) or ""
        own = takewhile(lambda word: word != "--", _after(self, frozenset({manager})))
        return any(word.partition("=")[0] in _WORKSPACE_WORDS.get(manager, ()) for word in own)

    @property
    def runs_tests(self) -> bool:
        has_verb = not _TEST_VERBS.isdisjoint(self.names)
        takes_the_verb = self.starts(_TOOLS_THAT_TEST) or self.runs_in_workspaces
        return bool(self.starts(_RUNNERS) or (has_verb and takes_the_verb))


@dataclass(frozen=True)
class _Script:
    text: str
    folder: Path
    arguments: Sequence[str] = ()

    def steps(self) -> list[list[str]]:
        filled = ([part for word in words for part in self._filled(word)] for words in _split(self.text))
        return [words for words in filled if words and words not in _KEEP_THE_CODE]

    def _filled(self, word: str) -> Sequence[str]:
        return self.arguments if _ALL_ARGUMENTS.fullmatch(word) else [word]


def steps_of(command: Sequence[str], folder: Path) -> list[Step]:
    return list(_expanded(Step(command, folder), _DEEPEST))


def package_json(folder: Path, key: str | None = None) -> dict[str, object]:
    """All of it, or one table. Empty if there is none to read."""
    try:
        package = json.loads((folder / "package.json").read_bytes())
        return dict(package[key] if key else package)
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def _program_at(path: PurePath) -> str:
    if "node_modules" in path.parts and path.suffix in _JAVASCRIPT:
        return path.stem
    return path.name if path.parent.name in _PROGRAM_FOLDERS else str(path)


def _expanded(step: Step, depth: int) -> Iterator[Step]:
    scripts = (_inline_script(step) or _package_scripts(step) or _script_file(step)) if depth else []
    if not any(script.steps() for script in scripts):
        yield step
    for script in scripts:
        folder = script.folder
        for words in script.steps():
            if words[0] == "cd" and len(words) == 2:
                folder /= words[1]
            yield from _expanded(Step(words, folder), depth - 1)


def _after(step: Step, programs: frozenset[str]) -> Sequence[str]:
    """A program's arguments. It may stand behind a wrapper, such as `env`, `timeout` or `uv run`."""
    return next((step.words[n + 1 :] for n, name in enumerate(step.names) if name in programs), ())


def _inline_script(step: Step) -> list[_Script]:
    arguments = _after(step, _SHELLS)
    for n, flag in enumerate(arguments[:-1]):
        if _TAKES_A_SCRIPT.fullmatch(flag):
            return [_Script(arguments[n + 1], step.folder, arguments[n + 3 :])]  # the one between is `$0`
    return []


def _package_scripts(step: Step) -> list[_Script]:
    if step.runs_in_workspaces:  # the scripts of this folder are not the ones meant
        return []
    folder, words = step.folder, iter(_script_request(step))
    for word in words:
        option, _, value = word.partition("=")
        if option in _FOLDER_OPTIONS:
            folder /= value or next(words, "")
        elif word not in _RUN_VERBS and not word.startswith("-"):
            break
    else:
        return []
    scripts, arguments = package_json(folder, "scripts"), list(words)
    if "npm" in step.names:  # it keeps the options before `--` for itself
        arguments = arguments[arguments.index("--") + 1 :] if "--" in arguments else []
    name = "test" if word in _SHORT_FOR_TEST and word not in scripts else word
    return [
        _Script(f"{scripts[each]} $@", folder, arguments if each == name else ())
        for each in (f"pre{name}", name, f"post{name}")
        if each in scripts
    ]


def _script_request(step: Step) -> Sequence[str]:
    """The words that may name a script of `package.json`."""
    for program, verb in _OTHER_WAYS_TO_RUN.items():
        arguments = _after(step, frozenset({program}))
        if arguments and arguments[0] == verb:
            return arguments[1:]
    return _after(step, _PACKAGE_MANAGERS)


def _script_file(step: Step) -> list[_Script]:
    if step.starts(_RUNNERS | _TOOLS_THAT_TEST | _ONLY_MENTION):  # many a runner is a shell script itself
        return []
    given_to_a_shell = _after(step, _SHELLS)
    words = given_to_a_shell or step.words
    for n, word in enumerate(words):
        text = _start_of(step.folder / word) if given_to_a_shell or "/" in word else ""
        if text and (given_to_a_shell or _SHEBANG.match(text)):
            return [_Script(text, step.folder, words[n + 1 :])]
    return []


def _start_of(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open(encoding="utf-8", errors="replace") as file:
                return file.read(_LONGEST_SCRIPT)
    return ""


def _split(script: str) -> list[list[str]]:
    script = script.replace("\\\n", " ").replace(">&", ">").replace("&>", ">")
    # shlex would start a comment inside a word, and take the end of the line with it.
    escaped = re.sub(r"(?<=[^\s\\])#", r"\\#", script).replace("\n", "\n\n")
    lexer = shlex.shlex(escaped, posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace, lexer.whitespace_split = " \t", True
    try:
        words = list(lexer)
    except ValueError:  # quoting that only the shell understands
        words = re.findall(rf"[{_SEPARATORS}]+|[^\s{_SEPARATORS}]+", script)
    steps: list[list[str]] = [[]]
    for word in words:
        if word == "|" or word.strip(_SEPARATORS):  # a pipe into `tee` is no step of its own
            steps[-1].append(word)
        else:
            steps.append([])
    return [step for step in steps if step]
