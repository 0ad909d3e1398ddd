"""Opening, merging and splitting cases. `undoing` takes a merge back."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from flakeboard.domain.cases.case import DISMISSALS, Case, CaseHunt, EventKind, Merge, Resolution, Stage
from flakeboard.domain.cases.change import Act, Change, noted, revised, unclaimed, with_claim_saved
from flakeboard.domain.cases.fields import DIAGNOSIS, FIX, FieldError
from flakeboard.domain.cases.members import Member
from flakeboard.domain.cases.stages import furthest_stage, missing_evidence
from flakeboard.domain.wording import plural

_NAMES_SHOWN = 3


def opened(case_id: int, members: Sequence[Member], why: str, act: Act) -> Change:
    case = Case(case_id, tuple(members), opened_at=act.at, updated_at=act.at)
    return noted(case, act.event(EventKind.OPENED, why))


def joined(case: Case, members: Sequence[Member], act: Act) -> Change:
    event = act.event(EventKind.JOINED, f"Added {listed(members)}.")
    return noted(replace(case, members=(*case.members, *members)), event)


def merge(case: Case, duplicate: Case, act: Act) -> tuple[Change, Change]:
    """Moves the duplicate's tests to `case`, with whatever is known there and not here."""
    _refuse_if_merged(case, "cases")
    _refuse_if_merged(duplicate, "cases")
    case = with_claim_saved(case)
    if case.resolution is Resolution.FIXED and not act.automatic:
        # Its proof says nothing of the tests that arrive.
        case = replace(case, stage=Stage.VERIFYING, resolution=None, closed_at=None, verified=False)

    here = {member.key for member in case.members}
    urls = {link.url for link in case.links}
    links = tuple(link for link in duplicate.links if link.url not in urls)
    given = _given(case, duplicate)
    kept = replace(
        case,
        members=case.members + tuple(member for member in duplicate.members if member.key not in here),
        links=case.links + links,
        decisions=case.decisions + duplicate.decisions,
        refuted=duplicate.refuted + case.refuted,  # the last is taken for this case's own latest fix
        hunts=case.hunts + duplicate.hunts,
        replays=case.replays + duplicate.replays,
        records=case.records + duplicate.records,
        **{name: getattr(duplicate, name) for name in given},
    )
    reached = furthest_stage(kept, min(duplicate.stage, Stage.FIXING, key=lambda stage: stage.rank))
    if reached.rank > kept.stage.rank:
        kept = replace(kept, stage=reached)
    renamed = (member.renamed_from for member in case.members + duplicate.members if act.automatic)
    record = Merge(
        before=duplicate.progress,
        fields={name: str(getattr(duplicate, name)) for name in given},
        links=links,
        questions=duplicate.decisions,
        shared_tests=tuple(member.test for member in duplicate.members if member.key in here),
        moved_from=case.stage,
        moved_to=kept.stage,
        joined_tests=tuple(filter(None, renamed)),
    )
    gone = replace(
        unclaimed(duplicate),
        stage=Stage.CLOSED,
        resolution=Resolution.DUPLICATE,
        duplicate_of=case.id,
        merge=record,
        closed_at=act.at,
        folded=None,
        decisions=(),
    )
    arrival = act.event(EventKind.MERGED, f"Merged case {duplicate.id} in, with {listed(duplicate.members)}.")
    departure = act.event(EventKind.MERGED, f"Merged into case {case.id}.")
    return (
        revised(kept, replace(arrival, other_case=duplicate.id)),
        revised(gone, replace(departure, other_case=case.id)),
    )


def _given(case: Case, duplicate: Case) -> list[str]:
    # The fix comes with its hypothesis, but a person has to claim it for the tests that were here.
    has_own_fix = any(getattr(case, name) for name in ("hypothesis", *FIX))
    return [
        name
        for name in ("assignee", *DIAGNOSIS)
        if getattr(duplicate, name) and not getattr(case, name) and not (name in FIX and has_own_fix)
    ]


def merge_warnings(case: Case, duplicates: Sequence[Case]) -> list[str]:
    """What a person should know before merging them into `case`."""
    warnings = []
    if case.resolution in DISMISSALS:
        warnings.append(f"#{case.id} was dismissed. What you merge into it leaves the board with it.")
    elif case.claimed_at:
        state = "is closed" if case.resolution else "is verifying a fix"
        reopens = "It goes back to Verifying. " if case.resolution is Resolution.FIXED else ""
        warnings.append(
            f"#{case.id} {state}. {reopens}Its fix then has to hold for the tests that arrive, "
            "and is refuted if one of them has failed with it in place."
        )
    warnings += [
        f"#{each.id} has a fix of its own, which is no longer watched once it is merged."
        for each in duplicates
        if each.claimed_at
    ]
    return warnings


def split(case: Case, tests: Collection[int], new_id: int, act: Act) -> tuple[Change, Change]:
    """Moves some tests to a new case, which starts afresh: they are thought to have another cause."""
    _refuse_if_merged(case, "tests")
    if strangers := sorted(set(tests) - set(case.tests)):
        raise FieldError(f"Test {strangers[0]} is not in case {case.id}. Choose among its `tests`.", "tests")
    leaving = [member for member in case.members if member.test in tests]
    staying = tuple(member for member in case.members if member.test not in tests)
    if not leaving or not staying:
        raise FieldError("A split moves some of a case's tests. Choose at least one, and leave one.", "tests")

    moved = tuple(hunt for hunt in case.hunts if hunt.test in tests)
    rest = without(case, staying, tuple(hunt for hunt in case.hunts if hunt not in moved))
    departure = act.event(EventKind.SPLIT, f"Split {listed(leaving)} off as case {new_id}.")
    arrival = act.event(EventKind.OPENED, f"Split from case {case.id}.")
    new = Case(new_id, tuple(leaving), act.at, act.at, hunts=moved, records=case.records)
    return (
        revised(rest, replace(departure, other_case=new_id)),
        noted(new, replace(arrival, other_case=case.id)),
    )


def _refuse_if_merged(case: Case, field: str) -> None:
    if case.duplicate_of is not None:
        raise FieldError(f"Case {case.id} was merged into case {case.duplicate_of}. Use that one.", field)


def without(case: Case, staying: tuple[Member, ...], hunts: tuple[CaseHunt, ...]) -> Case:
    rest = replace(case, members=staying, hunts=hunts)
    if missing_evidence(rest, rest.stage, rest.resolution):
        # Its stage rested on a hunt that is leaving.
        return replace(rest, reproduction=next(hunt.summary for hunt in case.hunts if hunt.failures))
    return rest


def listed(members: Sequence[Member]) -> str:
    names = list({member.test: member.name.name for member in members}.values())
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {plural(more, 'other test')}" if more > 0 else "")
