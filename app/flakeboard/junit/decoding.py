"""Turns a file's bytes into UTF-8 that a strict parser accepts, without mending its structure."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

import chardet

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.wording import label

# chardet chooses among these and the declared encoding. Left to guess among all, it garbles short texts.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_TELLING_BYTES = 64  # further on, a test's own output could mislead it
_DECLARATION = re.compile(rb"(?:\s|\xef\xbb\xbf|<!--(?:(?!-->).)*+-->)*+<\?xml\s[^>]*\?>", re.DOTALL)
# The Western labels are often wrong, and need no heed: their bytes read rightly as strays in UTF-8.
_WESTERN = rb"iso-?8859-1\b|latin-?1\b|(?:windows-|cp)1252|(?:us-)?ascii"
_ENCODING = re.compile(rb"""(?i)encoding\s*=\s*["'](?!%s)([\w.:-]{1,40})["']""" % _WESTERN)

_CONTROL_BYTES = bytes(set(range(0x20)) - set(b"\t\n\r"))
_NONCHARACTERS = re.compile(rb"\xef\xbf[\xbe\xbf]")
_TERMINAL_CODES = re.compile(rb"\x1b\[[0-9;?]{0,30}[A-Za-z]")
# Leaves out the references to tab and line ends, which some runners write by the thousand.
_REFERENCE = re.compile(rb"&#(?!x0?[9AD];|1[03];|9;|3[49];)(?:x([0-9A-Fa-f]{1,8})|([0-9]{1,10}));")
_XML_CHARACTERS = (range(0x20, 0xD800), (0x9, 0xA, 0xD), range(0xE000, 0xFFFE), range(0x10000, 0x110000))
# In these, what looks like a reference is text.
_LITERAL_START = re.compile(rb"<!\[CDATA\[|<!--")
_LITERAL_ENDS = {b"<![CDATA[": b"]]>", b"<!--": b"-->"}
_UNFINISHED = re.compile(rb"(?:&[#\w]*|\x1b\[?[0-9;?]*|<!?[-\[A-Z]{0,6}|\]\]?|--?)\Z")
_LONGEST_UNFINISHED = 40


def _stray_bytes(error: UnicodeError) -> tuple[str, int]:
    """Runners copy their tests' output into a report byte for byte. A few odd bytes must not spoil it."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("stray-bytes", _stray_bytes)


def as_utf8(name: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """No chunk ends inside a character."""
    head = next(chunks, b"")
    declaration = _DECLARATION.match(head)
    named = declaration and _ENCODING.search(declaration[0])
    declared = named[1].decode() if named else "utf-8"
    try:
        found = chardet.detect(
            head,
            max_bytes=max(declaration.end() if declaration else 0, _TELLING_BYTES),
            include_encodings=(*_UNICODE, declared),
            no_match_encoding=declared,
            compat_names=False,
        )
        texts = codecs.iterdecode(chain([head], chunks), found["encoding"] or declared, "stray-bytes")
    except ValueError:  # a name that chardet does not know, which does no harm if the bytes are UTF-8
        texts = codecs.iterdecode(chain([head], chunks), "utf-8")
    try:
        yield from map(str.encode, texts)
    except (UnicodeError, LookupError):
        raise InvalidError(
            f"{name} is in the encoding {label(declared)}, which cannot be read. Have the runner write UTF-8."
        ) from None


def clean_xml(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """UTF-8 without its declaration, and without the characters that XML forbids."""
    held, literal_end = b"", b""
    for position, chunk in enumerate(chain(chunks, [b""])):
        data = held + (_without_declaration(chunk) if position == 0 else chunk)
        unfinished = chunk and _UNFINISHED.search(data, max(0, len(data) - _LONGEST_UNFINISHED))
        data, held = (data[: unfinished.start()], unfinished[0]) if unfinished else (data, b"")
        data, literal_end = _without_forbidden_references(_without_forbidden_bytes(data), literal_end)
        yield data


def _without_declaration(start: bytes) -> bytes:
    """The parser would refuse one that follows a blank line. Line numbers stay as they were."""
    found = _DECLARATION.match(start)
    return b"\n" * found[0].count(b"\n") + start[found.end() :] if found else start


def _without_forbidden_bytes(data: bytes) -> bytes:
    if b"\x1b" in data:
        data = _TERMINAL_CODES.sub(b"", data)
    if b"\xef" in data:
        data = _NONCHARACTERS.sub(b"", data)
    if any(map(data.__contains__, _CONTROL_BYTES)):  # looking is quicker than translating
        data = data.translate(None, _CONTROL_BYTES)
    return data


def _without_forbidden_references(data: bytes, literal_end: bytes) -> tuple[bytes, bytes]:
    """`literal_end` closes the CDATA or comment in which the data starts. It is returned for the next."""
    pieces, start = [], 0
    while start < len(data):
        if literal_end:
            found = data.find(literal_end, start)
            end, literal_end = (len(data), literal_end) if found < 0 else (found + len(literal_end), b"")
            pieces.append(data[start:end])
        else:
            opening = _LITERAL_START.search(data, start)
            end, literal_end = (opening.end(), _LITERAL_ENDS[opening[0]]) if opening else (len(data), b"")
            pieces.append(_REFERENCE.sub(_permitted_reference, data[start:end]))
        start = end
    return b"".join(pieces), literal_end


def _permitted_reference(reference: re.Match[bytes]) -> bytes:
    """A forbidden character becomes text, as pytest writes it, so that names which differ by one still do."""
    code = int(reference[1], 16) if reference[1] else int(reference[2])
    return reference[0] if any(code in allowed for allowed in _XML_CHARACTERS) else b"#x%02X" % code
