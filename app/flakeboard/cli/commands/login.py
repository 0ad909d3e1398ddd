import click

from flakeboard.cli.options import server_option
from flakeboard.cli.terminal import Terminal, refusals


@click.command("login")
@server_option
@click.option("--no-browser", is_flag=True, help="Only print the link, to open it on another machine.")
@click.option("--triage", is_flag=True, help="Also for why, case and quarantine, as far as your role allows.")
def command(server: str | None, no_browser: bool, triage: bool) -> None:
    """Fetch a personal token through the browser.

    From then on, upload, run, hunt and the pytest plugin use it for this server whenever FLAKEBOARD_TOKEN is
    not set.
    """
    import os
    import threading
    import webbrowser
    from contextlib import suppress
    from dataclasses import replace
    from pathlib import Path

    from flakeboard.client import login
    from flakeboard.probe.reporting import logins
    from flakeboard.probe.reporting.config import find_destination, state_folder
    from flakeboard.probe.reporting.transport import ServerError

    terminal, state = Terminal(), state_folder(os.environ)
    with refusals(ServerError, OSError):
        destination = find_destination(Path.cwd(), os.environ, server)
        application = login.request_login(destination, triage)
        if application is None:
            terminal.say("Open", f"{destination.url} has no accounts, so it needs no login.")
            return
        terminal.say("Open", application.page)
        terminal.say("Code", application.code, "cyan")
        terminal.say("Waiting", "Sign in there, and type the code. Ctrl-C gives up.")
        if not no_browser:
            # Some browsers' commands return only when they are closed.
            threading.Thread(target=webbrowser.open, args=[application.page], daemon=True).start()
        account, may_triage = login.await_approval(application)
        earlier = logins.kept_token(state, destination.url)
        file = logins.keep_token(state, destination.url, application.token)
    if earlier:
        with suppress(ServerError):  # it expires by itself, and the account's page lists it
            login.revoke(replace(destination, token=earlier))
    what = "Commands" if may_triage else "Uploads"
    terminal.say("Done", f"{what} to {destination.url} now go as {account}. The token is in {file}", "green")
    if triage and not may_triage:
        terminal.warn("The server gave a token that only uploads. It may be too old for --triage.")
    if os.environ.get("FLAKEBOARD_TOKEN", "").strip():
        terminal.warn("FLAKEBOARD_TOKEN is set, and comes first. Unset it to use this login.")
