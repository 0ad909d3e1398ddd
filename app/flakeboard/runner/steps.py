"""One step of a command: which program it starts behind its wrappers, and whether that runs tests."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from flakeboard.domain.runners import RUNNERS
from flakeboard.runner.settings_files import text_of

PACKAGE_MANAGERS = {"npm", "pnpm", "yarn"}
_TASK_RUNNERS = PACKAGE_MANAGERS.union(
    ("tox", "nox", "make", "just", "task", "rake", "invoke", "hatch", "composer", "xargs"),
    ("npm-run-all", "run-s", "run-p", "concurrently", "turbo", "lerna", "nx"),
)
SHELLS = {"sh", "bash", "dash", "zsh", "ksh"}
CONTAINERS = {"docker", "podman", "docker-compose"}
# Each starts one program, and exits with its code. So do nyc and c8, unless they check a threshold.
_WRAPPERS = CONTAINERS.union(
    ("exec", "command", "env", "time", "timeout", "nice", "stdbuf", "sudo", "xvfb-run"),
    ("npx", "bunx", "cross-env", "dotenv", "nyc", "c8", "node", "php", "bundle", "cargo"),
    ("python", "uv", "poetry", "pipenv", "pdm", "coverage"),
)
_RUNNERS = {"ava", "jasmine", "karma", "bats", "paratest"}.union(*(each.programs for each in RUNNERS))
_TOOLS = {tool for each in RUNNERS for tool in each.tools}
# Runners when given `test`, whose reports are not told apart or look like another's.
_OTHER_TOOLS = {"ng", "craco", "vue-cli-service", "bun", "deno", "artisan", "dotnet", "sbt", "cargo"}
KNOWN = _RUNNERS.union(_TOOLS, _OTHER_TOOLS, SHELLS, _WRAPPERS, _TASK_RUNNERS)
_RUN_NO_TESTS = {"", "cd", "set", "export", "source", ".", "echo", "true", "mkdir", "rm", "chmod", "sleep"}
_PREPARING_VERBS = {"install", "ci", "build", "--version", "--clearCache"}
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".php", ".sh")


@dataclass(frozen=True)
class CommandStep:
    words: Sequence[str]  # from its program on
    folder: Path
    wrappers: Sequence[str] = ()
    opaque: bool = False  # a trap or a pipeline, whose exit code is no one program's
    branches: bool = False  # its script may take another way when it fails

    @property
    def program(self) -> str:
        return program_name(self.words[0]) if self.words else ""

    @property
    def only_prepares(self) -> bool:
        hides_a_command = any("$(" in word or "`" in word for word in [*self.wrappers, *self.words])
        return (self.program in _RUN_NO_TESTS and not hides_a_command) or self._has_preparing_verb

    @property
    def runs_tests(self) -> bool:
        operands = [word for word in self.words[1:] if word == "--test" or not word.startswith("-")]
        verbs = operands if self.program in _TOOLS | _TASK_RUNNERS else operands[:1]
        has_verb = (
            any(re.match(r"(--)?test(:|$)", verb) for verb in verbs) and self.program not in _RUN_NO_TESTS
        )
        return (self.program in _RUNNERS or has_verb) and not self._has_preparing_verb

    @property
    def runs_a_package_script(self) -> bool:
        return self.program in PACKAGE_MANAGERS or " ".join(self.words[:2]) in ("bun run", "node --run")

    @property
    def runs_other_steps(self) -> bool:
        return self.program in _TASK_RUNNERS | SHELLS or self.runs_a_package_script

    @property
    def is_a_runner(self) -> bool:
        """Whether it starts a known test runner. A build tool counts whatever its task is called."""
        is_known = self.program in _RUNNERS | _TOOLS | _OTHER_TOOLS
        return (is_known and self.runs_tests) or self.program in _TOOLS - _WRAPPERS

    @property
    def _has_preparing_verb(self) -> bool:
        return not _PREPARING_VERBS.isdisjoint(self.words[1:2])

    def unwrapped(self) -> "CommandStep":
        if self.words and re.match(r"\w+=", self.words[0]):
            return self.behind(1)
        if self.program not in _WRAPPERS or ("--test" in self.words and self.program == "node"):
            return self
        start = next((n for n in range(1, len(self.words)) if self._is_program(self.words[n])), None)
        return self if start is None else self.behind(start)

    def behind(self, words: int) -> "CommandStep":
        """The command that remains once the first `words` words, a wrapper, are taken off."""
        return replace(
            self, words=self.words[words:], wrappers=[*self.wrappers, *self.words[:words]]
        ).unwrapped()

    def _is_program(self, word: str) -> bool:
        """Whether the word names a program, and not a wrapper's option or verb, or a container."""
        if "/" in word and os.path.isdir(self.folder / word):
            return False
        on_path = self.program not in CONTAINERS and word != "test" and shutil.which(word)
        is_file = not word.startswith("-") and (word.endswith(_SCRIPTS) or word.startswith("./"))
        return bool(
            program_name(word) in KNOWN or on_path or is_file or text_of(self.folder / word).startswith("#!")
        )


def program_name(word: str) -> str:
    """`jest` for `jest@29` and `node_modules/jest/bin/jest.js`, and `python` for `python3.12`."""
    path = PurePath(word)
    name = path.stem if path.suffix in (".exe", ".cmd", ".bat") or "node_modules" in path.parts else path.name
    return re.sub(r"(?<=^python)[\d.]+$|(?<=\w)@.*", "", name) or word
