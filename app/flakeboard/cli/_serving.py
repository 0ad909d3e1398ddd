"""What `serve` and `demo` share."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from flakeboard.domain.errors import FlakeboardError

port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=8750, show_default=True, help="0 takes any free port."
)


@contextmanager
def as_a_server() -> Iterator[None]:
    """Explain refusals, and unwind in good order when told to stop."""
    from flakeboard.settings import SettingsError

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        with suppress(KeyboardInterrupt):
            yield
    except (FlakeboardError, SettingsError) as error:
        raise click.ClickException(str(error)) from None
