"""How a route says that it needs something other than the usual. `security.Guard` enforces it."""

from collections.abc import Callable
from typing import TypeVar

from flakeboard.domain.access.needs import Need

__all__ = ["Need", "marked_need", "needs"]

Endpoint = TypeVar("Endpoint", bound=Callable[..., object])

_MARKS: dict[object, Need] = {}


def needs(need: Need) -> Callable[[Endpoint], Endpoint]:
    """Goes between a route's decorator and its function."""

    def mark(endpoint: Endpoint) -> Endpoint:
        _MARKS[endpoint] = need
        return endpoint

    return mark


def marked_need(endpoint: object) -> Need | None:
    return _MARKS.get(endpoint)
