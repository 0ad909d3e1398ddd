"""`load`: the test fails when the rest of its upload is slow, or its machine is busy."""

import numpy as np

from flakeboard.domain.analysis.arrays import Floats, count
from flakeboard.domain.analysis.clues.sample import COVERAGE, Lead, Sample, counts, is_strong
from flakeboard.domain.findings import ClueKind, RunCondition
from flakeboard.domain.statistics import excess_p

TIMES_SLOWER = (1.25, 1.5, 2.0, 3.0)
# Shares of the machine's processor time that other processes took, where the upload says.
BUSY = (0.25, 0.5)


def load(sample: Sample, slowdown: Floats, busy: Floats) -> Lead | None:
    """`slowdown` and `busy` are by upload, and NaN where unknown."""
    failures = sample.upload[sample.failed]
    needed = COVERAGE * len(failures)
    if max(count(slowdown[failures] >= TIMES_SLOWER[0]), count(busy[failures] >= BUSY[0])) < needed:
        return None
    slowdown, busy, local = slowdown[sample.upload], busy[sample.upload], sample.local
    measures = [(slowdown, {times: RunCondition(slowdown=times) for times in TIMES_SLOWER})]
    if (busy >= 0).any():
        measures.append((busy, {share: RunCondition(busy=share) for share in BUSY}))
    # A laptop's speed wanders for reasons of its own, which can drown a pattern that is plain in CI.
    sides = {"": np.ones_like(local)} | ({"in CI ": ~local} if local.any() and not local.all() else {})
    options = [
        (measure, threshold, side, where, condition)
        for measure, conditions in measures
        for where, side in sides.items()
        for threshold, condition in conditions.items()
    ]
    best = None
    for measure, threshold, side, where, condition in options:
        within = side & (measure >= threshold)
        if count(within & sample.failed) < needed:
            continue
        outside = side & (measure < threshold)
        table = counts(sample.failed, within, outside)
        if is_strong(table) and (best is None or excess_p([table]) < best[0]):
            best = excess_p([table]), f"{where}{condition}", condition, within, outside
    if best is None:
        return None
    _, phrase, condition, within, outside = best
    bands = np.digitize(np.nan_to_num(slowdown), TIMES_SLOWER) * 2 + within
    phrases = phrase, "otherwise"
    return Lead(
        ClueKind.LOAD, within, outside, (local,), len(options), phrases, bands, run_condition=condition
    )
