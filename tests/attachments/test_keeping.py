"""What the server does with attachments."""

import io
import random
from datetime import timedelta

import pytest
from sqlalchemy import func, select
from starlette.testclient import TestClient

from flakeboard.services.backend import open_backend
from flakeboard.services.backups import back_up, restore
from flakeboard.services.removal import apply_retention
from flakeboard.store.tables import whole_schema
from tests.support.access import Team
from tests.support.api import START, ProjectApi
from tests.support.attachments import PNG, ZIP, attach, downloaded, listed, output_naming, put, report_naming
from tests.support.databases import sqlite_only
from tests.support.pages import Html
from tests.support.servers import app_on

LARGE = random.Random(0).randbytes(1_200_000)  # more chunks than are read at once
SCRIPT = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


def rows(backend):
    tables = [
        whole_schema().tables[name] for name in ("attachments", "attachment_files", "attachment_chunks")
    ]
    with backend.database.read() as tx:
        return [tx.scalar(select(func.count()).select_from(table)) for table in tables]


def test_each_attempt_has_its_own_files_and_a_pass_has_none(api):
    first = f'<flakyFailure message="No total">{output_naming("try1/a_100%.png")}</flakyFailure>'
    second = f'<flakyFailure message="No total">{output_naming("try2/shot.png")}</flakyFailure>'
    upload = api.run(report_naming("try3/shot.png", result=first + second))["id"]
    missing = f"/uploads/{upload}/missing-attachments"
    assert sorted(api.get(missing)["paths"]) == ["try1/a_100%.png", "try2/shot.png"]

    sent = {"try1/a_100%.png": b"1", "try2/shot.png": b"2", "try3/shot.png": b"3", "shot.png": b"4"}
    assert [put(api, upload, *each).status_code for each in sent.items()] == [200, 200, 422, 422]
    assert put(api, upload, "try2/shot.png", b"overwritten since").status_code == 200

    assert downloaded(api) == [{"a_100%.png": b"1"}, {"shot.png": b"2"}]
    assert api.get(missing)["paths"] == []


def test_equal_files_are_stored_once_and_go_with_their_last_run(api, backend):
    backend.now = lambda: START + timedelta(days=1)
    first = attach(api, {"video.webm": LARGE, "copy.webm": LARGE, "shot.png": PNG})
    attach(api, {"video.webm": LARGE})
    assert rows(backend) == [4, 2, 20]

    api.client.delete(f"{api.path}/runs/{first['run']}").raise_for_status()
    assert (rows(backend), downloaded(api)) == ([1, 1, 19], [{"video.webm": LARGE}])

    backend.now = lambda: START + timedelta(days=100)
    attach(api, {"shot.png": PNG}, started_at=backend.now().isoformat())
    apply_retention(backend)
    assert rows(backend) == [1, 1, 1]

    api.client.delete(api.path, params={"confirm": "shop"}).raise_for_status()
    assert rows(backend) == [0, 0, 0]


def test_a_backup_holds_them_and_another_server_gives_them_out(api, backend):
    kept = attach(api, {"video.webm": LARGE})
    back_up(backend.settings, backup := io.BytesIO())
    api.client.delete(f"{api.path}/runs/{kept['run']}").raise_for_status()

    restore(backend.settings, io.BytesIO(backup.getvalue()), replace=True)

    with open_backend(backend.settings) as other:
        assert downloaded(ProjectApi(TestClient(app_on(other), "http://localhost"))) == [
            {"video.webm": LARGE}
        ]


@sqlite_only
@pytest.mark.parametrize(
    ("settings_overrides", "statuses"),
    [
        ({"max_attachment_bytes": 500}, [200, 200, 413, 200]),
        ({"max_upload_attachments": 1}, [200, 413, 413, 200]),
        ({"max_upload_attachment_bytes": 900}, [200, 200, 413, 200]),
        ({"max_project_attachment_bytes": 900}, [200, 200, 413, 413]),
    ],
)
def test_a_file_past_a_limit_is_refused_by_the_name_of_its_setting(api, settings_overrides, statuses):
    first, second = (api.run(report_naming("a", "b", "c"))["id"] for _ in range(2))
    sent = [(first, "a", 400), (first, "b", 500), (first, "c", 501), (second, "a", 1)]

    answers = [put(api, upload, path, bytes(size)) for upload, path, size in sent]

    assert [answer.status_code for answer in answers] == statuses
    assert f"FLAKEBOARD_{next(iter(settings_overrides)).upper()} " in answers[2].json()["detail"]
    assert sum(map(len, listed(api))) == statuses.count(200)


@sqlite_only
@pytest.mark.parametrize("settings_overrides", [{"max_attachment_bytes": 0}])
def test_a_server_that_keeps_none_asks_for_none(api):
    upload = api.run(report_naming("shot.png"))["id"]

    assert api.get(f"/uploads/{upload}/missing-attachments")["paths"] == []
    assert put(api, upload, "shot.png", PNG).status_code == 413


@sqlite_only
def test_only_a_picture_by_its_bytes_is_shown_and_nothing_can_run(api):
    hostile = '"><img src=x> ü;.html'
    files = {"a.svg": SCRIPT, "fake.png": SCRIPT, hostile: SCRIPT, "out\\shot": PNG, "out/trace.zip": ZIP}
    run = attach(api, files)["run"]

    (found,) = listed(api)
    headers = [api.client.get(each["url"]).headers for each in found]

    assert [each["name"] for each in found] == ["a.svg", "fake.png", hostile, "shot", "trace.zip"]
    assert [(each["content-type"], each["content-disposition"].partition(";")[0]) for each in headers] == [
        *[("application/octet-stream", "attachment")] * 3,
        ("image/png", "inline"),
        ("application/zip", "attachment"),
    ]
    for each in headers:
        assert each["content-security-policy"].startswith("sandbox; default-src 'none'")
        assert each["x-content-type-options"] == "nosniff"
    command = "npx playwright show-trace ~/Downloads/trace-5.zip"
    assert [each["command"] for each in found] == [None] * 4 + [command]
    assert 'filename="trace-5.zip"' in headers[-1]["content-disposition"]

    test = api.tests()["test_pay"]["id"]
    case = api.client.post(f"{api.path}/cases", json={"test": test}).json()["id"]
    for path in (f"/tests/{test}", f"/runs/{run}", f"/cases/{case}"):
        text = api.client.get(api.pages + path).text
        page = Html(text)
        assert {each for each in page.values("src") if "/static/" not in each} == {found[3]["url"]}, path
        assert {each["url"] for each in found} <= set(page.links)
        assert command in text


@sqlite_only
def test_they_need_the_access_that_their_failure_does(api, backend):
    upload = attach(api, {"shot.png": PNG})["id"]
    other = ProjectApi(api.client, "other")
    other.run({"test_pay": "pass"})
    url = listed(api)[0][0]["url"]
    assert api.client.get(url.replace("shop", "other")).status_code == 404
    assert put(other, upload, "shot.png", PNG).status_code == 404

    team = Team(backend, app_on(backend))
    callers = team.person("viewer"), team.token("read"), team.token("upload"), team.token("read", "other")

    assert [each.get(url).status_code for each in (*callers, team.outsider())] == [200, 200, 403, 403, 401]
