"""Taking back a merge, and the harm that a merge or a join did to a fix.

Only what is still as the merge left it is taken back, so work done since then stays.
"""

from dataclasses import fields, replace

from flakeboard.domain.cases.case import Case, EventKind, Merge, Progress, Resolution, Stage
from flakeboard.domain.cases.change import Act, Change, open_at, revised
from flakeboard.domain.cases.fields import FIX, FieldError
from flakeboard.domain.cases.members import Member
from flakeboard.domain.cases.membership import listed, without
from flakeboard.domain.cases.stages import furthest_stage, missing_evidence


def unmerge(holder: Case, duplicate: Case, act: Act) -> tuple[Change, Change]:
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
    rest = without(rest, staying, tuple(hunt for hunt in holder.hunts if hunt not in duplicate.hunts))

    back = replace(
        duplicate,
        members=leaving + never_left,
        decisions=questions + duplicate.decisions,
        duplicate_of=None,
        merge=None,
    )
    back = _at(back, merge.before) if merge else open_at(back, furthest_stage(back, Stage.FIXING))
    departure = act.event(EventKind.SPLIT, f"Gave {listed(back.members)} back to case {back.id}.")
    arrival = act.event(EventKind.MOVED, f"Undid the merge into case {duplicate.duplicate_of}.")
    return (
        revised(rest, replace(departure, other_case=back.id)),
        revised(back, replace(arrival, other_case=duplicate.duplicate_of)),
    )


def reinstate_fix(case: Case, act: Act) -> Change:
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
    return revised(_at(after, saved), act.event(EventKind.MOVED, why))


def close_again(case: Case, act: Act) -> Change:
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
    closed = replace(_at(case, saved), earlier_claim=None)
    return revised(closed, act.event(EventKind.MOVED, "Closed again, as it was before the merge."))


def _identity(member: Member) -> tuple[int, str]:
    """A duplicate does not follow renames, so its tests are known by the ids that they joined it with."""
    return member.renamed_from or member.test, member.finding.topic


def _without_what_was_given(holder: Case, merge: Merge) -> Case:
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


def _at(case: Case, progress: Progress) -> Case:
    values = {each.name: getattr(progress, each.name) for each in fields(progress) if each.name != "tests"}
    restored = replace(case, **values)
    if missing_evidence(restored, restored.stage, restored.resolution):  # somebody has cleared a field since
        return open_at(case, furthest_stage(case, Stage.FIXING))
    return restored
