"""`time_of_day`: the test fails within some hours of the day."""

from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import NONE, Ints, count, distinct
from flakeboard.domain.analysis.clues.sample import Lead, Sample, counts, is_strong
from flakeboard.domain.analysis.thresholds import DAY
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.findings import ClueKind, RunCondition
from flakeboard.domain.statistics import surprise

# One bad afternoon is not a time of day.
LEAST_DAYS = 3
LONGEST_HOURS = 12
# For the multiple-comparison correction: the overlapping spans count as about this many independent tests.
INDEPENDENT_SPANS = 100

_SPANS = [(start, hours) for hours in range(1, LONGEST_HOURS + 1) for start in range(24)]
_COVERS = np.array([[(hour - start) % 24 < hours for hour in range(24)] for start, hours in _SPANS], float)


@dataclass(frozen=True, slots=True)
class Clock:
    name: str
    hour: Ints  # by upload; NONE where its start is unknown


def clocks(timeline: Timeline) -> list[Clock]:
    """UTC and, if any upload was dated in another zone, the time on the machine's own clock."""
    utc, own = (timeline.facts[name].astype(np.intp) for name in ("utc_hour", "own_hour"))
    return [Clock("UTC", utc), *([Clock("local time", own)] if (own != utc).any() else [])]


def time_of_day(sample: Sample, by: list[Clock]) -> Lead | None:
    dated = by[0].hour[sample.upload] != NONE
    failed = sample.failed & dated
    if distinct((sample.timeline.at[sample.upload[failed]] // DAY).astype(np.intp)) < LEAST_DAYS:
        return None
    hours = [clock.hour[sample.upload] for clock in by]
    scores = [
        surprise(
            _COVERS @ np.bincount(hour[failed], minlength=24),
            _COVERS @ np.bincount(hour[dated], minlength=24),
            count(failed),
            count(dated),
        )
        for hour in hours
    ]
    clock, span = divmod(int(np.argmax(scores)), len(_SPANS))
    within = dated & (_COVERS[span][hours[clock]] > 0)
    days = (sample.timeline.at[sample.upload[failed & within]] // DAY).astype(np.intp)
    if distinct(days) < LEAST_DAYS or not is_strong(counts(failed, within, dated & ~within)):
        return None
    start, length = _SPANS[span]
    times = f"{start:02}:00", f"{(start + length) % 24:02}:00 {by[clock].name}"
    during = RunCondition(hours=tuple((start + n) % 24 for n in range(length)), local_time=clock > 0)
    return Lead(
        kind=ClueKind.TIME_OF_DAY,
        within=within,
        outside=dated & ~within,
        like_with_like=(sample.local,),
        tried=INDEPENDENT_SPANS * len(by),
        phrase=(f"that {during}", "at other hours"),
        explains=within,
        condition="–".join(times),
        run_condition=during,
    )
