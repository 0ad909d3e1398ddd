import csv
import io

import pytest

from flakeboard.services.projects import create_project
from tests.support.databases import sqlite_only
from tests.support.pages import send_troubles


def read_csv(api, stem, **dialect):
    return list(csv.reader(io.StringIO(api.client.get(f"{api.path}/exports/{stem}.csv").text), **dialect))


def test_tests_are_exported_with_their_verdicts(api):
    send_troubles(api)

    exported = {test["name"]: test for test in api.get("/exports/tests.json")}

    pay = exported["test_pay"]
    assert (pay["verdict"], pay["flake_rate"], pay["ci_failed"], pay["local_passed"]) == (
        "flaky",
        0.25,
        6,
        12,
    )
    assert exported["test_ship"]["divergences"] == "skipped:local"
    assert read_csv(api, "tests")[0] == list(pay)


def test_every_attempt_is_exported_and_the_unknown_stays_unknown(api):
    api.run({"test_pay": "retry"}, variant="linux")
    api.send(b'<testsuite><testcase name="test_cart"/></testsuite>', env="local")

    failed, passed, bare = api.get("/exports/attempts.json")

    assert (failed["outcome"], failed["retry"], failed["variant"]) == ("failed", 0, "linux")
    assert "TimeoutError" in failed["signature_text"]
    assert (passed["outcome"], passed["retry"], passed["seconds"]) == ("passed", 1, 0.25)
    assert [bare[name] for name in ("started_at", "commit", "seconds", "assertions")] == [None] * 4


@sqlite_only
def test_an_export_longer_than_a_batch_is_whole(api):
    api.run({f"test_{number}": "pass" for number in range(4100)})

    assert len({test["id"] for test in api.get("/exports/tests.json")}) == 4100
    assert len(read_csv(api, "attempts")) == 1 + 4100


@sqlite_only
@pytest.mark.parametrize("separator", [",", ";"])
def test_no_cell_is_a_formula_in_a_spreadsheet(api, separator):
    names = ["=1+1", "+1", "-1", "@SUM(A1)", "＝1", "a;=1+1", 'a;"=1']
    api.run(dict.fromkeys(names, "pass"), branch="=cmd")

    for stem in ("tests", "attempts"):
        cells = [cell.lstrip(' "') for row in read_csv(api, stem, delimiter=separator) for cell in row]
        assert [cell for cell in cells if cell.startswith(("=", "+", "-", "@", "＝"))] == []
    assert {test["name"] for test in api.get("/exports/tests.json")} == set(names)


@sqlite_only
def test_an_empty_project_exports_no_rows(api, backend):
    create_project(backend, "shop")

    assert api.get("/exports/attempts.json") == []
    assert len(read_csv(api, "tests")) == 1
