"""Gathers what the last analysis found wrong with tests that pass."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from flakeboard.domain.cases.members import FindingKind, Member
from flakeboard.domain.findings import Divergence, DivergenceKind, Hazard, HazardKind
from flakeboard.domain.hazards.observations import parse_run_record
from flakeboard.domain.hazards.search import gravity
from flakeboard.domain.origin import Env
from flakeboard.domain.projects import Project
from flakeboard.domain.records import Test
from flakeboard.services.backend import Backend
from flakeboard.store import assessments, findings
from flakeboard.store.database import Transaction
from flakeboard.store.results import tests, upload_lists
from flakeboard.store.triage import case_lists
from flakeboard.store.triage.case_lists import OPEN_STAGES, CaseFilter, CaseOrder

UPLOADS_FOR_COVERAGE = 100  # the latest, on each side
_MOST_CASES = 1000


@dataclass(frozen=True, slots=True)
class TouchedResource:
    kind: HazardKind
    resource: str
    tests: list[tuple[Test, Hazard]]
    case: int | None


@dataclass(frozen=True, slots=True)
class ProbeCoverage:
    """How much of one side's latest uploads the probe saw."""

    env: Env
    uploads: int
    observed: int
    unobserved_producers: list[str]  # commonest first
    unseen: list[str]


@dataclass(frozen=True, slots=True)
class GreenButWrong:
    resources: list[TouchedResource]  # the gravest kind first, then by how many tests touch it
    hollow: list[tuple[Test, Divergence]]
    unconfirmed: list[tuple[Test, Divergence]]  # faster on one side, and not known to be hollow
    coverage: list[ProbeCoverage]
    case_of_hollow: dict[int, int]  # by test


def green_but_wrong(backend: Backend, project: Project) -> GreenButWrong:
    kinds = [kind.value for kind in (*HazardKind, DivergenceKind.HOLLOW, DivergenceKind.FASTER)]
    with backend.database.read() as tx:
        ids = sorted({finding.test for finding in findings.list_findings(tx, project.id, kinds)})
        named, assessed = tests.get_tests(tx, ids), assessments.get_assessments(tx, ids, brief=True)
        members = _in_open_cases(tx, project)
        coverage = [_coverage(tx, project, env) for env in Env]

    cases = {(member.finding.kind.value, member.finding.resource): case for member, case in members}
    case_of_hollow = {
        member.test: case for member, case in members if member.finding.kind is FindingKind.HOLLOW
    }
    touching = defaultdict(list)
    hollow, unconfirmed = [], []
    for test in (named[test_id] for test_id in ids):
        for hazard in assessed[test.id].hazards:
            touching[hazard.kind, hazard.resource].append((test, hazard))
        divergences = {divergence.kind: divergence for divergence in assessed[test.id].divergences}
        if DivergenceKind.HOLLOW in divergences:
            hollow.append((test, divergences[DivergenceKind.HOLLOW]))
        elif DivergenceKind.FASTER in divergences:
            unconfirmed.append((test, divergences[DivergenceKind.FASTER]))

    resources = [
        TouchedResource(kind, resource, found, cases.get((kind.value, resource)))
        for (kind, resource), found in touching.items()
    ]
    resources.sort(key=lambda each: (gravity(each.kind), -len(each.tests), each.resource))
    return GreenButWrong(resources, hollow, unconfirmed, coverage, case_of_hollow)


def _in_open_cases(tx: Transaction, project: Project) -> list[tuple[Member, int]]:
    """Each hazard and hollow test that has an open case, with that case's id."""
    wanted = CaseFilter(stages=OPEN_STAGES, kinds=(FindingKind.HOLLOW, *map(FindingKind, HazardKind)))
    listed = case_lists.list_cases(tx, project.id, wanted, CaseOrder.ID, _MOST_CASES)
    return [(member, case.id) for case in listed for member in case.members]


def _coverage(tx: Transaction, project: Project, env: Env) -> ProbeCoverage:
    sources = upload_lists.latest_uploads(tx, project.id, env, UPLOADS_FOR_COVERAGE)
    observed, unseen, producers = 0, set[str](), Counter[str]()
    for source in sources:
        record = parse_run_record(source.probe)
        if record and record.observed:
            observed += 1
            unseen.update(record.unseen)
        else:
            producers.update(source.producers)
    return ProbeCoverage(
        env, len(sources), observed, [name for name, _ in producers.most_common()], sorted(unseen)
    )
