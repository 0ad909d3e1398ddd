"""Reads the elements inside cases and suites: results, output, properties and the probe's records."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from flakeboard.domain.failures.credentials import mask_credentials
from flakeboard.domain.parsed_reports import MAX_RETRY
from flakeboard.domain.report import Detail, Report, Result, TestCase
from flakeboard.domain.runners import RUNNERS, any_of
from flakeboard.domain.wording import label
from flakeboard.junit.texts import MESSAGE_CHARS, TEXT_CHARS, Excerpt, OutputExcerpt, TextBudget, capped_name
from flakeboard.junit.values import count_of, seconds_of

RETRY_TAGS = frozenset({"flakyFailure", "flakyError", "rerunFailure", "rerunError"})
_RESULT_TAGS = frozenset({"failure", "error", "skipped"})
_OUTPUT_TAGS = frozenset({"system-out", "system-err"})
_SEED_PROPERTIES = frozenset({"seed", "random-seed", "random_seed", "RandomSeed", "randomly-seed"})

_MARKS = frozenset(mark for runner in RUNNERS for mark in runner.marks)
_HARMLESS_FAILURE = any_of(runner.harmless_failure for runner in RUNNERS)

_RESULTS_OF_A_KIND = 5  # a case with hundreds of failed subtests is told well enough by its first few
_OBSERVED_CHARS = 1_000_000
_TIME_CHARS = 100


@dataclass(slots=True)
class Capture:
    """Where an element's text goes, and what becomes of it when the element ends."""

    excerpt: Excerpt
    finish: Callable[[Excerpt], None]


class Children:
    def __init__(self, report: Report, budget: TextBudget) -> None:
        self._report = report
        self._budget = budget
        self._open_result: Result | None = None

    def open(self, tag: str, attributes: dict[str, str], case: TestCase | None) -> Capture | None:
        """Takes in an element. `case` is None for one that belongs to a suite, whose output is not kept."""
        if tag == "property":
            self._read_property(attributes.get("name", ""), attributes.get("value", ""), case)
        elif tag == "observed" and "flakeboard" in self._report.first_suite:
            return Capture(Excerpt(_OBSERVED_CHARS), partial(self._keep_observed, case))
        elif case is None:
            return None
        elif tag in _OUTPUT_TAGS:
            excerpt = self._budget.excerpt() if self._budget.is_strained else OutputExcerpt(TEXT_CHARS)
            return Capture(excerpt, partial(self._keep_output, case.detailed()))
        elif tag in _RESULT_TAGS or tag in RETRY_TAGS:
            return self._read_result(tag, attributes, case.detailed())
        elif tag == "time":
            return Capture(Excerpt(_TIME_CHARS), partial(_keep_time, case))
        return None

    def _read_property(self, name: str, value: str, case: TestCase | None) -> None:
        """Keeps only known properties: JVM runners list the whole environment, secrets included."""
        if case is None:
            if name in _MARKS:
                self._report.marks.add(name)
            elif name in _SEED_PROPERTIES:
                self._report.seed = label(value) or None
        elif name == "invocations":
            case.detailed().invocations = min(invocations := count_of(value) or 1, MAX_RETRY + 1)
            self._report.has_cut_retries |= invocations > MAX_RETRY + 1
        elif name == "fail":
            case.detailed().expected_to_fail = True

    def _read_result(self, tag: str, attributes: dict[str, str], detail: Detail) -> Capture:
        get, keep = attributes.get, self._budget.keep
        if tag in RETRY_TAGS:
            is_wanted = len(detail.retries) < MAX_RETRY
            self._report.has_cut_retries |= not is_wanted
        elif _HARMLESS_FAILURE.search(get("type", "")):
            is_wanted = False
        else:
            is_wanted = sum(result.tag == tag for result in detail.results) < _RESULTS_OF_A_KIND
        result = self._open_result = Result(tag)
        if not is_wanted:
            return Capture(Excerpt(0), partial(self._keep_text, result))
        result.type = self._budget.charge(label(get("type", "")))
        result.message = keep(get("message", ""), MESSAGE_CHARS)
        result.seconds = seconds_of(get("time"))
        result.file = self._budget.charge(capped_name(get("file", ""))) or None
        if tag in RETRY_TAGS:
            detail.retries += (result,)
        else:
            detail.results += (result,)
        # A skip has a text worth keeping only where it is a retried failure, as with TestNG.
        has_text = tag != "skipped" or result.type.endswith(("Error", "Exception"))
        return Capture(self._budget.excerpt() if has_text else Excerpt(0), partial(self._keep_text, result))

    def _keep_text(self, result: Result, excerpt: Excerpt) -> None:
        result.text = self._budget.charge(excerpt.text())
        self._open_result = None

    def _keep_output(self, detail: Detail, excerpt: Excerpt) -> None:
        if self._open_result is None:
            detail.output_size = (detail.output_size or 0) + excerpt.size
        owner = self._open_result or detail
        # Output may come before the failure, or belong to a rerun that looks like a pass, so some is kept
        # on the chance. That must not use up the room for real failures.
        if not (detail.results or detail.retries or self._budget.can_spare(excerpt.size)):
            return
        if (text := excerpt.text()).strip() and len(owner.output) < 2 * TEXT_CHARS:
            owner.output = f"{owner.output}\n{text}" if owner.output else text
            if detail.results or detail.retries:
                self._budget.charge(text)

    def _keep_observed(self, case: TestCase | None, excerpt: Excerpt) -> None:
        if excerpt.size > _OBSERVED_CHARS:
            return  # cut JSON would be unreadable, so the attempt counts as not observed
        written = excerpt.text().strip()
        text = self._budget.kept(written) or self._budget.keep_once(mask_credentials(written))
        if case is None:
            self._report.observed = text
        else:
            case.detailed().observed = text


def _keep_time(case: TestCase, excerpt: Excerpt) -> None:
    case.seconds = seconds_of(excerpt.text())
