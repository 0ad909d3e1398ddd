"""Test names in little room. They are long, have few spaces, and differ at their end."""

import re

from markupsafe import Markup

CARD_NAME = 54  # characters: three lines of a card
# Where a word begins: after a separator, at a bracket, or at a capital within camelCase.
_WORD_START = re.compile(r"(?<=[_./\\:=, -])(?=\w)|(?=[\[(])|(?<=[a-z0-9])(?=[A-Z])")


def breakable(name: str) -> Markup:
    """The name, free to wrap between its words."""
    return Markup("<wbr>").join(word for word in _WORD_START.split(name) if word)


def distinguishing_end(name: str) -> str:
    """What fits on a card. A parametrised name keeps the end of its function and of its parameters."""
    if len(name) <= CARD_NAME:
        return name
    function, bracket, parameters = name.partition("[")
    if not function:
        return _end(name, CARD_NAME)
    parameters = bracket + _end(parameters, max(CARD_NAME // 2, CARD_NAME - len(function) - 1))
    return _end(function, CARD_NAME - len(parameters)) + parameters


def _end(text: str, room: int) -> str:
    """Cut at the start of a word, unless that would waste more than half of the room."""
    if len(text) <= room:
        return text
    earliest = len(text) - room + 1
    word = _WORD_START.search(text, earliest)
    return "…" + text[word.start() if word and word.start() < earliest + room // 2 else earliest :]
