"""Lists that come a page at a time, and the answer to a refused request."""

from dataclasses import dataclass
from typing import Generic, TypeVar

Item = TypeVar("Item")


@dataclass(frozen=True)
class Page(Generic[Item]):
    """Pass `next` as `cursor` to get the following page. It is null on the last."""

    items: list[Item]
    next: str | None


@dataclass(frozen=True)
class Problem:
    """RFC 9457 problem details. `detail` names the cause and the remedy."""

    title: str
    status: int
    detail: str
