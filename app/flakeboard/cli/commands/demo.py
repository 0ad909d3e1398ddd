import click

from flakeboard.cli.serving import as_a_server, port_option


@click.command("demo")
@port_option
def command(port: int) -> None:
    """Serve a simulated project, to look around.

    Its database is thrown away when you stop it, and your own is never opened.
    """
    from tempfile import TemporaryDirectory

    from flakeboard.demo.loading import load_demo
    from flakeboard.services.backend import open_backend
    from flakeboard.services.monitoring import start_logging
    from flakeboard.settings import Settings
    from flakeboard.web.server import address_of, listen, serve

    with (
        as_a_server(),
        listen("127.0.0.1", port) as listener,
        TemporaryDirectory(prefix="flakeboard-demo-") as folder,
        # Constructed without the environment, whose settings are meant for a real server.
        open_backend(Settings.model_construct(database_url=f"sqlite:///{folder}/demo.db")) as backend,
    ):
        start_logging(backend.settings)
        click.echo("Simulating a month of test runs ...", err=True)
        project = load_demo(backend)
        click.echo(f"The demo is at {address_of(listener)}/projects/{project.name}/board")
        click.echo("Its data is simulated, and goes when you stop it with Ctrl-C.")
        serve(backend, listener)
