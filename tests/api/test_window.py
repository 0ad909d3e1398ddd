from datetime import UTC, datetime, timedelta

import pytest

from tests.support.api import START


def day(number):
    return (START + timedelta(days=number)).isoformat()


def test_the_window_ends_at_the_newest_run_and_is_a_setting(api):
    api.run({"test_pay": "pass"}, started_at=day(40))
    api.run({"test_pay": "retry"}, started_at=day(0))
    assert api.tests()["test_pay"]["verdict"] == "stable"

    changed = api.client.patch(api.path, json={"window_days": 45}).json()

    assert (changed["window_days"], changed["ci_runs"]) == (45, 2)
    assert api.tests()["test_pay"]["verdict"] == "flaky"


def test_a_date_in_the_future_does_not_move_the_window(api):
    api.run({"test_pay": "retry"})

    receipt = api.run({"test_pay": "pass"}, started_at=(datetime.now(UTC) + timedelta(days=400)).isoformat())

    assert "future" in receipt["warnings"][0]
    assert api.tests()["test_pay"]["attempts"] == {"passed": 2, "failed": 1, "skipped": 0}


def test_a_test_that_left_the_window_is_unknown(api):
    api.run({"test_pay": "retry"}, started_at=day(0))
    assert api.tests()["test_pay"]["verdict"] == "flaky"

    api.run({"test_ship": "pass"}, started_at=day(40))

    assert api.tests()["test_pay"]["verdict"] == "unknown"


@pytest.mark.parametrize("settings_overrides", [{"max_analysed_attempts": 5}])
def test_past_the_cap_only_the_newest_whole_runs_are_analysed(api):
    for number in range(4):
        api.run({"test_pay": "pass"}, run=number)
        api.run({"test_ship": "pass"}, run=number)

    assert [test["attempts"]["passed"] for test in api.tests().values()] == [2, 2]


def test_the_default_branch_is_detected_until_a_person_sets_it(api):
    def branch(project):
        return project["default_branch"], project["default_branch_detected"]

    api.run({"test_pay": "pass"}, default_branch="trunk")

    assert branch(api.get()) == ("trunk", True)
    assert branch(api.client.patch(api.path, json={"default_branch": "next"}).json()) == ("next", False)
    assert branch(api.client.patch(api.path, json={"window_days": 7}).json()) == ("next", False)
    assert branch(api.client.patch(api.path, json={"default_branch": ""}).json()) == ("trunk", True)
    assert api.client.patch(api.path, json={"window_days": 0}).status_code == 422


def test_an_upload_marked_as_an_outage_counts_against_no_test_until_it_is_unmarked(api):
    uploads = [api.run({"test_pay": outcome}) for outcome in ("pass", "fail", "pass")]

    def mark(ruling):
        answer = api.client.patch(f"{api.path}/uploads/{uploads[1]['id']}", json={"marked_outage": ruling})
        return answer.json()["outage"], api.tests()["test_pay"]["verdict"]

    assert mark(True) == (True, "stable")
    assert mark(None) == (False, "flaky")


def test_one_shard_with_an_old_date_does_not_take_its_run_out_of_the_window(api):
    api.run({"test_new": "pass"})
    for order in ("2026-03-02", "2025-01-01"), ("2025-01-01", "2026-03-02"):
        for day in order:
            receipt = api.run({f"test_{day[:4]}": "retry"}, run=order[0], started_at=f"{day}T09:00:00Z")
        assert receipt["warnings"] == []
        assert api.get(f"/runs/{receipt['run']}")["at"] == "2026-03-02T09:00:00Z"
    assert [api.tests()[name]["attempts"]["failed"] for name in ("test_2026", "test_2025")] == [2, 2]


def test_a_report_older_than_the_window_is_stored_with_a_word(api):
    api.run({"test_a": "pass"})
    receipt = api.run({"test_a": "fail"}, started_at="2025-01-01T09:00:00Z")
    assert "dated 2025-01-01" in receipt["warnings"][0]
    assert "older than the window" in receipt["warnings"][0]
    assert api.get(f"/runs/{receipt['run']}")["attempts"]["failed"] == 1
