import io
import zipfile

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


def zipped(files, name="runs.zip"):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return ("reports", (name, packed.getvalue()))


def send(client, files, expect=200, path="/upload", **fields):
    return Pages.read(client.post(path, files=files, data={"project": "shop", "env": "ci"} | fields), expect)


def test_dropped_files_start_a_project_and_their_reading_is_shown(api, client):
    given = {"commit": "ABC123", "variant": "windows", "url": "https://ci.test/7"}

    page = send(client, [GOOD, OTHER], env="local", **given)

    assert page.in_order("1 local run in shop", "3 tests: 1 attempt passed, 1 failed, 1 skipped")
    assert not {"shop", *given.values()} & set(page.values("value"))
    assert [run["env"] for run in api.get("/runs")["items"]] == ["local"]
    assert all(value.lower() in client.get("/projects/shop/runs/1").text for value in given.values())
    assert Pages.read(client.get("/projects/shop/runs/1")).in_order("2 files", "good.xml", "other.xml")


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

    monkeypatch.setattr("flakeboard.store.results.failures.add_failures", add_failures)

    page = send(client, [GOOD, OTHER], expect=503, each="true")

    assert page.in_order("Only the runs below were stored.", "The disk is full.", "good.xml")
    assert "other.xml" not in page.text
    assert len(api.get("/runs")["items"]) == 1


def test_an_archive_of_several_reports_is_asked_about_and_split_as_told(api, backend, client):
    files = {
        f"all/run-{run}/{part}.xml": report({f"test_{part}_{run}": "pass"})
        for run in (10, 9)
        for part in ("api", "web")
    }
    archive = zipped(files | {"all/coverage.xml": "<coverage/>", "all/log.txt": "words"})

    assert "Say whether they are one run or several" in send(client, [archive], expect=422).text
    assert list_projects(backend) == []

    assert "1 CI run in one " in send(client, [archive], project="one", each="").text
    by_folder = send(client, [archive], project="two", each="true")
    assert by_folder.in_order("2 CI runs in two", "run-9 Run 2 2 tests", "run-10 Run 3 2 tests")
    by_report = send(client, [archive], project="four", each="report")
    assert by_report.in_order("4 CI runs in four", "run-9/api.xml", "run-9/web.xml", "run-10/api.xml")
    assert "1 CI run in shop" in send(client, [zipped({"only.xml": GOOD[1][1]})]).text
    assert "Files runs.zip/only.xml" in Pages.read(client.get("/projects/shop/runs/8")).text


@pytest.mark.parametrize("each", ["", "true", "report"])
def test_all_bad_files_are_named_at_once(backend, client, each):
    archive = zipped({"fine.xml": GOOD[1][1], "empty.xml": "", "page.xml": "<html/>"})
    damaged = ("reports", ("damaged.zip", archive[1][1][:40]))

    page = send(client, [CUT_SHORT, archive, damaged, OTHER], expect=422, each=each)

    assert page.in_order(
        "damaged.zip is a damaged",
        "cut.xml is truncated",
        "runs.zip/empty.xml is empty",
        "runs.zip/page.xml is not JUnit XML",
    )
    assert "fine.xml" not in page.text
    assert list_projects(backend) == []


def test_a_new_project_with_a_name_in_use_says_so_and_adds_to_it_only_if_told(api, client):
    send(client, [GOOD])

    assert "already a project called shop" in send(client, [OTHER], expect=409, project="Shop").text
    send(client, [OTHER], expect=409, add_to="blog")
    assert len(api.get("/runs")["items"]) == 1
    assert "1 CI run in shop" in send(client, [OTHER], project="Shop", add_to="Shop").text
