"""What pages' query strings and forms have in common: paging, the owner filter, and the `seen` field."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Depends, Request
from pydantic import BaseModel, Field, TypeAdapter, ValidationError, model_validator

from flakeboard.domain.edits import Values
from flakeboard.domain.errors import InvalidError
from flakeboard.domain.owners.ownership import NOBODY
from flakeboard.domain.parameters import MAX_NUMBER

MOST_PAGES = 1_000_000

Number = Annotated[int, Field(ge=1, le=MAX_NUMBER)]
Words = Annotated[str, Field(max_length=500)]

_VALUES = TypeAdapter(dict[str, str | bool | list[str] | list[int]])


class PagedQuery(BaseModel, str_strip_whitespace=True):
    page: int = Field(1, ge=1, le=MOST_PAGES)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A form sends its empty fields too."""
        return {name: value for name, value in given.items() if value != ""}

    def offset(self, page_size: int) -> int:
        return (self.page - 1) * page_size


async def _seen(request: Request) -> Values:
    sent = await request.form(max_files=0) if request.method == "POST" else {}
    try:
        return _VALUES.validate_json(str(sent.get("seen", "{}")))
    except ValidationError:
        raise InvalidError("This form is from an earlier version. Load the page again.") from None


Seen = Annotated[Values, Depends(_seen)]


def owner_choices(known: Sequence[str], chosen: str) -> list[tuple[str, str]]:
    """Empty in a project without owners. A link may name one who has no test any more."""
    owners = dict.fromkeys(filter(None, (*known, chosen)))
    named = [(owner, owner) for owner in owners if owner != NOBODY]
    return [("", "Any owner"), *named, (NOBODY, "No owner")] if owners else []
