import pytest

from flakeboard.domain.errors import UnavailableError
from flakeboard.services.projects import list_projects
from tests.support.databases import sqlite_only
from tests.support.pages import Pages
from tests.support.reports import report

pytestmark = sqlite_only

GOOD = ("reports", ("good.xml", report({"test_pay": "fail", "test_cart": "pass"})))
OTHER = ("reports", ("other.xml", report({"test_tax": "skip"})))
CUT_SHORT = ("reports", ("cut.xml", report({"test_pay": "fail"})[:-20]))


def send(client, files, expect=200, path="/upload", **fields):
    return Pages.read(client.post(path, files=files, data={"project": "shop", "env": "ci"} | fields), expect)


def test_dropped_files_start_a_project_and_their_reading_is_shown(api, client):
    page = send(client, [GOOD, OTHER], env="local", commit="ABC123")

    assert "3 tests: 1 attempt passed, 1 failed, 1 skipped" in page.text
    assert [run["env"] for run in api.get("/runs")["items"]] == ["local"]
    assert "abc123" in client.get("/projects/shop/runs/1").text


def test_each_file_can_be_a_run_and_a_repeat_changes_nothing(api, client):
    send(client, [GOOD])

    page = send(client, [GOOD, OTHER], path="/projects/shop/upload", each="true")

    assert page.in_order("good.xml", "Already stored", "other.xml")
    assert len(api.get("/runs")["items"]) == 2


@pytest.mark.parametrize(
    ("files", "fields", "cause"),
    [
        ([GOOD, CUT_SHORT], {}, "cut.xml"),
        ([GOOD, CUT_SHORT], {"each": "true"}, "cut.xml"),
        ([GOOD], {"env": ""}, "Choose where the tests ran"),
        ([GOOD], {"project": "my shop"}, "cannot name a project"),
    ],
)
def test_a_refusal_names_its_cause_keeps_what_was_typed_and_stores_nothing(
    backend, client, files, fields, cause
):
    page = send(client, files, expect=422, branch="next", **fields)

    assert page.in_order("Nothing was stored.", cause)
    assert "next" in page.values("value")
    assert list_projects(backend) == []


def test_a_refusal_half_way_says_which_files_were_stored(api, client, monkeypatch):
    def add_failures(tx, project_id, upload_id, *rest):
        if upload_id > 1:
            raise UnavailableError("The disk is full.")

    monkeypatch.setattr("flakeboard.store.failures.add_failures", add_failures)

    page = send(client, [GOOD, OTHER], expect=503, each="true")

    assert page.in_order("Only the files below were stored.", "The disk is full.", "good.xml")
    assert "other.xml" not in page.text
    assert len(api.get("/runs")["items"]) == 1
