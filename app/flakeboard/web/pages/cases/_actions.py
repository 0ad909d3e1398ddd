"""What each form about cases does once it is sent."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from flakeboard.domain.cases.case import DISMISSALS, Case, Resolution, Stage
from flakeboard.domain.cases.editing import STAGE_EVIDENCE, evidence_for, missing_evidence
from flakeboard.domain.cases.fields import FIELDS, Changes, FieldError
from flakeboard.domain.edits import Clash, ClashError, same
from flakeboard.domain.errors import ConflictError
from flakeboard.domain.findings import Cause
from flakeboard.services.cases.edits import CaseEditor
from flakeboard.services.quarantine.edits import QuarantineEditor
from flakeboard.web.pages.cases._forms import (
    PREMISES,
    CaseAction,
    CaseForm,
    number,
    stored_text,
    with_alternatives,
)
from flakeboard.web.rendering.labels import label


@dataclass(frozen=True, slots=True)
class ActionResult:
    case: Case  # the one to look at next
    message: str


def perform(editor: CaseEditor, form: CaseForm) -> ActionResult:
    """The cases were read for this request. Their versions guard the moment between that and saving."""
    if premise := PREMISES.get(form.action):
        now = stored_text(form.case, premise)
        if now and not same(form.saw(form.case, premise), now):
            raise ClashError(
                [], f"The {premise} has changed meanwhile. Read it, and send this again if it holds."
            )
    return _PERFORMERS[form.action](editor, form)


def _move(editor: CaseEditor, form: CaseForm) -> ActionResult:
    typed = _typed(form, form.edited)
    if not any(text.strip() for text in typed.values()):
        return _edit(editor, form, typed | {"stage": form.stage}, f"moved to {label(form.stage)}")
    return _save_and_move(editor, form, typed, form.stage)


def _close(editor: CaseEditor, form: CaseForm) -> ActionResult:
    resolution = form.choice("resolution", Resolution)
    if resolution is None:
        raise FieldError("Choose how it ended.", "resolution")
    if resolution is Resolution.DUPLICATE:
        raise FieldError("To close a case as a duplicate, merge it into the case that it repeats.")
    # The form also holds the fields of the resolutions that were not chosen.
    typed = _typed(form, with_alternatives(evidence_for(Stage.CLOSED, resolution)))
    done = _edit(editor, form, typed | {"stage": resolution}, f"closed as {label(resolution).lower()}")
    if "lift_quarantine" not in form.typed:
        return done
    QuarantineEditor(editor.backend, editor.project, editor.actor).lift_cases(
        [case.id for case in form.cases]
    )
    return ActionResult(done.case, f"{done.message}, and the quarantine lifted")


def _diagnose(editor: CaseEditor, form: CaseForm) -> ActionResult:
    typed = _typed(form, form.edited)
    edit, current = form.edit_of(form.case, typed)
    after = edit.rebased(current).typed
    filled = [
        stage
        for stage, names in STAGE_EVIDENCE.items()
        if any(form.value(name).strip() and after.get(name, True) for name in with_alternatives(names))
    ]
    if "advance" in form.typed and filled and filled[-1].rank > form.case.stage.rank:
        return _save_and_move(editor, form, typed, filled[-1])
    return _edit(editor, form, typed, "saved")


def _assign(editor: CaseEditor, form: CaseForm) -> ActionResult:
    assignee = _text(form, "me") or _text(form, "assignee").strip()
    return _edit(
        editor, form, {"assignee": assignee}, f"assigned to {assignee}" if assignee else "unassigned"
    )


def _rename(editor: CaseEditor, form: CaseForm) -> ActionResult:
    return _edit(editor, form, {"title": _text(form, "title")}, "renamed")


def _merge(editor: CaseEditor, form: CaseForm) -> ActionResult:
    into = form.merge_target()
    duplicates = {case.id: case.version for case in form.cases if case.id != into.id}
    return ActionResult(editor.merge(into.id, duplicates, into.version), f"Merged into #{into.id}")


def _unmerge(editor: CaseEditor, form: CaseForm) -> ActionResult:
    return ActionResult(editor.unmerge(form.case.id), "The merge was undone")


def _split(editor: CaseEditor, form: CaseForm) -> ActionResult:
    tests = [number("tests", each) for each in _text(form, "tests").split(",") if each]
    new = editor.split(form.case.id, tests, form.case.version)
    return ActionResult(new, f"Split off as #{new.id}")


def _refute(editor: CaseEditor, form: CaseForm) -> ActionResult:
    return ActionResult(
        editor.refute(form.case.id, _text(form, "reason"), form.case.version), "Hypothesis refuted"
    )


def _ask(editor: CaseEditor, form: CaseForm) -> ActionResult:
    question, options, owner = (_text(form, name) for name in ("question", "options", "owner"))
    case = editor.ask(form.case.id, question, options.splitlines(), owner, form.case.version)
    return ActionResult(case, f"#{case.id} waits on {owner}")


def _answer(editor: CaseEditor, form: CaseForm) -> ActionResult:
    answer = "\n\n".join(filter(None, (_text(form, "option"), _text(form, "answer").strip())))
    return ActionResult(editor.answer(form.case.id, answer, form.case.version), "Answer recorded")


def _comment(editor: CaseEditor, form: CaseForm) -> ActionResult:
    return ActionResult(editor.comment(form.case.id, _text(form, "text")), "Comment added")


def _link(editor: CaseEditor, form: CaseForm) -> ActionResult:
    return ActionResult(editor.link(form.case.id, _text(form, "url"), _text(form, "label")), "Link added")


def _unlink(editor: CaseEditor, form: CaseForm) -> ActionResult:
    return ActionResult(editor.unlink(form.case.id, _text(form, "url")), "Link removed")


_PERFORMERS: dict[CaseAction, Callable[[CaseEditor, CaseForm], ActionResult]] = {
    CaseAction.MOVE: _move,
    CaseAction.CLOSE: _close,
    CaseAction.DIAGNOSE: _diagnose,
    CaseAction.ASSIGN: _assign,
    CaseAction.RENAME: _rename,
    CaseAction.MERGE: _merge,
    CaseAction.UNMERGE: _unmerge,
    CaseAction.SPLIT: _split,
    CaseAction.REFUTE: _refute,
    CaseAction.ASK: _ask,
    CaseAction.ANSWER: _answer,
    CaseAction.COMMENT: _comment,
    CaseAction.LINK: _link,
    CaseAction.UNLINK: _unlink,
}


def _save_and_move(editor: CaseEditor, form: CaseForm, typed: dict[str, str], stage: Stage) -> ActionResult:
    """The move is only implied by the text, so it is dropped if somebody else has moved the case."""
    moved = {case.id: case for case in form.moved_meanwhile.values() if stored_text(case, "stage") != stage}
    done = _edit(editor, form, typed | {"stage": stage}, f"moved to {label(stage)}", staying=moved)
    if not moved:
        return done
    stay = "; ".join(f"#{case.id} stays {_stage_or_resolution(case)}" for case in moved.values())
    return ActionResult(done.case, f"Your text is saved. Somebody moved it meanwhile, so {stay}")


def _stage_or_resolution(case: Case) -> str:
    if case.duplicate_of:
        return f"merged into #{case.duplicate_of}"
    return "closed" if case.resolution else f"at {label(case.stage)}"


def _edit(
    editor: CaseEditor, form: CaseForm, typed: dict[str, str], outcome: str, staying: Collection[int] = ()
) -> ActionResult:
    """In `typed`, `stage` is an open stage or a resolution."""
    changes, clashes = {}, []
    for case in form.cases:
        own = {name: typed[name] for name in typed if _applies(form, case, name, typed[name])}
        if case.id in staying:
            del own["stage"]
        edit, current = form.edit_of(case, own)
        try:
            changes[case.id] = _as_changes(form, case, edit.changes(current))
        except ClashError as error:
            clashes += [_readable(form, case, clash) for clash in error.clashes]
    if clashes:
        raise ClashError(clashes)
    for name, text in typed.items():
        if text.strip() and not any(_applies(form, case, name, text) for case in form.cases):
            raise ConflictError(f"Each case has its own “{FIELDS[name].label}” by now. Clear yours to go on.")

    cases = editor.edit_each({case.id: case.version for case in form.cases}, changes)
    # Runs since the fix are weighed at once, and may already hold a relapse.
    before = {case.id: case.reopened for case in form.cases}
    if refuted := [case for case in cases if case.reopened > before[case.id]]:
        numbers = ", ".join(f"#{case.id}" for case in refuted)
        return ActionResult(refuted[0], f"{numbers} reopened: it has failed since, with that fix in place")
    return ActionResult(
        cases[0], f"#{cases[0].id} {outcome}" if form.single else f"{len(cases)} cases {outcome}"
    )


def _applies(form: CaseForm, case: Case, name: str, text: str) -> bool:
    """Whether to save this field. A bulk edit never blanks or overwrites a case's evidence."""
    if form.single or name in ("stage", "assignee"):
        return True
    return bool(text.strip()) and (
        FIELDS[name].part == "closing" or name in missing_evidence(case, Stage.VERIFYING)
    )


def _as_changes(form: CaseForm, case: Case, texts: dict[str, str]) -> Changes:
    changes: Changes = dict(texts)
    if "cause" in texts:
        changes["cause"] = form.choice("cause", Cause)
    for name in texts.keys() & FIELDS.keys():
        if FIELDS[name].kind == "number":
            changes[name] = number(name, texts[name]) if texts[name] else None
    if "fix_commit" in texts and case.fix_commit is None:
        changes["fix_pull_request"] = None  # which is what the field showed
    if isinstance(changes.get("stage"), Resolution):
        changes["resolution"] = changes.pop("stage")
        if changes["resolution"] in DISMISSALS:
            changes.setdefault("reason", _text(form, "reason"))  # a move clears the one that it had
    return changes


def _readable(form: CaseForm, case: Case, clash: Clash) -> Clash:
    name = clash.field if form.single else f"{clash.field} of #{case.id}"
    if clash.field in ("stage", "cause"):
        return Clash(name, label(clash.yours), label(clash.theirs))
    return Clash(name, clash.yours, clash.theirs)


def _typed(form: CaseForm, names: Sequence[str]) -> dict[str, str]:
    return {name: form.typed[name] for name in names if name in form.typed}


def _text(form: CaseForm, name: str) -> str:
    return form.typed.get(name, "")
