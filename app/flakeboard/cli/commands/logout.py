import click

from flakeboard.cli.options import server_option
from flakeboard.cli.terminal import Terminal, refusals


@click.command("logout")
@server_option
def command(server: str | None) -> None:
    """Revoke and forget the token that login fetched."""
    import os
    from dataclasses import replace
    from pathlib import Path

    from flakeboard.client.login import revoke
    from flakeboard.probe.reporting import logins
    from flakeboard.probe.reporting.config import find_destination, state_folder
    from flakeboard.probe.reporting.transport import ServerError

    terminal, state = Terminal(), state_folder(os.environ)
    with refusals(OSError):
        destination = find_destination(Path.cwd(), os.environ, server)
        kept = logins.kept_servers(state)
        if server is None and len(kept) == 1 and not logins.kept_token(state, destination.url):
            destination = replace(destination, url=kept[0])
        token = logins.kept_token(state, destination.url)
        logins.forget_token(state, destination.url)
    others = logins.kept_servers(state)
    remedy = "End one with " + " or ".join(f"`flakeboard logout --server {url}`" for url in others) + "."
    if token is None and others and server is None:
        terminal.fail(f"This machine has no login for {destination.url}, but it has others. {remedy}")
        raise SystemExit(1)
    if others:
        terminal.warn(f"This machine has other logins. {remedy}")
    if token is None:
        terminal.say("Done", f"This machine has no login for {destination.url}.")
        return
    try:
        revoke(replace(destination, token=token))
    except ServerError as error:
        terminal.fail(
            f"The token is forgotten, but not revoked. {error} Revoke it at {destination.url}/account"
        )
        raise SystemExit(1) from None
    terminal.say("Done", f"The token for {destination.url} is revoked and forgotten.", "green")
