"""How runners word their failures."""

import re
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Part:
    """The stretch of a failure's text that is about one error."""

    said: str  # from the error's first word
    whole: str  # with its trace
    innermost_last: bool = False


@dataclass(frozen=True, slots=True)
class FailureFormat:
    """How a runner words its failures. Each string is a regular expression, in multi-line mode.

    Reports are often of unknown make, so every runner's format is tried on every failure: a pattern must fit
    nothing that another runner writes with another meaning. Any change here changes stored signatures: see
    "Changing the masking" in docs/architecture.md.
    """

    # Cuts a text into its errors, or gives nothing if the text is not in this format.
    split: Callable[[str], list[Part]] | None = None
    empty_messages: tuple[str, ...] = ()  # the start of a `message` that does not say what failed
    wrapped_messages: tuple[str, ...] = ()  # group 1: the real message
    empty_types: tuple[str, ...] = ()  # a whole `type` that names no exception
    noise: tuple[str, ...] = ()  # the start of a line that is passed over
    elaborations: tuple[str, ...] = ()  # the start of a line at which the error's own words have ended
    assertions: tuple[str, ...] = ()  # the start of an assertion's stock wording, once it is masked
    unsteady: tuple[str, ...] = ()  # the start of an assertion whose values shift too much to be masked
    vague: tuple[str, ...] = ()  # the start of another error that would fit any test, once it is masked
    details: tuple[str, ...] = ()  # group 1: what the text adds to the message, such as a locator
    expected: tuple[str, ...] = ()  # group 1: the value that an assertion expected
    frames: tuple[str, ...] = ()  # with any of the groups `source`, `file`, `function` and `column`


def parts_from(start: str, heading: str = "") -> Callable[[str], list[Part]]:
    """For a format in which each error follows a match of `start`, and the text begins with `heading`."""
    pattern = re.compile(start, re.MULTILINE)
    return lambda text: (
        [Part(part, part) for part in pattern.split(text)[1:]] if re.match(heading, text) else []
    )


_ERROR_LINES = re.compile(r"(?:^E(?: {3}.*)?$\n?)+", re.MULTILINE)
_RAISED_AT = re.compile(r"(?:(?!>|E ).*\n)*?\S+:\d+: \w+$", re.MULTILINE)
CHAINED = re.compile(r"^(?:During handling of the above|The above exception was the direct)", re.MULTILINE)


def _pytest_parts(text: str) -> list[Part]:
    """The call, its subtests and its teardown may each have failed. An exception's cause is no part."""
    parts: list[Part] = []
    start = 0
    for lines in _ERROR_LINES.finditer(text):
        if CHAINED.search(text, start, lines.start()):
            del parts[-1:]
        end = (_RAISED_AT.match(text, lines.end()) or lines).end()
        said = "\n".join(line[4:] for line in lines[0].splitlines())
        parts.append(Part(said, text[start:end], innermost_last=True))
        start = end
    return parts


PYTEST = FailureFormat(
    split=_pytest_parts,
    empty_messages=(r"(?:test setup|collection) failure\Z", "self = <"),
    wrapped_messages=(r'(?s:failed on (?:setup|teardown) with "(.*?)"?\Z)',),
    elaborations=(
        r"\+ +(?:where|and) |Full diff:|Use -v|Omitting \d|Differing items|Extra items|At index \d",
        "(?:Left|Right) contains |In subtest |comparison failed",
    ),
    assertions=("assert ", "Failed: DID NOT (?:RAISE|WARN)"),
    # Collections, bytes and what pytest has cut short.
    unsteady=(r"assert .*(?:\.\.\.|\bb['\"]|[\[{]['\"].*, ['\"])",),
    expected=(r"\Aassert .* [=!<>]=? (\S+)$",),
    frames=(
        r"^> +(?:def .*?: )?(?P<source>.+)(?:\n(?:(?!>).*\n)*?(?P<file>\S+):\d+: ?\w*$)?",
        r"^(?P<file>\S.*):\d+: in \S+\n +(?:def .*?: )?(?P<source>.+)",
    ),
)

_TRACEBACK = re.compile(r"^ *Traceback \(most recent call last\):", re.MULTILINE)
_EXCEPTION_LINE = re.compile(r"^[A-Za-z_][\w.]*(?::|$)", re.MULTILINE)


def _traceback_parts(text: str) -> list[Part]:
    parts: list[Part] = []
    before, *tracebacks = _TRACEBACK.split(text)
    for traceback in tracebacks:
        if CHAINED.search(before):
            del parts[-1:]
        if raised := _EXCEPTION_LINE.search(traceback):
            parts.append(Part(traceback[raised.start() :], traceback, innermost_last=True))
        before = traceback
    return parts


UNITTEST = FailureFormat(
    split=_traceback_parts,
    empty_messages=(r"Traceback .*:\Z",),
    assertions=(
        r"AssertionError: .* (?:!=|==|is not|not less than|not greater than|(?:not|unexpectedly) found in) ",
        r"AssertionError: (?:unexpectedly None|\w+ not raised|Expected '\w+' to (?:not )?(?:have been|be) )",
    ),
    details=(r"^ {4}\| ([\w.]+(?:: .*)?)$",),  # the first in an exception group
    expected=(r"\A\S+ != (\S+)$",),
    frames=(r'^ +File "(?P<file>.+)", line \d+, in .+\n {4,}(?:def .*?: )?(?P<source>\S.*)',),
)

_JEST_DIFF = r"^ *- Expected(?: +- \d+)?\n *\+ Received(?: +\+ \d+)?\n(?:.*\n){0,200}? *"

JEST = FailureFormat(
    noise=("● Test suite failed", "Message:$"),
    assertions=(r"expect(?:\.\w+)?\(",),
    details=(r"^ *(Expected(?: [a-z]+)?: .+)", r"^ *(Received(?: [a-z]+)?: .+)", rf"{_JEST_DIFF}(- .+)"),
    expected=(r"^ *Expected(?: [a-z]+)?: +([^( ].*?)(?: (?:Actual|But was):.*)?$", rf"{_JEST_DIFF}- +(.+)"),
)

VITEST = FailureFormat(
    elaborations=("❯ ",),
    noise=("❯ ",),
    frames=(r"^ *❯ (?:\S+ )?(?P<file>\S+):\d+:(?P<column>\d+)$",),
)

MOCHA = FailureFormat(
    assertions=(r"(?:Timed out retrying after <duration>: )?[Ee]xpected .* to ",),
    expected=(r"\Aexpected .* to [a-z ]+ (\S+)", r"^ *\+ expected - actual\n(?:.*\n){0,200}? *\+ *(.+)"),
)

NODE = FailureFormat(
    split=parts_from(r"^  cause: \[?(?=\w*Error\b)"),
    empty_types=("testCodeFailure",),
    assertions=('Expected (?:values|"actual") to be ', "Missing expected (?:exception|rejection)"),
    expected=(r" !== (\S+)$",),
)

# Its excerpt of the source goes unused: a retry is reported without one, and must have the same signature.
PLAYWRIGHT = FailureFormat(
    split=parts_from(r"(?<=\n\n) {4}(?=\w*Error: |Test timeout of )", heading=r".*:\d+:\d+ › "),
    empty_messages=(r"\S+\.[cm]?[jt]sx?:\d+:\d+ ",),
    noise=(r"\[\[ATTACHMENT|.* › .*─$|\S+:\d+:\d+ › |Retry #\d|Error Context: |attachment #\d",),
    elaborations=("Call [Ll]og:|Timeout: |Locator: ",),
    assertions=("Timed out <duration> waiting for expect", r"expect\.[\w.]+: "),
    vague=(r"\w+\.\w+: (?:Test t|T)imeout ",),
    details=(
        r"^ *(Locator: .+)",
        r"^ *(Error: element\(s\) not found)",
        r"exceeded\.\n *Call log:\n *- (waiting for .+)",
    ),
    expected=(r"^ *Locator: +(.+)",),
)

_GO_PANIC = re.compile(r"^(?:panic: |fatal error: |WARNING: DATA RACE).*", re.MULTILINE)
_TESTIFY_FAILURE = re.compile(r"^[ \t]+Error Trace:", re.MULTILINE)
_TESTIFY_ERROR = re.compile(r"^[ \t]+Error:[ \t]+", re.MULTILINE)


def _go_parts(text: str) -> list[Part]:
    if panic := _GO_PANIC.search(text):
        return [Part(panic[0], text[panic.start() :])]
    failures = (f"Error Trace:{each}" for each in _TESTIFY_FAILURE.split(text)[1:])
    return [Part(_TESTIFY_ERROR.split(each, 1)[-1], each) for each in failures]


GO = FailureFormat(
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

NEXTEST = FailureFormat(
    empty_messages=(r"thread '.*panicked at \S+\Z",),
    empty_types=("test failure with .*",),
    noise=(r"thread '.*panicked at \S+$|note: run with",),
    elaborations=("stack backtrace:",),
    assertions=("assertion `left ",),
    vague=(r"called `Option::unwrap\(\)`",),
    expected=(r"^ +right: (.+)",),
    frames=(r"^thread '.*panicked at (?P<file>\S+):\d+:(?P<column>\d+)",),
)

GOOGLETEST = FailureFormat(
    split=parts_from(r"(?:\A|(?<=\n\n))(?=\S+\.c\w*:\d+\n)|^(?=\S+:\d+: Failure$)"),
    noise=(r"unknown file$|\S+:\d+: Failure$",),
    elaborations=(r"\[  FAILED  \]",),
    assertions=("Expected equality of", r"Expected: \("),
    expected=(r"^    Which is: .*\n  (\S.*)", r"^Expected: (\(.*\)), actual"),
    frames=(r"^(?P<file>\S+\.c\w*):\d+(?:: Failure)?$",),
)

JUNIT = FailureFormat(
    assertions=(
        r"(?i:expect(?:ed|ing))(?::| \[| actual| value to| \S+ to be thrown)",
        "Condition not satisfied",
    ),
    details=(r"^(Caused by: .+)$(?![\s\S]*?^Caused by: )",),
    expected=(r"(?i:expected):? ?[<\[](.{1,200}?)[>\]](?: but |\. Actual)", r"^expected: (.+)"),
)

PHPUNIT = FailureFormat(
    noise=(r"[\w\\]+::test\w+(?: with data set .*)?$",),
    assertions=("Failed asserting that ",),
    details=(r"^@@ @@\n(?:.*\n){0,200}?(-.+)",),
    expected=(
        r"^Failed asserting that .* (?:to|than|expected|size) (\S+)\.$",
        r"^@@ @@\n(?:.*\n){0,200}?- *(.+)",
    ),
    frames=(r"^(?P<file>\S+\.php):\d+$",),
)

RSPEC = FailureFormat(frames=(r"^ *Failure/Error: +(?P<source>.+)",))

XCODE = FailureFormat(
    assertions=(r"XCTAssert\w* failed",),
    expected=(r"\AXCTAssert.* (?:to|than) \((.+)\)",),
    frames=(r"^(?P<file>\S+\.(?:swift|mm?)):\d+$",),
)

FORMATS = (
    XCODE,
    GO,
    GOOGLETEST,
    JEST,
    MOCHA,
    NEXTEST,
    NODE,
    PHPUNIT,
    PLAYWRIGHT,
    PYTEST,
    RSPEC,
    JUNIT,
    UNITTEST,
    VITEST,
)
