"""What the query strings of pages have in common."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, model_validator

from flakeboard.domain.parameters import MAX_NUMBER

MOST_PAGES = 1_000_000

Number = Annotated[int, Field(ge=1, le=MAX_NUMBER)]
Words = Annotated[str, Field(max_length=500)]


class PagedQuery(BaseModel, str_strip_whitespace=True):
    page: int = Field(1, ge=1, le=MOST_PAGES)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A form sends its empty fields too."""
        return {name: value for name, value in given.items() if value != ""}

    def offset(self, page_size: int) -> int:
        return (self.page - 1) * page_size
