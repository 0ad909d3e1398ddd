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
from flakeboard.domain.analysis.thresholds import (
    BY_CHANCE,
    HABIT_OCCASIONS,
    INCIDENT_SECONDS,
    OCCASIONS,
    PERSISTENT_FAILURES,
    PRIOR_RATE,
    SHORTEST_STREAK,
)
from flakeboard.domain.analysis.verdicts.history import TestHistory
from flakeboard.domain.analysis.verdicts.streaks import (
    StreakOdds,
    TrunkStreak,
    count_separate,
    is_one_burst,
    may_inherit,
    trunk_streaks,
    weights,
)


@dataclass(frozen=True, slots=True)
class Regressions:
    covered: Flags  # executions of the bad code
    from_outside: Flags  # those of them in breakages that began with no change of code
    ongoing: list[TrunkStreak]


def find_regressions(history: TestHistory, among: Flags, stuck: Flags) -> Regressions:
    covered, from_outside = np.zeros((2, len(history)), np.bool_)
    if count(among & history.red & history.on_trunk) < SHORTEST_STREAK:
        return Regressions(covered, from_outside, [])
    # CI is the judge of the default branch. Developers' machines stand in only where CI never runs the test.
    in_ci = among & ~history.local
    judged = (in_ci if (in_ci & history.on_trunk).any() else among) & history.on_trunk
    # One burst with one signature may be one regression, so its streaks are no evidence of flaking.
    one_burst = is_one_burst(history) and distinct(history.signature[history.red & history.on_trunk]) == 1
    by_variant, joint = (
        _Streaks(history, judged, environment, stuck, covered, ignore_record=one_burst)
        for environment in (history.variant, np.zeros_like(history.variant))
    )
    confirmed: list[TrunkStreak] = []

    def confirm(streak: TrunkStreak) -> None:
        # Most breakages are the same in every variant, and the first has then covered all that they reach.
        span = attrgetter("first", "last", "signature")
        is_repeat = bool(confirmed) and span(confirmed[-1]) == span(streak) and covered[streak.rows].all()
        confirmed.append(streak)
        bad = streak.rows if is_repeat else among & _bad_code(history, streak)
        covered[bad] = True
        from_outside[bad] |= began_outside(history, streak)

    everywhere = _in_every_variant(history, judged, joint, covered)
    for streak in by_variant.all if everywhere.any() else ():
        if everywhere[streak.rows[-1]]:
            confirm(streak)
    for streak in by_variant.candidates():
        if not everywhere[streak.rows[-1]] and by_variant.is_breakage(streak):
            confirm(streak)

    if one_burst and confirmed:
        covered |= among & history.red & history.on_trunk
    for streak in _not_mended(history, judged, confirmed):
        covered[_during(history, streak)] = False
    return Regressions(covered, from_outside, [streak for streak in confirmed if streak.after == NONE])


def began_outside(history: TestHistory, streak: TrunkStreak) -> bool:
    """Whether it began or ended with no change of code, as when a dependency or the date is to blame."""
    first = streak.rows[0]
    return bool(
        history.passed_in_environment[first] and not history.passed_since[first] and not history.unsure[first]
    ) or bool(history.passed_since[streak.rows[-1]])


class _Streaks:
    """One test's streaks, each compared with the others. `covered` grows as breakages are found."""

    def __init__(
        self,
        history: TestHistory,
        judged: Flags,
        environment: Ints,
        stuck: Flags,
        covered: Flags,
        *,
        ignore_record: bool,
    ) -> None:
        self._history, self._judged, self._environment = history, judged, environment
        self._stuck, self._covered, self._ignore_record = stuck, covered, ignore_record
        # Where nothing shows that the code changes, nothing says that anybody mended it.
        self._habit = OCCASIONS if history.timeline.lineage.may_be_reruns else HABIT_OCCASIONS

    @cached_property
    def all(self) -> list[TrunkStreak]:
        return trunk_streaks(self._history, self._judged, self._environment)

    @cached_property
    def _flaked(self) -> Flags:
        """Flakes that no streak of the default branch holds: saved by a retry, or proven somewhere else."""
        history = self._history
        elsewhere = ~history.on_trunk & (history.passed_since | self._stuck)
        flaked: Flags = history.failed & (history.passed | elsewhere)
        return flaked

    def candidates(self) -> list[TrunkStreak]:
        """Shortest first, without those that the same failure has matched often enough to be a habit."""
        alike: dict[tuple[int, int], list[TrunkStreak]] = defaultdict(list)
        for streak in trunk_streaks(self._history, self._judged, self._environment, SHORTEST_STREAK):
            alike[streak.environment, streak.signature].append(streak)
        unusual = []
        for group in alike.values():
            lengths = sorted((len(streak.rows) for streak in group), reverse=True)
            usual = lengths[self._habit - 1] if len(group) >= self._habit and not self._ignore_record else 0
            unusual += [streak for streak in group if len(streak.rows) > usual]
        return sorted(unusual, key=lambda streak: len(streak.rows))

    def is_breakage(self, streak: TrunkStreak) -> bool:
        history, rows = self._history, streak.rows
        failures = _telling_failures(history, streak)
        if failures < SHORTEST_STREAK or self._stuck[rows].all():
            return False
        is_short = failures < PERSISTENT_FAILURES  # so it tells only against a spotless record
        if is_short and self._flaked.any():
            return False
        record = [] if self._ignore_record else self._record(streak)
        known = {other.signature for other in record} | set(history.signature[self._flaked].tolist())
        if is_short or not known:
            return not known
        if (
            history.passed_in_environment[rows[-1]]
            and history.timeline.lineage.much_rerun[history.upload[rows[-1]]]
        ):
            return False  # it has both passed and failed before, on code that is run over and over
        ways = set(history.signature[rows[-PERSISTENT_FAILURES:]].tolist())
        is_new_way = (
            len(ways) == 1
            and ways.isdisjoint(known)
            and (known | ways).isdisjoint(history.timeline.empty_signatures)
        )
        return is_new_way or self._chance(streak, failures, record) < BY_CHANCE

    def _chance(self, streak: TrunkStreak, failures: int, record: list[TrunkStreak]) -> float:
        """That a flake with this record, having failed once, keeps it up for so long.

        Flakes come and go, so the runs around that time say most.
        """
        history, variants = self._history, self._history.variant[streak.rows]
        failed, continued = self._flaked.copy(), np.zeros_like(self._flaked)
        for other in record:
            failed[other.rows] = continued[other.rows[1:]] = True
        sound = (self._judged | history.passed | self._flaked) & ~self._covered
        sound[streak.rows] = False
        rows = rows_where(sound & is_any_of(history.variant, variants))
        away = np.abs(np.arange(len(rows)) - rows.searchsorted(streak.rows[0])) / distinct(variants)
        weight = weights(away)
        here, anywhere = (
            StreakOdds(float(weight[failed[rows]].sum()), float(weight.sum())),
            StreakOdds(count(failed), count(sound)),
        )
        rate = max(PRIOR_RATE, here.rate, anywhere.rate)
        return StreakOdds(float(weight[continued[rows]].sum()), here.failures, prior=rate).of(failures - 1)

    def _record(self, streak: TrunkStreak) -> list[TrunkStreak]:
        """The other streaks that show how this test behaves when it merely flakes."""
        others = [
            other
            for other in self.all
            if other.rows[0] != streak.rows[0]
            and (other.environment == streak.environment or not other.overlaps(streak))
            and not self._covered[other.rows[-1]]
        ]
        if count_separate([each for each in others if each.signature == streak.signature]) + 1 >= self._habit:
            return others
        # Until it is a habit, a streak as long as this one may have been a regression too.
        passed_since = self._history.passed_since
        return [each for each in others if len(each.rows) < len(streak.rows) or passed_since[each.rows[-1]]]


def _telling_failures(history: TestHistory, streak: TrunkStreak) -> int:
    """Those of its failures that speak of a breakage.

    On code that also passed, they must be more than a bad moment: repeated in every variant, or lasting.
    If that code then passed again, they must be both.
    """
    rows = streak.rows
    if not history.passed_in_environment[rows[-1]]:
        on_new_code = count(~history.passed_in_environment[rows])
        return (
            count(~history.passed_since[rows]) if on_new_code > 1 or len(rows) >= PERSISTENT_FAILURES else 1
        )
    if len(rows) < PERSISTENT_FAILURES or history.unsure[rows[-1]]:
        return 0
    lasts, spreads = np.ptp(history.at[rows]) >= INCIDENT_SECONDS, distinct(history.variant[rows]) > 1
    if history.passed_since[rows[-1]]:
        return len(rows) if lasts and spreads else 0
    return count(~history.passed_since[rows]) if lasts or spreads else 0


def _in_every_variant(history: TestHistory, judged: Flags, joint: _Streaks, covered: Flags) -> Flags:
    """Failures in all variants at once are one streak, which may be too long where none of its parts is."""
    for streak in joint.candidates() if distinct(history.variant[judged & history.red]) > 1 else ():
        first, tested = streak.rows[0], judged & _during(history, streak)
        # A variant that has not run since the streak began knows nothing of it.
        if history.passed_in_environment[first]:
            tested &= history.run >= history.run[first]
        is_everywhere = 1 < distinct(history.variant[streak.rows]) == distinct(history.variant[tested])
        if is_everywhere and joint.is_breakage(streak):
            covered[streak.rows] = True
    return covered.copy()


def _during(history: TestHistory, streak: TrunkStreak) -> Flags:
    during: Flags = (history.position >= streak.first) & (history.position <= streak.last)
    return during


def _not_mended(history: TestHistory, judged: Flags, confirmed: list[TrunkStreak]) -> list[TrunkStreak]:
    """A test that broke again counts as mended only once it has passed more often than it has failed."""
    by_environment = defaultdict(list)
    for streak in confirmed:
        by_environment[streak.environment].append(streak)
    doubted = []
    for environment, group in by_environment.items():
        if len(group) > 1 and all(streak.after != NONE for streak in group):
            since = (
                judged
                & (history.variant == environment)
                & (history.position >= min(each.first for each in group))
            )
            doubted += group * (count(since & history.red) > count(since & ~history.red))
    return doubted


def _bad_code(history: TestHistory, streak: TrunkStreak) -> Flags:
    """The streak, and the same failure wherever else it showed: other environments and stale branches."""
    last = history.position.max() if streak.after == NONE else streak.last
    during = (history.position >= streak.first) & (history.position <= last)
    covered: Flags = during & ~any_in_group(history.environment, during & history.passed)
    covered[streak.rows] = True
    alike = history.red & is_any_of(history.signature, history.signature[streak.rows])
    # If the cause lies outside the code, it has since broken all code that lacks the remedy, however old.
    base = history.timeline.lineage.base[history.upload]
    mended = len(history.timeline.lineage.landed) if streak.after == NONE else history.position[streak.after]
    since = history.at[streak.rows[0] if streak.before == NONE else streak.before]
    older = (base != NONE) & (base < mended) & (history.at >= since)
    inherited = (may_inherit(history, streak) | older) & ~history.passed_since
    covered[alike & inherited] = True
    return covered
