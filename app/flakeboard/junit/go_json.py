"""Parses the events of `go test -json` into the report that gotestsum would write of them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from flakeboard.domain.errors import InvalidError, TooLargeError
from flakeboard.domain.report import Detail, Report, Result, Suite, TestCase
from flakeboard.domain.runners import go
from flakeboard.domain.storable import storable
from flakeboard.domain.wording import label
from flakeboard.junit.texts import SHORT_CHARS, Excerpt, TextBudget, capped_name
from flakeboard.junit.values import seconds_of

_EVENT = re.compile(rb'^\{\s*(?:"(?:Time|ImportPath)":\s*"[^"\n]*",\s*)?"Action":', re.MULTILINE)
_LONGEST_LINE = 8 << 20
_ENDINGS = ("pass", "fail", "skip")


def is_go_json(head: bytes) -> bool:
    """Other lines may come first, such as those of `go: downloading`."""
    return not head.lstrip().startswith(b"<") and bool(_EVENT.search(head))


@dataclass(slots=True)
class _Package:
    """One execution of a package's tests."""

    suite: Suite
    output: Excerpt
    running: dict[str, Excerpt] = field(default_factory=dict)
    cases: list[TestCase] = field(default_factory=list)


class GoEvents:
    def __init__(self, name: str, budget: TextBudget) -> None:
        self.report = Report(name, go.RUNNER, root_tag=go.JSON)
        self.size = 0
        self._budget = budget
        self._open: dict[str, _Package] = {}
        self._suites: dict[str, Suite] = {}
        self._build_output: dict[str, Excerpt] = defaultdict(self._budget.excerpt)

    def read(self, chunks: Iterator[bytes]) -> None:
        name, held, number = self.report.name, b"", 0
        for chunk in chunks:
            *lines, held = (held + chunk).split(b"\n")
            if len(held) > _LONGEST_LINE:
                raise TooLargeError(f"{name} has a line far longer than any that `go test -json` writes.")
            for line in lines:
                self._read_line(line, number := number + 1)
        self._read_line(held, number + 1)
        if self._open:
            raise InvalidError(
                f"{name} is truncated: it breaks off before the end of {label(next(iter(self._open)))}. "
                "`go test` may have been killed or may still be running: send the file once it has finished."
            )

    def _read_line(self, line: bytes, number: int) -> None:
        if not line.startswith(b"{"):
            # Before Go 1.24, a package that does not build is not an event.
            if unbuilt := re.match(rb"FAIL\s+(\S+) \[(?:build|setup) failed\]", line):
                package = unbuilt[1].decode()
                self._take({"Action": "output", "Package": package, "Output": line.decode()})
                self._take({"Action": "fail", "Package": package})
            return
        try:
            event = json.loads(line)
            self._take({key: storable(str(value)) for key, value in event.items()})
        except (ValueError, KeyError, RecursionError):
            raise InvalidError(
                f"{self.report.name} is truncated or damaged: line {number:,} is no event of "
                "`go test -json`. Send the file exactly as it was written."
            ) from None

    def _take(self, event: dict[str, Any]) -> None:
        action, test = event["Action"], self._name(event.get("Test", ""))
        if action.startswith("build-"):
            self._build_output[event["ImportPath"]].add(event.get("Output", ""))
            return
        package = self._package(self._name(event.get("Package", "")), event.get("Time", ""))
        if action == "run":
            self.size += 1
            package.running[test] = self._budget.excerpt()
        elif action == "output":
            package.running.get(test, package.output).add(event["Output"])
            if not test and go.CACHED_SUMMARY.match(event["Output"]):
                package.suite.cached = True
        elif action in _ENDINGS and test:
            self.size += test not in package.running
            self._end_test(package, test, action, seconds_of(event.get("Elapsed")))
        elif action in _ENDINGS:
            self._end_package(package, action == "fail", event)

    def _name(self, name: str) -> str:
        if len(name) <= SHORT_CHARS:
            return name
        return self._budget.charge_name(self.report.name, capped_name(name))

    def _package(self, name: str, time: str) -> _Package:
        if name not in self._open:
            suite = Suite(self.report, (name,), timestamp=time[:SHORT_CHARS])
            self._open[name] = _Package(suite, self._budget.excerpt())
            self.size += 1
        return self._open[name]

    def _end_test(self, package: _Package, test: str, action: str, seconds: float | None) -> None:
        case = TestCase(package.suite, package.suite.path[0], test, None, seconds)
        output = package.running.pop(test, None)
        if action == "fail":
            case.detail = self._failure(output.text() if output else "")
        elif action == "skip":
            case.detail = Detail(status="skipped")
        package.cases.append(case)

    def _end_package(self, package: _Package, failed: bool, event: dict[str, Any]) -> None:
        del self._open[package.suite.path[0]]
        # A test that hangs or panics never ends. Nor does a benchmark, even when all goes well.
        for test in list(package.running) if failed else ():
            if not test.startswith("Benchmark"):
                self._end_test(package, test, "fail", None)
        if failed and not any(case.failed for case in package.cases):
            built = self._build_output.get(event.get("FailedBuild", ""))
            detail = self._failure((built.text() if built else "") + package.output.text())
            package.cases.append(TestCase(package.suite, "", "TestMain", None, None, detail))
        if not package.suite.cached:
            # A package that is run again stays one suite, so that its cases can be read as retries.
            suite = self._suites.setdefault(package.suite.path[0], package.suite)
            for case in package.cases:
                case.suite = suite
        self.report.cases += package.cases

    def _failure(self, text: str) -> Detail:
        return Detail(results=(Result("failure", message="Failed", text=self._budget.charge(text)),))
