"""The fields that a person may set on a case, and how what they typed is read.

`CaseFields` is their one declaration. The API's edits, the forms, the case's page, merging, search and the
exports all follow it.
"""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_type_hints

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.findings import Cause
from flakeboard.domain.parameters import MAX_NUMBER
from flakeboard.domain.storable import storable

LONGEST_LINE = 200
LONGEST_TEXT = 20_000

_COMMIT = re.compile(r"(?:https?://\S+/commits?/)?([0-9a-f]{4,64})/?")
_PULL_REQUEST = re.compile(
    r"[#!](\d{1,9})|https?://\S+/(?:pulls?|pull-?requests?|merge_requests)/(\d{1,9})\b\S*"
)


@dataclass(frozen=True, slots=True)
class Field:
    label: str
    kind: Literal["line", "text", "number", "choice"] = "text"  # a text is Markdown
    # The diagnosis moves with a merge. A closing field is asked for by a resolution.
    part: Literal["heading", "diagnosis", "closing"] = "diagnosis"
    prompt: str | None = None  # what to write, in a form and in a refusal
    alternative_to: str | None = None  # as evidence for a stage


@dataclass(frozen=True, slots=True, kw_only=True)
class CaseFields:
    title: Annotated[str | None, Field("Title", "line", "heading")] = None
    assignee: Annotated[str | None, Field("Assignee", "line", "heading")] = None
    reproduction: Annotated[
        str | None, Field("Steps to reproduce", prompt="The command, the conditions, and how often it fails")
    ] = None
    failing_run: Annotated[int | None, Field("Failing run", "number", alternative_to="reproduction")] = None
    cause: Annotated[Cause | None, Field("Cause", "choice", prompt="The kind of cause")] = None
    mechanism: Annotated[
        str | None, Field("Mechanism", prompt="How that cause leads to this failure, step by step")
    ] = None
    hypothesis: Annotated[
        str | None, Field("Hypothesis", prompt="The one change that should end it, and why")
    ] = None
    # A hash or a link to one. `#12` or a link to a pull request sets the next field.
    fix_commit: Annotated[
        str | None,
        Field(
            "Fix commit or pull request", "line", prompt="A hash, a number such as #12, or a link to either"
        ),
    ] = None
    fix_pull_request: Annotated[int | None, Field("Pull request", "number", alternative_to="fix_commit")] = (
        None
    )
    tried: Annotated[
        str | None,
        Field(
            "What was tried",
            part="closing",
            prompt="The runs, orders and loads under which it would not fail",
        ),
    ] = None
    hardening: Annotated[
        str | None,
        Field(
            "What is now impossible", part="closing", prompt="The class of failure that the change rules out"
        ),
    ] = None
    reason: Annotated[str | None, Field("Reason", part="closing", prompt="Why it needs no fix")] = None


FIELDS: dict[str, Field] = {
    name: hint.__metadata__[0] for name, hint in get_type_hints(CaseFields, include_extras=True).items()
}
DIAGNOSIS = tuple(name for name, about in FIELDS.items() if about.part == "diagnosis")
FIX = ("fix_commit", "fix_pull_request")

# By field, with `stage` and `resolution`. One that is left out stays as it is. None or blank text clears it.
Changes = dict[str, Any]


def alternatives_to(name: str) -> list[str]:
    return [other for other, about in FIELDS.items() if about.alternative_to == name]


def texts_of(case: CaseFields) -> list[str]:
    """All that people have written in its fields."""
    return [text for name in FIELDS if isinstance(text := getattr(case, name), str)]


class FieldError(InvalidError):
    """A refusal that a form can show beside the fields that it is about."""

    def __init__(self, message: str, *fields: str) -> None:
        super().__init__(message)
        self.fields = fields


def optional_text(field: str, typed: str | None, longest: int = LONGEST_TEXT) -> str | None:
    text = storable(typed or "").replace("\r\n", "\n").lstrip("\n").rstrip()
    if longest == LONGEST_LINE:
        text = " ".join(text.split())
    if len(text) > longest:
        raise FieldError(f"`{field}` has {len(text):,} characters. Shorten it to {longest:,}.", field)
    return text or None


def required_text(field: str, typed: str | None, longest: int = LONGEST_TEXT) -> str:
    text = optional_text(field, typed, longest)
    if text is None:
        raise FieldError(f"`{field}` is empty. Write something in it.", field)
    return text


def tidy(changes: Changes) -> dict[str, Any]:
    """The changes as they are stored."""
    values = dict(changes)
    if "fix_commit" in values:
        values |= _read_fix((values["fix_commit"] or "").strip().lower())
    for name in values.keys() & FIELDS.keys():
        kind, value = FIELDS[name].kind, values[name]
        if kind in ("line", "text"):
            values[name] = optional_text(name, value, LONGEST_LINE if kind == "line" else LONGEST_TEXT)
        elif kind == "number" and value is not None and not 1 <= value <= MAX_NUMBER:
            raise FieldError(f"`{name}` is {value}. Give its number, from 1.", name)
    return values


def _read_fix(typed: str) -> dict[str, str | int | None]:
    if not typed:
        return {"fix_commit": None}
    if commit := _COMMIT.fullmatch(typed):
        return {"fix_commit": commit[1]}
    if pull_request := _PULL_REQUEST.fullmatch(typed):
        return {"fix_commit": None, "fix_pull_request": int(pull_request[1] or pull_request[2])}
    raise FieldError(
        "`fix_commit` is not a commit. Give its hash, short or full, or a pull request's number such as #12.",
        "fix_commit",
    )
