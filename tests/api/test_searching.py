"""Finding tests and cases by what people remember of them, and filters that the server does not know."""

from tests.support.cases import Triage
from tests.support.databases import sqlite_only
from tests.support.pages import Pages

NAMES = b"""<testsuites>
<testsuite name="pytest"><testcase classname="tests.web.test_cart.TestTotal" name="test_sum[a/b.py c]"/>
<testcase classname="tests.web.test_cart" name="test_empty"/></testsuite>
<testsuite name="shop.CheckoutTest"><testcase classname="shop.CheckoutTest" name="paysByCard"/></testsuite>
<testsuite name="store::api"><testcase classname="store::api" name="orders::refunds"/></testsuite>
<testsuite name="go"><testcase classname="example.com/shop/pay" name="TestCharge/declined"/></testsuite>
</testsuites>"""
TYPED = {
    "tests/web/test_cart.py::TestTotal::test_sum[a/b.py c]": ["test_sum[a/b.py c]"],
    "./tests/web/test_cart.py::test_empty": ["test_empty"],
    "tests\\web\\test_cart.py::test_empty": ["test_empty"],
    "tests/web/test_cart.py": ["test_sum[a/b.py c]", "test_empty"],
    "tests.web.test_cart.TestTotal.test_sum": ["test_sum[a/b.py c]"],
    "shop.checkouttest.paysbycard": ["paysByCard"],
    "CheckoutTest#paysByCard": ["paysByCard"],
    "CheckoutTest > paysByCard": ["paysByCard"],
    "store::api::orders::refunds": ["orders::refunds"],
    "example.com/shop/pay::TestCharge/declined": ["TestCharge/declined"],
    "tests/web/test_cart.py::paysByCard": [],
    "%.%": [],
}


def test_a_test_is_found_as_its_runner_names_it(api, backend):
    api.run(NAMES)

    assert {typed: list(api.tests(q=typed)) for typed in TYPED} == TYPED
    page = Pages(api, backend).get("/tests", q="tests/web/test_cart.py::test_empty")
    assert "test_empty" in page.text
    assert "paysByCard" not in page.text


def test_earlier_names_find_a_test_and_its_case(api):
    triage = Triage(api)
    triage.flake("test_zeppelin")
    for old, new in (("test_zeppelin", "test_airship"), ("test_airship", "test_blimp")):
        api.run({new: "pass", "test_steady": "pass"})
        ids = {name: test["id"] for name, test in api.tests().items()}
        joined = api.client.put(f"{api.path}/tests/{ids[new]}/earlier-names/{ids[old]}")
        assert joined.is_success, joined.text

    for typed in ("zeppelin", "tests/test_shop.py::test_airship", "blimp"):
        assert list(api.tests(q=typed)) == ["test_blimp"]
        assert found(api, typed) == [1]
    assert found(api, "TimeoutError") == [1]


def found(api, typed):
    return [case["id"] for case in api.get("/cases", q=typed, merged=False)["items"]]


def three_cases(api):
    for name, error in (("pay", "Überlauf after 512 ms"), ("ship", "no parcel"), ("tax", "wrong rate")):
        failure = f'<flakyFailure type="{name.title()}Error" message="{error}"/>'
        for _ in range(3):
            api.runs_sent += 1
            api.run(
                f'<testsuite name="pytest" time="{api.runs_sent}"><testcase classname="tests.test_{name}" '
                f'name="test_{name}">{failure}</testcase></testsuite>'.encode()
            )
        api.tests()
    return Triage(api)


def test_a_case_is_found_by_what_people_remember(api, backend):
    triage = three_cases(api)
    triage.edit(1, reproduction="Unplug the zeppelin.", hypothesis="Blame the walrus.")
    triage.send("POST", "/1/refute", {"reason": "It was asleep."})
    asked = {"question": "Buy a kayak?", "options": ["Rent", "Borrow"], "owner": "ops"}
    triage.send("POST", "/1/decision", asked, 201)
    triage.send("POST", "/1/answer", {"answer": "Swim."})
    triage.send("POST", "/1/comments", {"text": "Seen on the ÉCLAIR runner."}, 201)
    triage.send("POST", "/1/links", {"url": "https://tracker.example.com/SHOP-77"}, 201)
    remembered = "zeppelin walrus asleep kayak borrow swim éclair shop-77 PayError überlauf 512 #1"

    for typed in (*remembered.split(), remembered, "tests/test_pay.py::test_pay"):
        assert found(api, typed) == [1], typed
    assert found(api, "zeppelin parcel") == found(api, "actor") == []

    triage.send("POST", "/2/merge", {"cases": [1]})
    triage.send("POST", "/3/merge", {"cases": [2]})
    for typed in ("#1", "#2", "éclair", "walrus", "zeppelin parcel"):
        assert found(api, typed) == [3], typed
    assert Pages(api, backend).get("/board", q="#1").values("data-case", "li") == ["3"]

    triage.send("POST", "/2/unmerge", {})
    assert found(api, "#1") == [2]


def test_a_search_keeps_to_its_project(api):
    triage = three_cases(api)
    other = type(api)(api.client, "other")
    three_cases(other)
    triage.send("POST", "/1/comments", {"text": "zeppelin"}, 201)
    triage.send("POST", "/2/merge", {"cases": [1]})

    assert (found(other, "zeppelin"), found(other, "#1")) == ([], [1])


@sqlite_only
def test_a_filter_that_is_ignored_is_named(api):
    api.run({"test_pay": "pass"})

    assert "warnings" not in api.get("/cases", stage=["detected", "closed"], q="a", limit=5)
    assert api.get("/tests", verdit="flaky")["warnings"] == [
        "The parameter 'verdit' is not known, and was ignored. Did you mean verdict?"
    ]
    [repeated] = api.get("/tests", verdict=["flaky", "broken"])["warnings"]
    assert "takes one value" in repeated
    for path in ("/runs", "/cases", "/quarantines", "/hunts"):
        assert "'colour'" in api.get(path, colour="red")["warnings"][0]
    exported = api.client.get(f"{api.path}/exports/cases.csv", params={"état\n状": "open"})
    assert "is not known" in exported.headers["Flakeboard-Warning"]
    for page in ("/board", "/tests", "/runs", "/grid"):
        assert "is not known" in api.client.get(api.pages + page, params={"colour": "red"}).text
        assert "is not known" not in api.client.get(api.pages + page, params={"page": 1}).text
