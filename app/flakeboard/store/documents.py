"""Values that are stored as JSON and cannot be worked out again.

The names of their fields and the values of their enums are therefore a stored format, which
tests/fixtures/stored_formats.txt pins. Every field is written, so that no stored value depends on a default.
"""

import json
from typing import Generic, TypeVar

from pydantic import TypeAdapter
from pydantic_core import PydanticSerializationError, to_jsonable_python

from flakeboard.domain.alerts.alert import Alert
from flakeboard.domain.alerts.destinations import Destination
from flakeboard.domain.cases.case import Case, Event
from flakeboard.domain.hunts.report import HuntReport
from flakeboard.domain.origin import Origin
from flakeboard.domain.owners.copies import Copy, Revision

Value = TypeVar("Value")


class Document(Generic[Value]):
    def __init__(self, kind: type[Value]) -> None:
        self.kind = kind
        self._adapter = TypeAdapter(kind)

    def dump(self, value: Value) -> str:
        try:
            return self._adapter.dump_json(value).decode()
        except PydanticSerializationError:
            # Half a surrogate pair, as in a file name that is not UTF-8. The column's type mends it.
            plain = self._adapter.dump_python(value)
            return json.dumps(plain, ensure_ascii=False, default=to_jsonable_python)

    def load(self, text: str) -> Value:
        return self._adapter.validate_json(text)


ALERT = Document(Alert)
CASE = Document(Case)
CODEOWNERS = Document(Copy)
CODEOWNERS_REVISION = Document(Revision)
DESTINATION = Document(Destination)
EVENT = Document(Event)
HUNT = Document(HuntReport)
ORIGIN = Document(Origin)
