"""Finds the errors in what a failed attempt said: their words, and where they arose."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from flakeboard.domain.failures.formats import ErrorSection, FailureFormat
from flakeboard.domain.parsed_reports import Failure
from flakeboard.domain.runners import RUNNERS

_LINES = 3
_LINE_CHARS = 600
_MESSAGE_CHARS = 400

# What belongs to a language, or to no runner in particular.
_COMMON = FailureFormat(
    empty_messages=(
        r"(?i:(?:(?:test|assertion|build|unknown|unexpected) )?(?:fail(?:ed|ure)?|error))\.?\Z",
        r"\Z",
    ),
    empty_types=(r"(?i:(?:test ?(?:code)?|unknown ?)?(?:failure|error|failed))",),
    noise=(r"\[The report |\[… |\S+:\d+$|\W*$|(?:FAILED|Failure):$",),
    elaborations=(r"[-+?] ",),
    assertions=(r"Assert\.\w+(?:\(\))? [Ff]ail",),  # .NET
    frames=(
        r"^[ \t]*at (?:.* \()?(?P<file>[^()\n]+):\d+:(?P<column>\d+)\)?(?: \{)?$",  # JavaScript and Rust
        r"^[ \t]*at (?:\S*/)?(?P<function>[\w.$<>`]++)[^(\n]*+\(",  # the JVM and .NET
    ),
)
_FORMATS = (*(runner.failure_format for runner in RUNNERS), _COMMON)


def any_of(patterns: Callable[[FailureFormat], tuple[str, ...]]) -> re.Pattern[str]:
    return re.compile("|".join(chain.from_iterable(map(patterns, _FORMATS))), re.MULTILINE)


def _each_of(patterns: Callable[[FailureFormat], tuple[str, ...]]) -> list[re.Pattern[str]]:
    return [re.compile(each, re.MULTILINE) for each in chain.from_iterable(map(patterns, _FORMATS))]


_EMPTY_MESSAGE = any_of(lambda its: its.empty_messages)
_EMPTY_TYPE = any_of(lambda its: its.empty_types)
_NOISE = any_of(lambda its: its.noise)
_ELABORATION = any_of(lambda its: its.elaborations)
_WRAPPED_MESSAGES = _each_of(lambda its: its.wrapped_messages)
_DETAILS = _each_of(lambda its: its.details)
_EXPECTED = _each_of(lambda its: its.expected)
_FRAMES = _each_of(lambda its: its.frames)

_FRAME_LINE = re.compile(r"at \S.*[\d)]$|at (?:async |new )?\S+$|File \".*\", line |>? *\d+ \|")
# In JavaScript, each error of an attempt is a paragraph that starts with its type.
_NEXT_ERROR = re.compile(r"\n\n(?=\w*Error(?: \[\w+\])?: )")
_FEW_WORDS = re.compile(r"[\w ]{1,40}[.!]?")
_ASSERTING = re.compile("assert|expect")
_ERROR_TYPE = re.compile(r"\w*Error\b")
_LIBRARY_FILE = re.compile(
    r"node_modules|^node:|^<|-packages/|/lib/python\d|/Lib/|/vendor/|/rustc/|/\.cargo/|/src/(?:runtime|testing)/"
)
_LIBRARY_FUNCTION = re.compile(
    r"javax?\.|jdk\.|sun\.|kotlinx?\.|scala\.|junit\.|System\.|Microsoft\.|NUnit\.|Xunit\."
    r"|org\.(?:junit|testng|hamcrest|assertj|opentest4j|mockito|awaitility|spockframework|gradle|apache\.maven)\."
)
_TEST_CODE = re.compile(r"^test_|[._](?:test|spec|cy)\.|(?:Tests?|Spec|IT)[.$]")


@dataclass(frozen=True, slots=True)
class Frame:
    """Has no line number, since lines move."""

    source: str = ""
    file: str = ""
    function: str = ""
    column: str = ""

    @property
    def file_name(self) -> str:
        return self.file.rpartition("/")[2]

    @property
    def has_whole_source(self) -> bool:
        """Of a statement on several lines, a trace may give only the first."""
        return bool(self.source) and not self.source.rstrip().endswith(("(", "[", "{"))

    @property
    def is_in_tests(self) -> bool:
        return bool(_TEST_CODE.search(self.file_name or self.function))

    @property
    def is_in_library(self) -> bool:
        return bool(_LIBRARY_FILE.search(self.file) or _LIBRARY_FUNCTION.match(self.function))


@dataclass(frozen=True, slots=True)
class Error:
    """One thing that went wrong in an attempt."""

    type: str  # empty where the lines name it, or nothing does
    lines: tuple[str, ...]
    details: tuple[str, ...]  # what the text adds to the lines
    part: ErrorSection

    def own_frames(self) -> list[Frame]:
        """Those in the project's code, innermost first."""
        found = (match for pattern in _FRAMES for match in pattern.finditer(self.part.whole))
        frames, end = [], 0
        for match in sorted(found, key=re.Match.start):
            if match.start() >= end:
                groups = match.groupdict("")
                frames.append(Frame(**groups | {"file": groups.get("file", "").replace("\\", "/")}))
                end = match.end()
        own = [frame for frame in frames if not frame.is_in_library]
        own = own or [frame for frame in frames if frame.is_in_tests and frame.file]  # installed tests
        return own[::-1] if self.part.innermost_last else own

    def expected(self) -> Iterator[str]:
        lines = re.sub(r"^\w*Error: ", "", "\n".join(self.lines))
        return _first_groups(_EXPECTED, f"{lines}\n{self.part.said}")


def errors_in(failure: Failure) -> tuple[Error, list[Error]]:
    """The error that the message is about and, if the text holds several, all of those.

    Soft assertions, teardowns and retries each add one.
    """
    message, text, output = map(_short_lines, (_real_message(failure.message), failure.text, failure.output))
    lines = _opening(_parts(message)[0].said)
    first, *others = _parts(text or message)
    in_text = _opening(first.said)
    if not in_text and (in_output := _split(output)):
        first, *others = in_output
        in_text = _opening(first.said)
    # A few plain words that the text does not repeat may be what the runner says of every failure.
    unsaid = in_text if _FEW_WORDS.fullmatch(message) and message not in first.whole else []
    lines = lines or in_text or _last_words(output) or message.splitlines()[:1]
    several = [_error("", _opening(part.said), part, []) for part in (first, *others)] if others else []
    return _error(_type(failure, first), lines, first, unsaid), several


def message_of(failure: Failure) -> str:
    """What people are shown: one line, with the real values. Empty if the report gives no details."""
    error, _ = errors_in(failure)
    pieces = [f"{error.type}:" if error.type and error.lines else error.type, *error.lines, *error.details]
    for frame in error.own_frames()[:1]:
        if frame.has_whole_source and _ASSERTING.search(frame.source) and frame.source not in error.lines:
            pieces.append(f"in: {frame.source}")
    text = " ".join(" · ".join(filter(None, pieces)).replace(": · ", ": ").split())
    return shortened(text, _MESSAGE_CHARS)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _error(kind: str, lines: list[str], part: ErrorSection, unsaid: list[str]) -> Error:
    said = _squeezed("".join(lines))
    details = dict.fromkeys(chain(unsaid, _first_groups(_DETAILS, part.said)))
    news = tuple(detail for detail in details if _squeezed(detail) not in said)
    return Error("" if re.split(r"[.\\:]", kind)[-1] in said else kind, tuple(lines), news, part)


def _short_lines(text: str) -> str:
    """Bounds the time that any pattern can spend on a line."""
    return "\n".join(line[:_LINE_CHARS] for line in text.split("\n"))


def _real_message(message: str) -> str:
    message = message.strip()
    message = next((wrapped[1] for each in _WRAPPED_MESSAGES if (wrapped := each.match(message))), message)
    return "" if _EMPTY_MESSAGE.match(message) else message


def _type(failure: Failure, part: ErrorSection) -> str:
    if not _EMPTY_TYPE.fullmatch(failure.type):
        return failure.type
    named = _ERROR_TYPE.match(part.said)
    return named[0] if named and not _EMPTY_TYPE.fullmatch(named[0]) else ""


def _split(text: str) -> list[ErrorSection]:
    found = (its.split(text) for its in _FORMATS if its.split and text)
    return next(filter(None, found), [])


def _parts(text: str) -> list[ErrorSection]:
    return _split(text) or [ErrorSection(each, each) for each in _NEXT_ERROR.split(text)]


def _opening(text: str) -> list[str]:
    """The first lines that say something, up to the stack trace."""
    lines: list[str] = []
    for line in map(str.strip, text.splitlines()):
        is_frame = _FRAME_LINE.match(line)
        if len(lines) == _LINES or (lines and (is_frame or _ELABORATION.match(line))):
            break
        if lines and line.endswith(f"Error: {lines[0]}"):  # the message, and then the error that repeats it
            return [line, *lines[1:]]
        if not is_frame and not _NOISE.match(line):
            lines.append(line)
    return lines


def _last_words(output: str) -> list[str]:
    """Some runners give only a test's output, which ends with whatever stopped it."""
    if output.startswith("[The report "):
        return []
    lines = map(str.strip, reversed(output.splitlines()))
    return list(islice((line for line in lines if not _NOISE.match(line)), 1))


def _first_groups(patterns: list[re.Pattern[str]], text: str) -> Iterator[str]:
    found = filter(None, (pattern.search(text) for pattern in patterns))
    return (each[1].strip() for each in sorted(found, key=lambda each: each.start(1)))


def _squeezed(text: str) -> str:
    """Reporters drop or change the white space in a message."""
    return "".join(text.split())
