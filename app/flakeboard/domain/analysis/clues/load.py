"""`load`: the test fails when the rest of its upload is slow, or its machine is busy."""

import numpy as np

from flakeboard.domain.analysis.arrays import Floats, count
from flakeboard.domain.analysis.clues.sample import Lead, Sample, counts, is_strong, surprise
from flakeboard.domain.findings import ClueKind

TIMES_SLOWER = (1.25, 1.5, 2.0, 3.0)
# Shares of the machine's processor time that other processes took, where the upload says.
BUSY = (0.25, 0.5)


def load(sample: Sample, slowdown: Floats, busy: Floats) -> Lead | None:
    """`slowdown` and `busy` are by upload, and NaN where unknown."""
    slowdown, busy = slowdown[sample.upload], busy[sample.upload]
    options = [
        *(
            (slowdown, x, f"when the other tests ran at least {x:g} times slower than usual")
            for x in TIMES_SLOWER
        ),
        *((busy, x, f"when other processes took at least {x:.0%} of the machine") for x in BUSY),
    ]
    scored = []
    for measure, threshold, phrase in options:
        within, outside = measure >= threshold, measure < threshold
        table = counts(sample.failed, within, outside)
        if is_strong(table):
            score = surprise(np.array(table[0]), np.array(table[1]), table[0] + table[2], table[1] + table[3])
            scored.append((float(score), phrase, within, outside))
    if not scored:
        return None
    _, phrase, within, outside = max(scored, key=lambda option: option[0])
    bands = np.digitize(np.nan_to_num(slowdown), TIMES_SLOWER) * 2 + within
    tried = len(TIMES_SLOWER) + (len(BUSY) if count(busy >= 0) else 0)
    return Lead(ClueKind.LOAD, within, outside, (sample.local,), tried, (phrase, "otherwise"), bands)
