"""Puts tests in an order that a seed decides."""

from __future__ import annotations

import hashlib
from collections.abc import Generator
from typing import Any

import pytest


class Shuffler:
    """Shuffles folders, then the modules in each, and so on down, so that no fixture is set up twice over.

    A test's place depends on its own name alone, so any selection of tests keeps its relative order.
    """

    def __init__(self, seed: str) -> None:
        self._seed = seed

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, Any, None]:
        yield
        items.sort(key=self._place)

    def _place(self, item: pytest.Item) -> list[bytes]:
        address, _, parameters = item.nodeid.partition("[")
        digest = hashlib.sha256(self._seed.encode("utf-8", "replace"))
        place = []
        for step in (*address.replace("::", "/").split("/"), parameters):
            digest.update(b"/" + step.encode("utf-8", "replace"))
            place.append(digest.digest())
        return place
