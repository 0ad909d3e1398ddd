"""What a release stored still opens whole, and what it offered is still there."""

import gzip
import io
import json

import pytest
from starlette.testclient import TestClient

from flakeboard import __version__
from flakeboard.domain.failures.signatures import signature_of
from flakeboard.services.backend import open_backend
from flakeboard.services.backups import back_up, restore
from flakeboard.services.projects import get_project
from flakeboard.settings import Settings
from flakeboard.store.results.failures import select_failures
from flakeboard.web.app import create_app
from tests.support.access import Team
from tests.support.api import ProjectApi
from tests.support.databases import sqlite_only
from tests.support.releases import PARAMETERS, RELEASED_AT, RELEASES, REPORT, public_names, stored_answers


@pytest.fixture(params=sorted(folder.name for folder in RELEASES.iterdir()))
def release(request):
    return RELEASES / request.param


@pytest.fixture
def upgraded(release, database_kind, empty_database_url, tmp_path):
    """The release's own file; or for Postgres, its data loaded at its own schema and then migrated."""
    (tmp_path / "old.db").write_bytes(gzip.decompress((release / "flakeboard.db.gz").read_bytes()))
    settings = Settings(database_url=f"sqlite:///{tmp_path}/old.db")
    if database_kind == "postgres":
        back_up(settings, backup := io.BytesIO())
        settings = Settings(database_url=empty_database_url)
        restore(settings, io.BytesIO(backup.getvalue()), replace=False)
    with open_backend(settings) as backend:
        backend.now = lambda: RELEASED_AT
        yield backend


def narrowed(now, then):
    """Leaves out the fields that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: narrowed(value, then[name]) for name, value in now.items() if name in then}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return list(map(narrowed, now, then))
    return now


def test_its_data_opens_whole_and_work_goes_on(release, upgraded):
    kept = json.loads((release / "answers.json").read_text("utf-8"))
    app = create_app(upgraded)
    api = ProjectApi(TestClient(app, headers={"Authorization": kept["authorization"]}))

    assert narrowed(stored_answers(api), kept["answers"]) == kept["answers"]

    known = api.tests().keys()
    assert api.send(REPORT, **PARAMETERS).json()["duplicate"]
    assert api.send(REPORT, **PARAMETERS | {"run": "78"}).status_code == 201
    assert api.tests().keys() == known
    admin, signed_in = Team(upgraded, app).sign_in("admin")
    assert signed_in.status_code == 303
    for page in ("board", "cases/1", "alerts/1", "quarantine", "green-but-wrong"):
        assert admin.get(f"{api.pages}/{page}").status_code == 200


def test_its_cases_are_found_by_their_comments_and_names(upgraded):
    api = ProjectApi(Team(upgraded, create_app(upgraded)).sign_in("admin")[0])
    cases = api.get("/cases")["items"]
    comments = [
        (event["text"], case["id"])
        for case in cases
        for event in api.get(f"/cases/{case['id']}/events")["items"]
        if event["kind"] == "comment"
    ]

    assert comments
    for typed, case_id in comments + [(case["name"], case["id"]) for case in cases]:
        assert case_id in [case["id"] for case in api.get("/cases", q=typed)["items"]]


def test_pages_show_its_last_analysis_until_the_next(upgraded):
    admin, _ = Team(upgraded, create_app(upgraded)).sign_in("admin")
    with upgraded.write(get_project(upgraded, "shop"), reanalyse=True):
        pass

    for page in ("", "/board", "/tests", "/tests/2", "/runs", "/green-but-wrong", "/quarantine"):
        assert admin.get(f"/projects/shop{page}", follow_redirects=True).status_code == 200
    assert get_project(upgraded, "shop").stale


def test_its_signatures_are_what_this_release_makes_of_its_failures(upgraded):
    """So whoever raises `MASKING_VERSION` has to mask the stored failures again."""
    with upgraded.database.read() as tx:
        stored = select_failures(tx, limit=1000)

    assert stored
    assert [each.signature_text for each in stored] == [signature_of(each.failure) for each in stored]


@sqlite_only
def test_its_public_names_remain(release, client):
    assert set((release / "public_names.txt").read_text().splitlines()) - public_names(client.app) == set()


def test_this_release_has_been_kept():
    assert ".dev" in __version__ or (RELEASES / __version__).is_dir(), (
        "Run `python -m tests.support.releases`."
    )
