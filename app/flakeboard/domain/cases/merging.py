"""Changes to which tests a case holds: opening, merging, splitting, renames, and undoing them.

Undoing a merge takes back only what is still as the merge left it, so work done since then stays.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import fields, replace

from flakeboard.domain.cases.case import (
    DISMISSALS,
    Authorship,
    Case,
    CaseHunt,
    Change,
    EventKind,
    MergeRecord,
    Resolution,
    SavedProgress,
    Stage,
    noted,
    open_at,
    revised,
    unclaimed,
    with_claim_saved,
)
from flakeboard.domain.cases.editing import furthest_stage, missing_evidence
from flakeboard.domain.cases.fields import DIAGNOSIS, FIX, FieldError
from flakeboard.domain.cases.members import Member
from flakeboard.domain.cases.verification.proof import Baseline, Check
from flakeboard.domain.names import TestName
from flakeboard.domain.wording import plural

_NAMES_SHOWN = 3


def opened(case_id: int, members: Sequence[Member], why: str, by: Authorship) -> Change:
    case = Case(case_id, tuple(members), opened_at=by.at, updated_at=by.at)
    return noted(case, by.event(EventKind.OPENED, why))


def joined(case: Case, members: Sequence[Member], by: Authorship) -> Change:
    event = by.event(EventKind.JOINED, f"Added {member_names(members)}.")
    return noted(replace(case, members=(*case.members, *members)), event)


def merge(case: Case, duplicate: Case, by: Authorship) -> tuple[Change, Change]:
    """Moves the duplicate's tests to `case`, with whatever is known there and not here."""
    _refuse_if_merged(case, "cases")
    _refuse_if_merged(duplicate, "cases")
    case = with_claim_saved(case)
    if case.resolution is Resolution.FIXED and not by.automatic:
        # The fix was not verified for the tests that are merged in.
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
    renamed = (member.renamed_from for member in case.members + duplicate.members if by.automatic)
    record = MergeRecord(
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
        closed_at=by.at,
        folded=None,
        decisions=(),
    )
    arrival = by.event(
        EventKind.MERGED, f"Merged case {duplicate.id} in, with {member_names(duplicate.members)}."
    )
    departure = by.event(EventKind.MERGED, f"Merged into case {case.id}.")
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


def split(case: Case, tests: Collection[int], new_id: int, by: Authorship) -> tuple[Change, Change]:
    """Moves some tests to a new case, which starts afresh: they are thought to have another cause."""
    _refuse_if_merged(case, "tests")
    if strangers := sorted(set(tests) - set(case.tests)):
        raise FieldError(f"Test {strangers[0]} is not in case {case.id}. Choose among its `tests`.", "tests")
    leaving = [member for member in case.members if member.test in tests]
    staying = tuple(member for member in case.members if member.test not in tests)
    if not leaving or not staying:
        raise FieldError("A split moves some of a case's tests. Choose at least one, and leave one.", "tests")

    moved = tuple(hunt for hunt in case.hunts if hunt.test in tests)
    rest = with_only(case, staying, tuple(hunt for hunt in case.hunts if hunt not in moved))
    departure = by.event(EventKind.SPLIT, f"Split {member_names(leaving)} off as case {new_id}.")
    arrival = by.event(EventKind.OPENED, f"Split from case {case.id}.")
    new = Case(new_id, tuple(leaving), by.at, by.at, hunts=moved, records=case.records)
    return (
        revised(rest, replace(departure, other_case=new_id)),
        noted(new, replace(arrival, other_case=case.id)),
    )


def _refuse_if_merged(case: Case, field: str) -> None:
    if case.duplicate_of is not None:
        raise FieldError(f"Case {case.id} was merged into case {case.duplicate_of}. Use that one.", field)


def with_only(case: Case, staying: tuple[Member, ...], hunts: tuple[CaseHunt, ...]) -> Case:
    rest = replace(case, members=staying, hunts=hunts)
    if missing_evidence(rest, rest.stage, rest.resolution):
        # Its stage rested on a hunt that is leaving.
        return replace(rest, reproduction=next(hunt.summary for hunt in case.hunts if hunt.failures))
    return rest


def member_names(members: Sequence[Member]) -> str:
    names = list({member.test: member.name.name for member in members}.values())
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {plural(more, 'other test')}" if more > 0 else "")


def unmerge(holder: Case, duplicate: Case, by: Authorship) -> tuple[Change, Change]:
    """`holder` has the duplicate's tests now. It may have got them through a further merge."""
    merge = duplicate.merge
    shared = merge.shared_tests if merge else ()
    never_left = tuple(member for member in duplicate.members if member.test in shared)
    moved = {_identity(member) for member in duplicate.members if member not in never_left}
    leaving = tuple(member for member in holder.members if _identity(member) in moved)
    staying = tuple(member for member in holder.members if member not in leaving)
    if not (leaving or never_left) or not staying:
        raise FieldError(
            f"Case {duplicate.id} was merged into case {holder.id}, whose tests have been regrouped since. "
            "Split the tests that you want from the case that holds them.",
            "stage",
        )

    asked = {(each.asked_at, each.question) for each in merge.questions} if merge else set()
    questions = tuple(each for each in holder.decisions if (each.asked_at, each.question) in asked)
    rest = replace(
        holder,
        decisions=tuple(each for each in holder.decisions if each not in questions),
        refuted=tuple(each for each in holder.refuted if each not in duplicate.refuted),
        replays=tuple(each for each in holder.replays if each not in duplicate.replays),
        records=tuple(each for each in holder.records if each not in duplicate.records),
    )
    if merge and holder.id == duplicate.duplicate_of:
        rest = _without_what_was_given(rest, merge)
    rest = with_only(rest, staying, tuple(hunt for hunt in holder.hunts if hunt not in duplicate.hunts))

    back = replace(
        duplicate,
        members=leaving + never_left,
        decisions=questions + duplicate.decisions,
        duplicate_of=None,
        merge=None,
    )
    back = _restored(back, merge.before) if merge else open_at(back, furthest_stage(back, Stage.FIXING))
    departure = by.event(EventKind.SPLIT, f"Gave {member_names(back.members)} back to case {back.id}.")
    arrival = by.event(EventKind.MOVED, f"Undid the merge into case {duplicate.duplicate_of}.")
    return (
        revised(rest, replace(departure, other_case=back.id)),
        revised(back, replace(arrival, other_case=duplicate.duplicate_of)),
    )


def reinstate_fix(case: Case, by: Authorship) -> Change:
    """Withdraws the last refutation, which rested on a test that has left the case.

    The runs since the fix are then weighed again, so a relapse of the case's own tests still refutes it.
    """
    saved = case.earlier_claim
    if saved is None or not case.refuted or case.resolution or any(getattr(case, name) for name in FIX):
        return Change(case)
    last = case.refuted[-1]
    hardened = saved.resolution is Resolution.HARDENED
    text = "hardening" if hardened else "hypothesis"
    if getattr(case, text):
        return Change(case)  # somebody has gone on to another
    after = replace(
        case,
        refuted=case.refuted[:-1],
        reopened=case.reopened - 1,
        hypothesis=case.hypothesis if hardened else last.hypothesis,
        hardening=last.hypothesis if hardened else case.hardening,
        fix_commit=last.fix_commit,
        fix_pull_request=last.fix_pull_request,
    )
    if set(case.progress.tests) > set(saved.tests) and not hardened:
        # Its proof says nothing of the tests that are still merged into it.
        saved = replace(saved, stage=Stage.VERIFYING, resolution=None, closed_at=None, verified=False)
    why = "Withdrew the refutation, which rested on a test that is no longer in this case."
    return revised(_restored(after, saved), by.event(EventKind.MOVED, why))


def close_again(case: Case, by: Authorship) -> Change:
    """A fixed case that a merge reopened closes as it was, once it is back to the tests that were proven."""
    saved = case.earlier_claim
    if (
        saved is None
        or saved.resolution is not Resolution.FIXED
        or saved.claimed_at != case.claimed_at
        or not set(case.progress.tests) <= set(saved.tests)
        or case.stage is Stage.CLOSED
    ):
        return Change(case)
    closed = replace(_restored(case, saved), earlier_claim=None)
    return revised(closed, by.event(EventKind.MOVED, "Closed again, as it was before the merge."))


def _identity(member: Member) -> tuple[int, str]:
    """A duplicate does not follow renames, so its tests are known by the ids that they joined it with."""
    return member.renamed_from or member.test, member.finding.topic


def _without_what_was_given(holder: Case, merge: MergeRecord) -> Case:
    holder = replace(holder, links=tuple(link for link in holder.links if link not in merge.links))
    if holder.stage is merge.moved_to:
        holder = replace(holder, stage=merge.moved_from)
    for name, given in merge.fields.items():
        cleared = replace(holder, **{name: None})  # type: ignore[arg-type]
        if str(getattr(holder, name)) == given and not missing_evidence(
            cleared, holder.stage, holder.resolution
        ):
            holder = cleared
    return holder


def _restored(case: Case, progress: SavedProgress) -> Case:
    values = {each.name: getattr(progress, each.name) for each in fields(progress) if each.name != "tests"}
    restored = replace(case, **values)
    if missing_evidence(restored, restored.stage, restored.resolution):  # somebody has cleared a field since
        return open_at(case, furthest_stage(case, Stage.FIXING))
    return restored


def follow_renames(case: Case, survivor: Callable[[int], int], names: Mapping[int, TestName]) -> Case:
    moved = {member.test: survivor(member.renamed_from or member.test) for member in case.members}
    if all(old == new for old, new in moved.items()):
        return case

    members: dict[tuple[int, str], Member] = {}
    for member in case.members:
        test, first = moved[member.test], member.renamed_from or member.test
        name = names.get(test, member.name)
        renamed = replace(member, test=test, name=name, renamed_from=None if first == test else first)
        members.setdefault(renamed.key, renamed)

    def ids(tests: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted({moved.get(test, test) for test in tests}))

    def baseline(old: Baseline) -> Baseline:
        return replace(old, tests=ids(old.tests), failing_tests=ids(old.failing_tests))

    def check(old: Check) -> Check:
        times = {moved.get(test, test): clean for test, clean in old.clean_times.items()}
        return replace(old, record=baseline(old.record), clean_times=times)

    verification = case.verification
    return replace(
        case,
        members=tuple(members.values()),
        records=tuple(map(baseline, case.records)),
        hunts=tuple(replace(each, test=moved.get(each.test, each.test)) for each in case.hunts),
        verification=verification and replace(verification, checks=tuple(map(check, verification.checks))),
    )
