"""A failure's signature: equal for one way of failing, and different for different ways.

It is the error with its volatile parts masked, and then any of these, each after its label:

    in    what an assertion asserted
    at    where another error arose, or what the text adds to it
    from  the line of the test that led there
    and   each further error of the attempt
"""

import hashlib
import re
from collections.abc import Iterator, Mapping

from flakeboard.domain.failures.masking import has_error_code, has_masks, masked, without_masks
from flakeboard.domain.failures.parsing import Error, Frame, any_of, errors_in, shortened
from flakeboard.domain.parsed_reports import Failure

MASKING_VERSION = 2  # raise it with any change that alters a signature: see docs/architecture.md

# The signature of a failure that says nothing. Two of them are no evidence of a shared reason.
NO_DETAILS = "(no details in the report)"

_PIECE_CHARS = 240
_SIGNATURE_CHARS = 600

_ASSERTION = any_of(lambda its: its.assertions)
_UNSTEADY = any_of(lambda its: its.unsteady)
_VAGUE = any_of(lambda its: its.vague)
_EXCEPTION = re.compile(r"[\w.$/\\:]*(?:Error|Exception|Assertion)\b(?: \[\w+\])?:? ?|[\w.]+\Z")
# Python has moved these between modules, and pytest names AssertionError only for some values.
_ALIASES = re.compile(
    r"^(?:asyncio|concurrent\.futures)(?:\.exceptions|\._base)?\.(?=(?:Timeout|Cancelled)Error\b)"
    r"|^AssertionError: (?=assert )"
)
_STOCK_WORDS = re.compile(
    r"(?i)(?:\b(?:test|time(?:out|d)?|out|after|of|in|exceeded|context|deadline|failed|null|assert)\b|[\W_])*+"
)
# A timeout says what waited, and never why.
_TIMEOUT = re.compile(r"(?i)time(?:d[ _-]?| |-|_)?out|deadline|\b(?:within|after|in) <duration>")
# The words in which languages, systems and networks report any bug, and those that say nothing.
_COMMON_WORDS = frozenset(
    """
    a an and as at be by can cannot could did does due for from got had has in is it no not of on or out the
    this to unable was were when while with
    assert assertion error errno exception expected fail failed failure false panic test thrown true
    unexpected unknown went wrong something occurred
    attribute bounds call defined divide division found function index instance invalid iterable key length
    list nil none nonetype null object properties property range read reading reference set subscriptable
    such undefined value zero
    aborted bad broken client closed code connect connection denied directory econnrefused econnreset empty
    end eof exit exited fetch file gateway hang http internal killed network peer permission pipe process
    refused remote request reset response server service signal socket status unavailable up without
    """.split()  # noqa: SIM905
)
_OWN_WORDS = 2  # one is mostly a key or an attribute, which many bugs would name
_WORD = re.compile(r"[^\W\d]{2,}")
_QUOTED_WORD = re.compile(r"""(['"<])[^'"<>]*[^\W\d_]{2}[^'"<>]*(?:['"]|>)""")
_LITERAL = re.compile(r"(?i)\b(?:true|false|null|none)\b")
_AFTER_ERROR = re.compile(" · (?:in|at|from|and): ")
_AFTER_REASON = re.compile(" · (?:at|from|and): ")


def signature_of(failure: Failure) -> str:
    first, several = errors_in(failure)
    further = list(dict.fromkeys(map(_signature, several)))[1:]
    signature = " · and: ".join(filter(None, (_signature(first), *further)))
    if len(signature) > _SIGNATURE_CHARS:
        digest = hashlib.blake2b(signature.encode(errors="surrogatepass"), digest_size=4).hexdigest()
        return f"{signature[: _SIGNATURE_CHARS - len(digest) - 1]}…{digest}"
    return signature or NO_DETAILS


def error_of(signature: str) -> str:
    """What is left of a signature whatever is done to the test's code."""
    return _AFTER_ERROR.split(signature, 1)[0]


def names_a_cause(signature: str, test_name: str = "") -> bool:
    """Whether the error is so particular that tests which fail with it, even apart, have one cause."""
    error = error_of(signature)
    if signature == NO_DETAILS or any(_classify(error, "")) or _TIMEOUT.search(error):
        return False
    if (
        has_masks(name := masked([test_name])) and name in error
    ):  # the error only repeats the test's name, such as case_7
        return False
    exception = _EXCEPTION.match(error)
    message = without_masks(error[exception.end() :] if exception else error)
    return len(set(_WORD.findall(message.casefold())) - _COMMON_WORDS) >= _OWN_WORDS


def shared_reasons(signatures: Mapping[int, str]) -> dict[int, int]:
    """For each signature, one that stands for all with its reason.

    Tests that time out at once have one reason, each at a line of its own. Two assertions do not.
    """
    first: dict[str, int] = {}
    in_order = sorted(signatures.items(), key=lambda item: item[1])  # ids depend on arrival
    return {key: first.setdefault(_AFTER_REASON.split(text, 1)[0], key) for key, text in in_order}


def _signature(error: Error) -> str:
    summary = _ALIASES.sub("", ": ".join(filter(None, (error.type, masked(error.lines)))))
    details = masked(error.details)
    is_assertion, is_generic = _classify(summary, details)
    is_unsteady = bool(error.lines and _UNSTEADY.match(_ALIASES.sub("", error.lines[0])))

    place, caller = [details], ""
    if summary and (is_generic or is_unsteady) and (frames := error.own_frames()):
        place += _place(error, frames[0])
        outermost = next((frame for frame in reversed(frames) if frame.is_in_tests), frames[0])
        caller = "" if _name(outermost) == _name(frames[0]) else _name(outermost)
        if is_unsteady and frames[0].has_whole_source:
            summary = "assert …"

    labelled = {"in" if is_assertion else "at": ", ".join(filter(None, place)), "from": caller}
    pieces = (summary, *(f"{label}: {text}" for label, text in labelled.items() if text))
    return " · ".join(shortened(piece, _PIECE_CHARS) for piece in pieces)


def _classify(summary: str, details: str) -> tuple[bool, bool]:
    """Whether a masked error is an assertion, and whether it would fit any test."""
    exception = _EXCEPTION.match(summary)
    words = summary[exception.end() :] if exception else summary
    is_wordless = bool(_STOCK_WORDS.fullmatch(without_masks(words)))
    if _ASSERTION.match(summary) or _ASSERTION.match(words) or (is_wordless and "assert" in summary.lower()):
        return True, not _says_what_it_compared(f"{words} {details}")
    return False, is_wordless or bool(_VAGUE.match(words))


def _says_what_it_compared(assertion: str) -> bool:
    """As `'new' == 'paid'` and `503 == 200` do, and `<n> == <n>` and `false is true` do not."""
    if has_masks(assertion):
        return False
    return has_error_code(assertion) or bool(_QUOTED_WORD.search(_LITERAL.sub("", assertion)))


def _place(error: Error, frame: Frame) -> Iterator[str]:
    """The line of source or, since most reports have none, the expected value and the frame."""
    if not frame.has_whole_source:
        values = (masked([value], keep_short_numbers=True) for value in error.expected())
        yield from (f"expected {value}" for value in dict.fromkeys(values) if re.search(r"\d", value))
    # A column tells most assertions of one file apart, but does not survive a change of indentation.
    names_its_subject = any("'" in detail or '"' in detail for detail in error.details)
    yield frame.file_name if frame.column and names_its_subject else _name(frame)


def _name(frame: Frame) -> str:
    if frame.source:
        return " ".join(frame.source.split())
    name = masked([frame.function or frame.file_name])
    return f"{name} column {frame.column}" if frame.column else name
