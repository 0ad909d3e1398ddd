"""Cursors. They are opaque to clients, so what they hold can change."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Query

from flakeboard.domain.errors import InvalidError
from flakeboard.wire.envelopes import Page

Found = TypeVar("Found")
Shown = TypeVar("Shown")


@dataclass(frozen=True, slots=True)
class Slice:
    size: int
    offset: int

    @property
    def limit(self) -> int:
        """One more than a page holds, to learn whether another follows."""
        return self.size + 1

    def page(self, found: Sequence[Found], show: Callable[[Found], Shown]) -> Page[Shown]:
        following = f"p{self.offset + self.size}" if len(found) > self.size else None
        return Page([show(item) for item in found[: self.size]], following)


async def _slice(
    limit: Annotated[int, Query(ge=1, le=1000, description="How many items a page may hold.")] = 100,
    cursor: Annotated[str, Query(description="`next` from the page before.")] = "",
) -> Slice:
    offset = cursor.removeprefix("p") if cursor else "0"
    if not (offset.isascii() and offset.isdigit() and len(offset) < 10):
        raise InvalidError("The cursor is not one that this server gave. Pass `next` from the page before.")
    return Slice(limit, int(offset))


Paged = Annotated[Slice, Depends(_slice)]
