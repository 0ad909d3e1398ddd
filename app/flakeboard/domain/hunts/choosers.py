"""Choosing tests by a runner's own flags, and reading its output, where no probe reaches: Go, Rust, Maven."""

import json
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePath

from flakeboard.domain.hunts.recipe import file_of
from flakeboard.domain.parsed_reports import Outcome

MAVEN_REPORTS = "**/target/surefire-reports/*.xml"

# Every other flag of `go test` takes the next word as its value.
_GO_SWITCH = re.compile(
    r"--?(a|n|v|x|race|msan|asan|cover|work|json|short|failfast|benchmem|fullpath|linkshared|modcacherw"
    r"|trimpath|buildvcs|artifacts|.*=.*)"
)
_GO_OUTCOMES = {"pass": Outcome.PASSED, "fail": Outcome.FAILED, "skip": Outcome.SKIPPED}
_CARGO_BINARY = re.compile(
    r"^ +(?:Running .*?([\w]+)-[0-9a-f]{16}(?:\.exe)?\b.*|Doc-tests .*)$", re.MULTILINE
)
_CARGO_NOISY = ("-q", "--quiet", "--nocapture", "--no-capture", "--exact")  # they would change what is read


@dataclass
class Results:
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    # Those that had begun when the last of the chosen tests ended, in order, with that one last.
    order: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    output: dict[str, str] = field(default_factory=lambda: defaultdict(str))


class Chooser(ABC):
    """Tests are called `PACKAGE::name`, and those of one package share a process."""

    limits: str  # what a hunt with it leaves unexamined
    shuffles = False

    def listing(self) -> list[str] | None:
        """The command that lists the tests. None if they share no process, so that only one matters."""
        return None

    def listed(self, output: str, wanted: str) -> list[str]:
        return [wanted]

    def called(self, wanted: str, tests: Sequence[str]) -> list[str]:
        return [wanted] if wanted in tests else [test for test in tests if test.endswith(f"::{wanted}")]

    @abstractmethod
    def command(self, tests: Sequence[str], seed: int | None, *, plain: bool = False) -> list[str]:
        """A `plain` one is for a person to run."""

    @abstractmethod
    def read(self, output: str, tests: Sequence[str]) -> Results: ...


class GoTest(Chooser):
    shuffles = True
    limits = "Sibling subtests, other packages and the polluter's other victims were not examined."

    def __init__(self, start: Sequence[str], words: Sequence[str]) -> None:
        end = next((at for at, word in enumerate(words) if word in ("-args", "--args")), len(words))
        first = 0
        while first < end and words[first].startswith("-"):
            first += 1 if _GO_SWITCH.fullmatch(words[first]) else 2
        last = next((at for at in range(first, end) if words[at].startswith("-")), end)
        self._start, self._packages = [*start, *words[:first]], words[first:last]
        self._flags, self._arguments = words[last:end], words[end:]

    def listing(self) -> list[str]:
        given = re.findall(r"\0--?run[=\0]([^\0/]+)", "\0".join([*self._start, *self._flags]))
        ours = ["-json", f"-list={given[-1] if given else '.'}"]
        return [*self._start, *self._packages, *self._flags, *ours, *self._arguments]

    def listed(self, output: str, wanted: str) -> list[str]:
        """Subtests cannot be listed, so the wanted one takes its parent's place."""
        parent, slash, subtest = wanted.split("::", 1)[-1].replace(" ", "_").partition("/")
        lines = ((event["Package"], event.get("Output", "").strip()) for event in _go_events(output))
        return [
            f"{package}::{name}{slash + subtest if name == parent else ''}"
            for package, name in lines
            if re.fullmatch(r"(Test|Example|Fuzz)\w*", name)
        ]

    def called(self, wanted: str, tests: Sequence[str]) -> list[str]:
        """gotestsum may shorten the path of a package."""
        wanted = wanted.replace(" ", "_")
        return super().called(wanted, tests) or [test for test in tests if test.endswith(f"/{wanted}")]

    def command(self, tests: Sequence[str], seed: int | None, *, plain: bool = False) -> list[str]:
        levels = (test.partition("::")[2].split("/") for test in tests)
        pattern = "|".join("/".join(f"^{re.escape(name)}$" for name in names) for names in levels)
        ours = [f"-run={pattern}", "-count=1", f"-shuffle={'off' if seed is None else seed}"]
        ours += [] if plain else ["-failfast=false", "-json"]
        return [*self._start, file_of(tests[-1]), *self._flags, *ours, *self._arguments]

    def read(self, output: str, tests: Sequence[str]) -> Results:
        results, begun, chosen = Results(), [], set(tests)
        for event in _go_events(output):
            name, action = f"{event['Package']}::{event.get('Test')}", event.get("Action")
            if action == "output":
                results.output[name if name in chosen else name.rpartition("/")[0]] += event["Output"]
            elif name in chosen and action == "run":
                begun.append(name)
            elif name in chosen and action in _GO_OUTCOMES:
                results.outcomes[name] = _GO_OUTCOMES[action]
                results.seconds[name] = float(event.get("Elapsed", 0))
                if name == tests[-1]:
                    results.order = [*(each for each in begun if each != name), name]
        results.order = results.order or begun
        # A panic fails its test, and ends the process.
        results.unfinished = [
            name for name in begun if name not in results.outcomes or "\npanic: " in results.output[name]
        ]
        return results


class CargoTest(Chooser):
    limits = (
        "cargo cannot shuffle, and runs tests side by side, so `after` may mean `beside`. Other test binaries"
        " and the polluter's other victims were not examined."
    )

    def __init__(self, start: Sequence[str], words: Sequence[str]) -> None:
        end = words.index("--") if "--" in words else len(words)
        self._cargo = [
            *start,
            *(word for word in words[:end] if word not in (*_CARGO_NOISY, "--no-fail-fast")),
        ]
        self._harness = [word for word in words[end + 1 :] if word not in _CARGO_NOISY]

    def listing(self) -> list[str]:
        return [*self._cargo, "--", *self._harness, "--list"]

    def listed(self, output: str, wanted: str) -> list[str]:
        return [
            f"{binary}::{name}"
            for binary, text in _by_binary(output)
            for name in re.findall(r"^(\S+): test$", text, re.MULTILINE)
        ]

    def called(self, wanted: str, tests: Sequence[str]) -> list[str]:
        """nextest's reports put the package before a binary of integration tests."""
        wanted = wanted.replace("-", "_")
        return super().called(wanted, tests) or [test for test in tests if wanted.endswith(f"::{test}")]

    def command(self, tests: Sequence[str], seed: int | None, *, plain: bool = False) -> list[str]:
        names = (test.partition("::")[2] for test in tests)
        return [*self._cargo, "--no-fail-fast", "--", *self._harness, "--exact", *names]

    def read(self, output: str, tests: Sequence[str]) -> Results:
        results, binary = Results(), file_of(tests[-1])
        for text in (text for name, text in _by_binary(output) if name == binary):
            has_ended = "\ntest result: " in text
            said = dict(re.findall(r"^test (\S+)(?: - should panic)? \.\.\. (\w*)", text, re.MULTILINE))
            failed = set(re.findall(r"^    (\S+)$", text.rpartition("\nfailures:\n")[2], re.MULTILINE))
            for name, word in said.items():
                if word == "FAILED" or ("\nfailures:\n" in text and name in failed):
                    results.outcomes[f"{binary}::{name}"] = Outcome.FAILED
                elif word == "ignored":
                    results.outcomes[f"{binary}::{name}"] = Outcome.SKIPPED
                elif word == "ok" or has_ended:  # a child process may have written in between
                    results.outcomes[f"{binary}::{name}"] = Outcome.PASSED
            for name, printed in re.findall(
                r"^---- (\S+) stdout ----\n(.*?)(?=^---- |^failures:)", text, re.MULTILINE | re.DOTALL
            ):
                results.output[f"{binary}::{name}"] = printed
            if not has_ended:
                results.unfinished = [test for test in tests if test not in results.outcomes]
        results.order = [test for test in tests if results.outcomes.get(test) is not Outcome.SKIPPED]
        return results


class CargoNextest(Chooser):
    limits = "Order was not examined: nextest gives each test a process of its own."

    def __init__(self, start: Sequence[str], words: Sequence[str]) -> None:
        self._start, self._words = start, words

    def command(self, tests: Sequence[str], seed: int | None, *, plain: bool = False) -> list[str]:
        """A report's name starts with the binary, which takes up to two of its parts."""
        names = dict.fromkeys(tests[-1].split("::", parts)[-1] for parts in range(3))
        return [*self._start, "-E", " | ".join(f"test(={name})" for name in names), *self._words]

    def read(self, output: str, tests: Sequence[str]) -> Results:
        results, test = Results(order=list(tests)), tests[-1]
        lines = re.findall(
            r"^ *(?:TRY \d+ )?([A-Z][A-Z +-]*) \[ *[\d.]+s\] (?:\(.*?\) )?(\S+) (\S+)$", output, re.MULTILINE
        )
        words = {word for word, binary, name in lines if test in (name, f"{binary}::{name}")}
        if words - {"PASS", "LEAK", "SLOW"}:
            results.outcomes[test] = Outcome.FAILED
            results.output[test] = "".join(
                re.findall(r"^ *(thread '.*panicked at .*\n.*)", output, re.MULTILINE)[:1]
            )
        elif words or re.search(r" 1 test run: 1 passed", output):  # a profile may keep quiet about passes
            results.outcomes[test] = Outcome.PASSED
        return results


_COMMANDS: dict[tuple[str, ...], Callable[[Sequence[str], Sequence[str]], Chooser]] = {
    ("go", "test"): GoTest,
    ("cargo", "test"): CargoTest,
    ("cargo", "nextest", "run"): CargoNextest,
}


def chooser_for(command: Sequence[str]) -> Chooser | None:
    """For a command that starts the runner itself, perhaps behind `env` or `timeout`."""
    for at, word in enumerate(command):
        program, rest = PurePath(word).name.removesuffix(".exe"), list(command[at + 1 :])
        if program == "gotestsum" and not any(
            word.startswith(("--raw-command", "--packages")) for word in rest
        ):
            given = rest[rest.index("--") + 1 :] if "--" in rest else []
            return GoTest([*command[:at], "go", "test"], given or ["./..."])
        toolchain = int(program == "cargo" and bool(rest) and rest[0].startswith("+"))
        for verb, kind in _COMMANDS.items():
            end = at + toolchain + len(verb)
            if (program, *command[at + 1 + toolchain : end]) == verb:
                return kind(command[:end], command[end:])
    return None


def maven_flags(command: Sequence[str], test: str) -> list[str]:
    """Those that make Surefire run this test alone. None for Failsafe's, which need their phases."""
    named = re.fullmatch(r"([\w.$]+)(?:::|#|\.)(\w+)(?:[(\[].*)?", test)
    is_maven = any(PurePath(word).stem in ("mvn", "mvnw") for word in command)
    if not (is_maven and named) or any(word.startswith(("-Dtest=", "-Dit.test=")) for word in command):
        return []
    if re.search(r"(^|\.)IT[A-Z]\w*$|IT(Case)?$", named[1]):
        return []
    # In a build of several modules, only one has it.
    return [
        f"-Dtest={named[1]}#{named[2]}",
        "-Dsurefire.failIfNoSpecifiedTests=false",
        "-DfailIfNoTests=false",
    ]


def _go_events(output: str) -> Iterator[dict[str, str]]:
    for line in output.splitlines():
        with suppress(ValueError):  # the compiler's own words
            if isinstance(event := json.loads(line), dict) and "Package" in event:
                yield event


def _by_binary(output: str) -> Iterator[tuple[str, str]]:
    parts = _CARGO_BINARY.split(output)
    return ((binary, text) for binary, text in zip(parts[1::2], parts[2::2], strict=True) if binary)
