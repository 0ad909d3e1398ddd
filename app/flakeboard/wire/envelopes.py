"""Lists that come a page at a time, and the answer to a refused request."""

from dataclasses import dataclass, field
from operator import not_
from typing import ClassVar, Generic, TypeVar

Item = TypeVar("Item")


class Strict:
    """A request that refuses unknown fields: a misspelt one must not pass for a change that was made."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}


@dataclass(frozen=True)
class Page(Generic[Item]):
    """Pass `next` as `cursor` to get the following page. It is null on the last.

    `warnings` is there only if a parameter was ignored.
    """

    items: list[Item]
    next: str | None
    warnings: tuple[str, ...] = field(default=(), metadata={"exclude_if": not_})


@dataclass(frozen=True)
class Problem:
    """RFC 9457 problem details. `detail` names the cause and the remedy."""

    title: str
    status: int
    detail: str
