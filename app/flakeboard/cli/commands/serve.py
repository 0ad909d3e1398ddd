import click

from flakeboard.cli.serving import as_a_server, port_option


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@port_option
def command(host: str, port: int) -> None:
    """Serve the dashboard and its API.

    Data lies in a SQLite file in your data folder, or wherever FLAKEBOARD_DATABASE_URL says. The database is
    migrated first.

    On loopback it is open until it has an account. On any other address it needs credentials, and prints a
    link that creates the first admin.
    """
    from flakeboard.services.backend import open_backend
    from flakeboard.services.monitoring import start_logging
    from flakeboard.settings import load_settings
    from flakeboard.web.server import address_of, listen, serve, set_up_link

    with as_a_server(), listen(host, port) as listener:
        start_logging(settings := load_settings())  # first, since an upgrade may take a while
        with open_backend(settings) as backend:
            click.echo(f"Flakeboard is at {address_of(listener)}")
            click.echo(f"Its data lies in {backend.database.location}")
            if backend.settings.public_url:
                click.echo(f"People reach it at {backend.settings.public_url}")
            if link := set_up_link(backend, listener):
                click.echo(f"To create its first admin, open this link within a day: {link}")
            serve(backend, listener)
