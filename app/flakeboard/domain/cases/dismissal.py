"""When a dismissed case comes back, and when the allow-list dismisses one."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from flakeboard.domain.cases.case import Case, EventKind, Resolution, Stage
from flakeboard.domain.cases.change import Act, Change, open_at, revised
from flakeboard.domain.cases.members import Member
from flakeboard.domain.cases.odds import chance_of_so_few
from flakeboard.domain.cases.sightings import Sight, sightings_of
from flakeboard.domain.cases.stages import furthest_stage
from flakeboard.domain.cases.summary import last_seen
from flakeboard.domain.cases.survey import Survey
from flakeboard.domain.findings import Share
from flakeboard.domain.hazards.resources import matches
from flakeboard.domain.wording import plural

FEWEST_FAILURES = 3
TIMES_WORSE = 2
# Strict, because the question is put again after every run.
CHANCE_OF_BAD_LUCK = 0.001
# A turn for the worse is also looked for in the latest runs alone, where a long calm cannot hide it.
RECENT_RUNS = 30

_ALLOWED = "The project's allow-list covers this resource."


def heed_allow_list(case: Case, survey: Survey) -> Change:
    """Closes a case on which no work has begun when its resource is allowed, and undoes that."""
    resources = [member.finding.resource for member in case.members]
    allowed = all(resource is not None and matches(resource, survey.allowed) for resource in resources)
    act = Act(survey.now, automatic=True)
    if allowed and not case.allowed and case.stage is Stage.DETECTED:
        closed = replace(case, stage=Stage.CLOSED, resolution=Resolution.ACCEPTED, closed_at=act.at)
        event = act.event(EventKind.CLOSED, f"Closed as accepted: {_ALLOWED}")
        return revised(replace(closed, reason=_ALLOWED, allowed=True, folded=None), event)
    if case.allowed and not allowed:
        case = replace(case, allowed=False)
        if case.reason == _ALLOWED:
            event = act.event(EventKind.RETURNED, "Returned, because its resource is no longer allowed.")
            return revised(open_at(case, Stage.DETECTED), event)
    return Change(case)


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
    seen = last_seen(case, survey)
    if seen is None or seen in (case.summary.last_seen_at, case.weighed_until):
        return Change(case)
    # A test that was said to be gone has no rate to be worse than.
    removed = case.resolution is Resolution.REMOVED
    then = None if removed else case.summary.share
    for member in case.members:
        if member.finding.kind.is_hazard and not removed:
            continue  # there or not, and so never worse
        if worse := _worse_stretch(then, _since_dismissal(case, member, survey)):
            evidence = f"{member.name.name} in {worse[0]} of {plural(worse[1], 'run')} since it was dismissed"
            before = f", against {then.count} of {then.runs:,} before" if then else ""
            act = Act(survey.now, automatic=True)
            event = act.event(EventKind.RETURNED, f"Returned on worse evidence: {evidence}{before}.")
            return revised(open_at(case, furthest_stage(case, Stage.FIXING)), event)
    return Change(replace(case, weighed_until=seen))


def _since_dismissal(case: Case, member: Member, survey: Survey) -> list[bool]:
    """Whether each run showed the finding. Old runs that arrive late, and stale branches, are no news."""
    known_until = case.summary.last_seen_at
    shown = []
    for each in sightings_of(member, survey):
        upload = each.execution.upload
        if (
            each.sight in (Sight.SHOWN, Sight.AWAY)
            and upload.received_at > (case.closed_at or case.updated_at)
            and (known_until is None or upload.at > known_until)
            and member.finding.side in (None, upload.origin.env)
            and (
                case.resolution is not Resolution.REMOVED or survey.codebase.on_default_branch(upload.origin)
            )
        ):
            shown.append(each.sight is Sight.SHOWN)
    return shown


def _worse_stretch(then: Share | None, shown: Sequence[bool]) -> tuple[int, int] | None:
    """Failures and runs. It asks after every failure, so the answer is the same whenever it is called."""
    so_far = [0, *accumulate(shown)]
    for end in (index + 1 for index, failed in enumerate(shown) if failed):
        for start in (0, max(0, end - RECENT_RUNS)):
            if clearly_worse(then, so_far[end] - so_far[start], end - start):
                return so_far[end] - so_far[start], end - start
    return None
