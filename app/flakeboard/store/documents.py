"""Values that are stored as JSON and cannot be worked out again.

The names of their fields and the values of their enums are therefore a stored format, which
tests/fixtures/stored_formats.txt pins. Every field is written, so that no stored value depends on a default.
"""

import json
from typing import Generic, TypeVar

from pydantic import TypeAdapter

from flakeboard.domain.alerts.alert import Alert
from flakeboard.domain.alerts.destinations import Destination
from flakeboard.domain.cases.case import Case, Event
from flakeboard.domain.hunts.report import HuntReport
from flakeboard.domain.origin import Origin
from flakeboard.domain.owners.copies import CodeownersCopy, Revision

Value = TypeVar("Value")


class Document(Generic[Value]):
    def __init__(self, kind: type[Value]) -> None:
        self.kind = kind
        self._adapter = TypeAdapter(kind)

    def dump(self, value: Value) -> str:
        # Not `dump_json`, which refuses half a surrogate pair, as in a file name that is not UTF-8.
        plain = self._adapter.dump_python(value, mode="json")
        return json.dumps(plain, ensure_ascii=False, separators=(",", ":"))

    def load(self, text: str) -> Value:
        return self._adapter.validate_json(text)


ALERT = Document(Alert)
CASE = Document(Case)
CODEOWNERS = Document(CodeownersCopy)
CODEOWNERS_REVISION = Document(Revision)
DESTINATION = Document(Destination)
EVENT = Document(Event)
HUNT = Document(HuntReport)
ORIGIN = Document(Origin)
