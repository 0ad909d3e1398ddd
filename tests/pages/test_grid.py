from tests.support.databases import sqlite_only
from tests.support.pages import send_troubles


def test_the_rows_are_the_tests_that_failed_on_one_side(api, pages):
    send_troubles(api)

    in_ci, local = pages.get("/grid"), pages.get("/grid", env="local")

    assert in_ci.values("aria-label").count("6 passed; 6 failed") == 2
    assert "test_cart" not in in_ci.text
    assert "test_tax" in local.text
    assert "test_pay" not in local.text


@sqlite_only
def test_a_search_shows_healthy_tests_too(api, pages):
    send_troubles(api)

    assert "12 skipped" in pages.get("/grid", env="local", q="ship").values("aria-label")


@sqlite_only
def test_a_cell_shows_the_worst_of_a_runs_variants_unless_one_is_chosen(api, pages):
    api.run({"test_pay": "retry"}, run="7", variant="windows")
    api.run({"test_pay": "pass"}, run="7", variant="linux")

    assert "1 passed on retry" in pages.get("/grid").values("aria-label")
    assert "1 passed" in pages.get("/grid", q="pay", variant="linux").values("aria-label")


@sqlite_only
def test_older_runs_are_a_link_away(api, pages):
    for run in range(50):
        api.run({"test_pay": "retry" if run == 0 else "pass"})

    assert "?skip=48" in pages.get("/grid").links
    assert "1 passed; 1 passed on retry" in pages.get("/grid", skip=48).values("aria-label")


@sqlite_only
def test_a_project_with_only_local_runs_shows_those(api, pages):
    api.run({"test_pay": "retry"}, env="local")

    assert "1 run locally" in pages.get("/grid").text
