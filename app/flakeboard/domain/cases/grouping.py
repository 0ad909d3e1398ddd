"""Which findings are one cause, and so one card."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence

from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.members import Member
from flakeboard.domain.cases.survey import Survey
from flakeboard.domain.findings import ClueKind


def ties_of_case(case: Case, survey: Survey) -> set[Hashable]:
    # Once a fix is claimed, the case is about the ways of failing that came before it.
    known = case.verification.signatures if case.verification else None
    return {tie for member in case.members for tie in ties_of(member, survey, known)}


def ties_of(member: Member, survey: Survey, signatures: Collection[int] | None = None) -> Iterator[Hashable]:
    """Members that have any tie in common share a case."""
    finding = member.finding
    if finding.resource is not None:
        yield finding.topic
        return
    yield finding.topic, member.name.family, member.other_signatures
    if not finding.kind.about_failures:
        return
    assessment = survey.assessment(member.test)
    # A clue lists only so many companions and need not be mutual, so each test offers its own end.
    reasons = None if signatures is None else set(map(survey.reason, signatures))
    own = {failure.signature for failure in assessment.failures}.difference(member.other_signatures)
    for reason in set(map(survey.reason, own)):
        if reasons is None or reason in reasons:
            yield "together", member.test, reason
    for companion in (t for clue in assessment.clues if clue.kind is ClueKind.TOGETHER for t in clue.tests):
        shared = _shared_reason(member, companion, survey)
        if shared is not None and (reasons is None or shared in reasons):
            yield "together", companion, shared


def _shared_reason(member: Member, companion: int, survey: Survey) -> int | None:
    """The reason that two tests had in most of the uploads in which both failed."""
    own = survey.flaking(member.test, member.other_signatures)
    theirs = survey.flaking(companion, member.other_signatures)
    alike = {
        reason: own.by_reason[reason] & theirs.by_reason[reason]
        for reason in own.by_reason.keys() & theirs.by_reason.keys()
    }
    if sum(map(len, alike.values())) <= len(own.uploads & theirs.uploads) / 2:
        return None
    return min(alike, key=lambda reason: (-len(alike[reason]), min(alike[reason], default=0)))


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
