"""Which streaks on the default branch were breakages, as opposed to a flake's bad luck."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

import numpy as np

from flakeboard.domain.analysis.arrays import (
    NONE,
    Flags,
    Ints,
    any_in_group,
    count,
    distinct,
    is_any_of,
    rows_where,
)
from flakeboard.domain.analysis.episodes import Episode, count_separate, episodes, is_one_burst, may_inherit
from flakeboard.domain.analysis.streaks import Odds, weights
from flakeboard.domain.analysis.thresholds import (
    BY_CHANCE,
    HABIT_OCCASIONS,
    INCIDENT_SECONDS,
    OCCASIONS,
    PERSISTENT_FAILURES,
    PRIOR_RATE,
    SHORTEST_STREAK,
)
from flakeboard.domain.analysis.trail import Trail


@dataclass(frozen=True, slots=True)
class Regressions:
    covered: Flags  # executions of the bad code
    from_outside: Flags  # those of them in breakages that began with no change of code
    ongoing: list[Episode]


def find_regressions(trail: Trail, among: Flags, stuck: Flags) -> Regressions:
    covered, from_outside = np.zeros((2, len(trail)), np.bool_)
    if count(among & trail.red & trail.on_trunk) < SHORTEST_STREAK:
        return Regressions(covered, from_outside, [])
    # CI is the judge of the default branch. Developers' machines stand in only where CI never runs the test.
    in_ci = among & ~trail.local
    judged = (in_ci if (in_ci & trail.on_trunk).any() else among) & trail.on_trunk
    # The pieces of one regression are no record of flaking to hold each other to.
    one_burst = is_one_burst(trail) and distinct(trail.signature[trail.red & trail.on_trunk]) == 1
    by_variant, joint = (
        _Streaks(trail, judged, lane, stuck, covered, ignore_record=one_burst)
        for lane in (trail.variant, np.zeros_like(trail.variant))
    )
    confirmed: list[Episode] = []

    def confirm(episode: Episode) -> None:
        # Most breakages are the same in every variant, and the first has then covered all that they reach.
        span = attrgetter("first", "last", "signature")
        is_repeat = bool(confirmed) and span(confirmed[-1]) == span(episode) and covered[episode.rows].all()
        confirmed.append(episode)
        bad = episode.rows if is_repeat else among & _bad_code(trail, episode)
        covered[bad] = True
        from_outside[bad] |= began_outside(trail, episode)

    everywhere = _in_every_variant(trail, judged, joint, covered)
    for episode in by_variant.all if everywhere.any() else ():
        if everywhere[episode.rows[-1]]:
            confirm(episode)
    for episode in by_variant.candidates():
        if not everywhere[episode.rows[-1]] and by_variant.is_breakage(episode):
            confirm(episode)

    if one_burst and confirmed:
        covered |= among & trail.red & trail.on_trunk
    for episode in _not_mended(trail, judged, confirmed):
        covered[_during(trail, episode)] = False
    return Regressions(covered, from_outside, [episode for episode in confirmed if episode.after == NONE])


def began_outside(trail: Trail, episode: Episode) -> bool:
    """Whether it began or ended with no change of code, as when a dependency or the date is to blame."""
    first = episode.rows[0]
    return bool(
        trail.cell_passed[first] and not trail.passed_since[first] and not trail.unsure[first]
    ) or bool(trail.passed_since[episode.rows[-1]])


class _Streaks:
    """One test's streaks, each held to the record of the others. `covered` grows as breakages are found."""

    def __init__(
        self, trail: Trail, judged: Flags, lane: Ints, stuck: Flags, covered: Flags, *, ignore_record: bool
    ) -> None:
        self._trail, self._judged, self._lane = trail, judged, lane
        self._stuck, self._covered, self._ignore_record = stuck, covered, ignore_record
        # Where nothing shows that the code changes, nothing says that anybody mended it.
        self._habit = OCCASIONS if trail.timeline.lineage.may_be_reruns else HABIT_OCCASIONS

    @cached_property
    def all(self) -> list[Episode]:
        return episodes(self._trail, self._judged, self._lane)

    @cached_property
    def _flaked(self) -> Flags:
        """Flakes that no streak of the default branch holds: saved by a retry, or proven somewhere else."""
        trail = self._trail
        elsewhere = ~trail.on_trunk & (trail.passed_since | self._stuck)
        flaked: Flags = trail.failed & (trail.passed | elsewhere)
        return flaked

    def candidates(self) -> list[Episode]:
        """Shortest first, without those that the same failure has matched often enough to be a habit."""
        alike: dict[tuple[int, int], list[Episode]] = defaultdict(list)
        for episode in episodes(self._trail, self._judged, self._lane, SHORTEST_STREAK):
            alike[episode.lane, episode.signature].append(episode)
        unusual = []
        for group in alike.values():
            lengths = sorted((len(episode.rows) for episode in group), reverse=True)
            usual = lengths[self._habit - 1] if len(group) >= self._habit and not self._ignore_record else 0
            unusual += [episode for episode in group if len(episode.rows) > usual]
        return sorted(unusual, key=lambda episode: len(episode.rows))

    def is_breakage(self, episode: Episode) -> bool:
        trail, rows = self._trail, episode.rows
        failures = _telling_failures(trail, episode)
        if failures < SHORTEST_STREAK or self._stuck[rows].all():
            return False
        is_short = failures < PERSISTENT_FAILURES  # so it tells only against a spotless record
        if is_short and self._flaked.any():
            return False
        record = [] if self._ignore_record else self._record(episode)
        known = {other.signature for other in record} | set(trail.signature[self._flaked].tolist())
        if is_short or not known:
            return not known
        if trail.cell_passed[rows[-1]] and trail.timeline.lineage.much_rerun[trail.upload[rows[-1]]]:
            return False  # it has both passed and failed before, on code that is run over and over
        ways = set(trail.signature[rows[-PERSISTENT_FAILURES:]].tolist())
        is_new_way = (
            len(ways) == 1 and ways.isdisjoint(known) and (known | ways).isdisjoint(trail.timeline.mute)
        )
        return is_new_way or self._chance(episode, failures, record) < BY_CHANCE

    def _chance(self, episode: Episode, failures: int, record: list[Episode]) -> float:
        """That a flake with this record, having failed once, keeps it up for so long.

        Flakes come and go, so the runs around that time say most.
        """
        trail, variants = self._trail, self._trail.variant[episode.rows]
        failed, continued = self._flaked.copy(), np.zeros_like(self._flaked)
        for other in record:
            failed[other.rows] = continued[other.rows[1:]] = True
        sound = (self._judged | trail.passed | self._flaked) & ~self._covered
        sound[episode.rows] = False
        rows = rows_where(sound & is_any_of(trail.variant, variants))
        away = np.abs(np.arange(len(rows)) - rows.searchsorted(episode.rows[0])) / distinct(variants)
        weight = weights(away)
        here, anywhere = (
            Odds(float(weight[failed[rows]].sum()), float(weight.sum())),
            Odds(count(failed), count(sound)),
        )
        rate = max(PRIOR_RATE, here.rate, anywhere.rate)
        return Odds(float(weight[continued[rows]].sum()), here.failures, prior=rate).of(failures - 1)

    def _record(self, episode: Episode) -> list[Episode]:
        """The other streaks that show how this test behaves when it merely flakes."""
        others = [
            other
            for other in self.all
            if other.rows[0] != episode.rows[0]
            and (other.lane == episode.lane or not other.overlaps(episode))
            and not self._covered[other.rows[-1]]
        ]
        if (
            count_separate([each for each in others if each.signature == episode.signature]) + 1
            >= self._habit
        ):
            return others
        # Until it is a habit, a streak as long as this one may have been a regression too.
        passed_since = self._trail.passed_since
        return [each for each in others if len(each.rows) < len(episode.rows) or passed_since[each.rows[-1]]]


def _telling_failures(trail: Trail, episode: Episode) -> int:
    """Those of its failures that speak of a breakage.

    On code that also passed, they must be more than a bad moment: repeated in every variant, or lasting.
    If that code then passed again, they must be both.
    """
    rows = episode.rows
    if not trail.cell_passed[rows[-1]]:
        on_new_code = count(~trail.cell_passed[rows])
        return count(~trail.passed_since[rows]) if on_new_code > 1 or len(rows) >= PERSISTENT_FAILURES else 1
    if len(rows) < PERSISTENT_FAILURES or trail.unsure[rows[-1]]:
        return 0
    lasts, spreads = np.ptp(trail.at[rows]) >= INCIDENT_SECONDS, distinct(trail.variant[rows]) > 1
    if trail.passed_since[rows[-1]]:
        return len(rows) if lasts and spreads else 0
    return count(~trail.passed_since[rows]) if lasts or spreads else 0


def _in_every_variant(trail: Trail, judged: Flags, joint: _Streaks, covered: Flags) -> Flags:
    """Failures in all variants at once are one streak, which may be too long where none of its parts is."""
    for episode in joint.candidates() if distinct(trail.variant[judged & trail.red]) > 1 else ():
        first, tested = episode.rows[0], judged & _during(trail, episode)
        if trail.cell_passed[first]:  # a variant that has not run since it began knows nothing of it
            tested &= trail.run >= trail.run[first]
        is_everywhere = 1 < distinct(trail.variant[episode.rows]) == distinct(trail.variant[tested])
        if is_everywhere and joint.is_breakage(episode):
            covered[episode.rows] = True
    return covered.copy()


def _during(trail: Trail, episode: Episode) -> Flags:
    during: Flags = (trail.position >= episode.first) & (trail.position <= episode.last)
    return during


def _not_mended(trail: Trail, judged: Flags, confirmed: list[Episode]) -> list[Episode]:
    """A test that broke again counts as mended only once it has passed more often than it has failed."""
    by_lane = defaultdict(list)
    for episode in confirmed:
        by_lane[episode.lane].append(episode)
    doubted = []
    for lane, group in by_lane.items():
        if len(group) > 1 and all(episode.after != NONE for episode in group):
            since = judged & (trail.variant == lane) & (trail.position >= min(each.first for each in group))
            doubted += group * (count(since & trail.red) > count(since & ~trail.red))
    return doubted


def _bad_code(trail: Trail, episode: Episode) -> Flags:
    """The episode, and the same failure wherever else it showed: other lanes and stale branches."""
    last = trail.position.max() if episode.after == NONE else episode.last
    during = (trail.position >= episode.first) & (trail.position <= last)
    covered: Flags = during & ~any_in_group(trail.lane, during & trail.passed)
    covered[episode.rows] = True
    alike = trail.red & is_any_of(trail.signature, trail.signature[episode.rows])
    # If the cause lies outside the code, it has since broken all code that lacks the remedy, however old.
    base = trail.timeline.lineage.base[trail.upload]
    mended = len(trail.timeline.lineage.landed) if episode.after == NONE else trail.position[episode.after]
    since = trail.at[episode.rows[0] if episode.before == NONE else episode.before]
    older = (base != NONE) & (base < mended) & (trail.at >= since)
    inherited = (may_inherit(trail, episode) | older) & ~trail.passed_since
    covered[alike & inherited] = True
    return covered
