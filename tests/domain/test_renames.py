from datetime import UTC, datetime, timedelta

import pytest

from flakeboard.domain.names import TestName
from flakeboard.domain.renames.matching import DatedName, likely_renames

DAY = datetime(2026, 3, 1, tzinfo=UTC)


def named(dotted):
    return TestName("pytest", *dotted.split("::"))


def pairs(old, new, gap=timedelta(hours=1)):
    everything = [*old, *new]
    dated = [
        DatedName(n, named(names) if isinstance(names, str) else names, DAY + gap * (n >= len(old)))
        for n, names in enumerate(everything)
    ]
    renames = likely_renames(dated[: len(old)], dated[len(old) :])
    return {everything[rename.old]: everything[rename.new] for rename in renames}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("test_cart::test_adds_item", "test_cart::test_adds_an_item"),
        ("test_cart::test_adds_item[1]", "test_cart::test_adds_an_item[1]"),
        ("test_cart::test_total", "tests.test_cart::test_total"),
        ("tests.test_cart::test_total", "tests.shop.test_basket::test_total"),
        (TestName("cart", "cart adds", "cart adds"), TestName("cart", "cart adds", "cart adds", "a.test.js")),
        (
            TestName("cart", "cart adds one", "cart adds one"),
            TestName("cart", "cart adds two", "cart adds two"),
        ),
    ],
)
def test_a_rename_or_a_move_is_suggested(old, new):
    assert pairs([old, "test_tax::test_rounds"], ["test_mail::test_sends", new]) == {old: new}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["test_cart::test_adds_item"], ["test_cart::test_refuses_coupon"]),
        (["test_cart::test_adds_item"], ["test_mail::test_adds_items"]),
        (["test_cart::test_adds[1]"], ["test_cart::test_adds[2]"]),
        (["test_cart::test_adds_item"], ["test_cart::test_adds_item_a", "test_cart::test_adds_item_b"]),
        (["test_a::test_total"], ["test_b::test_total", "test_c::test_total"]),
        (
            [TestName("pytest", "", "test_a", stand_in=True)],
            [TestName("pytest", "", "test_ab", stand_in=True)],
        ),
    ],
)
def test_a_guess_is_not_suggested(old, new):
    assert pairs(old, new) == {}


@pytest.mark.parametrize(("days", "count"), [(-30, 0), (-3, 1), (3, 1), (30, 0)])
def test_the_new_test_must_appear_about_when_the_old_one_vanished(days, count):
    assert len(pairs(["test_a::test_total"], ["tests.test_a::test_total"], timedelta(days=days))) == count


def test_a_changed_root_folder_pairs_thousands_of_namesakes():
    old = [f"p{n % 7}.test_m{n // 7}.TestA::test_{kind}" for n in range(2000) for kind in ("get", "put")]
    assert pairs(old, [f"tests.{name}" for name in old]) == {name: f"tests.{name}" for name in old}


def test_a_renaming_throughout_a_large_module_is_paired():
    old = [f"test_cart::test_rule_{n}" for n in range(1000, 2000)]
    assert pairs(old, [f"{name}_holds" for name in old]) == {name: f"{name}_holds" for name in old}
