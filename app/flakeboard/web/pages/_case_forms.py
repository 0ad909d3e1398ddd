"""A form about one case or several: what it holds, what it lacks, and why it was refused."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import TypeVar

from flakeboard.domain.cases.case import Case, Event, Stage
from flakeboard.domain.cases.fields import FieldError
from flakeboard.domain.cases.stages import evidence_for, missing_evidence
from flakeboard.domain.errors import ConflictError, FlakeboardError
from flakeboard.domain.findings import Cause
from flakeboard.domain.projects import Project
from flakeboard.domain.records import Run
from flakeboard.services.backend import Backend
from flakeboard.services.quarantine.lookup import count_quarantined
from flakeboard.services.views import case_forms

MOST_CASES_EXPLAINED = 5

_Choice = TypeVar("_Choice", bound=StrEnum)


class Action(StrEnum):
    MOVE = "move"
    CLOSE = "close"
    DIAGNOSE = "diagnose"
    ASSIGN = "assign"
    MERGE = "merge"
    RENAME = "rename"
    REFUTE = "refute"
    ASK = "ask"
    ANSWER = "answer"
    COMMENT = "comment"
    LINK = "link"
    UNLINK = "unlink"
    SPLIT = "split"


IN_BULK = frozenset({Action.MOVE, Action.CLOSE, Action.ASSIGN, Action.MERGE})


def stored_text(case: Case, name: str) -> str:
    """What a field holds before anybody types in it. One field stands for both ways to name a fix."""
    if name == "fix_commit" and not case.fix_commit and case.fix_pull_request:
        return f"#{case.fix_pull_request}"
    return str(getattr(case, name) or "")


@dataclass(frozen=True, slots=True)
class CaseForm:
    backend: Backend
    project: Project
    action: Action
    cases: Sequence[Case]
    typed: Mapping[str, str]  # several values of one name are joined by commas
    error: FlakeboardError | None = None
    meanwhile: Mapping[int, Sequence[Event]] = field(default_factory=dict)  # by case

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
    def conflicted(self) -> bool:
        return isinstance(self.error, ConflictError)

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
        """The evidence that every case lacks, and that can so be given to all without overwriting any."""
        first, *others = (missing_evidence(case, stage) for case in self.cases)
        return [name for name in first if all(name in missing for missing in others)]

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
        return (
            self.single and bool(fields) and all(self.typed.get(name, "?").strip() == "" for name in fields)
        )

    def failing_runs(self) -> list[Run]:
        return case_forms.failing_runs(self.backend, self.project, self.case) if self.single else []

    def quarantined(self) -> int:
        return count_quarantined(self.backend, self.project, self.cases)

    def assignees(self) -> list[str]:
        return case_forms.assignees(self.backend, self.project)

    def merge_candidates(self) -> list[Case]:
        return case_forms.merge_candidates(self.backend, self.project, self.case)

    def refused(self, error: FlakeboardError) -> "CaseForm":
        """The form to show again. After a conflict it holds the new versions, and says what changed."""
        if not isinstance(error, ConflictError):
            return replace(self, error=error)
        cases = case_forms.get_cases(self.backend, self.project, [case.id for case in self.cases])
        versions = self.versions()
        changed = [case for case in cases if case.version != versions[case.id]][:MOST_CASES_EXPLAINED]
        seen = self._seen()
        meanwhile = {
            case.id: case_forms.events_since(self.backend, self.project, case.id, seen[case.id])
            for case in changed
        }
        # A field that was left as it stood must not undo what the other person wrote in it.
        before: dict[str, str] = {}
        for event in meanwhile.get(self.case.id, ()) if self.single else ():
            before = {edit.field: edit.before or "" for edit in event.edits} | before
        typed = {
            name: text
            for name, text in self.typed.items()
            if name not in ("version", "seen") and text.strip() != before.get(name)
        }
        return replace(self, cases=cases, typed=typed, error=error, meanwhile=meanwhile)

    def versions(self) -> dict[int, int | None]:
        """Those that the person was looking at."""
        try:
            versions = map(int, self.typed["version"].split(","))
            return dict(zip((case.id for case in self.cases), versions, strict=True))
        except (KeyError, ValueError) as error:
            raise FieldError("The form has no `version` for each case. Load the page again.") from error

    def _seen(self) -> dict[int, datetime]:
        """The time of the last event that the person could see, by case."""
        try:
            times = (datetime.fromisoformat(each).astimezone() for each in self.typed["seen"].split(","))
            return dict(zip((case.id for case in self.cases), times, strict=True))
        except (KeyError, ValueError, OverflowError):
            return {case.id: case.updated_at for case in self.cases}
