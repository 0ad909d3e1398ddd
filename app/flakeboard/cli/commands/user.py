from typing import TYPE_CHECKING

import click

from flakeboard.cli.database import moment, on_the_database, print_table, tell
from flakeboard.domain.access.accounts import Account, Role

if TYPE_CHECKING:
    from flakeboard.services.access.accounts import OneTimeLink

_ROLES = click.Choice([role.value for role in Role])


@click.group("user")
def command() -> None:
    """Invite people, and manage their accounts.

    Run it where the server runs: it works on the database that FLAKEBOARD_DATABASE_URL names.
    """


@command.command("invite")
@click.argument("name")
@click.option("--role", type=_ROLES, default="member", show_default=True)
def invite(name: str, role: str) -> None:
    """Create an account, and print the link that opens it.

    The first account closes an open server.
    """
    from flakeboard.services.access import accounts

    with on_the_database() as backend:
        _print_link(accounts.invite(backend, name, Role(role), None), backend.settings.public_url)
        if role != Role.ADMIN and accounts.awaits_set_up(backend):
            tell("The server needs credentials, and has no admin yet. Invite one with --role admin.")


@command.command("reset")
@click.argument("name")
def reset(name: str) -> None:
    """Print a link for choosing a new password."""
    from flakeboard.services.access import accounts

    with on_the_database() as backend:
        _print_link(accounts.renew_link(backend, name, None), backend.settings.public_url)


@command.command("list")
def list_() -> None:
    """List the accounts."""
    from flakeboard.services.access.accounts import list_accounts, live_links

    with on_the_database() as backend:
        linked, by_proxy = live_links(backend), bool(backend.settings.sso_header)
        rows = [
            (a.name, a.role, _state(a, can_join=by_proxy or a.id in linked), moment(a.last_seen_at))
            for a in list_accounts(backend)
        ]
    print_table(("NAME", "ROLE", "STATE", "LAST SEEN"), rows)


@command.command("role")
@click.argument("name")
@click.argument("role", type=_ROLES)
def change_role(name: str, role: str) -> None:
    """Give an account another role."""
    _change(name, role=Role(role))


@command.command("disable")
@click.argument("name")
def disable(name: str) -> None:
    """Shut a person out. Their name stays on timelines."""
    _change(name, disabled=True)


@command.command("enable")
@click.argument("name")
def enable(name: str) -> None:
    """Let a disabled person in again."""
    _change(name, disabled=False)


@command.command("sign-out")
@click.argument("name")
def sign_out(name: str) -> None:
    """End a person's sign-ins, links and personal tokens."""
    from flakeboard.services.access.accounts import sign_out_everywhere

    with on_the_database() as backend:
        tell(f"{sign_out_everywhere(backend, name, None).name} is signed out everywhere.")


def _change(name: str, *, role: Role | None = None, disabled: bool | None = None) -> None:
    from flakeboard.services.access.accounts import change_rights

    with on_the_database() as backend:
        account = change_rights(backend, name, None, role=role, disabled=disabled)
    tell(f"{account.name}: {account.role}, {_state(account)}.")


def _state(account: Account, *, can_join: bool = True) -> str:
    if not (can_join or account.disabled or account.last_seen_at or account.has_password):
        return "link ended"
    return "disabled" if account.disabled else "active" if account.last_seen_at else "invited"


def _print_link(link: "OneTimeLink", public_url: str | None) -> None:
    from flakeboard.probe.reporting.config import DEFAULT_URL

    tell(f"Send this link to {link.account.name}. It works once, until {moment(link.expires_at)}.")
    click.echo((public_url or DEFAULT_URL) + link.path)
    if not public_url:
        tell("If the server is at another address, change the link's start, or set FLAKEBOARD_PUBLIC_URL.")
