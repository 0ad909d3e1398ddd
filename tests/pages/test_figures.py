"""Linked figures where the demo has none like them: shards, variants, retries, outages and old runs."""

from tests.support.figures import disagreements
from tests.support.reports import sha


def test_figures_open_what_they_count_across_shards_outages_and_the_window(api, pages):
    api.run({"test_pay[a]": "fail", "test_tax": "pass"}, started_at="2025-01-01T00:00:00Z")
    for run, marks in enumerate(["pp", "fp", "pf", "ff", "rr", "pp", "fp", "pp", "pp", "pp", "pp", "fp"]):
        for variant in ("linux", "windows"):
            first, second = ({"p": "pass", "f": "fail", "r": "retry"}[mark] for mark in marks)
            outcomes = {"test_pay[a]": first, "test_pay[b]": second, "test_old": "skip"}
            outcomes["test_tax"] = "fail" if run > 7 else "pass"
            last = api.run(outcomes, run=run, variant=variant, commit=sha("second" if run > 7 else "first"))
    api.run({"test_pay[a]": "retry"}, env="local")
    pages.post(f"/uploads/{api.run({'test_pay[a]': 'fail'}, variant='linux')['id']}/outage", outage="true")
    tests = api.tests()
    pay, case = tests["test_pay[a]"]["id"], tests["test_pay[a]"]["case"]
    paths = ["", "/digest", "/board", f"/cases/{case}", f"/runs/{last['run']}", "/signatures/1?recent=true"]
    paths += [f"/tests/{test['id']}" for test in tests.values()]

    figures, wrong = disagreements(api.client, [api.pages + path for path in paths])

    assert wrong == {}
    said = {figure.address.removeprefix(api.pages): figure.said for figure in figures}
    # Its last failure came in a run that test_tax had turned red.
    assert said[f"/runs?test={pay}&cost=red"] == "3"
    assert said[f"/runs?case={case}&cost=red"] == "4"
    assert said[f"/runs?test={pay}&cost=retries"] == "3"
    assert said[f"/runs?test={pay}&standing=outage"] == "1"
    assert said[f"/runs?test={tests['test_tax']['id']}&cost=streak"] == "4"
    assert said["/runs?env=ci&window=true"] == "13"
    assert said[f"/runs/{last['run']}/skipped"] == "2"
    assert "3 retries of test_pay[a], in 2 runs" in pages.get("/runs", test=pay, cost="retries").text


def test_a_figure_says_whose_it_is(api, pages):
    api.run({"test_pay": "fail"})

    for odd in ({"cost": "red"}, {"standing": "outage"}, {"case": 1}, {"case": 1, "test": 1, "cost": "red"}):
        assert "goes with" in pages.get("/runs", expect=422, **odd).text
