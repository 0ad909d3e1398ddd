import pytest

from tests.support.databases import sqlite_only
from tests.support.pages import send_troubles

pytestmark = sqlite_only

NAMES = ("test_pay", "test_tax", "test_ship", "test_cart")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"verdict": "flaky"}, ["test_pay"]),
        ({"finding": "skipped"}, ["test_ship"]),
        ({"q": "SHOP cart"}, ["test_cart"]),
        ({"q": "tests/test_shop.py::test_tax"}, ["test_tax"]),
        ({"sort": "name", "q": "", "finding": ""}, ["test_cart", "test_pay", "test_ship", "test_tax"]),
        ({"q": "nothing"}, []),
    ],
)
def test_the_address_says_which_tests_are_listed_and_in_what_order(api, pages, query, expected):
    send_troubles(api)

    assert [title for title in pages.get("/tests", **query).values("title") if title in NAMES] == expected


def test_troubled_tests_come_first(api, pages):
    send_troubles(api)

    assert pages.get("/tests").in_order("test_pay", "test_tax", "test_cart")


def test_paging_keeps_the_filters_and_a_new_order_starts_again(api, pages):
    api.run({f"test_{number:03}": "pass" for number in range(120)})

    page = pages.get("/tests", q="test", page=2)

    assert "51–100 of 120" in page.text
    assert {"?q=test&page=3", "?q=test&sort=name"} <= set(page.links)
