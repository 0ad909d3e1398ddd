"""The parts of a test's name that may be new in every run. Whether they are, only its history can say."""

import re
from functools import lru_cache

# Quick to search for, and in nearly no name: not even in `test_row_1234`, of which there may be thousands.
_DIGITS = re.compile(
    r"""[0-9](?:
        :[0-9][0-9]
      | (?<![0-9].)(?:
            (?<![a-z]_.)(?:[0-9a-f]{3}|(?<=[0-9a-f]{5}))
          | [0-9a-f]{6}  # after a word and an underscore, only an id, a date or a port
          | (?<=2)0[0-9][0-9][-/_.][0-9]
          | (?<=(?i:port|host)_.)[0-9]{3}
          | (?<=(?:on|at|to)_.)[0-9]{4}
        )
    )""",
    re.VERBOSE,
)
_WORDS = ("seed", "tmp", "chrom", "firefox", "safari", "webkit", "edge")
_BROWSER_VERSION = re.compile(
    r"(?i:chrome|chromium|firefox|safari|webkit|edge)[ /_=-]?v?\d{2,3}(?:[._]\d{1,5}){0,3}"
)
_FORMS = (
    r"(?<!\d)20\d\d[-/_.]\d\d[-/_.]\d\d(?:[T _-]\d\d[-:_.]?\d\d(?:[-:_.]?\d\d)?(?:[.,]\d{1,9})?)?",
    r"(?<!\d)20\d\d[01]\d[0-3]\d(?:[T_-]?\d{6})?(?!\d)",
    r"(?<!\d)\d\d?[/.]\d\d?[/.]20\d\d(?!\d)",
    r"\b(?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6} \d\d?, 20\d\d",
    # As JavaScript, Java and e-mail write a date.
    r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:[A-Z][a-z]{2} \d\d?|\d\d? [A-Z][a-z]{2})\b",
    r"(?<!\d)\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?",
    r"(?<!\d)1[6-9]\d{8}(?:\d{3}){0,3}(?:\.\d{1,9})?(?!\d)",  # since the epoch
    r"(?<=[\w\]]:)\d{4,5}(?!\d)",  # a port, after its host
    r"(?:\d\.\d{1,3}[_-]|localhost[_-]|(?<![a-zA-Z])(?:on|at|to)[ _](?=\d{5}))\d{4,5}(?!\d)",
    r"(?i:(?<![a-z])port)[\s=:_-]{0,3}\d{4,5}(?!\d)",
    r"(?i:seed)[\s=:_#('\"-]{0,3}[\da-fA-Fx]{0,32}\d[\da-fA-F]{0,32}",
    r"(?<![a-zA-Z\d])(?=[a-f]{0,63}\d)(?=\d{0,63}[a-f])[\da-f]{7,64}(?![a-zA-Z\d])",  # a random id
    r"(?<![a-zA-Z\d])tmp[.\w-][\w-]{5,20}(?=[/\\]|\]|\)|$)",  # a temporary folder
    r"(?<=/tmp/)[^/\s\])]{1,80}(?:/pytest-\d{1,9})?(?=/)",
    _BROWSER_VERSION.pattern,
    # A long number as a parameter. In a title or a function's name it is more often a bug's.
    r"(?<=[\[(=/,.-])\d{5,20}(?!\w)",
)
# Few forms start inside a word. Saying so first spares most letters a trial of them all.
_START = r"(?=(?<![a-zA-Z])|\d|[cefslwCEFSLW](?i:hro|dge|ire|afa|eed|oca|ebk))"
_VOLATILE = re.compile(f"{_START}(?:{'|'.join(_FORMS)})")


def may_be_volatile(text: str) -> bool:
    """Quick enough to ask of many names at once."""
    return bool(_DIGITS.search(text)) or any(map(text.lower().__contains__, _WORDS))


def is_volatile(text: str) -> bool:
    return may_be_volatile(text) and without_volatile(text) != text


def has_browser_version(text: str) -> bool:
    """A browser's version recurs for weeks, but must never be taken for a constant."""
    return bool(_BROWSER_VERSION.search(text))


@lru_cache(maxsize=16)  # a name is asked about, and then masked
def without_volatile(text: str) -> str:
    return _VOLATILE.sub("\x1e", text)
