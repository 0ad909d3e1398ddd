"""Parses one document into a `Report`, strictly: leniency would turn a cut-off failure into a pass."""

from collections.abc import Callable, Iterator
from itertools import chain
from xml.parsers import expat

from flakeboard.domain.errors import TooLargeError
from flakeboard.domain.parsed_reports import Limits
from flakeboard.domain.report import SUITE_ERROR, Detail, Report, Result, Suite, TestCase
from flakeboard.domain.runners import RUNNERS, UNKNOWN, any_of, recognise
from flakeboard.junit import refusals
from flakeboard.junit.children import RETRY_TAGS, Capture, Children
from flakeboard.junit.decoding import as_utf8, clean_xml
from flakeboard.junit.feeding import feed
from flakeboard.junit.go_json import GoEvents, is_go_json
from flakeboard.junit.plain_passes import stretches
from flakeboard.junit.sources import past_limit
from flakeboard.junit.texts import NAME_CHARS, SHORT_CHARS, TextBudget, capped_name
from flakeboard.junit.values import count_of, seconds_of, seconds_readings

_MARKS = tuple(mark for runner in RUNNERS for mark in runner.marks)
_ERROR_COMMENT = any_of(runner.error_comment for runner in RUNNERS)
_ROOTS = ("testsuites", "testsuite")
_TEXT_BUFFER_BYTES = 1 << 16
_REMEMBERED_TIMES = 50_000
_MAX_HEADER_ATTRIBUTES = 40


class Parser:
    """Parses the documents of one upload, which share its limits."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.budget = TextBudget()
        self.cases_left = limits.cases

    def parse(self, name: str, chunks: Iterator[bytes]) -> Report:
        chunks = as_utf8(name, chunks)
        head = next(chunks, b"")
        document = GoEvents(name, self.budget) if is_go_json(head) else _XmlHandlers(name, self)
        document.read(self._within_case_limit(document, chain([head], chunks)))
        self._check_size(document)
        self.cases_left -= document.size
        return document.report

    def _within_case_limit(
        self, document: "_XmlHandlers | GoEvents", chunks: Iterator[bytes]
    ) -> Iterator[bytes]:
        """Checked once a chunk, which is often enough to bound memory."""
        for chunk in chunks:
            yield chunk
            self._check_size(document)

    def _check_size(self, document: "_XmlHandlers | GoEvents") -> None:
        if document.size > self.cases_left:
            raise past_limit(document.report.name, f"{self.limits.cases:,} cases", "CASES")


class _XmlHandlers:
    """The handlers for one document. `_start` and `_end` run for every case, so they avoid calls."""

    def __init__(self, name: str, upload: Parser) -> None:
        self.report = Report(name, UNKNOWN)
        self._upload = upload
        self._max_depth = upload.limits.depth
        self._children = Children(self.report, upload.budget)
        self._suite = Suite(self.report)
        self._case: TestCase | None = None
        self._capture: Capture | None = None
        # For each open element, what to do when it ends, or just the case that is then current.
        self._closers: list[Callable[[], None] | TestCase | None] = []
        self._shared: dict[str, str] = {}
        self._times: dict[str, float | None] = {}
        self._spec_file: str | None = None
        self._ambiguous_times: list[tuple[TestCase, float, float]] = []
        self._has_decimal_comma = False
        self._last_detail = Detail()
        self._retries = 0
        self._batched_passes = 0
        self._expat = expat.ParserCreate("utf-8")

    def read(self, chunks: Iterator[bytes]) -> None:
        parser = self._expat
        parser.buffer_text = True
        parser.buffer_size = _TEXT_BUFFER_BYTES
        parser.specified_attributes = True
        parser.StartElementHandler = self._start_root
        parser.EndElementHandler = self._end
        parser.CommentHandler = self._comment
        parser.EntityDeclHandler = self._refuse_entity
        try:
            feed(parser, self.report.name, clean_xml(chunks), self._without_batched_passes)
        except expat.ExpatError as error:
            raise refusals.ill_formed(self.report.name, error, has_root=bool(self.report.root_tag)) from error
        finally:
            del self._expat  # it refers back to this object, and holds megabytes of buffer
        self._settle_ambiguous_times()
        self.report.runner = recognise(self.report)

    def _without_batched_passes(self, chunk: bytes) -> Iterator[bytes]:
        """Blanks each stretch of plain passes but its first case. Once that parses, the rest are siblings."""
        cases, end = self.report.cases, 0
        for stretch in stretches(chunk):
            yield stretch.before
            known, end = len(cases), stretch.end
            yield stretch.first
            if len(cases) != known + 1 or cases[-1].detail or self._case or self._capture:
                yield stretch.rest
                break  # the parser would scan an open comment anew for each further piece
            cases[-1].batched_passes = batched_passes = stretch.batched_passes(self._shared)
            self._batched_passes += len(batched_passes.names)
            yield stretch.blanked_rest()
        yield chunk[end:]

    def _start_root(self, tag: str, attributes: dict[str, str]) -> None:
        root = tag.rpartition(":")[2]
        if root not in _ROOTS:
            raise refusals.foreign(self.report.name, root)
        self.report.root_tag = root
        self.report.root = _header(attributes)
        self._expat.StartElementHandler = self._start
        self._start(tag, attributes)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        closers = self._closers
        if len(closers) >= self._max_depth:
            raise TooLargeError(
                f"{self.report.name} nests elements more than {self._max_depth} deep. "
                "Flatten its suites, or raise FLAKEBOARD_MAX_DEPTH on the server."
            )
        if tag != "testcase" and (tag := tag.rpartition(":")[2]) != "testcase":
            is_suite = tag == "testsuite"
            closers.append(self._open_suite(attributes) if is_suite else self._open_child(tag, attributes))
            return
        get, suite = attributes.get, self._suite
        name = get("name") or get("id", "")
        classname, time = get("classname", ""), get("time", "")
        case = TestCase(
            suite,
            self._shared.get(classname) or self._share(classname),
            name if len(name) <= SHORT_CHARS else self._long_name(name),
            suite.file,
            self._times.get(time),
        )
        if case.seconds is None and time:
            self._read_time(case, time)
        if len(attributes) > 3 or not (time and classname):
            self._read_rare_attributes(case, attributes)
        self.report.cases.append(case)
        closers.append(self._case)
        self._case = case

    def _end(self, tag: str) -> None:
        close = self._closers.pop()
        if close is None or isinstance(close, TestCase):
            if tag == "testcase" and (case := self._case) and case.detail:
                # In an outage thousands of tests fail alike, and one copy serves them all.
                if case.detail == self._last_detail:
                    case.detail = self._last_detail
                    case.detail.is_shared = True
                self._last_detail = case.detail
            self._case = close
        else:
            close()

    def _read_rare_attributes(self, case: TestCase, attributes: dict[str, str]) -> None:
        get = attributes.get
        if file := get("file"):
            case.file = self._shared.get(file) or self._share(file)
        if not case.classname:
            case.classname = self._share(get("class", ""))
        status = get("result") if get("result") in ("skipped", "suppressed") else get("status")
        if status and status != "run":
            case.detailed().status = self._share(status.lower())
        if get("flaky") == "true":
            self.report.flaky_cases.append(case)
        if assertions := get("assertions"):
            case.detailed().assertions = count_of(assertions)
        if "flakeboard" in self.report.first_suite:
            case.detailed().retry = count_of(get("retry")) or 0
            case.detailed().worker = self._share(get("worker", "")) or None
            case.detailed().source = self._share(get("source", "")) or None
            case.occurrence = count_of(get("occurrence")) or 1

    @property
    def size(self) -> int:
        return len(self.report.cases) + self._batched_passes + self._retries

    def _share(self, text: str) -> str:
        """One copy of a name that many cases repeat."""
        if len(text) > SHORT_CHARS:
            text = capped_name(text)
            return self._shared.get(text) or self._shared.setdefault(text, self._long_name(text))
        return self._shared.setdefault(text, text)

    def _long_name(self, name: str) -> str:
        return self._upload.budget.charge_name(self.report.name, capped_name(name))

    def _open_suite(self, attributes: dict[str, str]) -> Callable[[], None]:
        get, outer, outer_case = attributes.get, self._suite, self._case
        if not self.report.first_suite:
            self.report.first_suite = _header(attributes)
        name = self._share(_suite_name(attributes))
        file = self._share(get("file") or get("filepath", "")) or outer.file
        if name == "Root Suite":
            self._spec_file = file  # Cypress names the file here only, and not on the suites that follow
        self._case = None
        self._suite = Suite(
            self.report,
            path=(*outer.path, name) if name else outer.path,
            file=file or self._spec_file,
            hostname=self._share(get("hostname", "")[:SHORT_CHARS]),
            timestamp=get("timestamp", "")[:SHORT_CHARS] or outer.timestamp,
            declared_tests=count_of(get("tests")),
            seconds=seconds_of(get("time")),
        )

        def close() -> None:
            self._suite, self._case = outer, outer_case

        return close

    def _open_child(self, tag: str, attributes: dict[str, str]) -> Callable[[], None] | TestCase | None:
        case = self._case
        if case is None and tag in ("error", "failure"):
            case = TestCase(self._suite, "", SUITE_ERROR, None, None, Detail())
            self.report.cases.append(case)
        elif tag in RETRY_TAGS:
            self._retries += 1
        capture = self._children.open(tag, attributes, case)
        if capture is None:
            return self._case
        outer, self._capture = self._capture, capture
        self._expat.CharacterDataHandler = capture.excerpt.add

        def close() -> None:
            self._capture = outer
            self._expat.CharacterDataHandler = outer.excerpt.add if outer else None
            capture.finish(capture.excerpt)

        return close

    def _read_time(self, case: TestCase, text: str) -> None:
        with_point, with_comma = seconds_readings(text)
        if with_point is not None and with_comma is not None:
            self._ambiguous_times.append((case, with_point, with_comma))
        else:
            case.seconds = with_comma if with_point is None else with_point
            self._has_decimal_comma |= with_comma is not None
            if len(self._times) < _REMEMBERED_TIMES and len(text) <= SHORT_CHARS:
                self._times[text] = case.seconds

    def _settle_ambiguous_times(self) -> None:
        """`1,078` is read in the way that the report's other times are written."""
        if not self._ambiguous_times:
            return
        if self._has_decimal_comma or any((case.seconds or 0) % 1 for case in self.report.every_case()):
            for case, with_point, with_comma in self._ambiguous_times:
                case.seconds = with_comma if self._has_decimal_comma else with_point
        else:
            _, with_point, with_comma = self._ambiguous_times[0]
            self.report.warnings.append(
                f"{self.report.name} has a time that could be {with_comma:g} or {with_point:g} seconds, so "
                "it is left unknown. Run the tests in a locale that writes a decimal point."
            )

    def _comment(self, text: str) -> None:
        if text.startswith(_MARKS):
            self.report.marks.update(filter(text.startswith, _MARKS))
        elif _ERROR_COMMENT.match(text):
            detail = Detail(results=(Result("error", message=capped_name(text.strip())),))
            self.report.cases.append(TestCase(self._suite, "", SUITE_ERROR, None, None, detail))

    def _refuse_entity(self, *_declaration: object) -> None:
        raise refusals.entity_declaration(self.report.name)


def _header(attributes: dict[str, str]) -> dict[str, str]:
    return {name: value[:NAME_CHARS] for name, value in list(attributes.items())[:_MAX_HEADER_ATTRIBUTES]}


def _suite_name(attributes: dict[str, str]) -> str:
    """Ant's aggregate splits a class into `package` and `name`; its per-class files give the whole."""
    name, package = attributes.get("name", ""), attributes.get("package", "")
    is_split = "id" in attributes and name.isidentifier() and package.replace(".", "_").isidentifier()
    return f"{package}.{name}" if is_split and name != package else name
