"""What each form about cases does once it is sent."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, cast

from flakeboard.domain.cases.case import Case, Resolution, Stage
from flakeboard.domain.cases.fields import Changes, FieldError
from flakeboard.domain.cases.stages import STAGE_EVIDENCE, evidence_for
from flakeboard.domain.findings import Cause
from flakeboard.domain.parameters import MAX_NUMBER
from flakeboard.services.cases.edits import CaseEditor
from flakeboard.services.quarantine.edits import QuarantineEditor
from flakeboard.web.labels import label
from flakeboard.web.pages._case_forms import Action, CaseForm, stored_text


@dataclass(frozen=True, slots=True)
class Done:
    case: Case  # the one to look at next
    message: str


def perform(editor: CaseEditor, form: CaseForm) -> Done:
    return _PERFORMERS[form.action](editor, form)


def _move(editor: CaseEditor, form: CaseForm) -> Done:
    changes = _changes(form, evidence_for(form.stage))
    changes["stage"] = form.stage
    return _edit(editor, form, changes, f"moved to {label(form.stage)}")


def _close(editor: CaseEditor, form: CaseForm) -> Done:
    resolution = form.choice("resolution", Resolution)
    if resolution is None:
        raise FieldError("Choose how it ended.", "resolution")
    # The form also holds the fields of the resolutions that were not chosen.
    changes = _changes(form, evidence_for(Stage.CLOSED, resolution))
    changes["resolution"] = resolution
    done = _edit(editor, form, changes, f"closed as {label(resolution).lower()}")
    if "lift_quarantine" not in form.typed:
        return done
    QuarantineEditor(editor.backend, editor.project, editor.actor).lift_cases(
        [case.id for case in form.cases]
    )
    return Done(done.case, f"{done.message}, and the quarantine lifted")


def _diagnose(editor: CaseEditor, form: CaseForm) -> Done:
    changes = _changes(form, (*evidence_for(Stage.VERIFYING), "tried", "hardening", "reason"))
    filled = [
        stage
        for stage, names in STAGE_EVIDENCE.items()
        if any(form.value(name).strip() for name in _with_stand_ins(names))
    ]
    if "advance" in form.typed and filled and filled[-1].rank > form.case.stage.rank:
        changes["stage"] = filled[-1]
        return _edit(editor, form, changes, f"moved to {label(filled[-1])}")
    return _edit(editor, form, changes, "saved")


def _assign(editor: CaseEditor, form: CaseForm) -> Done:
    assignee = _text(form, "me") or _text(form, "assignee").strip()
    return _edit(
        editor, form, {"assignee": assignee}, f"assigned to {assignee}" if assignee else "unassigned"
    )


def _rename(editor: CaseEditor, form: CaseForm) -> Done:
    return _edit(editor, form, {"title": _text(form, "title")}, "renamed")


def _merge(editor: CaseEditor, form: CaseForm) -> Done:
    into = _number("into", _text(form, "into"))
    duplicates = form.versions()
    version = duplicates.pop(into, None)
    return Done(editor.merge(into, duplicates, version), f"Merged into #{into}")


def _split(editor: CaseEditor, form: CaseForm) -> Done:
    tests = [_number("tests", each) for each in _text(form, "tests").split(",") if each]
    new = editor.split(form.case.id, tests, _version(form))
    return Done(new, f"Split off as #{new.id}")


def _refute(editor: CaseEditor, form: CaseForm) -> Done:
    return Done(editor.refute(form.case.id, _text(form, "reason"), _version(form)), "Hypothesis refuted")


def _ask(editor: CaseEditor, form: CaseForm) -> Done:
    question, options, owner = (_text(form, name) for name in ("question", "options", "owner"))
    case = editor.ask(form.case.id, question, options.splitlines(), owner, _version(form))
    return Done(case, f"#{case.id} waits on {owner}")


def _answer(editor: CaseEditor, form: CaseForm) -> Done:
    answer = "\n\n".join(filter(None, (_text(form, "option"), _text(form, "answer").strip())))
    return Done(editor.answer(form.case.id, answer, _version(form)), "Answer recorded")


def _comment(editor: CaseEditor, form: CaseForm) -> Done:
    return Done(editor.comment(form.case.id, _text(form, "text")), "Comment added")


def _link(editor: CaseEditor, form: CaseForm) -> Done:
    return Done(editor.link(form.case.id, _text(form, "url"), _text(form, "label")), "Link added")


def _unlink(editor: CaseEditor, form: CaseForm) -> Done:
    return Done(editor.unlink(form.case.id, _text(form, "url")), "Link removed")


_PERFORMERS: dict[Action, Callable[[CaseEditor, CaseForm], Done]] = {
    Action.MOVE: _move,
    Action.CLOSE: _close,
    Action.DIAGNOSE: _diagnose,
    Action.ASSIGN: _assign,
    Action.RENAME: _rename,
    Action.MERGE: _merge,
    Action.SPLIT: _split,
    Action.REFUTE: _refute,
    Action.ASK: _ask,
    Action.ANSWER: _answer,
    Action.COMMENT: _comment,
    Action.LINK: _link,
    Action.UNLINK: _unlink,
}


def _edit(editor: CaseEditor, form: CaseForm, changes: Changes, outcome: str) -> Done:
    cases = editor.edit_many(form.versions(), changes)
    # Runs since the fix are weighed at once, and may already hold a relapse.
    before = {case.id: case.reopened for case in form.cases}
    if refuted := [case for case in cases if case.reopened > before[case.id]]:
        numbers = ", ".join(f"#{case.id}" for case in refuted)
        return Done(refuted[0], f"{numbers} reopened: it has failed since, with that fix in place")
    return Done(cases[0], f"#{cases[0].id} {outcome}" if form.single else f"{len(cases)} cases {outcome}")


def _changes(form: CaseForm, names: Iterable[str]) -> Changes:
    """Those of the named fields that were typed in. For several cases, a blank one clears nothing."""
    changes: dict[str, Any] = {
        name: form.typed[name]
        for name in _with_stand_ins(names)
        if name in form.typed and form.typed[name] != (stored_text(form.case, name) if form.single else "")
    }
    if "cause" in changes:
        changes["cause"] = form.choice("cause", Cause)
    if "failing_run" in changes:
        changes["failing_run"] = _number("failing_run", run) if (run := changes["failing_run"]) else None
    if "fix_commit" in changes and form.case.fix_commit is None:
        changes["fix_pull_request"] = None  # which is what the field showed
    return cast(Changes, changes)


def _with_stand_ins(names: Iterable[str]) -> list[str]:
    listed = list(names)
    return [*listed, "failing_run"] if "reproduction" in listed else listed


def _text(form: CaseForm, name: str) -> str:
    return form.typed.get(name, "")


def _number(name: str, typed: str) -> int:
    digits = typed.strip().removeprefix("#")
    if not (digits.isdecimal() and len(digits) <= 10 and 1 <= int(digits) <= MAX_NUMBER):
        raise FieldError(f"`{name}` is not a number. Give one such as 12.", name)
    return int(digits)


def _version(form: CaseForm) -> int | None:
    return form.versions()[form.case.id]
