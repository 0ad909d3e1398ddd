from typing import BinaryIO

import click

from flakeboard.cli.database import describe, explaining_refusals, server_settings


@click.command("restore", short_help="Load a backup into the database.")
@click.argument("file", type=click.File("rb"))
@click.option("--replace", is_flag=True, help="Overwrite all the data that the database already holds.")
def command(file: BinaryIO, replace: bool) -> None:
    """Load a backup from FILE, or from standard input for `-`.

    It is restored whole or not at all, and migrated to this release. Running servers wait meanwhile, and then
    serve the restored data.
    """
    from flakeboard.services.backups import restore

    with explaining_refusals(file.name):
        counts = restore(server_settings(), file, replace=replace)
    click.echo(f"Restored ({describe(counts)}).", err=True)
