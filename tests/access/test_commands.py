import json
import stat

import httpx2
import pytest
from click.testing import CliRunner

from flakeboard.cli import main
from flakeboard.client import login
from flakeboard.domain.errors import InvalidError
from flakeboard.probe.reporting.config import ServerConfig, find_destination
from flakeboard.probe.reporting.logins import keep_token
from tests.support.access import PASSWORD, code_in, is_signed_in, logging_in
from tests.support.api import ProjectApi
from tests.support.checkouts import call, checkout, laptop
from tests.support.databases import sqlite_only
from tests.support.reports import report
from tests.support.reverse_proxy import serving_behind_a_proxy
from tests.support.servers import serving

ALWAYS_FAILS = "def test_total():\n    assert 0\n"


@pytest.fixture
def flakeboard(database_url):
    def invoke(line, expect=0, **variables):
        runner = CliRunner(env={"FLAKEBOARD_DATABASE_URL": database_url} | variables)
        result = runner.invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == expect, result.output
        return result

    return invoke


@sqlite_only
def test_a_command_names_its_database_only_if_nobody_chose_one(flakeboard, tmp_path):
    backup = tmp_path / "backup.gz"
    for line in (
        "token create --project shop --scope read",
        f"backup {backup}",
        f"restore --replace {backup}",
    ):
        assert "is not set" not in flakeboard(line).stderr
        said = flakeboard(line, FLAKEBOARD_DATABASE_URL="", XDG_DATA_HOME=str(tmp_path / "data")).stderr
        assert f"is not set, so this works on sqlite:///{tmp_path}/data/flakeboard/flakeboard.db" in said


def test_a_token_is_created_listed_and_revoked(team, flakeboard):
    (token,) = flakeboard("token create --project shop --scope upload").stdout.splitlines()
    flakeboard("token create --project blog --scope read --name reports --days 30")
    ci = ProjectApi(team.bearing(token))
    ci.run({"test_pay": "pass"})

    _, row = flakeboard("token list --project shop").stdout.splitlines()
    assert row.split()[:4] == ["1", "shop", "upload", "upload"]
    assert token not in flakeboard("token list").stdout

    flakeboard("token revoke 1")
    assert ci.send(report({"test_pay": "pass"})).status_code == 401
    assert "revoked already" in flakeboard("token revoke 1", expect=1).stderr


@sqlite_only
def test_an_invitation_says_when_it_leaves_the_server_without_an_admin(flakeboard):
    assert "has no admin" in flakeboard("user invite platform").stderr
    assert "has no admin" not in flakeboard("user invite operations --role admin").stderr


@sqlite_only
def test_an_outsider_is_told_the_login_that_the_request_takes(team):
    team.person("admin")
    outsider = team.outsider()

    assert "`flakeboard login --triage`" in outsider.get("/api/v1/projects/shop/cases").text
    assert "`flakeboard login`" in outsider.post("/api/v1/projects/shop/uploads").text


@sqlite_only
def test_a_person_is_invited_and_managed(team, flakeboard):
    link = flakeboard("user invite platform", FLAKEBOARD_PUBLIC_URL="https://ci.example.invalid/fb").stdout
    assert link.startswith("https://ci.example.invalid/fb/password?code=")
    browser = team.outsider()
    browser.post("/password", data={"code": code_in(link), "password": PASSWORD})

    flakeboard("user sign-out platform")
    assert not is_signed_in(browser)
    flakeboard("user disable platform")
    assert flakeboard("user list").stdout.splitlines()[1].split()[:3] == ["platform", "member", "disabled"]
    flakeboard("user enable platform")
    flakeboard("user role platform admin")
    browser.post(
        "/password", data={"code": code_in(flakeboard("user reset platform").stdout), "password": PASSWORD}
    )
    assert browser.get("/people").status_code == 200
    assert "last admin" in flakeboard("user disable platform", expect=1).stderr
    assert "no account 'nobody'" in flakeboard("user reset nobody", expect=1).stderr


def test_a_kept_token_goes_only_to_its_own_server_and_yields_to_the_variable(tmp_path):
    keep_token(tmp_path / "flakeboard", "https://ci.example.invalid/fb", "kept")

    def token_for(url, **variables):
        return find_destination(tmp_path, {"XDG_STATE_HOME": str(tmp_path)} | variables, url, "shop").token

    assert token_for("https://CI.example.invalid/fb/") == "kept"
    assert token_for("https://ci.example.invalid/fb", FLAKEBOARD_TOKEN="given") == "given"
    others = ["http://ci.example.invalid/fb", "https://ci.example.invalid", "https://other.invalid/fb"]
    assert {token_for(url) for url in others} == {None}


@sqlite_only
def test_login_says_when_a_server_needs_none(server, flakeboard):
    assert "needs no login" in flakeboard(f"login --server {server.url} --no-browser").stdout


@sqlite_only
def test_a_login_that_nobody_approves_ends_loudly(database_url, tmp_path, monkeypatch):
    monkeypatch.setattr(login, "PATIENCE_SECONDS", 2)
    with serving(tmp_path, FLAKEBOARD_DATABASE_URL=database_url, FLAKEBOARD_AUTH="required") as server:
        application = login.request_login(ServerConfig(server.url, "shop"))

        with pytest.raises(InvalidError, match="Nobody approved"):
            login.await_approval(application, pause=lambda _: None)


@sqlite_only
def test_after_login_the_commands_work_through_a_proxy_until_logout(database_url, tmp_path):
    folder = checkout(tmp_path / "shop", {"test_shop.py": ALWAYS_FAILS})
    (tmp_path / "report.xml").write_bytes(report({"test_pay": "pass"}))
    with (
        serving_behind_a_proxy(tmp_path, database_url) as proxy,
        httpx2.Client(base_url=proxy.url, trust_env=False, timeout=120) as admin,
    ):
        admin.post(
            "/setup", data={"code": code_in(proxy.set_up_link), "name": "platform", "password": PASSWORD}
        )
        environ, api = laptop(tmp_path, proxy.url), ProjectApi(admin)

        with logging_in(folder, environ) as (page, code):
            assert admin.post(page, data={"code": code}).status_code == 200
        (file,) = (tmp_path / "state/flakeboard/logins").iterdir()
        token = json.loads(file.read_text())["token"]
        assert stat.S_IMODE(file.stat().st_mode) == 0o600

        assert call(folder, environ, "upload", tmp_path / "report.xml").returncode == 0
        call(folder, environ, "run", "--", "pytest")
        call(folder, environ, "hunt", "test_shop.py::test_total", "--", "pytest")
        assert len(api.get("/runs")["items"]) == 2
        assert "platform" in {event["actor"] for event in api.get("/cases/1/events")["items"]}

        assert call(folder, environ, "logout").returncode == 0
        assert not file.exists()
        assert admin.get("/api/v1/login", headers={"Authorization": f"Bearer {token}"}).status_code == 401

    assert token not in repr(proxy.seen)
    secrets = token, code_in(proxy.set_up_link), PASSWORD, admin.cookies["flakeboard"]
    assert [secret for secret in secrets if secret in proxy.log.read_text()] == []


def test_a_plain_logout_ends_the_only_login_and_never_guesses_among_several(tmp_path, monkeypatch):
    revoked = []
    monkeypatch.setattr(login, "revoke", lambda each: revoked.append((each.url, each.token)))
    monkeypatch.chdir(tmp_path)
    for name in ("a", "b"):
        keep_token(tmp_path / "flakeboard", f"https://{name}.test", f"token-{name}")

    def logout(*options):
        return CliRunner(env={"XDG_STATE_HOME": str(tmp_path)}).invoke(main, ["logout", *options])

    unsure = logout()
    assert (unsure.exit_code, revoked) == (1, [])
    assert "--server https://a.test" in " ".join(unsure.output.split())
    assert "https://b.test" in logout("--server", "https://a.test").output
    assert logout("--server", "https://a.test").exit_code == 0
    assert revoked == [("https://a.test", "token-a")]
    assert logout().exit_code == 0
    assert revoked[1:] == [("https://b.test", "token-b")]
