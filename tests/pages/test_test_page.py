from tests.support.databases import sqlite_only
from tests.support.pages import send_troubles
from tests.support.reports import report, sha


def test_a_flake_shows_its_rate_and_separate_histories_that_lead_to_runs(api, pages):
    send_troubles(api)

    page = pages.of_test("test_pay")

    assert page.in_order("TimeoutError: no answer", "How bad", "chance of failing", "Why", "History")
    assert "3 red CI runs" in page.text  # test_tax had turned the other three red
    assert page.text.count("6 of 12") == 1
    assert {"CI: 6 passed; 6 failed", "Local: 12 passed"} <= set(page.values("aria-label"))
    assert "/projects/shop/runs/1?test=1" in page.links
    assert "/projects/shop/runs/2" in page.links
    assert "tests/test_shop.py::test_pay -- pytest" in page.text


@sqlite_only
def test_a_broken_test_names_its_last_good_and_first_bad_commit(api, pages):
    send_troubles(api)

    page = pages.of_test("test_tax")

    assert f"last good {sha('first')[:7]}, first bad {sha('second')[:7]}" in page.text
    assert {f"/projects/shop/runs?commit={sha(name)}" for name in ("first", "second")} <= set(page.links)
    assert "chance of failing" not in page.text


def test_the_failure_that_counts_comes_before_a_commoner_one_that_does_not(api, pages):
    for outcome in ("pass", "retry", "pass"):
        api.run(
            report({"test_pay": outcome, "test_cart": outcome}, message="OSError: Address already in use")
        )
    for _ in range(3):
        api.run(report({"test_pay": "fail"}, message="NameError: half written"), env="local", dirty="true")

    page = pages.of_test("test_pay")

    assert page.in_order(
        "Address already in use", "Shared live state a guess", "Also in 1 other test", "half written"
    )
    assert "Seen in 3 runs · not counted: on unfinished work" in page.text
    assert "Local: 3 failed, not counted" in page.values("aria-label")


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

    assert page.in_order("Why Environment likely", "Failed 15 of 20 runs on runner-0, 0 of 40")
    assert "Next step Run it repeatedly on that machine" in page.text
    assert "async wait" not in page.text.lower()  # which the error's words alone would suggest
    assert any(link.startswith("/projects/shop/runs?uploads=") for link in page.links)


@sqlite_only
def test_a_flake_of_one_variant_shows_that_variants_rate_wherever_it_is_listed(api, pages):
    for outcome in ("fail", "pass") * 4:
        api.run({"test_pay": outcome}, variant="windows")
        api.run({"test_pay": "pass"}, variant="linux")

    page = pages.of_test("test_pay")

    assert "21% chance of failing" in page.text
    assert "windows 42% of runs 42% 4 of 8 linux 3.7% of runs 3.7% 0 of 8" in page.text
    assert "42% in windows" in pages.get("/tests").text
    assert "42% in windows" in pages.get("/board").text


@sqlite_only
def test_a_suspect_says_what_would_settle_it(api, pages):
    for outcome in ("pass", "fail"):
        api.run({"test_pay": outcome, "test_cart": "pass"}, commit=None)

    assert "Next step Send the commit with each upload" in pages.of_test("test_pay").text
    assert "Next step" not in pages.of_test("test_cart").text


@sqlite_only
def test_a_failure_stands_beside_a_pass_of_the_same_code_and_of_no_other(api, pages):
    api.run({"test_pay": "pass", "test_tax": "pass"}, commit=sha("first"))
    api.run({"test_pay": "fail", "test_tax": "fail"}, commit=sha("second"))
    api.run({"test_pay": "pass"}, commit=sha("second"))
    api.run({"test_pay": "pass", "test_tax": "pass"}, commit=sha("second"), dirty="true", env="local")

    assert "The same code passed in CI run 3" in pages.of_test("test_pay").text
    assert "same code passed in" not in pages.of_test("test_tax").text


def test_a_failures_output_stands_beside_that_of_the_retry_that_passed(api, pages):
    api.run(
        b"""<testsuite name="unit"><testcase classname="Shop" name="pays">
        <flakyFailure message="no answer"><system-out>asked port 1</system-out></flakyFailure>
        <system-out>asked port 2</system-out></testcase></testsuite>"""
    )

    both = "Output when it failed asked port 1 Output of the retry that passed asked port 2"
    assert both in pages.of_test("pays").text
    assert both in pages.get("/runs/1").text
