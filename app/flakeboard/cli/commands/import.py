"""`flakeboard import`. The module is named after its command, and loaded by that name."""  # noqa: N999

from collections.abc import Callable
from typing import Any

import click

from flakeboard.cli.options import destination_options


def _import_options(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.option("--api-url", metavar="URL", help="The address of the service's API."),
        click.option(
            "--days",
            type=click.IntRange(1, 3650),
            default=90,
            metavar="N",
            help="How far back from the newest run to go. [default: 90]",
        ),
        click.option(
            "--artifact",
            "patterns",
            multiple=True,
            metavar="GLOB",
            help="Fetch only artifacts, or on GitLab jobs, with such a name. May be repeated.",
        ),
        click.option(
            "--max-size",
            type=click.IntRange(min=1),
            default=200,
            metavar="MB",
            help="Pass over larger artifacts. [default: 200]",
        ),
        click.option("--variant", metavar="LABEL", help="The set-up tested, as live uploads name it."),
        destination_options,
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.group("import")
def command() -> None:
    """Read the reports of past CI runs from GitHub or GitLab."""


@command.command("github", short_help="Import the artifacts of GitHub Actions.")
@click.argument("repository", metavar="OWNER/REPO")
@_import_options
def github(repository: str, **options: Any) -> None:
    """Import the JUnit reports in the artifacts of past workflow runs.

    GITHUB_TOKEN must be able to read the repository's Actions. For Enterprise Server, set GITHUB_API_URL or
    --api-url to https://HOST/api/v3. Run it again to carry on, or to add newer runs: nothing is stored twice.
    """
    from flakeboard.cli.importing import import_history
    from flakeboard.client.code_hosts.github import GitHub

    import_history(GitHub, repository, **options)


@command.command("gitlab", short_help="Import the artifacts of GitLab CI.")
@click.argument("repository", metavar="PROJECT")
@_import_options
def gitlab(repository: str, **options: Any) -> None:
    """Import the JUnit reports in the artifacts of past pipelines. PROJECT is GROUP/NAME or an id.

    GITLAB_TOKEN needs the scope read_api. For your own GitLab, set CI_API_V4_URL or --api-url to
    https://HOST/api/v4. Run it again to carry on, or to add newer pipelines: nothing is stored twice.
    """
    from flakeboard.cli.importing import import_history
    from flakeboard.client.code_hosts.gitlab import GitLab

    import_history(GitLab, repository, **options)
