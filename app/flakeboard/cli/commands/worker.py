import click

from flakeboard.cli.serving import as_a_server


@click.command("worker")
def command() -> None:
    """Analyse projects, beside servers on the same Postgres.

    A server has workers of its own. This adds more, on any machine that reaches the database in
    FLAKEBOARD_DATABASE_URL. Give it the same release and settings as the servers.
    """
    from threading import Event

    from flakeboard.domain.errors import InvalidError
    from flakeboard.services.analysis.scheduler import running_workers
    from flakeboard.services.backend import open_backend
    from flakeboard.services.monitoring import start_logging
    from flakeboard.settings import load_settings

    with as_a_server():
        start_logging(settings := load_settings())
        if settings.database_url.startswith("sqlite"):
            raise InvalidError(
                "A worker needs the servers' Postgres in FLAKEBOARD_DATABASE_URL. "
                "On SQLite, give the server more workers with FLAKEBOARD_WORKERS."
            )
        with open_backend(settings) as backend, running_workers(backend, for_uploads=False):
            click.echo(f"Analysing the projects in {backend.database.location}")
            Event().wait()
