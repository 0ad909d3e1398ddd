"""Naming the Python state that a polluter leaves behind."""

import sys
import types

import pytest

from flakeboard.domain.hunts.recipe import Recipe
from flakeboard.probe.python_state import Snapshot

SHOP = """
import collections, functools, threading

RATE, USERS, QUEUE = 1, {"someone@example.invalid": {"admin": False}}, collections.deque()

class Cart:
    items = []
    def total(self): return 0

class Limits:
    __slots__ = ("most",)

class Proxy:
    def __getattribute__(self, name): WOKEN.append(name)
    __eq__ = __hash__ = None

@functools.lru_cache
def settings(): return 1

def counter(count=0):
    def count_up():
        nonlocal count
        count += 1
    return count_up

next_id = counter()

def add(item, basket=[]): basket.append(item)

WOKEN, limits, proxy, context, cart = [], Limits(), Proxy(), threading.local(), Cart()
"""


@pytest.fixture
def shop(monkeypatch):
    module = types.ModuleType("shop")
    exec(SHOP, vars(module))
    monkeypatch.setitem(sys.modules, "shop", module)
    return module


@pytest.mark.parametrize(
    ("pollution", "name"),
    [
        ("shop.RATE = 2", "shop.RATE"),
        ("del shop.RATE", "shop.RATE"),
        ("shop.USERS['secret'] = 'secret'", "shop.USERS"),
        ("shop.USERS['someone@example.invalid']['admin'] = True", "shop.USERS[...]"),
        ("shop.QUEUE.append(1)", "shop.QUEUE"),
        ("shop.Cart.items.append(1)", "shop.Cart.items"),
        ("shop.Cart.total = None", "shop.Cart.total"),
        ("shop.cart.coupon = 'secret'", "shop.cart.coupon"),
        ("shop.limits.most = 3", "shop.limits.most"),
        ("shop.context.user = 1", "shop.context.user"),
        ("shop.settings()", "shop.settings (cache)"),
        ("shop.add(1)", "shop.add.__defaults__[...]"),
        ("shop.next_id()", "shop.next_id.__closure__[...].cell_contents"),
        ("sys.modules['shop'] = None", "sys.modules['shop']"),
    ],
)
def test_a_change_is_named_and_can_be_undone(shop, pollution, name):
    snapshot = Snapshot({"shop": shop})
    exec(pollution, {"shop": shop, "sys": sys})

    changes = snapshot.changes()
    assert [each for each in changes if "shop" in each] == [name]
    for undo in changes[name]:
        undo()
    assert name not in snapshot.changes()
    assert shop.WOKEN == []


def test_only_the_change_that_fails_the_victim_is_named(checkout):
    checkout.write(
        shop="RATE, CALLS, READY = 1, [], False",
        late="LIMIT = 1",
        conftest="""
            import pytest, shop

            @pytest.fixture(scope="session", autouse=True)
            def started():
                shop.READY = True
                return {"open": True}
        """,
        test_a="""
            import shop

            def test_victim(started):
                import late
                assert shop.READY and (shop.RATE, late.LIMIT, started["open"]) == (1, 1, True)

            def test_global():
                shop.CALLS.append(1)
                shop.RATE = 2

            def test_late_import():
                import late
                late.LIMIT = 2

            def test_fixture(started):
                started["open"] = False
        """,
        test_b="import shop\nshop.RATE = 3",
    )
    adapter = checkout.adapter("test_a.py::test_victim")

    def leaked(test):
        return adapter.find_leaks(Recipe((f"test_a.py::{test}",)), f"test_a.py::{test}", 1)

    assert leaked("test_global") == ("shop.RATE",)
    assert adapter.find_leaks(Recipe(imports=("test_b.py",)), "test_b.py", 1) == ("shop.RATE",)
    assert leaked("test_late_import") == ("late.LIMIT",)
    assert leaked("test_fixture") == ("fixture started",)
