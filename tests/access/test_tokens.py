from datetime import timedelta

import anyio
import pytest
from sqlalchemy import select

from flakeboard.domain.access.tokens import new_token
from flakeboard.domain.errors import DiskFullError
from flakeboard.services.access.tokens import list_tokens
from flakeboard.services.projects import list_projects
from flakeboard.store.access import sent_forms
from flakeboard.store.tables.base import metadata
from tests.support.access import PASSWORD, approve, shown_secret
from tests.support.api import ProjectApi
from tests.support.cases import Triage
from tests.support.databases import sqlite_only
from tests.support.reports import report

REPORT = report({"test_pay": "pass"})


def upload(client, project="shop"):
    return ProjectApi(client, project).send(REPORT)


def test_a_token_made_on_a_page_is_shown_once_and_works_until_revoked(team):
    admin = team.person("admin")
    made = admin.post("/tokens", data={"project": "shop", "name": "CI", "scope": "upload"})
    ci = team.bearing(shown_secret(made))

    assert made.headers["cache-control"] == "no-store"
    assert upload(ci).status_code == 201
    assert shown_secret(made) not in admin.get("/projects/shop/tokens").text
    (token,) = list_tokens(team.backend)
    assert (token.created_by, token.last_used_at) == ("admin", team.backend.now())

    assert admin.post(f"/projects/shop/tokens/{token.id}/revoke").status_code == 303
    refused = upload(ci)
    assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")
    assert "revoked" in refused.json()["detail"]


@sqlite_only
def test_a_repeated_form_shows_its_token_only_to_whoever_made_it(team):
    maker, other = team.person("admin"), team.person("admin", "second")
    form = {"once": "a", "project": "shop", "name": "CI"}
    token = shown_secret(maker.post("/tokens", data=form))

    refused = other.post("/tokens", data=form)

    assert (refused.status_code, token in refused.text) == (409, False)
    assert shown_secret(maker.post("/tokens", data=form)) == token
    assert len(list_tokens(team.backend)) == 1


@sqlite_only
def test_a_new_token_is_shown_although_its_form_cannot_be_remembered(team, monkeypatch):
    def fill_the_disk(*_):
        raise DiskFullError("The disk is full.")

    monkeypatch.setattr(sent_forms, "save_answer", fill_the_disk)
    made = team.person("admin").post("/tokens", data={"once": "a", "project": "shop", "name": "CI"})

    assert upload(team.bearing(shown_secret(made))).status_code == 201


@sqlite_only
def test_an_outsiders_form_leaves_nothing_in_the_database(team):
    assert team.outsider().post("/sign-out", data={"once": "a"}).status_code == 303

    with team.backend.database.read() as tx:
        assert tx.execute(select(metadata.tables["sent_forms"])).all() == []


def test_a_token_lasts_as_long_as_was_asked(team):
    made = team.person("admin").post("/tokens", data={"project": "shop", "name": "CI", "days": 30})
    ci = team.bearing(shown_secret(made))

    team.wait(timedelta(days=29))
    assert upload(ci).status_code == 201
    team.wait(timedelta(days=1))
    assert "expired" in upload(ci).json()["detail"]


@sqlite_only
@pytest.mark.parametrize("fault", [{"name": " "}, {"name": "a\x1b[2J"}, {"project": "a/b"}, {"days": 10**12}])
def test_a_bad_token_form_creates_nothing(team, fault):
    answer = team.person("admin").post("/tokens", data={"project": "shop", "name": "CI"} | fault)

    assert (answer.status_code, list_tokens(team.backend), list_projects(team.backend)) == (422, [], [])


def test_the_database_holds_no_secret(team):
    admin, code = team.person("admin"), team.invite("platform")
    callers = team.token("write"), team.login(admin)
    team.sign_in(PASSWORD, "typed into the wrong field")
    secrets = [
        PASSWORD,
        code,
        admin.cookies["flakeboard"],
        *(c.headers["authorization"][-64:] for c in callers),
    ]

    with team.backend.database.read() as tx:
        stored = repr([tx.execute(select(table)).all() for table in metadata.sorted_tables])

    assert "$argon2id$" in stored
    assert [secret for secret in secrets if secret in stored] == []


@sqlite_only
def test_a_token_cannot_tell_whether_another_project_exists(team):
    team.token("read", project="confidential")
    token = team.token("write")

    real, unreal = (token.get(f"/api/v1/projects/{name}/tests") for name in ("confidential", "imagined"))

    assert (real.status_code, real.text) == (unreal.status_code, unreal.text)
    assert [item["name"] for item in token.get("/api/v1/projects").json()["items"]] == ["shop"]
    assert "confidential" not in token.get("/projects/shop/board").text


@sqlite_only
def test_only_a_member_creates_a_project_by_uploading(team):
    member = team.person("member")
    callers = {"a": team.token("write"), "b": team.person("viewer"), "c": member, "d": team.login(member)}

    assert [upload(client, name).status_code for name, client in callers.items()] == [403, 403, 201, 201]
    assert [project.name for project in list_projects(team.backend)] == ["c", "d", "shop"]


@sqlite_only
@pytest.mark.parametrize("path", ["/api/v1/projects/shop/uploads", "/upload", "/projects/shop/settings"])
def test_an_outsiders_body_is_never_read(team, path):
    scope = {"type": "http", "method": "POST", "scheme": "http", "path": path, "query_string": b"env=ci"}
    sent = []

    async def receive():
        pytest.fail("The body was read.")

    async def send(message):
        sent.append(message)

    anyio.run(team.app, scope | {"headers": [(b"host", b"flakeboard.test")]}, receive, send)

    assert sent[0]["status"] == 401


def test_the_timeline_names_the_person_or_token_that_acted(team):
    triage = Triage(ProjectApi(team.token("write", name="triage bot")))
    case = triage.flake()["id"]

    triage.edit(case, reproduction="Run it 50 times.")
    Triage(ProjectApi(team.person("member", "platform"))).edit(case, hypothesis="A deadline will end it.")

    assert {event["actor"] for event in triage.events(case)} == {None, "token triage bot", "platform"}


@sqlite_only
def test_a_login_needs_the_code_from_the_terminal(team):
    member, token = team.person("member"), new_token()

    assert approve(member, token, code="BBBB-BBBB").status_code == 422
    assert team.bearing(token).get("/api/v1/login").status_code == 401
    assert approve(member, token).status_code == 200
    assert team.bearing(token).get("/api/v1/login").json()["account"] == "member"


def test_a_revoked_login_cannot_be_approved_again(team):
    member, token = team.person("member"), new_token()
    approve(member, token)

    assert team.bearing(token).delete("/api/v1/login").status_code == 204
    assert approve(member, token).status_code == 409
    assert upload(team.bearing(token)).status_code == 401


@sqlite_only
def test_a_personal_token_follows_its_owners_rights_and_expires(team):
    admin = team.person("admin")
    own, members = team.login(admin), team.login(team.person("member"))

    admin.post("/people", data={"name": "member", "role": "viewer"})
    assert upload(members).status_code == 403
    admin.post("/people", data={"name": "member", "action": "disable"})
    assert upload(members).status_code == 401
    assert upload(own).status_code == 201
    team.wait(timedelta(days=90))
    assert "flakeboard login" in upload(own).json()["detail"]


@sqlite_only
def test_a_login_for_triage_does_what_its_owners_role_allows_now(team):
    admin, member = team.person("admin"), team.person("member")
    uploader, triager = team.login(member), team.login(member, triage="true")
    api = ProjectApi(triager)
    api.run({"test_pay": "retry"})

    def comment(caller):
        return caller.post(f"{api.path}/cases/1/comments", json={"text": "Seen."})

    assert comment(triager).status_code == 201
    assert api.get("/cases/1/events")["items"][-1]["actor"] == "member"
    assert [project["name"] for project in triager.get("/api/v1/projects").json()["items"]] == ["shop"]
    assert "login --triage" in comment(uploader).json()["detail"]
    assert team.login(admin, triage="true").delete(api.path).status_code == 403
    assert approve(triager, new_token(), triage="true").is_client_error

    admin.post("/people", data={"name": "member", "role": "viewer"})
    assert (comment(triager).status_code, upload(triager).status_code) == (403, 403)
    assert api.get("/cases/1")["id"] == 1
    assert approve(member, new_token()).status_code == 403  # such a token could do nothing


@sqlite_only
def test_a_person_revokes_only_their_own_tokens(team):
    member = team.person("member")
    callers = team.token("upload"), team.login(team.person("admin")), team.login(member)

    for token in list_tokens(team.backend):
        member.post(f"/account/tokens/{token.id}/revoke")

    assert [upload(caller).status_code for caller in callers] == [201, 200, 401]


@sqlite_only
def test_commands_to_paste_say_how_to_get_credentials(team):
    admin = team.person("admin")
    assert 'href="/tokens">an upload token' in admin.get("/").text
    team.token("upload")

    for page in ("", "/board", "/upload"):
        assert 'href="/projects/shop/tokens">an upload token' in admin.get(f"/projects/shop{page}").text, page
