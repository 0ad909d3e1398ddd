"""Which findings are one cause, and so one card."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

from flakeboard.domain.cases.members import Member
from flakeboard.domain.cases.survey import Survey
from flakeboard.domain.findings import ClueKind, Standing


def ties_of(member: Member, survey: Survey) -> Iterator[Hashable]:
    """Members that have any tie in common share a case."""
    finding = member.finding
    if finding.resource is not None:
        yield finding.topic
        return
    yield finding.topic, member.name.family, member.other_signatures
    if not finding.kind.about_failures:
        return
    assessment = survey.assessment(member.test)
    companions = [test for clue in assessment.clues if clue.kind is ClueKind.TOGETHER for test in clue.tests]
    if not companions:
        return
    for companion in companions:
        signature = _shared_signature(member, companion, survey)
        if signature is not None:
            # Both ends, because a clue lists only so many companions and need not be mutual.
            yield "together", member.test, signature
            yield "together", companion, signature


def _shared_signature(member: Member, companion: int, survey: Survey) -> int | None:
    """The signature that two tests had in most of the uploads in which both failed."""
    own, theirs = (
        {
            failure.upload: failure.signature
            for failure in survey.assessment(test).failures
            if failure.standing is Standing.COUNTED and failure.signature not in member.other_signatures
        }
        for test in (member.test, companion)
    )
    both = own.keys() & theirs.keys()
    alike = Counter(
        own[upload]
        for upload in sorted(both)
        if own[upload] == theirs[upload] and survey.is_telling(own[upload])
    )
    return alike.most_common(1)[0][0] if alike.total() > len(both) / 2 else None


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
