"""When a dismissed case comes back."""

from dataclasses import replace

from flakeboard.domain.cases.case import Case, EventKind, Resolution, Stage
from flakeboard.domain.cases.change import Act, Change, count_of, open_at, revised
from flakeboard.domain.cases.odds import chance_of_so_few
from flakeboard.domain.cases.sightings import Sight, sightings_of
from flakeboard.domain.cases.stages import furthest_stage
from flakeboard.domain.cases.summary import last_seen
from flakeboard.domain.cases.survey import Survey
from flakeboard.domain.findings import Share

FEWEST_FAILURES = 3
TIMES_WORSE = 2
# Strict, because the question is put again after every run.
CHANCE_OF_BAD_LUCK = 0.001
# A turn for the worse is also looked for in the latest runs alone, where a long calm cannot hide it.
RECENT_RUNS = 30


def clearly_worse(then: Share | None, failures: int, runs: int) -> bool:
    if failures < FEWEST_FAILURES:
        return False
    if then is None or then.runs == 0:
        return True
    return (
        failures / runs >= TIMES_WORSE * then.count / then.runs
        and chance_of_so_few(then.count, then.runs, failures, runs) < CHANCE_OF_BAD_LUCK
    )


def reconsider(case: Case, survey: Survey) -> Change:
    """Compares the runs since the dismissal with the card that was dismissed."""
    seen, dismissed_at = last_seen(case, survey), case.closed_at
    known_until = case.summary.last_seen_at
    if seen is None or dismissed_at is None or (known_until is not None and seen <= known_until):
        return Change(case)
    # A test that was said to be gone has no rate to be worse than.
    then = None if case.resolution is Resolution.REMOVED else case.summary.share
    for member in case.members:
        if member.finding.kind.is_hazard and case.resolution is not Resolution.REMOVED:
            continue  # there or not, and so never worse
        shown = [
            each.sight is Sight.SHOWN
            for each in sightings_of(member, survey)
            if each.sight in (Sight.SHOWN, Sight.AWAY)
            and each.execution.upload.received_at > dismissed_at
            and (known_until is None or each.execution.upload.at > known_until)
            and member.finding.side in (None, each.execution.upload.origin.env)
            and (then or survey.codebase.on_default_branch(each.execution.upload.origin))
        ]
        for runs in (shown, shown[-RECENT_RUNS:]):
            if clearly_worse(then, sum(runs), len(runs)):
                return _returned(
                    case, f"{member.name.name} in {sum(runs)} of {count_of(len(runs), 'run')}", then, survey
                )
    return Change(case)


def _returned(case: Case, evidence: str, then: Share | None, survey: Survey) -> Change:
    before = f", against {then.count} of {then.runs:,} before" if then else ""
    event = Act(survey.now, automatic=True).event(
        EventKind.RETURNED, f"Returned on worse evidence: {evidence} since it was dismissed{before}."
    )
    return revised(replace(open_at(case, furthest_stage(case, Stage.FIXING)), folded=None), event)
