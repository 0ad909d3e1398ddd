import click

from flakeboard.cli.database import moment, on_the_database, print_table, tell
from flakeboard.domain.access.tokens import Scope
from flakeboard.domain.parameters import MAX_NUMBER


@click.group("token")
def command() -> None:
    """Create, list and revoke API tokens.

    Run it where the server runs: it works on the database that FLAKEBOARD_DATABASE_URL names.
    """


@command.command("create")
@click.option("--project", required=True, metavar="NAME", help="Created if it is new.")
@click.option("--scope", required=True, type=click.Choice([scope.value for scope in Scope]))
@click.option("--name", help="What will use it. Timelines show this. [default: the scope]")
@click.option("--days", type=int, help="How long it lasts. [default: until it is revoked]")
def create(project: str, scope: str, name: str | None, days: int | None) -> None:
    """Print a new token, which is never shown again."""
    from flakeboard.services.access.tokens import create_token

    with on_the_database() as backend:
        click.echo(create_token(backend, project, Scope(scope), name or scope, None, days))


@command.command("list")
@click.option("--project", metavar="NAME", help="[default: every project's tokens, and personal ones]")
def list_(project: str | None) -> None:
    """List the tokens that are not revoked."""
    from flakeboard.services.access.tokens import list_tokens
    from flakeboard.services.projects import get_project

    with on_the_database() as backend:
        tokens = list_tokens(backend, project_id=get_project(backend, project).id if project else None)
    print_table(
        ("ID", "OF", "SCOPE", "NAME", "LAST USED", "EXPIRES"),
        [
            (
                t.id,
                t.project or f"user {t.account}",
                t.scope,
                t.name,
                moment(t.last_used_at),
                moment(t.expires_at),
            )
            for t in tokens
        ],
    )


@command.command("revoke")
@click.argument("token_id", metavar="ID", type=click.IntRange(1, MAX_NUMBER))
def revoke(token_id: int) -> None:
    """Stop a token from working, at once. `list` shows its ID."""
    from flakeboard.services.access.tokens import revoke_token

    with on_the_database() as backend:
        revoke_token(backend, token_id, None)
    tell(f"Token {token_id} is revoked.")
