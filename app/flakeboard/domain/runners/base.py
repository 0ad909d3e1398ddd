"""What we may know of a test runner or build tool. The defaults suit a runner of which we know nothing."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import dropwhile, pairwise

from flakeboard.domain.failures.formats import FailureFormat
from flakeboard.domain.names import TestName
from flakeboard.domain.parsed_reports import ParsedReports
from flakeboard.domain.report import Report, Suite, TestCase

SCRIPT_FILE = re.compile(r"\.[cm]?[jt]sx?$")


def task_after_tests(command: Sequence[str], options_with_value: Collection[str]) -> str | None:
    """The first task that a build tool is given after its tests, unless that is more tests or a report."""
    tasks = (
        word
        for before, word in pairwise(command)
        if re.fullmatch(r"[A-Za-z:][\w:.@-]*", word)
        and before not in options_with_value
        and not before.endswith(">")
    )
    later = list(dropwhile(lambda task: "test" not in task.lower(), tasks))[1:]
    return next((task for task in later if not re.search(r"(?i)(tests?|report[\w-]*)$", task)), None)


class Match(IntEnum):
    """How sure it is that a runner wrote a report. The surest runner is taken."""

    NONE = 0
    HINT = 1  # others write the same
    HABIT = 2  # the way it names things, or orders its attributes
    NAME = 3  # its default name for the root, which users can change
    MARK = 4  # something that only this runner writes


@dataclass(frozen=True)
class Cache:
    """How to make a tool run tests whose results it has cached."""

    flag: str  # as a person would type it
    # That do the same, and get through any wrapper. `{}` is the value that one already has.
    variables: Mapping[str, str] = field(default_factory=dict)
    output_sign: str = ""  # a regular expression for a line of output that says that tests were not run
    keeps_reports: bool = True  # it leaves those of cached tests as they are, or puts them back


@dataclass(frozen=True)
class Coverage:
    """Signs of a coverage threshold. Settings are often code, so they are searched as text."""

    settings: tuple[str, ...]  # globs of files
    threshold: str
    measuring: str = ""


class Runner:
    name = "unknown"  # stored with each upload: never change one
    title = ""

    # Recognising its reports.
    root_name: str | None = None
    marks: tuple[str, ...] = ()  # names of suite properties, and starts of comments, that only it writes
    report_path = ""  # for a tool that keeps other runners' reports: a regular expression for where
    runtime: str | None = None
    runtime_sign = b""  # in the first lines of a report, for commands that must not parse it

    # Reading them.
    unique_names = False  # a name that comes again is the same test
    retries_as_cases = False  # it may write a retry as one more case of the same name
    reruns_whole_suites = False  # when told to run failures again, with the tests that passed
    titled_suites = False  # suites are titles, which several files may share, and not classes or paths
    routes_as_titles = False  # a classname such as `/app.js` is a title, and no path to be made portable
    renames_stored_tests = False
    file_in_key = True
    writes_in_order = False  # of execution
    writes_utc = False  # in time stamps that have no zone
    hostname_is_host = True
    namesake_advice = "Give them different names."

    # Regular expressions that are tried on every report, since a runner is not always recognised.
    collection_error_name = ""  # of a failed case that stands for tests which could not be loaded or set up
    collection_error_class = ""
    harmless_failure = ""  # the type of a `failure` that is written for a test which passed
    run_suffix = ""  # of a suite's name, which changes from one run to the next
    error_comment = ""  # a comment that reports an error
    parametrised: tuple[str, ...] = ()  # whole names; the first group is the function's
    failure_format = FailureFormat()
    crash = ""  # in the signature of a process that died or never started

    # Its command.
    programs: tuple[str, ...] = ()  # that always run tests
    tools: tuple[str, ...] = ()  # that run them when given `test`
    report_variables: tuple[tuple[str, str], ...] = ()  # that make its report whole
    settings: tuple[str, ...] = ()  # globs of its settings files
    global_hooks: tuple[str, ...] = ()  # settings for code whose errors its report leaves out
    coverage: Coverage | None = None
    cache: Cache | None = None

    # Advice.
    setup = ""  # how to get a report
    usual_command = ""  # that runs its suite, if a hunt can choose tests in that
    retry_advice = ""  # how to reveal the retries that its reports hide

    def __repr__(self) -> str:
        return self.name

    def match(self, report: Report) -> Match:
        if not report.marks.isdisjoint(self.marks):
            return Match.MARK
        if self.root_name and report.root.get("name") == self.root_name:
            return Match.NAME
        return self.match_habits(report, report.first_case) if report.cases else Match.NONE

    def match_habits(self, report: Report, first: TestCase) -> Match:
        return Match.NONE

    def prepare_upload(self, reports: Sequence[Report]) -> None:
        """Called with every upload's reports, whoever wrote them, before each is prepared."""

    def prepare(self, report: Report) -> None:
        """Puts what it writes in its own way into the common form, before cases get their keys."""

    def suite_path(self, suite: Suite) -> tuple[str, ...]:
        """The names of suites that are part of a test's key."""
        return suite.path

    def suite_name(self, suite: Suite) -> str:
        return " › ".join(suite.path)

    def stable_name(self, name: str) -> str:
        """A case's name without what this runner changes from one run to the next."""
        return name

    def names_now(self, stored: TestName) -> TestName | None:
        """For a runner with `renames_stored_tests`: what one that release 0.1.0 stored is called now."""
        return None

    def is_collection_error(self, case: TestCase) -> bool | None:
        """Asked of a case with results. None leaves it to the two `collection_error_` patterns."""
        return None

    def is_piece(self, case: TestCase) -> bool:
        """Whether a failed case that follows a failed one of the same name describes the same attempt."""
        return False

    def is_one_test(self, cases: Sequence[TestCase]) -> bool:
        """Whether cases of one name are attempts of one test, as far as their report alone shows."""
        return False

    def is_retried_skip(self, case: TestCase) -> bool:
        """Whether a skip that another case of its name follows may be a failed attempt."""
        return False

    def attempt_files(self, reports: Sequence[Report]) -> list[list[Report]]:
        """Lists of the reports that it wrote for its attempts at the same tests, in order."""
        return []

    def mark_retries(self, suite: Sequence[TestCase], repeated: Sequence[list[TestCase]]) -> None:
        """`repeated` has the cases of each test that occurs more than once in the suite."""

    def exit_codes(self, failed: int) -> set[int]:
        """Those with which it ends when that many tests failed, and nothing else went wrong."""
        return {1}

    def blocker(
        self, parsed: ParsedReports, environ: Mapping[str, str], package: Mapping[str, object]
    ) -> str | None:
        """Why its reports may leave out a failure. `package` is what package.json holds."""
        return None

    def skipped_work(self, command: Sequence[str]) -> str | None:
        """Why this command would have gone on to do more, had its tests passed."""
        return None

    def without_cache(self, command: Sequence[str]) -> Sequence[str]:
        """A command that starts with this tool, changed so that it runs every test."""
        return command


def by_habit(holds: bool) -> Match:
    return Match.HABIT if holds else Match.NONE


def is_named_after_script(case: TestCase) -> bool:
    return case.suite.path == (case.classname,) and bool(SCRIPT_FILE.search(case.classname or case.name))
