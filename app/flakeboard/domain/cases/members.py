"""What a case is about: tests, each with the finding that put it there."""

from dataclasses import dataclass
from enum import StrEnum

from flakeboard.domain.findings import Assessment, Divergence, Hazard, HazardKind, Verdict
from flakeboard.domain.hazards.naming import covers
from flakeboard.domain.names import TestName
from flakeboard.domain.origin import Env


class FindingKind(StrEnum):
    """A verdict, a divergence or a hazard, under the same name."""

    FLAKY = "flaky"
    BROKEN = "broken"
    FAILS = "fails"
    SKIPPED = "skipped"
    MISSING = "missing"
    FASTER = "faster"
    HOLLOW = "hollow"
    WRITES_LIVE_STATE = "writes_live_state"
    READS_LIVE_STATE = "reads_live_state"
    LEAKS_STATE = "leaks_state"
    SHARED_SERVER = "shared_server"

    @property
    def about_failures(self) -> bool:
        return self in (FindingKind.FLAKY, FindingKind.BROKEN, FindingKind.FAILS)

    @property
    def is_hazard(self) -> bool:
        return self.name in HazardKind.__members__


FAILURES = "failures"
OPEN_BY_THEMSELVES = frozenset(
    {FindingKind.FLAKY, FindingKind.FAILS, FindingKind.HOLLOW, FindingKind.WRITES_LIVE_STATE}
)


@dataclass(frozen=True, slots=True)
class CaseFinding:
    """Copied from the analysis, because a case outlives the window in which its finding was made."""

    kind: FindingKind
    side: Env | None = None
    resource: str | None = None
    hosts: tuple[str, ...] = ()
    typical: float | None = None  # seconds for `faster` and assertions for `hollow`, on `side`
    healthy: float | None = None  # the same on the other side

    @property
    def topic(self) -> str:
        """Findings of one test with the same topic are one problem, seen in different ways."""
        if self.kind.about_failures:
            return FAILURES
        return f"{self.kind} {self.resource}" if self.resource else self.kind.value

    def covers(self, kind: str, resource: str | None) -> bool:
        """Whether it is about this hazard, alone or among others."""
        return bool(kind == self.kind and self.resource and resource and covers(self.resource, resource))


@dataclass(frozen=True, slots=True)
class Member:
    test: int
    name: TestName
    finding: CaseFinding
    other_signatures: tuple[int, ...] = ()  # ways of failing that belong to an earlier case
    renamed_from: int | None = None  # the test that joined the case, so that a rename can be undone

    @property
    def key(self) -> tuple[int, str]:
        return self.test, self.finding.topic


def findings_of(assessment: Assessment) -> list[CaseFinding]:
    """Everything that a case could be opened for, the most pressing first."""
    found = (
        [CaseFinding(FindingKind(assessment.verdict))]
        if assessment.verdict in (Verdict.FLAKY, Verdict.BROKEN)
        else []
    )
    found += [_of_divergence(divergence) for divergence in assessment.divergences]
    found += [
        CaseFinding(FindingKind(hazard.kind), resource=hazard.resource) for hazard in assessment.hazards
    ]
    return sorted(found, key=lambda each: (not each.kind.about_failures, each.kind not in OPEN_BY_THEMSELVES))


def _of_divergence(divergence: Divergence) -> CaseFinding:
    typical, healthy = divergence.ci_typical, divergence.local_typical
    if divergence.side is Env.LOCAL:
        typical, healthy = healthy, typical
    return CaseFinding(
        FindingKind(divergence.kind), divergence.side, None, divergence.hosts, typical, healthy
    )


def source_of(finding: CaseFinding, assessment: Assessment) -> Divergence | Hazard | None:
    """The divergence or hazard behind a finding, while the analysis still reports it."""
    for divergence in assessment.divergences:
        if divergence.kind.value == finding.kind.value and divergence.side is finding.side:
            return divergence
    for hazard in assessment.hazards:
        if finding.covers(hazard.kind, hazard.resource):
            return hazard
    return None
