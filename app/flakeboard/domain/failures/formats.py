"""How a runner words its failures, for telling one failure from another."""

import re
from collections.abc import Callable
from dataclasses import dataclass

# In Python's tracebacks, between an exception and the one that it led to.
CHAINED = re.compile(r"^(?:During handling of the above|The above exception was the direct)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class ErrorSection:
    """The stretch of a failure's text that is about one error."""

    said: str  # from the error's first word
    whole: str  # with its trace
    innermost_last: bool = False


@dataclass(frozen=True, slots=True)
class FailureFormat:
    """Each string is a regular expression, in multi-line mode.

    Reports are often of unknown make, so every runner's format is tried on every failure: a pattern must fit
    nothing that another runner writes with another meaning. Any change here changes stored signatures: see
    "Changing the masking" in docs/architecture.md.
    """

    # Cuts a text into its errors, or gives nothing if the text is not in this format.
    split: Callable[[str], list[ErrorSection]] | None = None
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


def parts_from(start: str, heading: str = "") -> Callable[[str], list[ErrorSection]]:
    """For a format in which each error follows a match of `start`, and the text begins with `heading`."""
    pattern = re.compile(start, re.MULTILINE)
    return lambda text: (
        [ErrorSection(part, part) for part in pattern.split(text)[1:]] if re.match(heading, text) else []
    )
