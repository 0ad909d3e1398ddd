"""What hunts add to a case: a reproduction before the fix, and proof after it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from flakeboard.domain.cases.case import (
    DISMISSALS,
    Authorship,
    Case,
    CaseHunt,
    CaseReplay,
    Change,
    EventKind,
    Stage,
    noted,
    open_at,
    revised,
)
from flakeboard.domain.cases.verification.proof import Baseline, ReplayProgress
from flakeboard.domain.findings import RunCondition
from flakeboard.domain.origin import Origin
from flakeboard.domain.significance import clean_runs_needed
from flakeboard.domain.wording import plural


def attach(case: Case, hunt: CaseHunt, by: Authorship) -> Change:
    if any(each.id == hunt.id for each in case.hunts):
        return Change(case)
    case = replace(case, hunts=(*case.hunts, hunt))
    hunted = replace(by.event(EventKind.HUNTED, hunt.summary), hunt=hunt.id)
    if hunt.failures and (case.stage is Stage.DETECTED or case.resolution in DISMISSALS):
        moved = by.event(EventKind.MOVED, f"Moved from {case.stage} to reproduced.")
        return revised(open_at(case, Stage.REPRODUCED), hunted, moved)
    return noted(case, hunted)


def replayed(case: Case, replay: CaseReplay, by: Authorship) -> Change:
    if any(each.id == replay.id for each in case.replays):
        return Change(case)
    runs = plural(replay.passes + replay.failures, "run")
    event = by.event(EventKind.REPLAYED, f"Replayed hunt {replay.hunt}: failed {replay.failures} of {runs}.")
    return noted(replace(case, replays=(*case.replays, replay)), replace(event, hunt=replay.hunt))


def replay_progress(
    case: Case, records: Sequence[Baseline], holds_fix: Callable[[Origin], bool]
) -> list[ReplayProgress]:
    """For each test's latest recipe, which supersedes earlier ones. The nearest to proving the fix first."""
    latest = {hunt.test: hunt for hunt in sorted(case.hunts, key=lambda hunt: hunt.id) if hunt.failures}
    progress = []
    for hunt in latest.values():
        conditions = [c for r in records if hunt.test in r.tests for c in r.conditions.suite.run_conditions]
        clean = without_fix = other_conditions = 0
        for replay in (each for each in case.replays if each.hunt == hunt.id):
            if holds_fix(replay.origin) and replay.failures:
                clean = 0
            elif not holds_fix(replay.origin) or replay.origin.dirty:
                without_fix += replay.passes  # on a dirty tree, it may be the changes that made it pass
            elif all(_meets(replay, condition) for condition in conditions):
                clean += replay.passes
            else:
                other_conditions += replay.passes
        needed = clean_runs_needed(hunt.failures, hunt.runs)
        progress.append(ReplayProgress(hunt.id, needed, min(clean, needed), without_fix, other_conditions))
    return sorted(progress, key=lambda each: each.needed - each.clean)


def _meets(replay: CaseReplay, condition: RunCondition) -> bool:
    if not condition.hours:
        return bool(replay.under_load)
    return condition.met_by(replace(replay.origin, started_at=replay.origin.started_at or replay.at), None)


def proven_by_replays(case: Case, progress: Iterable[ReplayProgress]) -> set[int]:
    """The tests whose recipes have been replayed often enough."""
    proven = {each.hunt for each in progress if each.clean >= each.needed}
    return {hunt.test for hunt in case.hunts if hunt.id in proven}


def failed_replay(case: Case, holds_fix: Callable[[Origin], bool]) -> CaseReplay | None:
    """A replay that refutes the fix. On a dirty tree, somebody may have taken the fix out to try it."""
    return next((r for r in case.replays if r.failures and not r.origin.dirty and holds_fix(r.origin)), None)
