import os
import time
from itertools import count

import pytest
from click.testing import CliRunner

from flakeboard.cli import main
from tests.support.code_hosts import GitHub, GitLab, standing_in
from tests.support.servers import serving

_projects = count()


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with serving(folder, FLAKEBOARD_DATABASE_URL=f"sqlite:///{folder}/test.db") as started:
        yield started


@pytest.fixture
def project(server):
    return server.project(f"shop{next(_projects)}")


@pytest.fixture
def github():
    with standing_in(GitHub) as stand_in:
        yield stand_in


@pytest.fixture
def gitlab():
    with standing_in(GitLab) as stand_in:
        yield stand_in


@pytest.fixture(params=["github", "gitlab"])
def host(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that the command would have slept. Shorter naps are `subprocess` waiting for git."""
    noted, nap = [], time.sleep
    monkeypatch.setattr(
        time, "sleep", lambda seconds: noted.append(seconds) if seconds >= 1 else nap(seconds)
    )
    return noted


@pytest.fixture
def flakeboard(server, project, github, gitlab, tmp_path, monkeypatch):
    """Runs a command in this process. Both services' addresses are always those of the stand-ins."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GH_TOKEN", raising=False)
    usual = {"FLAKEBOARD_URL": server.url, "FLAKEBOARD_PROJECT": project.name}
    usual |= {"XDG_STATE_HOME": os.fspath(tmp_path / "state"), **github.variables, **gitlab.variables}

    def run(*arguments, **variables):
        return CliRunner().invoke(main, arguments, env=usual | variables, catch_exceptions=False)

    return run


@pytest.fixture
def run_import(flakeboard):
    def run(host, *options, expect=0, **variables):
        done = flakeboard("import", type(host).__name__.lower(), "shop/shop", *options, **variables)
        assert done.exit_code == expect, done.output
        return done.output

    return run
