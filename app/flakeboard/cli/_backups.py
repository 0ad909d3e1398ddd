"""What `backup` and `restore` share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import click

from flakeboard.cli._terminal import refusals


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
