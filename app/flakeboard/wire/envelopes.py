"""Lists that come a page at a time, and the answer to a refused request."""

from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

Item = TypeVar("Item")


class Strict:
    """A request that refuses unknown fields: a misspelt one must not pass for a change that was made."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}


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
