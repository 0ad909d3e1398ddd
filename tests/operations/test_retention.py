from datetime import timedelta

import pytest
from sqlalchemy import func, select

from flakeboard.services.projects import get_project
from flakeboard.services.removal import apply_retention, remove_expired_runs
from flakeboard.store.results import uploads
from flakeboard.store.tables import whole_schema
from tests.support.api import START, ProjectApi
from tests.support.cases import Triage
from tests.support.databases import sqlite_only
from tests.support.reports import report


@pytest.fixture
def on_day(backend):
    """Moves the server's clock, and gives the parameters of a run made then."""

    def move(day):
        backend.now = lambda: START + timedelta(days=day, hours=12)
        return {"started_at": (START + timedelta(days=day)).isoformat()}

    move(0)
    return move


def clear_out(backend):
    return remove_expired_runs(backend, get_project(backend, "shop"))


def run_ids(api):
    return {run["id"] for run in api.get("/runs")["items"]}


def row_counts(backend):
    with backend.database.read() as tx:
        tables = whole_schema().tables.items()
        return {name: tx.scalar(select(func.count()).select_from(table)) for name, table in tables}


def test_runs_go_after_ninety_days_with_the_tests_that_only_they_held(api, backend, on_day):
    api.run({"test_gone": "fail", "test_kept": "pass"}, **on_day(0))
    kept = {api.run({"test_kept": "pass"}, **on_day(day))["run"] for day in (2, 91)}

    assert clear_out(backend) == 1

    assert (run_ids(api), api.tests().keys()) == (kept, {"test_kept"})
    assert [row_counts(backend)[name] for name in ("failures", "texts", "signatures")] == [0, 0, 0]


def test_ancestors_are_stored_once_and_go_with_their_last_upload(api, backend, on_day):
    old, recent = ("1" * 40,), ("2" * 40, "1" * 40)
    for day, ancestors in ((0, old), (0.1, recent), (2, recent), (91, recent), (91.1, ())):
        api.run({"test_pay": "pass"}, ancestors=",".join(ancestors), **on_day(day))
    assert row_counts(backend)["texts"] == 2

    assert clear_out(backend) == 2

    with backend.database.read() as tx:
        left = uploads.uploads_since(tx, get_project(backend, "shop").id, START)
    assert [each.upload.origin.ancestors for each in left] == [recent, recent, ()]
    assert row_counts(backend)["texts"] == 1


@sqlite_only
def test_a_damaged_project_does_not_stop_the_clear_out_of_the_next(api, backend, on_day, caplog):
    for project in (ProjectApi(api.client, "attic"), api):
        kept = [project.run({"test_pay": "pass"}, **on_day(day))["run"] for day in (0, 91)][-1]
    with backend.database.write() as tx:
        tx.exec_driver_sql("UPDATE packs SET data = x'00' WHERE upload_id = 2")

    apply_retention(backend)

    assert "Could not remove expired runs" in caplog.text
    assert run_ids(api) == {kept}


def test_a_removed_test_that_comes_back_is_stored_anew(api, backend, on_day):
    api.run({"test_seasonal": "pass"}, **on_day(0))
    api.run({"test_daily": "pass"}, **on_day(91))
    clear_out(backend)

    api.run({"test_seasonal": "fail"}, **on_day(92))

    assert api.tests()["test_seasonal"]["attempts"] == {"passed": 0, "failed": 1, "skipped": 0}


def test_old_reports_are_kept_for_the_full_time_from_their_import(api, backend, on_day):
    old, today = on_day(0), on_day(400)
    api.run({"test_pay": "pass"}, **old)
    api.run({"test_pay": "pass"}, **today)
    assert clear_out(backend) == 0

    on_day(491)
    assert clear_out(backend) == 1


def test_a_quiet_project_keeps_its_window(api, backend, on_day):
    api.run({"test_pay": "retry"}, **on_day(0))
    on_day(1000)

    assert (clear_out(backend), api.tests()["test_pay"]["verdict"]) == (0, "flaky")


@pytest.mark.parametrize(("days", "removed"), [(0, 0), (35, 1), (41, 0)])
def test_retention_is_a_setting(api, backend, on_day, days, removed):
    for day in (0, 40):
        api.run({"test_pay": "pass"}, **on_day(day))

    assert api.client.put(f"{api.path}/retention", json={"days": -1}).status_code == 422
    assert api.client.post(f"{api.pages}/retention", data={"days": days}).status_code == 200

    assert (api.get()["retention_days"], clear_out(backend)) == (days, removed)


def test_a_case_keeps_its_timeline_and_the_runs_that_it_cites(api, backend, on_day):
    triage = Triage(api)
    runs = [api.run({"test_pay": outcome})["run"] for outcome in ["pass", "fail"] * 5]
    case = triage.case_of()["id"]
    triage.edit(case, stage="reproduced", failing_run=runs[1])
    timeline = triage.events(case)
    cited = {api.get(f"/uploads/{event['upload']}")["run"] for event in timeline if event["upload"]}
    today = api.run({"test_other": "pass"}, **on_day(200))["run"]

    clear_out(backend)

    assert run_ids(api) == {runs[1], runs[-1], today} | cited
    assert triage.events(case) == timeline
    assert "no answer after 500 ms" in api.client.get(f"{api.pages}/cases/{case}").text


def test_what_is_stored_levels_off(api, backend, on_day):
    counts = []
    for number, word in enumerate(["red", "green", "blue", "cyan", "pink", "grey", "teal", "plum"]):
        unique = report({f"test_{word}": "fail"}, message=f"KeyError: no {word} paint")
        api.run(unique, branch=word, default_branch="main", **on_day(40 * number))
        clear_out(backend)
        api.tests()
        counts.append(row_counts(backend))

    assert counts[3] == counts[-1]


def test_deleting_a_bad_run_takes_its_verdicts_and_its_tests_along(api):
    api.run({"test_pay": "pass"})
    bad = api.run({"test_pay": "retry", "test_of_another_project": "pass"})["run"]
    assert api.tests()["test_pay"]["verdict"] == "flaky"

    assert api.client.delete(f"{api.path}/runs/{bad}").status_code == 204

    assert {name: test["verdict"] for name, test in api.tests().items()} == {"test_pay": "stable"}
    assert api.client.delete(f"{api.path}/runs/{bad}").status_code == 404


@sqlite_only
def test_the_pages_ask_before_they_delete(api):
    page = f"{api.pages}/runs/{api.run({'test_pay': 'pass'})['run']}/delete"

    assert "cannot be undone" in api.client.get(page).text
    assert len(run_ids(api)) == 1
    api.client.post(page)
    assert run_ids(api) == set()

    assert api.client.post(f"{api.pages}/delete", data={"confirm": "shoe"}).status_code == 422
    assert api.client.post(f"{api.pages}/delete", data={"confirm": "shop"}).status_code == 200
    assert api.client.get(api.path).status_code == 404


def test_deleting_a_project_leaves_nothing_of_it_and_all_of_the_others(api, client, backend):
    other = ProjectApi(client, "other")
    Triage(other).flake()
    before = row_counts(backend)
    Triage(api).flake()
    api.run({"test_pay": "pass"}, ancestors="1" * 40)

    assert client.delete(api.path).status_code == 422
    assert client.delete(api.path, params={"confirm": "shop"}).status_code == 204

    assert row_counts(backend) == before
    api.run({"test_pay": "pass"})
    assert api.tests()["test_pay"]["verdict"] == "stable"
