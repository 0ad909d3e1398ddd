"""Which streaks on the default branch were the code's fault, as opposed to a flake's bad luck."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import NONE, Flags, any_in_group, count, distinct, is_any_of
from flakeboard.domain.analysis.episodes import (
    Episode,
    count_separate,
    episodes,
    is_one_bad_spell,
    may_inherit,
)
from flakeboard.domain.analysis.trail import Trail
from flakeboard.domain.statistics import streak_p

# One failure proves nothing. For a test that has not failed otherwise, a second in a row does.
LEAST_FAILURES = 2
# A test that has flaked is held to its own record, unless it now fails in a way that it never did.
NEW_WAY_FAILURES = 3
BY_CHANCE = 0.002
# Every failure of an established flake could start such a streak, so its streaks must be rarer still.
ESTABLISHED_FAILURES = 3
BY_CHANCE_IF_ESTABLISHED = 0.0002
# Before anything is known of a flake, one failure in twenty is taken to be followed by another.
PRIOR_CONTINUED, PRIOR_ENDED = 0.2, 3.8
# Nobody breaks and mends one test in one way this often: such streaks are the flake's habit.
HABIT = 4
# Where nothing shows that the code changes, nothing says that anybody mended it, and fewer will do.
HABIT_IN_RERUNS = 3


@dataclass(frozen=True, slots=True)
class Regressions:
    covered: Flags  # executions of the bad code
    ongoing: list[Episode]


def find_regressions(trail: Trail, among: Flags, stuck: Flags) -> Regressions:
    # CI is the judge of the default branch. Developers' machines stand in only where CI never runs the test.
    in_ci = among & ~trail.local
    judged = in_ci if (in_ci & trail.on_trunk).any() else among
    found = episodes(trail, judged, trail.variant)
    covered = np.zeros(len(trail), np.bool_)
    confirmed: list[Episode] = []
    # The pieces of one regression are no record of flaking to hold each other to.
    one_spell = is_one_bad_spell(trail)
    unusual, record = (found, []) if one_spell else (_unusual(found, _habit(trail)), found)
    for episode in sorted(unusual, key=lambda episode: len(episode.rows)):
        if not stuck[episode.rows].all() and _is_regression(trail, episode, record, covered, stuck):
            confirmed.append(episode)
            covered |= among & _bad_code(trail, episode)
    if one_spell and confirmed:
        covered |= among & trail.red & trail.on_trunk
    return Regressions(covered, [episode for episode in confirmed if episode.after == NONE])


def _habit(trail: Trail) -> int:
    return HABIT_IN_RERUNS if trail.timeline.lineage.may_be_reruns else HABIT


def _unusual(found: list[Episode], habit: int) -> list[Episode]:
    """All but those that the same failure has matched or outlasted often enough to be a habit."""
    alike: dict[tuple[int, int], list[Episode]] = defaultdict(list)
    for episode in found:
        alike[episode.lane, episode.signature].append(episode)
    unusual = []
    for group in alike.values():
        lengths = sorted((len(episode.rows) for episode in group), reverse=True)
        usual = lengths[habit - 1] if len(group) >= habit else 0
        unusual += [episode for episode in group if len(episode.rows) > usual]
    return unusual


def _is_regression(
    trail: Trail, episode: Episode, found: list[Episode], explained: Flags, stuck: Flags
) -> bool:
    if episode.after != NONE and trail.cell_passed[episode.rows[-1]]:
        return False  # it ended with no change of code
    failures = count(~trail.cell_passed[episode.rows])
    if not failures or (failures < LEAST_FAILURES and not _is_seconded(trail, episode)):
        return False

    record = _record(trail, episode, found, explained)
    # Flakes that no streak of the default branch holds: saved by a retry, or proven somewhere else.
    others = trail.failed & (trail.passed | (~trail.on_trunk & (trail.cell_passed | stuck)))
    known = {other.signature for other in record} | set(trail.signature[others].tolist())
    if not known:
        return True
    latest = trail.signature[episode.rows[-NEW_WAY_FAILURES:]]
    new_way = episode.signature not in known and (known | {episode.signature}).isdisjoint(trail.timeline.mute)
    if new_way and failures >= NEW_WAY_FAILURES and distinct(latest) == 1:
        return True
    continued, ended = sum(len(other.rows) - 1 for other in record), len(record) + count(others)
    by_chance = BY_CHANCE_IF_ESTABLISHED if ended >= ESTABLISHED_FAILURES else BY_CHANCE
    return streak_p(failures, PRIOR_CONTINUED + continued, PRIOR_ENDED + ended) < by_chance


def _is_seconded(trail: Trail, episode: Episode) -> bool:
    """Whether the same code failed in the same way somewhere else, and passed nowhere."""
    seconded = (trail.position >= episode.first) & (trail.position <= episode.last) & ~trail.code_passed
    seconded[episode.rows] = False
    return bool((seconded & (trail.signature == episode.signature)).any())


def _record(trail: Trail, episode: Episode, found: list[Episode], explained: Flags) -> list[Episode]:
    """The other streaks that show how this test behaves when it merely flakes."""
    others = [
        other
        for other in found
        if other is not episode
        and (other.lane == episode.lane or not other.overlaps(episode))
        and not explained[other.rows[-1]]
    ]
    if count_separate([other for other in others if other.signature == episode.signature]) + 1 >= _habit(
        trail
    ):
        return others
    # Until it is a habit, a streak as long as this one may have been a regression too.
    shorter = max(len(episode.rows), LEAST_FAILURES)
    return [other for other in others if len(other.rows) < shorter or trail.cell_passed[other.rows[-1]]]


def _bad_code(trail: Trail, episode: Episode) -> Flags:
    """The episode, and the same code wherever else it failed: other lanes and stale branches."""
    last = trail.position.max() if episode.after == NONE else episode.last
    during = (trail.position >= episode.first) & (trail.position <= last)
    covered = during & ~any_in_group(trail.lane, during & trail.passed)
    covered[episode.rows] = True
    alike = is_any_of(trail.signature, trail.signature[episode.rows]) & ~trail.cell_passed
    return covered | (may_inherit(trail, episode) & trail.red & alike)
