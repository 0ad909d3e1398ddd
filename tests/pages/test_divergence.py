from tests.support.databases import sqlite_only
from tests.support.pages import send_troubles
from tests.support.reports import report

pytestmark = sqlite_only


def test_both_sides_stand_together_with_counts_and_intervals(api, pages):
    send_troubles(api)

    page = pages.get("/divergence", kind="skipped")

    assert page.in_order("test_ship", "CI 0 of 12 runs skipped it", "0–24%", "Local 12 of 12 runs skipped it")


def test_a_test_that_finishes_early_gets_a_plot_of_its_durations(api, pages):
    usual = report({f"test_{number}": "pass" for number in range(12)})
    for _ in range(15):
        api.run(usual)
        api.run(usual.replace(b'time="0.25"', b'time="0.001"', 1), env="local")

    plot = "CI: median 250 ms over 15 passes; Local: median 1 ms over 15 passes"
    assert plot in pages.get("/divergence").values("aria-label")


def test_too_little_data_is_not_called_agreement(api, pages):
    for _ in range(20):
        api.run({"test_pay": "pass"})
    assert pages.get("/divergence").in_order("Too few runs to compare", "flakeboard run")

    for _ in range(20):
        api.run({"test_pay": "pass"}, env="local")
    assert "CI and local agree" in pages.get("/divergence").text
