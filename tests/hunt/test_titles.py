"""Finding a JavaScript test by what a person typed, and the orders that its runner can follow."""

import pytest

from flakeboard.domain.hunts import naming
from flakeboard.domain.hunts.naming import hunted_as, usual_command
from flakeboard.domain.names import TestName as Name

PAYS, PAYS_TOO, ADDS = (
    "e2e/cart.spec.js::cart > pays",
    "e2e/till.spec.js::till > pays",
    "e2e/cart.spec.js::adds",
)
LISTED = {
    PAYS: Name("", "cart.spec.js", "[webkit] cart › pays"),
    PAYS_TOO: Name("", "test", "pays"),
    ADDS: Name("", " adds", " adds"),
}


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        (PAYS, [PAYS]),
        ("e2e/cart.spec.js::cart pays", [PAYS]),
        ("cart.spec.js::cart › pays", [PAYS]),
        ("cart.spec.js::[webkit] cart › pays", [PAYS]),
        ("./e2e/cart.spec.js::pays", [PAYS]),
        ("/srv/shop/e2e/till.spec.js::pays", [PAYS_TOO]),
        ("adds", [ADDS]),
        ("till pays", [PAYS_TOO]),
        ("art.spec.js::adds", []),
        ("e2e/till.spec.js::adds", []),
    ],
)
def test_a_test_is_found_as_any_report_names_it(typed, found):
    assert naming.tests_called(typed, LISTED) == found


def test_files_and_suites_stay_in_one_piece_and_the_hunted_test_is_last():
    order = ["a::s > 1", "b::1", "a::2", "c::1", "b::2", "a::s > 3", "b::1"]
    assert naming.in_one_piece(order) == ["a::s > 1", "a::s > 3", "a::2", "b::1", "b::2", "c::1"]
    assert naming.in_one_piece(order, "a::s > 1") == ["b::1", "b::2", "c::1", "a::2", "a::s > 3", "a::s > 1"]


@pytest.mark.parametrize(
    ("names", "producers", "offered"),
    [
        (
            Name("a › b", "test", "c", "t/x.test.mjs"),
            ["flakeboard", "node", "pytest"],
            ("t/x.test.mjs::a > b > c", "npm test"),
        ),
        (Name("undefined", " pays", " pays", "x.test.js"), [], ("x.test.js::pays", "npm test")),
        (Name("cart", "cart pays", "cart pays"), ["jest"], ("cart pays", "npm test")),
        (
            Name("x.spec.ts", "x.spec.ts", "a › b"),
            ["playwright"],
            ("x.spec.ts::a › b", "npx playwright test"),
        ),
        (Name("a/shop", "a/shop", "TestPays"), ["go"], ("a/shop::TestPays", "go test ./...")),
        (Name("cart", "pays", "cart pays", "x.js"), ["mocha"], ("x.js::cart pays", None)),
        (Name("", "shop", "pays"), ["go", "surefire"], ("shop::pays", None)),
    ],
)
def test_the_command_on_offer_is_that_of_the_tests_runner(names, producers, offered):
    assert (hunted_as(names), usual_command(names, producers)) == offered
