"""Failures that a machine or an unmerged change is to blame for, and not the test on the default branch."""

import numpy as np

from flakeboard.domain.analysis.arrays import (
    NONE,
    Flags,
    any_in_group,
    count,
    distinct,
    is_any_of,
    order_by,
    rows_where,
    streaks,
    unique,
)
from flakeboard.domain.analysis.lineage import BRANCH, DIRTY, QUEUE
from flakeboard.domain.analysis.thresholds import SEVERAL_COMMITS, SHORTEST_STREAK, STUCK_RUNS, UNLIKELY
from flakeboard.domain.analysis.verdicts.history import TestHistory
from flakeboard.domain.analysis.verdicts.streaks import StreakOdds
from flakeboard.domain.statistics import excess_p, surprise


def always_fails_here(history: TestHistory) -> Flags:
    """Executions on a developer's machine where the test never passes, though it does elsewhere."""
    found = np.zeros(len(history), np.bool_)
    if not history.local.any():
        return found
    hopeless = history.local & ~any_in_group(history.place, history.passed)
    if count(hopeless) < SHORTEST_STREAK or not history.passed.any():
        return found
    elsewhere = ~hopeless & history.passed_in_environment
    odds = StreakOdds(count(history.failed & elsewhere), count(elsewhere))
    # Where CI fails on the same code as well, the machine is not to blame.
    excused = any_in_group(history.code, history.red & ~history.local) & ~history.code_passed
    for place in unique(history.place[hopeless]):
        here = history.place == place
        clean = count(here & ~excused & (history.line != DIRTY) & (history.on_trunk | history.code_passed))
        commits = {history.timeline.uploads[row].origin.commit for row in history.upload[here & ~excused]}
        # A developer can keep a test red through one piece of work, but hardly through several.
        failures = count(here & ~excused) if len(commits) >= SEVERAL_COMMITS else clean
        if failures >= SHORTEST_STREAK and odds.of(failures) < UNLIKELY:
            found |= here
    return found


def stuck_on_a_runner(history: TestHistory) -> Flags:
    """Failures in a row on one CI runner, on changing code, while every other runner passed."""
    found = np.zeros(len(history), np.bool_)
    if count(history.red) < STUCK_RUNS:
        return found
    on_a_runner = ~history.local & (history.host != NONE)
    often_red = np.bincount(history.host[on_a_runner & history.red]) >= STUCK_RUNS
    if not often_red.any():
        return found
    rows = rows_where(on_a_runner & is_any_of(history.host, rows_where(often_red)))
    rows = rows[order_by(history.host[rows])]
    starts, stops = streaks(history.red[rows], history.host[rows])
    long = stops - starts >= STUCK_RUNS
    for start, stop in zip(starts[long], stops[long], strict=True):
        streak = rows[start:stop]
        meanwhile = np.arange(streak[0], streak[-1])
        others = ~history.local[meanwhile] & (history.host[meanwhile] != history.host[streak[0]])
        meanwhile = meanwhile[others & is_any_of(history.variant[meanwhile], history.variant[streak])]
        # One branch may simply be broken, and may keep landing on the runner that has its cache.
        varied = distinct(history.code[streak]) >= SEVERAL_COMMITS and (
            distinct(history.branch[streak]) > 1 or history.on_trunk[streak].all()
        )
        if varied and len(meanwhile) >= STUCK_RUNS and not history.failed[meanwhile].any():
            found[streak] = True
    return found


def brought_by_a_change(history: TestHistory, among: Flags, proven: Flags) -> Flags:
    """The executions of each such change. `proven` flags the failures that are known to be flakes."""
    brought = np.zeros(len(history), np.bool_)
    unmerged = among & (history.line == BRANCH)
    if not (suspects := proven & unmerged).any() or not (among & history.on_trunk).any():
        return brought
    lineage = history.timeline.lineage
    suspects &= ~(lineage.merged[history.upload] & lineage.tip[history.upload])
    flaked = proven | (among & history.failed & (history.on_trunk | (history.line == QUEUE)))

    lone = _in_ways_of_their_own(history, suspects, flaked)
    for branch in set(history.branch[lone].tolist()):
        own = unmerged & (history.branch == branch)
        trunk = among & history.on_trunk & is_any_of(history.environment, history.environment[own & lone])
        if excess_p([(count(own & lone), count(own), 0, count(trunk))]) < UNLIKELY:
            brought |= own
    return brought | _made_far_worse(history, among, unmerged, suspects, flaked)


def _in_ways_of_their_own(history: TestHistory, suspects: Flags, flaked: Flags) -> Flags:
    """Flakes with a signature that only one change has shown."""
    lone = np.zeros(len(history), np.bool_)
    for signature in set(history.signature[suspects].tolist()):
        alike = flaked & (history.signature == signature)
        if suspects[alike].all() and distinct(history.branch[alike]) == 1:
            lone |= alike
    # One flake whose message varies is likelier than a new one in each change.
    return lone & (distinct(history.branch[lone]) == 1 or (flaked & ~lone).any())


def _made_far_worse(
    history: TestHistory, among: Flags, unmerged: Flags, suspects: Flags, flaked: Flags
) -> Flags:
    """The change that flakes most, if it stands out even for being the worst of so many."""
    failures = np.bincount(history.branch[suspects])
    branches = rows_where(failures > 1)
    if not len(branches):
        return np.zeros(len(history), np.bool_)
    runs = np.bincount(history.branch[unmerged])
    worst = branches[surprise(failures[branches], runs[branches], count(flaked), count(among)).argmax()]
    own: Flags = unmerged & (history.branch == worst)
    trunk = among & history.on_trunk & is_any_of(history.environment, history.environment[own & suspects])
    table = count(own & suspects), count(own), count(trunk & history.failed), count(trunk)
    return own & (excess_p([table]) * count(runs > 0) < UNLIKELY)
