"""Everything that happens to a project's cases by itself after a pass of the analysis."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from flakeboard.domain.cases.case import DISMISSALS, Case, Stage
from flakeboard.domain.cases.change import Act, Change
from flakeboard.domain.cases.dismissal import heed_allow_list, reconsider
from flakeboard.domain.cases.grouping import (
    connected,
    follow_resources,
    loose_ties_of,
    loose_ties_of_case,
    stray_tests,
    ties_of,
    ties_of_case,
)
from flakeboard.domain.cases.members import (
    FAILURES,
    OPEN_BY_THEMSELVES,
    CaseFinding,
    FindingKind,
    Member,
    findings_of,
)
from flakeboard.domain.cases.membership import joined, merge, opened, split
from flakeboard.domain.cases.memory import remembering
from flakeboard.domain.cases.renames import follow_renames
from flakeboard.domain.cases.sightings import Sighting
from flakeboard.domain.cases.summary import headline, summarised
from flakeboard.domain.cases.survey import Survey
from flakeboard.domain.cases.verification import follow
from flakeboard.domain.findings import Verdict
from flakeboard.domain.reading import Outcome


class _Docket:
    """The cases as they change during one pass."""

    def __init__(self, cases: Iterable[Case], next_id: int, survey: Survey) -> None:
        self.changes = {case.id: Change(case) for case in cases}
        self.next_id = next_id
        self.survey = survey
        self.act = Act(survey.now, automatic=True)

    @property
    def cases(self) -> list[Case]:
        return [change.case for change in self.changes.values() if change.case.duplicate_of is None]

    def apply(self, change: Change) -> Case:
        earlier = self.changes.get(change.case.id)
        self.changes[change.case.id] = earlier.then(change) if earlier else change
        return change.case

    def open(self, members: Sequence[Member], why: str) -> None:
        self.apply(opened(self.next_id, members, why, self.act))
        self.next_id += 1


def upkeep(cases: Sequence[Case], next_id: int, survey: Survey) -> list[Change]:
    """Opens, groups, verifies, reopens and folds. Returns only the cases that changed."""
    renamed = (follow_renames(case, survey.joins.survivor, survey.history.names) for case in cases)
    docket = _Docket((follow_resources(case, survey) for case in renamed), next_id, survey)
    _split_off_strays(docket)
    _group(docket, _without_a_case(docket))

    novel: list[Sighting] = []
    for case in [docket.apply(heed_allow_list(each, survey)) for each in docket.cases]:
        if case.resolution in DISMISSALS:
            docket.apply(reconsider(case, survey))
        else:
            followed = follow(case, survey)
            docket.apply(followed.change)
            novel += followed.novel
    if newcomers := _failing_anew(docket, novel):
        _group(docket, newcomers)

    before = {case.id: case for case in cases}
    for case in docket.cases:
        was = before.get(case.id)
        stays_closed = case.stage is Stage.CLOSED and was is not None and was.stage is Stage.CLOSED
        if not stays_closed or case.summary.outdated:
            docket.apply(Change(remembering(summarised(case, survey), was, survey)))
    return [change for change in docket.changes.values() if change.case != before.get(change.case.id)]


def _without_a_case(docket: _Docket) -> list[Member]:
    taken = defaultdict(list)
    for case in docket.cases:
        for member in case.members:
            taken[member.test].append(member.finding)
    found = []
    for test, assessment in sorted(docket.survey.analysis.assessments.items()):
        if assessment.verdict is Verdict.STABLE and not (assessment.divergences or assessment.hazards):
            continue  # as are the thousands that an outage hit
        for finding in findings_of(assessment):
            if finding.kind in OPEN_BY_THEMSELVES and not any(
                each.topic == finding.topic or each.covers(finding.kind, finding.resource)
                for each in taken[test]
            ):
                taken[test].append(finding)
                found.append((test, finding))
    history = docket.survey.history
    history.fetch_names(test for test, _ in found)
    return [Member(test, history.names[test], finding) for test, finding in found]


def _failing_anew(docket: _Docket, novel: Sequence[Sighting]) -> list[Member]:
    """Tests that are flaky, since their fix, in a way that none of their cases is about."""
    cases_of = defaultdict(list)
    for case in docket.cases if novel else ():
        for member in case.members:
            if member.finding.topic == FAILURES:
                cases_of[member.test].append(case)
    by_test: dict[int, dict[int, Sighting]] = defaultdict(dict)
    for each in novel:
        by_test[each.test][each.execution.upload.id] = each

    found = []
    for test, sightings in sorted(by_test.items()):
        verifications = [case.verification for case in cases_of[test] if case.verification]
        if (
            len(verifications) < len(cases_of[test])
            or docket.survey.assessment(test).verdict is not Verdict.FLAKY
        ):
            continue
        known = {signature for each in verifications for signature in each.signatures}
        new = [each.execution for each in sightings.values() if known.isdisjoint(each.signatures)]
        # The verdict may rest on the old failures alone, and one new failure may be a plain regression.
        if len(new) > 1 or any(execution.last is Outcome.PASSED for execution in new):
            name = docket.survey.history.names[test]
            found.append(Member(test, name, CaseFinding(FindingKind.FLAKY), tuple(sorted(known))))
    return found


def _split_off_strays(docket: _Docket) -> None:
    for stored in docket.cases:
        case = stored
        while tests := stray_tests(case, docket.survey):
            rest, new = split(case, tests, docket.next_id, docket.act)
            case = docket.apply(rest)
            docket.apply(new)
            docket.next_id += 1


def _group(docket: _Docket, newcomers: Sequence[Member]) -> None:
    """Gives each newcomer a case, and merges cases that turn out to be one while nobody has touched them."""
    survey = docket.survey
    unplaced = []
    ties = [set(ties_of(member, survey)) for member in newcomers]
    for related, arriving in _groups(docket, ties_of_case, newcomers, ties):
        if not related:
            unplaced += arriving
            continue
        home = _merged(docket, related)
        if arriving:
            docket.apply(joined(home, arriving, docket.act))

    ties = [{*ties_of(member, survey), *loose_ties_of(member, survey)} for member in unplaced]
    for related, arriving in _groups(docket, loose_ties_of_case, unplaced, ties):
        homes = [case for case in related if case.touched_at]
        if untouched := [case for case in related if not case.touched_at]:
            homes.append(_merged(docket, untouched))
        if arriving and homes:
            docket.apply(joined(homes[0], arriving, docket.act))
        elif arriving:
            why = headline(arriving[0], survey.assessment(arriving[0].test))
            if arriving[0].other_signatures:
                why = "It is flaky in a new way since the fix for its earlier case."
            docket.open(arriving, f"Opened. {why}".strip())


def _groups(
    docket: _Docket,
    case_ties: Callable[[Case, Survey], set[Hashable]],
    newcomers: Sequence[Member],
    ties: list[set[Hashable]],
) -> Iterator[tuple[list[Case], list[Member]]]:
    cases = docket.cases
    for group in connected([case_ties(case, docket.survey) for case in cases] + ties):
        related = [cases[position] for position in group if position < len(cases)]
        yield related, [newcomers[position - len(cases)] for position in group if position >= len(cases)]


def _merged(docket: _Docket, related: Sequence[Case]) -> Case:
    """The case that stands for them all, with the untouched ones merged into it if it is open."""
    home = min(related, key=lambda case: (case.stage is Stage.CLOSED, case.touched_at is None, case.id))
    for other in related:
        if other.id != home.id and other.touched_at is None and home.stage is not Stage.CLOSED:
            kept, gone = merge(home, other, docket.act)
            home = docket.apply(kept)
            docket.apply(gone)
    return home
