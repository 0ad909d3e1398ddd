"""Go, through gotestsum or `go test -json`."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from flakeboard.domain.failures.formats import ErrorSection, FailureFormat
from flakeboard.domain.report import Report, Suite, TestCase
from flakeboard.domain.runners.base import Cache, Runner

JSON = "json"  # in place of a root tag
CACHED_SUMMARY = re.compile(r"ok\s+\S+\s+\(cached\)")

_ROUNDING = 0.005  # a test's time is given in hundredths of a second
_ONLY_PROGRESS = re.compile(r"(?:\s*+(?:=== [A-Z]+|--- [A-Z]+:) .*+)*+\s*")

_GO_PANIC = re.compile(r"^(?:panic: |fatal error: |WARNING: DATA RACE).*", re.MULTILINE)
_TESTIFY_FAILURE = re.compile(r"^[ \t]+Error Trace:", re.MULTILINE)
_TESTIFY_ERROR = re.compile(r"^[ \t]+Error:[ \t]+", re.MULTILINE)


def _go_parts(text: str) -> list[ErrorSection]:
    if panic := _GO_PANIC.search(text):
        return [ErrorSection(panic[0], text[panic.start() :])]
    failures = (f"Error Trace:{each}" for each in _TESTIFY_FAILURE.split(text)[1:])
    return [ErrorSection(_TESTIFY_ERROR.split(each, 1)[-1], each) for each in failures]


_FAILURE_FORMAT = FailureFormat(
    split=_go_parts,
    noise=(r"=== [A-Z]+ |--- (?:FAIL|PASS|SKIP)",),
    elaborations=(r"Test: +\t|goroutine \d",),
    assertions=(
        r"Should |Not equal:|Expected (?:nil|value)|Condition never|\".*\" should have ",
        r".*[,;>] want(?:ed)?\b|(?i:want|expected)\b.*\bgot\b",
    ),
    vague=("panic: runtime error: ", "WARNING: DATA RACE"),
    details=(
        r"^ *\t(Messages: .+)",
        # A log cannot be told from an error, and `t.Fatal` comes last.
        r"^ +\w+\.go:\d+: (.+)\n(?: {8}.*\n)* *--- FAIL",
    ),
    expected=(r"\texpected: (.+)", r"\.go:\d+: .*\b(?:[Ww]ant(?:ed)?|[Ee]xpected):? ([^\s,]+)"),
    frames=(
        r"^Error Trace:[ \t]+(?P<file>\S+):\d+",
        r"^ *(?:\S*/)?(?P<function>[\w.]++(?:\(\*\w+\))?[\w.]*+)\(.*\)\n[ \t]+(?P<file>\S+\.go):\d+",
        r"^ +(?P<file>\w+\.go):\d+: ",
    ),
)


class Go(Runner):
    name, title = "go", "Go"
    failure_format = _FAILURE_FORMAT
    marks = ("go.version",)
    unique_names = True
    collection_error_name = r"^\[(?:build|setup) failed\]$"
    parametrised = (r"((?:Test|Benchmark|Example|Fuzz)\w*)/.*",)
    crash = "^panic: |^fatal error: "
    programs, tools = ("gotestsum",), ("go",)
    cache = Cache(
        "-count=1", {"GOFLAGS": "-count=1 {}"}, output_sign=r"^ok\s+\S+\s+\(cached\)", keeps_reports=False
    )
    usual_command = "go test ./..."
    setup = "`go test -json ./... > report.json`, or gotestsum's `--jsonfile` or `--junitfile`"

    def prepare_upload(self, reports: Sequence[Report]) -> None:
        """gotestsum can write one run as Go's own JSON and as XML. Only the JSON says what was cached."""
        in_xml = [report for report in reports if report.runner is self and report.root_tag != JSON]
        in_json = [report for report in reports if report.root_tag == JSON]
        converted = {its: suite for xml in in_xml if in_json for suite, its in _contents(xml).items()}
        known: dict[Suite, bool] = {}
        for report in in_json:
            copies = {suite: converted[its] for suite, its in _contents(report).items() if its in converted}
            known |= {xml: suite.cached for suite, xml in copies.items()}
            report.drop(copies)
        for report in in_xml:
            _mark_cached(report, known)

    def prepare(self, report: Report) -> None:
        _explain_parents(report)

    def is_collection_error(self, case: TestCase) -> bool | None:
        return True if case.failures and case.name in ("TestMain", "Failure") else None

    def mark_retries(self, suite: Sequence[TestCase], repeated: Sequence[list[TestCase]]) -> None:
        """`--rerun-fails` stops at a test's first pass, whereas `-count` runs every test again regardless."""
        stops_at_a_pass = [all(case.failed for case in cases[:-1]) for cases in repeated]
        if sum(map(len, repeated)) == len(suite) and not all(stops_at_a_pass):
            return
        for cases, is_rerun in zip(repeated, stops_at_a_pass, strict=True):
            if is_rerun:
                for retry, case in enumerate(cases):
                    case.detailed().retry = retry


RUNNER = Go()


def _contents(report: Report) -> dict[Suite, Hashable]:
    """gotestsum may shorten the path of a package."""
    report.expand_batches()
    return {
        suite: ("".join(suite.path).rpartition("/")[2], *sorted((case.name, case.outcome) for case in cases))
        for suite, cases in report.by_suite().items()
    }


def _mark_cached(report: Report, known: Mapping[Suite, bool]) -> None:
    """A cached package keeps its tests' old times. Its own is that of printing them, which is about zero."""
    longest: dict[Suite, float] = defaultdict(float)
    failed = set()
    for case in report.every_case():
        longest[case.suite] = max(longest[case.suite], case.seconds or 0)
        if case.failed:
            failed.add(case.suite)
    is_unsure = False
    for suite, seconds in longest.items():
        if suite in known:
            suite.cached = known[suite]
        elif suite.seconds is not None and suite not in failed:  # only passes are cached
            suite.cached = suite.seconds == 0 or suite.seconds < seconds - _ROUNDING
            is_unsure |= not (suite.cached or seconds)
    if is_unsure:
        report.warnings.append(
            "Go's XML does not show whether a package of very quick tests was cached, so it counts as run. "
            "To be sure, upload gotestsum's `--jsonfile` with it or instead of it."
        )


def _explain_parents(report: Report) -> None:
    """A parent with nothing of its own to say shows its subtest's failure, so that the two are one cause."""
    failed = [case for case in report.cases if case.detail and case.failures]
    silent = [case for case in failed if _ONLY_PROGRESS.fullmatch(case.results[0].text)]
    leaves: dict[tuple[Suite, str], TestCase] = {}
    for case in sorted(set(failed) - set(silent), key=lambda case: (case.name, case.results[0].text)):
        parent = case.name
        while parent := parent.rpartition("/")[0]:
            leaves.setdefault((case.suite, parent), case)
    for case in silent:
        if leaf := leaves.get((case.suite, case.name)):
            case.detailed().results = (replace(case.results[0], text=leaf.results[0].text),)
