"""Prints text that others wrote, such as test names and server messages, as text and nothing more."""

import contextlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import click

# Control characters, marks that reorder a line, halves of characters, and the start of a command to CI.
_HARMFUL = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]|#(?=#(?:vso)?\[)|(?<![^ ]):(?=:\w)"
)


def harmless(text: str) -> str:
    return _HARMFUL.sub(_spelled_out, text)


def _spelled_out(match: re.Match[str]) -> str:
    character = match[0]
    return f"\\x{ord(character):02x}" if character.isprintable() else ascii(character)[1:-1]


@dataclass(frozen=True)
class Terminal:
    """`aside` sends everything to standard error, leaving standard output to JSON or to a command."""

    aside: bool = False

    def say(self, label: str, text: str, colour: str | None = None) -> None:
        self._write(label, text, colour, self.aside)

    def warn(self, text: str) -> None:
        self._write("Warning", text, "yellow", True)

    def fail(self, text: str) -> None:
        self._write("Error", text, "red", True)

    def _write(self, label: str, text: str, colour: str | None, err: bool) -> None:
        encoding = getattr(sys.stderr if err else sys.stdout, "encoding", None) or "utf-8"
        printable = harmless(text).encode(encoding, "backslashreplace").decode(encoding)
        # A reader that has gone, such as `head`, is no reason to lose an upload or an exit code.
        with contextlib.suppress(OSError):
            click.echo(f"{click.style(label.ljust(9), fg=colour, bold=True)} {printable}", err=err)


@contextlib.contextmanager
def refusals(*also: type[Exception]) -> Iterator[None]:
    """Turns what is the user's to mend into a message and exit code 1."""
    from flakeboard.domain.errors import FlakeboardError
    from flakeboard.probe.reporting.config import ConfigError

    explained: tuple[type[Exception], ...] = (FlakeboardError, ConfigError, *also)
    try:
        yield
    except explained as error:
        raise click.ClickException(harmless(str(error))) from error
