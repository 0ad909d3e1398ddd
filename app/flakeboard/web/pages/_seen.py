"""What a form showed when it was loaded. It comes back in the field that `forms.seen` writes."""

from typing import Annotated

from fastapi import Depends, Request
from pydantic import TypeAdapter, ValidationError

from flakeboard.domain.edits import Values
from flakeboard.domain.errors import InvalidError

_VALUES = TypeAdapter(dict[str, str | bool | list[str] | list[int]])


async def _seen(request: Request) -> Values:
    sent = await request.form(max_files=0) if request.method == "POST" else {}
    try:
        return _VALUES.validate_json(str(sent.get("seen", "{}")))
    except ValidationError:
        raise InvalidError("This form is from an earlier version. Load the page again.") from None


Seen = Annotated[Values, Depends(_seen)]
