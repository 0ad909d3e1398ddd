from tests.support.databases import sqlite_only
from tests.support.pages import send_troubles
from tests.support.reports import report, sha


def test_a_flake_shows_its_rate_and_separate_histories_that_lead_to_runs(api, pages):
    send_troubles(api)

    page = pages.of_test("test_pay")

    assert "First attempts failed 6 of 24" in page.text
    assert {"CI: 6 passed; 6 failed", "Local: 12 passed"} <= set(page.values("aria-label"))
    assert "/projects/shop/runs/1?test=1" in page.links
    assert "/projects/shop/runs/2" in page.links
    assert "tests/test_shop.py::test_pay -- pytest" in page.text


@sqlite_only
def test_a_broken_test_names_its_last_good_and_first_bad_commit(api, pages):
    send_troubles(api)

    page = pages.of_test("test_tax")

    assert f"Last good commit {sha('first')[:7]} First bad commit {sha('second')[:7]}" in page.text


def test_the_failure_that_counts_comes_before_a_commoner_one_that_was_set_aside(api, pages):
    for outcome in ("pass", "retry", "pass"):
        api.run(
            report({"test_pay": outcome, "test_cart": outcome}, message="OSError: Address already in use")
        )
    for _ in range(3):
        api.run(report({"test_pay": "fail"}, message="NameError: half written"), env="local", dirty="true")

    page = pages.of_test("test_pay")

    assert page.in_order("Address already in use", "Suggestion:", "Also in 1 other test", "half written")
    assert "Set aside: work in progress" in page.text
    assert "Local: 3 failed, set aside" in page.values("aria-label")


@sqlite_only
def test_history_holds_the_latest_runs_by_date_whatever_their_arrival(api, pages):
    for _ in range(62):
        api.run({"test_pay": "pass"})
    api.run({"test_pay": "fail"}, started_at="2026-03-01T00:00:00Z")

    assert "CI: 60 passed" in pages.of_test("test_pay").values("aria-label")


@sqlite_only
def test_a_test_offers_its_case_or_to_open_one(api, pages):
    send_troubles(api)

    assert f"/projects/shop/cases/{api.tests()['test_pay']['case']}" in pages.of_test("test_pay").links
    assert "/projects/shop/cases" in pages.of_test("test_cart").values("action")


@sqlite_only
def test_a_name_cannot_break_out_of_the_hunt_command(api, pages):
    name = "test_pay[$(reboot); 'x']"
    for outcome in ("pass", "retry", "retry"):
        api.run({name: outcome})

    assert """'tests/test_shop.py::test_pay[$(reboot); '"'"'x'"'"']' -- pytest""" in pages.of_test(name).text


def test_a_suggested_rename_is_joined_and_undone(api, pages):
    for run in range(20):
        api.run({"test_cart": "pass", "test_pays_by_card" if run < 6 else "test_pays_by_bank_card": "pass"})
    old, new = (api.tests()[name]["id"] for name in ("test_pays_by_card", "test_pays_by_bank_card"))
    assert "Was this test renamed?" in pages.get(f"/tests/{new}").text
    assert f"/projects/shop/tests/{new}/join" in pages.get().values("action")

    joined = pages.post(f"/tests/{new}/join", earlier=old)

    assert "Earlier name test_pays_by_card" in joined.text
    assert "CI: 20 passed" in pages.get(f"/tests/{old}").values("aria-label")
    assert "CI: 14 passed" in pages.post(f"/tests/{new}/unjoin", earlier=old).values("aria-label")


@sqlite_only
def test_an_earlier_name_can_be_searched_for(api, pages):
    api.run({"test_pay": "pass", "test_charge": "pass", "test_cart": "pass"})

    page = pages.get(f"/tests/{api.tests()['test_pay']['id']}/join", q="charge")

    assert page.values("value", "button") == [str(api.tests()["test_charge"]["id"])]


@sqlite_only
def test_a_clue_comes_with_its_counts_its_advice_and_its_runs(api, pages):
    for run in range(60):
        outcome = "retry" if run % 3 == 0 and run % 4 else "pass"
        api.run({"test_pay": outcome, "test_cart": "pass"}, host=f"runner-{run % 3}")

    page = pages.of_test("test_pay")

    assert page.in_order("On that host", "15 of 20 ·", "On other hosts", "0 of 40 ·", "Try next", "Usual fix")
    assert any(link.startswith("/projects/shop/runs?uploads=") for link in page.links)


@sqlite_only
def test_a_flake_of_one_variant_shows_that_variants_rate_wherever_it_is_listed(api, pages):
    for outcome in ("fail", "pass") * 4:
        api.run({"test_pay": outcome}, variant="windows")
        api.run({"test_pay": "pass"}, variant="linux")

    page = pages.of_test("test_pay")

    assert "Recent rate 21% 4 of the last 16 runs" in page.text
    assert "windows 42% 4 of 8 4 of 8 linux 3.7% 0 of 8 0 of 8" in page.text
    assert "42% in windows" in pages.get("/tests").text
    assert "42% in windows" in pages.get("/board").text
