"""What the commands share that work on the database, whether or not a server is running."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

import click

from flakeboard.cli.terminal import harmless, refusals

if TYPE_CHECKING:
    from flakeboard.services.backend import Backend
    from flakeboard.settings import Settings


def server_settings() -> "Settings":
    """Says so if the database is the default one, which may not be the one that the server uses."""
    from flakeboard.settings import load_settings

    settings = load_settings()
    if "database_url" not in settings.model_fields_set:
        tell(f"FLAKEBOARD_DATABASE_URL is not set, so this works on {settings.database_url}")
    return settings


@contextmanager
def on_the_database() -> Iterator["Backend"]:
    from flakeboard.services.backend import open_backend
    from flakeboard.settings import SettingsError

    with refusals(SettingsError), open_backend(server_settings()) as backend:
        yield backend


def tell(text: str) -> None:
    """On standard error, which leaves standard output to what a script would capture."""
    click.echo(harmless(text), err=True)


def moment(at: datetime | None) -> str:
    return f"{at:%Y-%m-%d %H:%M} UTC" if at else "never"


def print_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [[harmless(str(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


@contextmanager
def explaining_refusals(file: str) -> Iterator[None]:
    from flakeboard.settings import SettingsError

    try:
        with refusals(SettingsError):
            yield
    except OSError as error:
        raise click.ClickException(f"Cannot use {file}: {error.strerror}.") from None


def describe(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name}: {counts.get(name, 0):,}" for name in ("projects", "runs", "cases", "accounts"))
