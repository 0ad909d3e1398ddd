"""The fields that a person may set on a case, and how what they typed is read."""

import re
from typing import Any, TypedDict

from flakeboard.domain.cases.case import Resolution, Stage
from flakeboard.domain.errors import InvalidError
from flakeboard.domain.findings import Cause
from flakeboard.domain.parameters import MAX_NUMBER
from flakeboard.domain.storable import storable

LONGEST_LINE = 200
LONGEST_TEXT = 20_000

_LINES = ("title", "assignee")
_TEXTS = ("reproduction", "mechanism", "hypothesis", "tried", "hardening", "reason")
_COMMIT = re.compile(r"(?:https?://\S+/commits?/)?([0-9a-f]{4,64})/?")
_PULL_REQUEST = re.compile(
    r"[#!](\d{1,9})|https?://\S+/(?:pulls?|pull-?requests?|merge_requests)/(\d{1,9})\b\S*"
)


class Changes(TypedDict, total=False):
    """A field that is left out stays as it is. None or blank text clears one."""

    stage: Stage
    resolution: Resolution | None
    title: str | None
    assignee: str | None
    reproduction: str | None
    failing_run: int | None
    cause: Cause | None
    mechanism: str | None
    hypothesis: str | None
    fix_commit: str | None  # a hash or a link to one; `#12` or a link to a pull request sets the next field
    fix_pull_request: int | None
    tried: str | None
    hardening: str | None
    reason: str | None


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
    values: dict[str, Any] = dict(changes)
    for field in values.keys() & {*_LINES, *_TEXTS}:
        values[field] = optional_text(field, values[field], LONGEST_LINE if field in _LINES else LONGEST_TEXT)
    if "fix_commit" in values:
        values |= _read_fix((values["fix_commit"] or "").strip().lower())
    for field in ("fix_pull_request", "failing_run"):
        if values.get(field) is not None and not 1 <= values[field] <= MAX_NUMBER:
            raise FieldError(f"`{field}` is {values[field]}. Give its number, from 1.", field)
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
