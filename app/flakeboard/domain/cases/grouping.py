"""Which findings are one cause, and so one card.

Members that have a tie in common share a case. A close tie is one function, one resource, or failing
together. A loose tie is one error or one polluter, and never merges a case that somebody has worked on.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from flakeboard.domain.analysis.thresholds import OCCASIONS
from flakeboard.domain.cases.case import Case, Stage
from flakeboard.domain.cases.context import CaseContext
from flakeboard.domain.cases.members import Member, findings_of
from flakeboard.domain.findings import ClueKind, Standing


def ties_of_case(case: Case, context: CaseContext) -> set[Hashable]:
    # Once a fix is claimed, the case is about the ways of failing that came before it.
    known = case.verification.signatures if case.verification else None
    return {tie for member in case.members for tie in ties_of(member, context, known)}


def ties_of(
    member: Member, context: CaseContext, signatures: Collection[int] | None = None
) -> Iterator[Hashable]:
    finding = member.finding
    if finding.resource is not None:
        yield finding.topic
        return
    yield finding.topic, member.name.family, member.other_signatures
    if not finding.kind.about_failures:
        return
    assessment = context.assessment(member.test)
    # A clue lists only some companions and may be one-sided, so each test also yields a tie under its own id.
    reasons = None if signatures is None else set(map(context.reason, signatures))
    own = {failure.signature for failure in assessment.failures}.difference(member.other_signatures)
    for reason in set(map(context.reason, own)):
        if reasons is None or reason in reasons:
            yield "together", member.test, reason
    for companion in (t for clue in assessment.clues if clue.kind is ClueKind.TOGETHER for t in clue.tests):
        shared = _shared_reason(member, companion, context)
        if shared is not None and (reasons is None or shared in reasons):
            yield "together", companion, shared


def _shared_reason(member: Member, companion: int, context: CaseContext) -> int | None:
    """The reason that two tests had in most of the uploads in which both failed."""
    own = context.flaky_failures(member.test, member.other_signatures)
    theirs = context.flaky_failures(companion, member.other_signatures)
    alike = {
        reason: own.by_reason[reason] & theirs.by_reason[reason]
        for reason in own.by_reason.keys() & theirs.by_reason.keys()
    }
    if sum(map(len, alike.values())) <= len(own.uploads & theirs.uploads) / 2:
        return None
    return min(alike, key=lambda reason: (-len(alike[reason]), min(alike[reason], default=0)))


def loose_ties_of_case(case: Case, context: CaseContext) -> set[Hashable]:
    """One error at most, so that a test with a flake of its own does not chain two causes together."""
    if case.stage is Stage.CLOSED:
        return set()  # a new flake must not be hidden in a closed case
    ties = {tie for member in case.members for tie in _polluter_ties(member, context)}
    ties.update(("victim", test) for hunt in case.hunts for test in hunt.victims)
    error = _shared_error(case.members, context)
    is_known = case.verification is None or error in case.verification.signatures
    return ties | {("error", error)} if error is not None and is_known else ties


def loose_ties_of(member: Member, context: CaseContext) -> set[Hashable]:
    error = _shared_error([member], context)
    return {*_polluter_ties(member, context), *([] if error is None else [("error", error)])}


def _polluter_ties(member: Member, context: CaseContext) -> Iterator[Hashable]:
    if member.finding.kind.about_failures and not member.other_signatures:
        yield "victim", member.test
        clues = context.assessment(member.test).clues
        yield from (("suspects", clue.tests) for clue in clues if clue.kind is ClueKind.ORDER)


def _errors(member: Member, context: CaseContext) -> Counter[int]:
    failures = context.assessment(member.test).failures if member.finding.kind.about_failures else ()
    counted = (each.signature for each in failures if each.standing is Standing.COUNTED)
    return Counter(signature for signature in counted if signature not in member.other_signatures)


def _shared_error(members: Iterable[Member], context: CaseContext) -> int | None:
    """The error behind over half of the failures of the most members, if it names a cause."""
    usual, names = Counter[int](), {}
    for member in members:
        errors = _errors(member, context)
        for signature in (each for each, times in errors.items() if 2 * times > errors.total()):
            usual[signature] += 1
            names[signature] = member.name.name
    if not usual:
        return None
    error = max(usual, key=lambda each: (usual[each], context.names_a_cause(each, names[each])))
    return error if context.names_a_cause(error, names[error]) else None


def stray_tests(case: Case, context: CaseContext) -> set[int]:
    """Tests that a shared error brought here, and that have since shown a flake of their own."""
    if case.touched_at or case.stage is not Stage.DETECTED or len(case.tests) == 1:
        return set()
    if (error := _shared_error(case.members, context)) is None:
        return set()
    ties = [{*ties_of(member, context), *loose_ties_of(member, context)} for member in case.members]
    for group in connected(ties):
        members = [case.members[position] for position in group]
        errors = sum((_errors(member, context) for member in members), Counter[int]())
        if errors.total() - errors[error] >= OCCASIONS and not any(
            ("error", error) in ties[at] for at in group
        ):
            return {member.test for member in members}
    return set()


def resources_worked_on(cases: Iterable[Case]) -> set[str]:
    touched = (case for case in cases if case.touched_at and case.duplicate_of is None)
    return {member.finding.resource for case in touched for member in case.members if member.finding.resource}


def follow_resources(case: Case, context: CaseContext) -> Case:
    """A case about a file becomes one about its folder or pattern, once the analysis reports that."""
    if case.touched_at or case.stage is Stage.CLOSED or case.lead.finding.resource is None:
        return case
    members: dict[tuple[int, str], Member] = {}
    for member in case.members:
        own, found = member.finding, findings_of(context.assessment(member.test))
        wider = (each for each in found if own not in found and each.covers(own.kind, own.resource))
        followed = replace(member, finding=next(wider, own))
        members.setdefault(followed.key, followed)
    return replace(case, members=tuple(members.values()))


def connected(ties: Sequence[set[Hashable]]) -> list[list[int]]:
    """The positions of `ties`, in groups that are tied directly or through others."""
    holders = defaultdict(list)
    for position, own in enumerate(ties):
        for tie in own:
            holders[tie].append(position)
    groups: list[list[int]] = []
    placed: set[int] = set()
    for start in range(len(ties)):
        if start in placed:
            continue
        group = [start]
        placed.add(start)
        for position in group:
            reached = {other for tie in ties[position] for other in holders.pop(tie, ())} - placed
            placed |= reached
            group.extend(reached)
        groups.append(sorted(group))
    return groups
