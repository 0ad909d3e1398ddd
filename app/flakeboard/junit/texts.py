"""Makes a report's texts fit to store: capped, free of colour codes, and with credentials masked."""

import hashlib
import re
import sys

from flakeboard.domain.errors import TooLargeError
from flakeboard.domain.failures.credentials import mask_together
from flakeboard.probe.reporting.attachment_paths import MARKER, MAX_PATH_CHARS, paths_in

NAME_CHARS = 1000
SHORT_CHARS = 200  # names up to this length count towards no budget
MESSAGE_CHARS = 2000
TEXT_CHARS = 12_000
_LONGEST_WORD = 200
_RESCUED_ATTACHMENTS = 20
_LONGEST_MENTION = len(MARKER) + MAX_PATH_CHARS + len("]]")

# As an upload's texts pass each size in bytes, later ones are cut to that many characters.
_SHRINKING_CAPS = ((100_000_000, 0), (70_000_000, 100), (40_000_000, 600))
_SPARE_CHARS = 20_000_000
_LONG_NAMES_BYTES = 100_000_000

# Runners variously drop the escape character or spell it out. Without it, only real colour numbers count.
_COLOUR = re.compile(
    r"(?:#x1B|&(?:amp)?#27;|\\u001[bB]|[␛\ufffd])\[[0-9;?]{0,30}[A-Za-z]"
    r"|\[(?:0?[0-9]|2[1-9]|[349][0-9]|10[0-7])(?:;[0-9]{1,3}){0,9}m(?!s?\])"
)
_LAST_WORD = re.compile(rf"(?<=\s)\S{{1,{_LONGEST_WORD}}}\Z")
_FIRST_WORD = re.compile(rf"\A\S{{1,{_LONGEST_WORD}}}(?=\s)")


class Excerpt:
    """The head and the tail of a text that arrives in pieces."""

    __slots__ = ("_half", "_head", "_tail", "size")

    def __init__(self, cap: int) -> None:
        self._half = cap // 2
        self._head = ""
        self._tail = ""
        self.size = 0

    def add(self, piece: str) -> None:
        self.size += len(piece)
        if self._half:
            room = self._half - len(self._head)
            self._head += piece[:room]
            self._tail = (self._tail + piece[room:])[-self._half :]

    def text(self) -> str:
        if self.size <= 2 * self._half or not self._half:
            return self._head + self._tail
        # Half a word is dropped, since half a credential would no longer be recognised as one.
        head = self._head
        if last := _LAST_WORD.search(head, max(0, len(head) - _LONGEST_WORD)):
            head = head[: last.start()]
        tail = _FIRST_WORD.sub("", self._tail)
        return f"{head}\n[… {self.size - len(head) - len(tail):,} characters left out …]\n{tail}"


class OutputExcerpt(Excerpt):
    """Also keeps the attachments that are named in the part which is left out."""

    __slots__ = ("_paths", "_unfinished")

    def __init__(self, cap: int) -> None:
        super().__init__(cap)
        self._paths: list[str] = []
        self._unfinished = ""

    def add(self, piece: str) -> None:
        super().add(piece)
        text = self._unfinished + piece
        if MARKER in text and len(self._paths) < _RESCUED_ATTACHMENTS:
            self._paths = list(dict.fromkeys(self._paths + paths_in(text)))[:_RESCUED_ATTACHMENTS]
        self._unfinished = text[-_LONGEST_MENTION:]

    def text(self) -> str:
        text = super().text()
        kept = paths_in(text) if self._paths else ()
        return text + "".join(f"\n{MARKER}{path}]]" for path in self._paths if path not in kept)


class TextBudget:
    """Bounds the memory that one upload's texts take, however many of its tests fail."""

    def __init__(self) -> None:
        self._spent = 0
        self._spared = 0
        self._long_names = 0
        self._distinct: dict[str, str] = {}
        self.ceiling = TEXT_CHARS

    @property
    def is_strained(self) -> bool:
        return self.ceiling < TEXT_CHARS

    def excerpt(self) -> Excerpt:
        return Excerpt(min(TEXT_CHARS, self.ceiling))

    def keep(self, text: str, cap: int) -> str:
        return self.charge(capped(text, min(cap, self.ceiling)))

    def keep_once(self, text: str) -> str | None:
        """One copy of a text that cannot be cut, or None when there is no room left."""
        if text and self.ceiling and text not in self._distinct:
            self._distinct[text] = self.charge(text)
        return self.kept(text)

    def kept(self, text: str) -> str | None:
        return self._distinct.get(text)

    def charge(self, text: str) -> str:
        self._spent += _bytes_held(text)
        if self._spent > _SHRINKING_CAPS[-1][0]:
            self.ceiling = next(cap for size, cap in _SHRINKING_CAPS if self._spent > size)
        return text

    def can_spare(self, size: int) -> bool:
        """Whether there is room for a text that will probably not be needed."""
        self._spared += min(size, TEXT_CHARS)
        return self._spared < _SPARE_CHARS

    def charge_name(self, report: str, name: str) -> str:
        self._long_names += _bytes_held(name)
        if self._long_names > _LONG_NAMES_BYTES:
            raise TooLargeError(
                f"{report} takes the upload past {_LONG_NAMES_BYTES:,} bytes of very long test names. "
                "Give parametrised tests short ids, or split it into several uploads with the same `run`."
            )
        return name


def _bytes_held(text: str) -> int:
    return len(text) if text.isascii() else sys.getsizeof(text)


def capped(text: str, cap: int) -> str:
    if len(text) <= cap:
        return text
    excerpt = Excerpt(cap)
    excerpt.add(text)
    return excerpt.text()


def capped_name(name: str, cap: int = NAME_CHARS) -> str:
    """A long name ends in a hash of the whole, so two that differ only far along stay apart."""
    if len(name) <= cap:
        return name
    digest = hashlib.sha256(name.encode()).hexdigest()[:32]
    return f"{name[: cap - len(digest) - 1]}…{digest}"


def cleaned(*texts: str) -> list[str]:
    """The texts of one failure."""
    plain = ((_COLOUR.sub("", text) if "[" in text else text).replace("\r\n", "\n") for text in texts)
    return [text.strip("\n").rstrip() for text in mask_together(*plain)]
