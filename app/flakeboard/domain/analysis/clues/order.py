"""`order`: some other test ran before this one, in the same process, every time that it failed."""

from collections.abc import Iterator, Sequence

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Ints, changes, count, rows_where, unique
from flakeboard.domain.analysis.clues.sample import LEAST_FAILURES, Lead, Sample, is_strong
from flakeboard.domain.analysis.summaries import SKIPPED
from flakeboard.domain.findings import ClueKind
from flakeboard.domain.wording import listed

# Every failure halves the suspects in a shuffled suite, so this many of each outcome are plenty.
MOST_RUNS = 60
# If this many passes around the latest failures all had every suspect before them, the order is fixed.
GLANCE = 8
# Looser than for other clues, since it counts every test of the suite as tried, and a hunt can check it.
BY_CHANCE = 0.01
MOST_SUSPECTS = 10
# A test that was added, moved or removed once is no suspect: the same commit may have brought the flake.
LEAST_SWITCHES = 3
# Tests that fail in the very same runs share a cause. If so many have no suspect, it is not the order.
MOST_WITHOUT_SUSPECT = 10


def orders(alike: Sequence[Sample], ordered: Flags) -> Iterator[Lead | None]:
    """`ordered` says, by upload, whether its attempts are in the order of execution."""
    is_worth_it = False
    for number, sample in enumerate(alike):
        lead = _order(sample, ordered) if is_worth_it or number < MOST_WITHOUT_SUSPECT else None
        is_worth_it |= lead is not None
        yield lead


def _order(sample: Sample, ordered: Flags) -> Lead | None:
    known = ordered[sample.upload]
    failures = rows_where(known & sample.failed)[-MOST_RUNS:]
    passes = rows_where(known & ~sample.failed)
    if len(failures) < LEAST_FAILURES or not len(passes):
        return None
    if _keeps_its_place(sample, rows_where(known)):
        return None
    glance = passes[np.abs(passes - failures[-2]).argsort(kind="stable")[:GLANCE]]
    suspects = _before_all(sample, failures[-LEAST_FAILURES:])
    if all(_ran_before(sample, row, suspects).all() for row in glance.tolist()):
        return None
    suspects = unique(_before_all(sample, failures))
    if not len(suspects):
        return None
    passes = passes[:: -(-len(passes) // (2 * MOST_RUNS))]
    cleared = np.array([_ran_before(sample, row, suspects) for row in passes.tolist()])
    alibis = cleared.sum(axis=0)
    likeliest = np.flatnonzero(alibis == alibis.min()).tolist()
    if not is_strong((len(failures), len(failures) + alibis.min(), 0, len(passes) - alibis.min())):
        return None
    sample.timeline.history.fetch_names(suspects[likeliest].tolist())
    likeliest.sort(key=lambda place: sample.timeline.sort_key(int(suspects[place])))

    within, outside = np.zeros((2, len(known)), np.bool_)
    within[failures] = True
    within[passes], outside[passes] = cleared[:, likeliest[0]], ~cleared[:, likeliest[0]]
    if not _comes_and_goes(within, outside):
        return None
    tests = tuple(suspects[likeliest[:MOST_SUSPECTS]].tolist())
    names = listed([sample.timeline.name(int(test)) for test in suspects[likeliest]])
    return Lead(
        kind=ClueKind.ORDER,
        within=within,
        outside=outside,
        like_with_like=(sample.local, sample.variant),
        tried=len(sample.timeline.attempts[sample.upload[failures[-1]]]),
        phrase=(f"in which {names} ran before it", "otherwise"),
        explains=within.astype(np.intp) + 2 * outside,
        tests=tests,
        by_chance=BY_CHANCE,
    )


def _keeps_its_place(sample: Sample, rows: Ints) -> bool:
    """A quick way out for suites that run in one process and in one order."""
    workers = sample.timeline.attempts[sample.upload[rows[-1]]].worker
    local, start = sample.local[rows], sample.start[rows]
    moves = count(changes(start[~local])) + count(changes(start[local]))
    return workers is None and moves <= LEAST_SWITCHES


def _comes_and_goes(within: Flags, outside: Flags) -> bool:
    return count(changes(within[within | outside])) > LEAST_SWITCHES


def _before(sample: Sample, row: int) -> Ints:
    attempts, start = sample.timeline.attempts[sample.upload[row]], sample.start[row]
    earlier = (attempts.outcome[:start] != SKIPPED) & (attempts.test[:start] != sample.test)
    if attempts.worker is not None:
        earlier &= attempts.worker[:start] == attempts.worker[start]
    tests: Ints = attempts.test[:start][earlier]
    return tests


def _ran_before(sample: Sample, row: int, tests: Ints) -> Flags:
    earlier = np.zeros(len(sample.timeline.slot), np.bool_)
    earlier[_before(sample, row).astype(np.intp)] = True
    return earlier[tests]


def _before_all(sample: Sample, rows: Ints) -> Ints:
    suspects = _before(sample, rows[0]).astype(np.intp)
    for row in rows[1:]:
        suspects = suspects[_ran_before(sample, row, suspects)]
    return suspects
