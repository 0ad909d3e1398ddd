"""What `serve` and `demo` share."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

from flakeboard.domain.errors import FlakeboardError

port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=8750, show_default=True, help="0 takes any free port."
)


@contextmanager
def as_a_server() -> Iterator[None]:
    """Explain refusals, and unwind in good order when told to stop."""
    from flakeboard.settings import SettingsError

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        _exit_without_waiting()
    except (FlakeboardError, SettingsError) as error:
        raise click.ClickException(str(error)) from None


def _exit_without_waiting() -> None:
    """Exits without waiting for requests in progress. The database rolls back what they began."""
    if any(not each.daemon and each is not threading.current_thread() for each in threading.enumerate()):
        sys.stdout.flush()
        os._exit(0)
