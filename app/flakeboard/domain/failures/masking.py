"""Masks the parts of a message that change from run to run: numbers, addresses, paths, ids and times."""

import re
from collections.abc import Iterable
from functools import lru_cache

_MASKS = tuple(
    (re.compile(pattern), mask)
    for pattern, mask in (
        (r"(?<=[\w.:~])\\+(?=[\w.])", "/"),  # Windows' separator, which a quoted path doubles
        (r"\b(?:Windows|Posix)(?=Path\()", ""),
        (r"(?<!\w)'[^']{10,}\.\.\.[^']{10,}(?:'|$)", "'…'"),  # pytest cuts a long value at shifting places
        (r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b", "<id>"),
        (r"\b\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d:\d\d(?::\d\d)?(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?)?", "<time>"),
        (r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:\d\d? [A-Z][a-z]{2}|[A-Z][a-z]{2} +\d\d?)\b", "<time>"),
        (r"(?<![\w:.])\d\d?:\d\d:\d\d(?:[.,]\d+)?", "<time>"),
        (
            r"(?:(?<![\w.])(?:/private)?/(?:var/)?(?:tmp|var/folders)|[A-Z]:/[^\s'\"]*?/Temp)/[^\s'\",:)\]]*",
            "<tmp>",
        ),
        (
            r"(?<![\w:/.<>])(?:/(?:home|Users|root|builds|__w|workspace|opt|usr|var|app|repo)|[A-Z]:)/(?:[^\s'\"/]*/)*",
            "…/",
        ),
        (r"(?<![\w:/.<>…])/(?:[\w.@-]+/)+(?=[\w.-]+\.[a-z]{1,5}\b)", "…/"),
        (r"^\S+\.\w{1,5}:\d+(?::\d+)?: ", ""),
        (r"\b\d{1,3}(?:\.\d{1,3}){3}\b|\[::1\]|(?<![\w:])::1\b|\blocalhost\b", "<ip>"),
        (r"\b0x[0-9a-fA-F]+\b|(?<=\w@)[0-9a-f]{5,8}\b", "<address>"),
        (r"(?<![^\W_])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}(?![^\W_])", "<id>"),
        (r"(?<![^\W_])(?=(?:[A-Za-z]*\d+[A-Za-z]){2})[A-Za-z0-9]{8,}(?![^\W_])|\btmp[a-z0-9_]{8}\b", "<id>"),
        (r"\b(?:\d+[hm])*\d+(?:\.\d+)? ?(?:[nµum]?s|seconds?|secs?|milliseconds?|minutes?)\b", "<duration>"),
    )
)
_GOOD_STATUS, _BAD_STATUS = "20[014]", "(?:40[01349]|429|50[0234])"
# An error code names the way of failing, so it is the one kind of number that stays.
_NUMBER = re.compile(
    r"(?P<code>(?i:errno|winerror|signal|exit (?:code|status)|sqlstate)[ :=]{1,2}-?\d{1,5}\b"
    r"|(?i:http(?: error)?|status(?:[ _]?code)?)[ :=]{1,2}[1-5]\d\d\b|\b[45]\d\d (?:Client|Server) Error"
    rf"|\b{_BAD_STATUS} (?:==|!=|to \w+) {_GOOD_STATUS}\b|\b{_GOOD_STATUS} (?:==|!=) {_BAD_STATUS}\b"
    rf"|(?i:expected)[^\d]{{1,12}}{_GOOD_STATUS}\b[^\d]{{1,16}}{_BAD_STATUS}\b"
    r"|\b(?:TS|CS|ORA-)\d{4,5}\b|\b[A-Z]\w*(?:Error|Exception)\b)"
    r"|(?:(?<![\w>])-)?\d+(?:[.,]\d+)*(?:e[-+]?\d+)?"
)
# A name is made of words, while a random token changes case every letter or two.
_LONG_WORD = re.compile(r"(?<![\w-])[\w-]{16,}")
_WORD_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_LETTERS_IN_A_PIECE = 2.7
_NUMBER_LIST = re.compile(r"<n>(?:, ?<n>)+")
_MASK = re.compile(r"<(?:n|id|time|tmp|ip|address|duration)>|…")
# As a person writes one into a test. Ids, ports, sizes and timestamps are longer.
_SHORT_NUMBER = re.compile(r"-?\d{1,3}(?:\.\d\d?)?")


def masked(lines: Iterable[str], *, keep_short_numbers: bool = False) -> str:
    def mask(number: re.Match[str]) -> str:
        stays = number["code"] or (keep_short_numbers and _SHORT_NUMBER.fullmatch(number[0]))
        return number[0] if stays else "<n>"

    text = _NUMBER.sub(mask, " ".join(map(_masked, lines)))
    return " ".join(_NUMBER_LIST.sub("<n>, …", text).split())


def has_masks(text: str) -> bool:
    return bool(_MASK.search(text))


def without_masks(text: str) -> str:
    return _MASK.sub(" ", text)


def has_error_code(text: str) -> bool:
    return any(number["code"] and not number[0][-1].isalpha() for number in _NUMBER.finditer(text))


@lru_cache(maxsize=256)  # in an outage, thousands of failures say the same
def _masked(line: str) -> str:
    line = _LONG_WORD.sub(lambda word: "<id>" if _is_token(word[0]) else word[0], line)
    for pattern, mask in _MASKS:
        line = pattern.sub(mask, line)
    return line


def _is_token(word: str) -> bool:
    pieces = _WORD_PIECE.findall(word)
    capitals = sum(map(str.isupper, word))
    is_mixed = min(capitals, sum(map(str.islower, word))) >= 3
    return is_mixed and sum(map(len, pieces)) < _LETTERS_IN_A_PIECE * len(pieces)
