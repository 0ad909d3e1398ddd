"""Failures that follow a machine, whatever code it is given."""

import numpy as np

from flakeboard.domain.analysis.arrays import (
    NONE,
    Flags,
    any_in_group,
    count,
    distinct,
    is_any_of,
    rows_where,
    streaks,
    unique,
)
from flakeboard.domain.analysis.lineage import DIRTY
from flakeboard.domain.analysis.streaks import Odds
from flakeboard.domain.analysis.thresholds import SEVERAL_COMMITS, SHORTEST_STREAK, STUCK_RUNS, UNLIKELY
from flakeboard.domain.analysis.trail import Trail


def always_fails_here(trail: Trail) -> Flags:
    """Executions on a developer's machine where the test never passes, though it does elsewhere."""
    found = np.zeros(len(trail), np.bool_)
    if not trail.local.any():
        return found
    hopeless = trail.local & ~any_in_group(trail.place, trail.passed)
    if count(hopeless) < SHORTEST_STREAK or not trail.passed.any():
        return found
    elsewhere = ~hopeless & trail.cell_passed
    odds = Odds(count(trail.failed & elsewhere), count(elsewhere))
    # Where CI fails on the same code as well, the machine is not to blame.
    excused = any_in_group(trail.code, trail.red & ~trail.local) & ~trail.code_passed
    for place in unique(trail.place[hopeless]):
        here = trail.place == place
        clean = count(here & ~excused & (trail.line != DIRTY) & (trail.on_trunk | trail.code_passed))
        commits = {trail.timeline.uploads[row].origin.commit for row in trail.upload[here & ~excused]}
        # A developer can keep a test red through one piece of work, but hardly through several.
        failures = count(here & ~excused) if len(commits) >= SEVERAL_COMMITS else clean
        if failures >= SHORTEST_STREAK and odds.of(failures) < UNLIKELY:
            found |= here
    return found


def stuck_on_a_runner(trail: Trail) -> Flags:
    """Failures in a row on one CI runner, on changing code, while every other runner passed."""
    found = np.zeros(len(trail), np.bool_)
    if count(trail.red) < STUCK_RUNS:
        return found
    on_a_runner = ~trail.local & (trail.host != NONE)
    often_red = np.bincount(trail.host[on_a_runner & trail.red]) >= STUCK_RUNS
    if not often_red.any():
        return found
    rows = rows_where(on_a_runner & is_any_of(trail.host, rows_where(often_red)))
    rows = rows[trail.host[rows].argsort(kind="stable")]
    starts, stops = streaks(trail.red[rows], trail.host[rows])
    long = stops - starts >= STUCK_RUNS
    for start, stop in zip(starts[long], stops[long], strict=True):
        streak = rows[start:stop]
        meanwhile = np.arange(streak[0], streak[-1])
        others = ~trail.local[meanwhile] & (trail.host[meanwhile] != trail.host[streak[0]])
        meanwhile = meanwhile[others & is_any_of(trail.variant[meanwhile], trail.variant[streak])]
        # One branch may simply be broken, and may keep landing on the runner that has its cache.
        varied = distinct(trail.code[streak]) >= SEVERAL_COMMITS and (
            distinct(trail.branch[streak]) > 1 or trail.on_trunk[streak].all()
        )
        if varied and len(meanwhile) >= STUCK_RUNS and not trail.failed[meanwhile].any():
            found[streak] = True
    return found
