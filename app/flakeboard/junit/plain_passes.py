"""Finds stretches of cases that say nothing but their names and their time, as nearly all cases do.

expat's calls and an object for each case are most of the cost of an upload, so a stretch is cut into
columns instead. It holds no reference, child or further attribute, so there is only one way to read it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

from flakeboard.domain.report import BatchedPasses
from flakeboard.junit.texts import SHORT_CHARS

_SMALLEST_BATCH = 4  # fewer are read as quickly one by one

# Printable characters but `"`, `&` and `<`. The document is valid UTF-8 by now.
_TEXT = rb"[ !#-%%'-;=-\xff]{1,%d}+" % SHORT_CHARS
_VALUES = {b"classname": _TEXT, b"name": _TEXT, b"time": rb"[0-9]{1,7}+(?:\.[0-9]{1,20}+)?+"}
_THREE_ATTRIBUTES = re.compile(rb"<testcase" + rb' (classname|name|time)="[^"<]*+"' * 3 + rb" ?/?>")
_PIECES_OF_A_CASE = 2 * len(_VALUES)  # when it is split at its quotes
_seconds = lru_cache(maxsize=10_000)(float)  # most times recur, and then share one object


@dataclass(frozen=True, slots=True)
class Stretch:
    """Only the parser can tell whether its first case is markup, or text in a comment or in CDATA."""

    before: bytes  # all that lies between the previous stretch and this one
    first: bytes
    rest: bytes
    end: int
    order: tuple[bytes, ...]  # of the attributes

    def batched_passes(self, shared: dict[str, str]) -> BatchedPasses:
        """`shared` holds one copy of each class name."""
        pieces = self.rest.decode().split('"')
        columns = {name: pieces[2 * place + 1 :: _PIECES_OF_A_CASE] for place, name in enumerate(self.order)}
        classnames = list(map(shared.setdefault, columns[b"classname"], columns[b"classname"]))
        return BatchedPasses(classnames, columns[b"name"], list(map(_seconds, columns[b"time"])))

    def blanked_rest(self) -> bytes:
        """What the parser gets in its place, so that errors further on name the right line and column."""
        breaks = self.rest.count(b"\n") if b"\n" in self.rest else 0
        last_line = self.rest.rpartition(b"\n")[2]
        return b"\n" * breaks + b" " * len(last_line if last_line.isascii() else last_line.decode())


def stretches(chunk: bytes) -> Iterator[Stretch]:
    """Finds stretches of plain passes. Each runner keeps to one order of attributes."""
    sample = _THREE_ATTRIBUTES.search(chunk)
    if sample is None or len(set(order := sample.groups())) < len(_VALUES):
        return
    end = 0
    for found in _stretch_pattern(order).finditer(chunk, sample.start()):
        yield Stretch(chunk[end : found.start()], found[1], found[2], found.end(), order)
        end = found.end()


@cache
def _stretch_pattern(order: tuple[bytes, ...]) -> re.Pattern[bytes]:
    space = rb"[ \t\n]*+(?:\r\n[ \t\n]*+)*+"
    attributes = b"".join(b' %s="%s"' % (name, _VALUES[name]) for name in order)
    case = rb"<testcase%s ?(?:/>|>%s</testcase>)" % (attributes, space)
    return re.compile(rb"(%s)((?:%s%s){%d,}+)" % (case, space, case, _SMALLEST_BATCH))
