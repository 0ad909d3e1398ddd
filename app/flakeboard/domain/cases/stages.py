"""The evidence that each stage needs, and edits that are held to it."""

from dataclasses import replace
from datetime import datetime

from flakeboard.domain.cases.case import Case, Edit, Event, EventKind, Refuted, Resolution, Stage
from flakeboard.domain.cases.change import Act, Change, open_at, revised, unclaimed, with_claim_saved
from flakeboard.domain.cases.fields import FIELDS, Changes, FieldError, required_text, stand_ins, tidy
from flakeboard.domain.errors import InvalidError

# What a stage adds to the evidence of those before it.
STAGE_EVIDENCE = {
    Stage.DETECTED: (),
    Stage.REPRODUCED: ("reproduction",),
    Stage.ROOT_CAUSED: ("cause", "mechanism"),
    Stage.FIXING: ("hypothesis",),
    Stage.VERIFYING: ("fix_commit",),
}


def evidence_for(stage: Stage, resolution: Resolution | None = None) -> tuple[str, ...]:
    """The fields that a case needs in order to stand there."""
    if stage is not Stage.CLOSED:
        return tuple(
            name for step, names in STAGE_EVIDENCE.items() if step.rank <= stage.rank for name in names
        )
    match resolution:
        case None:
            return ("resolution",)
        case Resolution.FIXED:
            return evidence_for(Stage.VERIFYING)
        case Resolution.HARDENED:
            return ("tried", "hardening")
        case Resolution.DUPLICATE:
            return ("duplicate_of",)
        case _:
            return ("reason",)


def missing_evidence(case: Case, stage: Stage, resolution: Resolution | None = None) -> tuple[str, ...]:
    hunted = any(hunt.failures for hunt in case.hunts)
    return tuple(
        name
        for name in evidence_for(stage, resolution)
        if not any(getattr(case, each) for each in (name, *stand_ins(name)))
        and not (name == "reproduction" and hunted)
    )


def furthest_stage(case: Case, limit: Stage) -> Stage:
    """The last stage, up to `limit`, for which the case has the evidence."""
    return [s for s in STAGE_EVIDENCE if s.rank <= limit.rank and not missing_evidence(case, s)][-1]


def edit(case: Case, changes: Changes, act: Act) -> Change:
    """Sets fields and moves the case in one step, provided that it ends with the evidence for its stage."""
    values = tidy(changes)
    stage, resolution = _destination(case, changes)
    after = open_at(case, stage) if moves(case, changes) else case
    values.update(stage=stage, resolution=resolution)
    after = replace(after, **values)
    _require_evidence(after)

    edits = tuple(
        Edit(field, _shown(getattr(case, field)), _shown(getattr(after, field)))
        for field in FIELDS
        if getattr(case, field) != getattr(after, field)
    )
    events = [replace(act.event(EventKind.EDITED, _describe(edits)), edits=edits)] if edits else []
    if moves(case, changes):
        events.append(_move(case, after, act))
        after = replace(after, closed_at=act.at if stage is Stage.CLOSED else None)
    return revised(_with_claim(case, after, act.at), *events) if events else Change(case)


def moves(case: Case, changes: Changes) -> bool:
    return _destination(case, changes) != (case.stage, case.resolution)


def refute(case: Case, why: str, act: Act) -> Change:
    """A person gives up the current hypothesis."""
    if case.duplicate_of is not None:
        raise InvalidError(f"Case {case.id} was merged into case {case.duplicate_of}. Refute it there.")
    if case.hypothesis is None and case.resolution is not Resolution.HARDENED:
        raise InvalidError(f"Case {case.id} has no hypothesis to refute. Set `hypothesis` first.")
    why = required_text("reason", why)
    after = replace(refuted(case, why, act.at), earlier_claim=None)  # no undo overrules a person
    return revised(after, act.event(EventKind.REFUTED, f"Refuted the hypothesis: {why}"))


def refuted(case: Case, why: str, at: datetime, upload: int | None = None) -> Case:
    """The case back in need of a hypothesis, with the one that failed kept."""
    hardened = case.resolution is Resolution.HARDENED
    hypothesis = (case.hardening if hardened else case.hypothesis) or ""
    seen_at = case.verification.fix.seen_at if case.verification else None
    kept = Refuted(hypothesis, why, at, case.fix_commit, case.fix_pull_request, seen_at, upload)
    after = replace(
        unclaimed(with_claim_saved(case)),
        refuted=(*case.refuted, kept),
        reopened=case.reopened + (case.claimed_at is not None),
        hypothesis=case.hypothesis if hardened else None,
        hardening=None,
        fix_commit=None,
        fix_pull_request=None,
    )
    return open_at(after, furthest_stage(after, case.stage))


def _destination(case: Case, changes: Changes) -> tuple[Stage, Resolution | None]:
    asked = changes.get("resolution")
    stage = changes.get("stage", Stage.CLOSED if asked else case.stage)
    if stage is Stage.CLOSED:
        return stage, changes.get("resolution", case.resolution)
    if asked:
        raise FieldError(
            f"Only a closed case has a resolution. Leave it out to move to {stage}.", "resolution"
        )
    return stage, None


def _require_evidence(case: Case) -> None:
    missing = missing_evidence(case, case.stage, case.resolution)
    if missing == ("duplicate_of",):
        raise FieldError("To close a case as a duplicate, merge it into the case that it repeats.", *missing)
    if missing:
        where = f"closed as {case.resolution}" if case.resolution else case.stage
        wanted = "; ".join(map(_wanted, missing))
        raise FieldError(f"A case that is {where} needs more evidence. Give {wanted}.", *missing)


def _wanted(name: str) -> str:
    prompt = FIELDS[name].prompt if name in FIELDS else "How it ended"
    return " or ".join(f"`{each}`" for each in (name, *stand_ins(name))) + f": {prompt}".lower()


def _with_claim(before: Case, after: Case, now: datetime) -> Case:
    """Starts verification, begins it again for another fix, or ends it."""
    if after.stage is not Stage.VERIFYING and after.resolution not in (Resolution.FIXED, Resolution.HARDENED):
        return unclaimed(after)
    same_fix = (before.fix_commit, before.fix_pull_request) == (after.fix_commit, after.fix_pull_request)
    return after if same_fix and before.claimed_at else replace(unclaimed(after), claimed_at=now)


def _move(before: Case, after: Case, act: Act) -> Event:
    if after.resolution is None:
        return act.event(EventKind.MOVED, f"Moved from {_words(before.stage)} to {_words(after.stage)}.")
    if after.resolution is Resolution.FIXED:
        return act.event(EventKind.CLOSED, "Closed as fixed by hand, unverified.")
    why = after.hardening if after.resolution is Resolution.HARDENED else after.reason
    return act.event(EventKind.CLOSED, f"Closed as {_words(after.resolution)}: {why}")


def _describe(edits: tuple[Edit, ...]) -> str:
    if [each.field for each in edits] == ["assignee"]:
        return f"Assigned to {edits[0].after}." if edits[0].after else "Unassigned."
    return f"Changed the {', '.join(_words(each.field) for each in edits)}."


def _words(name: str) -> str:
    return name.replace("_", " ")


def _shown(value: object) -> str | None:
    return None if value is None else str(value)
