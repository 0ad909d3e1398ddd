"""Gathers pytest's reports of set-up, call, subtests and tear-down into attempts."""

from __future__ import annotations

from typing import Any

STAMP = "flakeboard_attempt"  # the attribute of a report that holds what the recorder knows
TRACE = "flakeboard_trace"  # and the one that holds a traceback, where pytest's own has none

_MOST_TEXT = 50_000  # characters of a traceback or of output; the server keeps less
_MOST_MESSAGE = 2_000
_RETRIED = ("rerun", "retried")  # what pytest-rerunfailures and pytest-retry call a failure


def _abridged(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}\n[...]\n{text[-most // 2 :]}"


def describe_failure(report: Any) -> list[str]:
    """The element, message and text, in the words of pytest's own JUnit report."""
    text = getattr(report, TRACE, None) or str(report.longrepr)
    crash = getattr(report.longrepr, "reprcrash", None)
    message = _abridged(crash.message if crash else str(report.longrepr), _MOST_MESSAGE)
    if report.when == "collect":
        message = "collection failure"
    elif report.when != "call":
        message = f'failed on {"teardown" if report.when == "teardown" else "setup"} with "{message}"'
    return ["failure" if report.when == "call" else "error", message, _abridged(text, _MOST_TEXT)]


def _describe_skip(report: Any) -> list[str]:
    if hasattr(report, "wasxfail"):
        return ["skipped", f"expected to fail: {report.wasxfail}", ""]
    reason = report.longrepr[2] if isinstance(report.longrepr, (tuple, list)) else str(report.longrepr)
    message = "collection skipped" if report.when == "collect" else reason.removeprefix("Skipped: ")
    return ["skipped", message, ""]


class Attempt:
    def __init__(self, nodeid: str, worker: str | None, retry: int, earlier: Attempt | None = None) -> None:
        self.nodeid = nodeid
        self.worker = worker
        self.retry = retry
        self.seconds = 0.0
        self.stamp: dict[str, Any] = {}
        self.output: dict[str, str] = {}
        self._printed: dict[str, str] = {}
        self._printed_before: dict[str, str] = earlier._printed if earlier else {}
        self._failure: list[str] | None = None
        self._skip: list[str] | None = None
        self._was_called = False

    @property
    def result(self) -> list[str] | None:
        """The element, message and text of the first failure or else the skip. None for a pass."""
        return self._failure or self._skip or (None if self._was_called else self.stamp.get("unlogged"))

    @property
    def has_outcome(self) -> bool:
        """False where the test was interrupted, or only set up."""
        return self._was_called or self.result is not None

    def add(self, report: Any) -> None:
        self.stamp = getattr(report, STAMP, self.stamp)
        is_subtest = hasattr(report, "context")
        has_failed = report.failed or report.outcome in _RETRIED
        if has_failed:
            self._failure = self._failure or describe_failure(report)
        elif report.skipped and not is_subtest:
            self._skip = _describe_skip(report)
        # A passing retry's output is read beside that of the failure before it.
        if has_failed or (self.retry and not self._failure):
            self._printed = {"system-out": report.capstdout, "system-err": report.capstderr}
            # pytest-rerunfailures begins a retry's output with that of the attempts before it.
            repeated = self._printed_before if getattr(report, "rerun", 0) else {}
            self.output = {
                tag: _abridged(text.removeprefix(repeated.get(tag, "")), _MOST_TEXT)
                for tag, text in self._printed.items()
            }
        if not is_subtest:
            self.seconds += getattr(report, "duration", 0.0)
            self._was_called |= report.when == "call"
