"""`host` and `variant`: the test fails on some machines, or in some variants, and hardly on the others."""

from collections.abc import Sequence

import numpy as np

from flakeboard.domain.analysis.arrays import NONE, Flags, Ints, count, is_any_of
from flakeboard.domain.analysis.clues.sample import (
    COVERAGE,
    LEAST_FAILURES,
    Lead,
    Sample,
    counts,
    is_strong,
)
from flakeboard.domain.findings import ClueKind
from flakeboard.domain.statistics import surprise
from flakeboard.domain.wording import listed

# A clue names at most this many machines or variants.
MOST_NAMED = 3


def host(sample: Sample) -> Lead | None:
    # Comparing within a variant keeps the machines that run only one of them from taking its blame.
    like = sample.local, sample.variant
    return _worst(
        sample, ClueKind.HOST, sample.host, sample.timeline.hosts, like, ("on", "on other machines")
    )


def variant(sample: Sample) -> Lead | None:
    names = sample.timeline.variants
    if len(names) < 2:
        return None
    named = np.where(np.array([bool(name) for name in names])[sample.variant], sample.variant, NONE)
    return _worst(sample, ClueKind.VARIANT, named, names, (sample.local,), ("in", "in other variants"))


def _worst(
    sample: Sample,
    kind: ClueKind,
    group: Ints,
    names: Sequence[str],
    like: tuple[Ints | Flags, ...],
    words: tuple[str, str],
) -> Lead | None:
    known = group != NONE
    runs = np.bincount(group[known])
    failures = np.bincount(group[known & sample.failed], minlength=len(runs))
    groups = count(runs > 0)
    most = sum(number for number in sorted(failures.tolist())[-MOST_NAMED:] if number > 1)
    if groups < 2 or most < max(LEAST_FAILURES, COVERAGE * count(sample.failed)):
        return None
    totals = int(failures.sum()), int(runs.sum())
    worst = np.argsort(-surprise(failures, runs, *totals), kind="stable")[: min(MOST_NAMED, groups - 1)]
    worst = worst[failures[worst] > 1]
    if not len(worst):
        return None
    worst = worst[: 1 + np.argmax(surprise(failures[worst].cumsum(), runs[worst].cumsum(), *totals))]
    within = is_any_of(group, worst)
    outside = ~within
    if not is_strong(counts(sample.failed, within, outside)):
        return None
    condition = listed(sorted(names[number] for number in worst))
    phrase = f"{words[0]} {condition}", words[1]
    return Lead(kind, within, outside, like, groups ** len(worst), phrase, within, condition)
