"""Cursors. They are opaque to clients, so what they hold can change.

One holds the key of the last item shown, and where that item stood. The next page begins after the key. The
position only says where to look for it, so that every list can be read by limit and offset.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, TypeVar

from fastapi import Depends, Query, Request

from flakeboard.domain.errors import ConflictError, InvalidError
from flakeboard.web.ignored_parameters import ignored_parameters
from flakeboard.wire.envelopes import Page

Found = TypeVar("Found")
Shown = TypeVar("Shown")
Key = tuple[int, ...]  # unique, and rising along its list
Fetch = Callable[[int, int], Sequence[Found]]  # takes a limit and an offset

# How far from its old position a key is looked for. Nearly always it has not moved.
_REACHES = (1, 64, 4096)
_CURSOR = re.compile(r"p([0-9]{1,9})((?:_-?[0-9]{1,20}){0,2})")


@dataclass(frozen=True, slots=True)
class Slice:
    size: int
    offset: int = 0
    after: Key = ()
    warnings: tuple[str, ...] = ()

    def page(
        self, fetch: Fetch[Found], show: Callable[[Found], Shown], key: Callable[[Found], Key] | None = None
    ) -> Page[Shown]:
        """Leave out `key` for a list that only grows at its end, or whose items keep no lasting order."""
        if key and self.after:
            offset, found = self._seek(fetch, key)
        else:
            offset, found = self.offset, fetch(self.size + 1, self.offset)
        items = [show(item) for item in found[: self.size]]
        if len(found) <= self.size:
            return Page(items, None, self.warnings)
        last = key(found[self.size - 1]) if key else ()
        return Page(items, "p" + "_".join(map(str, (offset + self.size, *last))), self.warnings)

    def page_of(
        self,
        whole: Sequence[Found],
        show: Callable[[Found], Shown],
        key: Callable[[Found], Key] | None = None,
    ) -> Page[Shown]:
        return self.page(lambda limit, offset: whole[offset : offset + limit], show, key)

    def _seek(self, fetch: Fetch[Found], key: Callable[[Found], Key]) -> tuple[int, Sequence[Found]]:
        """Where the items after the key now begin, and more than a page of them unless the list ends."""
        for reach in _REACHES:
            start, limit = max(0, self.offset - reach), self.size + 2 * reach
            found = fetch(limit, start)
            shown = sum(key(item) <= self.after for item in found)
            misses_none = start == 0 or shown > 0
            if misses_none and (len(found) - shown > self.size or len(found) < limit):
                return start + shown, found[shown:]
        raise ConflictError("The list has changed too much since the page before. Read it from its start.")


def moment_key(moment: datetime) -> int:
    return (moment - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)


async def _slice(
    request: Request,
    limit: Annotated[int, Query(ge=1, le=1000, description="How many items a page may hold.")] = 100,
    cursor: Annotated[str, Query(description="`next` from the page before, as it is. It is opaque.")] = "",
) -> Slice:
    warnings = tuple(ignored_parameters(request))
    if not cursor:
        return Slice(limit, warnings=warnings)
    if not (parts := _CURSOR.fullmatch(cursor)):
        raise InvalidError("The cursor is not one that this server gave. Pass `next` from the page before.")
    return Slice(limit, int(parts[1]), tuple(map(int, parts[2].split("_")[1:])), warnings)


Paged = Annotated[Slice, Depends(_slice)]
