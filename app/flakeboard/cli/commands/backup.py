import sys
from pathlib import Path

import click

from flakeboard.cli.database import describe, explaining_refusals, server_settings


@click.command("backup", short_help="Write the whole database to a file.")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))
def command(file: str) -> None:
    """Write everything in the database to FILE, or to standard output for `-`.

    Servers may keep running. The file restores into SQLite or Postgres, whichever it came from. It holds
    secrets, such as those of webhooks, so keep it as you would the database.
    """
    from flakeboard.services.backups import back_up, back_up_to

    with explaining_refusals(file):
        settings = server_settings()
        counts = back_up(settings, sys.stdout.buffer) if file == "-" else back_up_to(settings, Path(file))
    click.echo(f"Backed up ({describe(counts)}).", err=True)
