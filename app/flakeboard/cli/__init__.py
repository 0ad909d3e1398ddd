"""The `flakeboard` command. Its subcommands are the modules of `commands`."""

import importlib.util
import pkgutil
from typing import Any

import click

from flakeboard import __version__
from flakeboard.cli import commands


class LazyCommands(click.Group):
    """Imports only the subcommand that was asked for, so that commands in CI start fast."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(m.name for m in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            if importlib.util.find_spec("flakeboard.services"):
                raise
            raise click.ClickException(
                f"`flakeboard {ctx.invoked_subcommand}` needs the server, and only flakeboard-client is "
                "installed. Install the whole repository: pip install path/to/clone, or its git URL without "
                "#subdirectory."
            ) from error


@click.group(cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="flakeboard")
def main() -> None:
    """Find the tests that cannot be trusted, learn why, and prove that they are fixed."""
