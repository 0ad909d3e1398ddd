"""A form about one case or several: what it holds, what it lacks, and why it was refused."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import TypeVar
from zlib import crc32

from flakeboard.domain.cases.case import Case, Stage
from flakeboard.domain.cases.editing import evidence_for, missing_evidence
from flakeboard.domain.cases.fields import FIELDS, FieldError, alternatives_to
from flakeboard.domain.cases.merging import merge_warnings
from flakeboard.domain.edits import ClashError, FormEdit, Values
from flakeboard.domain.errors import FlakeboardError, NotFoundError
from flakeboard.domain.findings import Cause
from flakeboard.domain.parameters import MAX_NUMBER
from flakeboard.domain.projects import Project
from flakeboard.domain.records import Run
from flakeboard.services.backend import Backend
from flakeboard.services.quarantine.lookup import count_quarantined
from flakeboard.services.views import cases as views
from flakeboard.web.rendering.labels import label

_Choice = TypeVar("_Choice", bound=StrEnum)


class CaseAction(StrEnum):
    MOVE = "move"
    CLOSE = "close"
    DIAGNOSE = "diagnose"
    ASSIGN = "assign"
    MERGE = "merge"
    UNMERGE = "unmerge"
    RENAME = "rename"
    REFUTE = "refute"
    ASK = "ask"
    ANSWER = "answer"
    COMMENT = "comment"
    LINK = "link"
    UNLINK = "unlink"
    SPLIT = "split"


IN_BULK = frozenset({CaseAction.MOVE, CaseAction.CLOSE, CaseAction.ASSIGN, CaseAction.MERGE})

# Fields that an action depends on and does not edit. It is refused if they changed since it was loaded.
PREMISES = {CaseAction.REFUTE: "hypothesis", CaseAction.ANSWER: "question"}


def stored_text(case: Case, name: str) -> str:
    """What a field holds before anybody types in it. One field stands for both ways to name a fix."""
    if name == "stage":
        return case.resolution or case.stage
    if name == "question":
        return case.waiting_on.question if case.waiting_on else ""
    if name == "fix_commit" and not case.fix_commit and case.fix_pull_request:
        return f"#{case.fix_pull_request}"
    return str(getattr(case, name) or "")


def with_alternatives(names: Sequence[str]) -> list[str]:
    """The fields and their alternatives, but for the pull request, which shares the commit's field."""
    return [each for name in names for each in (name, *alternatives_to(name)) if each != "fix_pull_request"]


def number(name: str, typed: str) -> int:
    digits = typed.strip().removeprefix("#")
    if not (digits.isdecimal() and len(digits) <= 10 and 1 <= int(digits) <= MAX_NUMBER):
        raise FieldError(f"`{name}` is not a number. Give one such as 12.", name)
    return int(digits)


@dataclass(frozen=True)
class CaseForm:
    backend: Backend
    project: Project
    action: CaseAction
    cases: Sequence[Case]
    typed: Mapping[str, str]  # several values of one name are joined by commas
    seen: Values = field(default_factory=dict)  # under `name`, or under `name:12` for case 12 alone
    error: FlakeboardError | None = None

    @property
    def case(self) -> Case:
        return self.cases[0]

    @property
    def single(self) -> bool:
        return len(self.cases) == 1

    @property
    def stage(self) -> Stage:
        return self.choice("stage", Stage) or self.case.stage

    @property
    def causes(self) -> list[Cause]:
        return list(Cause)

    @property
    def edited(self) -> list[str]:
        """The fields of a case that the form can change."""
        match self.action:
            case CaseAction.MOVE:
                return with_alternatives(evidence_for(self.stage))
            case CaseAction.CLOSE | CaseAction.DIAGNOSE:
                return with_alternatives(
                    [n for n, its in FIELDS.items() if its.part != "heading" and not its.alternative_to]
                )
            case CaseAction.ASSIGN:
                return ["assignee"]
            case CaseAction.RENAME:
                return ["title"]
        return []

    @property
    def shown(self) -> Values:
        """The values to send back as `seen`. A form for several cases shows no evidence fields."""
        names = self.edited if self.single or self.action is CaseAction.ASSIGN else []
        names += [PREMISES[self.action]] if self.action in PREMISES else []
        values = {
            name if self.single else f"{name}:{case.id}": stored_text(case, name)
            for case in self.cases
            for name in names
        }
        return (
            values | {f"stage:{case.id}": stored_text(case, "stage") for case in self.cases} | dict(self.seen)
        )

    def saw(self, case: Case, name: str) -> str:
        return str(self.seen.get(f"{name}:{case.id}", self.seen.get(name, stored_text(case, name))))

    def edit_of(self, case: Case, typed: Mapping[str, str]) -> tuple[FormEdit, Values]:
        """The edit, and what the case holds now."""
        edit = FormEdit({name: self.saw(case, name) for name in typed}, typed)
        return edit, {name: stored_text(case, name) for name in typed}

    @cached_property
    def moved_meanwhile(self) -> dict[int, Case]:
        return {case.id: case for case in self.cases if self.saw(case, "stage") != stored_text(case, "stage")}

    @cached_property
    def warnings(self) -> list[str]:
        """What the person must have read before the form is carried out."""
        if self.action is CaseAction.MERGE and self.typed.get("into"):
            try:
                into = self.merge_target()
            except (FieldError, NotFoundError):
                return []  # the form is refused for that
            return merge_warnings(into, [case for case in self.cases if case.id != into.id])
        if self.action not in (CaseAction.MOVE, CaseAction.CLOSE):
            return []
        return [
            _reopening(case) for case in self.cases if case.resolution and case.id not in self.moved_meanwhile
        ]

    @property
    def confirmation(self) -> str:
        """A token of the warnings that the form showed. It does not confirm any others."""
        return str(crc32(" ".join(self.warnings).encode())) if self.warnings else ""

    @property
    def labels(self) -> dict[str, str]:
        return {name: about.label for name, about in FIELDS.items()}

    def merge_target(self) -> Case:
        return views.get_cases(self.backend, self.project, [number("into", self.typed.get("into", ""))])[0]

    def choice(self, name: str, among: type[_Choice]) -> _Choice | None:
        typed = self.typed.get(name)
        if typed and typed not in list(among):
            raise FieldError(f"`{name}` must be one of {', '.join(among)}.", name)
        return among(typed) if typed else None

    def value(self, name: str) -> str:
        """What was typed, or else what all of the cases hold."""
        stored = {stored_text(case, name) for case in self.cases}
        return self.typed.get(name, stored.pop() if len(stored) == 1 else "")

    def lacking(self, stage: Stage) -> list[str]:
        """The evidence that any of the cases lacks."""
        missing = {name for case in self.cases for name in missing_evidence(case, stage)}
        return [name for name in evidence_for(stage) if name in missing]

    def without(self, name: str) -> list[Case]:
        """The cases that lack this evidence. In a bulk edit, only they get what is typed."""
        return [case for case in self.cases if name in missing_evidence(case, Stage.VERIFYING)]

    def asked_for(self, stage: str) -> list[str]:
        """What is lacking, and what was typed here although somebody has supplied it since."""
        lacking = self.lacking(Stage(stage))
        return [name for name in evidence_for(Stage(stage)) if name in lacking or self.typed.get(name)]

    def fault(self, name: str) -> str | None:
        if not isinstance(self.error, FieldError) or name not in self.error.fields:
            return None
        if not self.typed.get(name, "").strip():
            return "This is needed."
        return str(self.error).replace(f"`{name}`", "This", 1) if self._about_one_field else "Check this."

    @property
    def _about_one_field(self) -> bool:
        """Such a refusal goes beside its field: the top of a long form is out of sight."""
        fields = self.error.fields if isinstance(self.error, FieldError) else ()
        return len(fields) == 1 and str(self.error).startswith(f"`{fields[0]}` ")

    @property
    def told_by_fields(self) -> bool:
        """Whether the refusal says no more than the marks on the fields do."""
        if self._about_one_field:
            return True
        fields = self.error.fields if isinstance(self.error, FieldError) else ()
        return bool(fields) and all(self.typed.get(name, "?").strip() == "" for name in fields)

    def failing_runs(self) -> list[Run]:
        return views.failing_runs(self.backend, self.project, self.case) if self.single else []

    def quarantined(self) -> int:
        return count_quarantined(self.backend, self.project, self.cases)

    def assignees(self) -> list[str]:
        return views.assignees(self.backend, self.project)

    def merge_candidates(self) -> list[Case]:
        return views.merge_candidates(self.backend, self.project, self.case)

    def refused(self, error: FlakeboardError) -> "CaseForm":
        """The form to show again. After a clash, it shows the saved values and is rebased on them."""
        if not isinstance(error, ClashError):
            return replace(self, error=error)
        typed = dict(self.typed)
        if self.single:
            edit, current = self.edit_of(
                self.case, {name: typed[name] for name in self.edited if name in typed}
            )
            typed |= edit.rebased(current).typed
        # A move that was not shown as a clash has not been overruled, and is still to be left alone.
        overruled = any(clash.field.startswith("stage") for clash in error.clashes)
        seen = {} if overruled else {f"stage:{case.id}": self.saw(case, "stage") for case in self.cases}
        return replace(self, typed=typed, seen=seen, error=error)


def _reopening(case: Case) -> str:
    if case.duplicate_of:
        return f"#{case.id} was merged into #{case.duplicate_of}. This undoes the merge."
    closed = f"#{case.id} was closed on {case.closed_at:%Y-%m-%d}"
    if case.verified:
        return f"{closed} with a verified fix. This gives up that proof and its closing date."
    return (
        f"{closed} as {label(stored_text(case, 'stage')).lower()}. This gives that up, and its closing date."
    )
