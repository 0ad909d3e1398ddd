"""A flake's executions, and the test of whether a condition goes with its failures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Ints, changes, combined, count, rows_where
from flakeboard.domain.analysis.series import Series
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.analysis.verdicts.judgement import JudgedHistory
from flakeboard.domain.findings import ClueKind, RunCondition
from flakeboard.domain.statistics import Table, excess_p

LEAST_FAILURES = 3
# A clue sends someone off to experiment, so it has to be both strong and sure.
TIMES_AS_OFTEN = 3
BY_CHANCE = 0.001
# The share of the failures that must fall under the condition: a clue to a few of them misleads.
COVERAGE = 0.5


@dataclass(frozen=True, slots=True)
class Sample:
    """Executions of good code, oldest first: one for each run and variant. Repeats are not independent."""

    timeline: Timeline
    test: int
    upload: Ints
    variant: Ints
    start: Ints  # the attempt's place in its upload
    failed: Flags

    @property
    def local(self) -> Flags:
        return self.timeline.local[self.upload]

    @property
    def host(self) -> Ints:
        return self.timeline.host[self.upload]


@dataclass(frozen=True, slots=True)
class Lead:
    """A condition under which the test fails more. The masks are over the rows of its sample."""

    kind: ClueKind
    within: Flags
    outside: Flags
    like_with_like: tuple[Ints | Flags, ...]  # rows are compared only with rows that agree on these
    tried: int  # how many conditions it was picked from
    phrase: tuple[str, str]  # within and outside, for a sentence
    explains: Ints | Flags  # what other leads must hold fixed once this one is accepted
    condition: str = ""
    tests: tuple[int, ...] = ()
    by_chance: float = BY_CHANCE
    run_condition: RunCondition | None = None


def sample_of(test: int, judgement: JudgedHistory, series: Series) -> Sample:
    history = judgement.history
    # Passes from before it began, or after it was fixed, would speak for whatever was usual then.
    period = judgement.period
    rows = period.start + rows_where(judgement.sample[period.start : period.stop])
    if not (is_new := changes(history.run[rows], history.variant[rows])).all():
        occasion = np.cumsum(is_new)
        order = np.lexsort((~history.failed[rows], occasion))  # a failure stands for its repeats
        rows = rows[order[changes(occasion[order])]]
    # A side on which the test never fails can only make a difference between the sides look like a clue.
    failing_sides = set(history.local[rows[history.failed[rows]]].tolist())
    if len(failing_sides) == 1:
        rows = rows[history.local[rows] == failing_sides.pop()]
    columns = history.upload[rows], history.variant[rows], series.start[judgement.history_rows[rows]]
    upload, variant, start = (column.astype(np.int32) for column in columns)
    return Sample(history.timeline, test, upload, variant, start, history.failed[rows])


def counts(failed: Flags, within: Flags, outside: Flags) -> Table:
    return count(failed & within), count(within), count(failed & outside), count(outside)


def is_strong(table: Table) -> bool:
    failures, runs, other_failures, other_runs = table
    return (
        failures >= max(LEAST_FAILURES, COVERAGE * (failures + other_failures))
        and other_runs > 0
        and failures * other_runs >= TIMES_AS_OFTEN * other_failures * runs
    )


def chance(failed: Flags, lead: Lead, held: Sequence[Ints | Flags] = ()) -> float:
    """The p-value of a lead among rows that agree on `held`, allowing for all the conditions tried."""
    stratum = combined(*lead.like_with_like, *held)
    masks = failed & lead.within, lead.within, failed & lead.outside, lead.outside
    tables = np.array([np.bincount(stratum[mask], minlength=stratum.max() + 1) for mask in masks]).T
    long_enough = (tables[:, 1] > 0) & (tables[:, 3] > 0) & (tables[:, 0] + tables[:, 2] > 0)
    return min(1.0, lead.tried * excess_p(sorted(map(tuple, tables[long_enough].tolist()))))
