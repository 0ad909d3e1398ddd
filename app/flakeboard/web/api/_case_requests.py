"""The requests that change cases."""

from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, create_model

from flakeboard.domain.cases.case import Resolution, Stage
from flakeboard.domain.cases.fields import FIELDS, CaseFields, Changes
from flakeboard.domain.cases.members import FindingKind
from flakeboard.domain.parameters import MAX_NUMBER

MOST_AT_ONCE = 2000

Number = Annotated[int, Field(ge=1, le=MAX_NUMBER)]
Version = Annotated[int | None, Field(description="Refuses with 409 if the case has changed since.")]


class _Body(BaseModel):
    # A misspelt field must not pass for an edit that was made.
    model_config = ConfigDict(extra="forbid")


_TYPES = get_type_hints(CaseFields)
_DECLARED: dict[str, Any] = {
    name: (Number | None if about.kind == "number" else _TYPES[name], None) for name, about in FIELDS.items()
}


class CaseChanges(create_model("CaseFields", __base__=_Body, **_DECLARED)):  # type: ignore[misc]
    """A field that is left out stays as it is, and null clears one."""

    stage: Stage | None = None
    resolution: Resolution | None = None

    def changes(self) -> Changes:
        given = self.model_fields_set & CaseChanges.model_fields.keys()
        return {name: getattr(self, name) for name in given if name != "stage" or self.stage}


class CaseEdit(CaseChanges):
    version: Version = None


class _OfCases(_Body):
    cases: Annotated[list[Number], Field(min_length=1, max_length=MOST_AT_ONCE)]
    versions: Annotated[dict[int, int], Field(description="By case id, for any that must be unchanged.")] = {}

    def versions_by_case(self) -> dict[int, int | None]:
        return {case_id: self.versions.get(case_id) for case_id in self.cases}


class BulkEdit(CaseChanges, _OfCases):
    pass


class Merge(_OfCases):
    version: Version = None


class NewCase(_Body):
    """Without `kind`, the case is for the test's most pressing finding, or else for its failures."""

    test: Number
    kind: FindingKind | None = None
    resource: str | None = None


class Split(_Body):
    tests: list[Number]
    version: Version = None


class Comment(_Body):
    text: str


class NewLink(_Body):
    url: str
    label: str = ""


class Question(_Body):
    question: str
    options: list[str]
    owner: str
    version: Version = None


class Answer(_Body):
    answer: str
    version: Version = None


class Refutation(_Body):
    reason: str
    version: Version = None


class Unmerge(_Body):
    version: Version = None
