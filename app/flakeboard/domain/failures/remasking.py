"""Carries cases and quarantines over to a new masking, under which one signature may become several."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from flakeboard.domain.cases.case import Case, SavedProgress
from flakeboard.domain.cases.verification.proof import Baseline, Verification
from flakeboard.domain.failures.signatures import NO_DETAILS
from flakeboard.domain.quarantine.record import Quarantine, Signature


@dataclass(frozen=True, slots=True)
class Remasked:
    """One failed attempt."""

    upload: int
    old: Signature
    new: Signature


def remasked_case(case: Case, failures_of: Callable[[int], Iterable[Remasked]]) -> Case:
    """Each signature is replaced by all those that its failures now have, so that no relapse is missed."""
    successors = defaultdict(set)
    for test in case.tests:
        for failure in failures_of(test):
            successors[failure.old.id].add(failure.new.id)

    def ids(old: Iterable[int]) -> tuple[int, ...]:
        return tuple(sorted({new for each in old for new in successors.get(each, {each})}))

    def record(old: Baseline) -> Baseline:
        return replace(old, signatures=ids(old.signatures))

    def verification(old: Verification | None) -> Verification | None:
        return old and replace(
            old,
            checks=tuple(replace(check, record=record(check.record)) for check in old.checks),
            new_signatures=ids(old.new_signatures),
        )

    def progress(old: SavedProgress) -> SavedProgress:
        return replace(old, verification=verification(old.verification))

    members = tuple(replace(member, other_signatures=ids(member.other_signatures)) for member in case.members)
    return replace(
        case,
        members=members,
        records=tuple(map(record, case.records)),
        verification=verification(case.verification),
        earlier_claim=case.earlier_claim and progress(case.earlier_claim),
        merge=case.merge and replace(case.merge, before=progress(case.merge.before)),
    )


def remasked_quarantine(
    quarantine: Quarantine, failures: Collection[Remasked], preferred: Sequence[Collection[int]]
) -> Quarantine:
    """An old signature may also have fitted a real failure, so only some of its failures pass theirs on.

    Each set of `preferred` uploads in turn narrows them down, unless it would leave none. A signature that
    has no failure left stays as it is.
    """
    signatures: list[Signature] = []
    for old in quarantine.signatures:
        its = [failure for failure in failures if failure.old.text == old.text]
        for uploads in preferred:
            its = [failure for failure in its if failure.upload in uploads] or its
        signatures += [failure.new for failure in its] or [old]
    return replace(quarantine, signatures=tuple(s for s in dict.fromkeys(signatures) if s.text != NO_DETAILS))
