"""What the two sides of a comparison have to offer."""

from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, any_in_group, distinct
from flakeboard.domain.analysis.run_speed import RunSpeed
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.wording import plural

# With fewer runs on a side, nothing is said of it.
LEAST_RUNS = 3
# With fewer runs on a side, only the starkest differences can be told from chance.
AMPLE_RUNS = 10
# A run is of the whole suite if it holds this share of the tests of a large CI run.
WHOLE_SUITE = 0.6
LARGE_RUN = 0.9


@dataclass(frozen=True, slots=True)
class Sides:
    timeline: Timeline
    run_speed: RunSpeed
    sound: Flags  # by upload: no outage
    timed: Flags  # by upload: sound, and its report has durations
    whole: Flags  # by upload: it belongs to a sound run of the whole suite that executed something


def split_ci_and_local(timeline: Timeline, outage: Flags, run_speed: RunSpeed) -> Sides | None:
    """None if there is nothing to compare."""
    if min(_runs(timeline)) < LEAST_RUNS:
        return None
    job_size = np.bincount(timeline.job, timeline.size)[timeline.job]
    firsts = np.unique(timeline.job, return_index=True)[1]
    large = np.quantile(job_size[firsts[~timeline.local[firsts]]], LARGE_RUN)
    whole = (job_size >= WHOLE_SUITE * large) & ~np.isin(timeline.run, timeline.run[outage])
    whole &= any_in_group(timeline.job, _ran(timeline))
    return Sides(timeline, run_speed, ~outage, ~outage & (timeline.seconds > 0), whole)


def advice(timeline: Timeline) -> str | None:
    """What to do about a side that has too few runs."""
    ci, local = _runs(timeline)
    if local < AMPLE_RUNS and local <= ci:
        have = f"{plural(local, 'local run')} so far" if local else "No local runs yet"
        how = "Run the tests with `flakeboard run -- COMMAND`, or install pytest-flakeboard."
        restored = distinct(timeline.run[timeline.local]) - local
    elif ci < AMPLE_RUNS:
        have = f"{plural(ci, 'CI run')} so far" if ci else "No CI runs yet"
        how = "Add `flakeboard upload` to the CI job, after the tests."
        restored = distinct(timeline.run[~timeline.local]) - ci
    else:
        return None
    if restored:
        have += f", apart from {restored:,} in which a cache restored every result"
        how = "Run the tests there without the cache."
    return f"{have}; comparing CI with local takes about {AMPLE_RUNS} runs on each side. {how}"


def _runs(timeline: Timeline) -> tuple[int, int]:
    """In CI, and local."""
    ran = _ran(timeline)
    return distinct(timeline.run[ran & ~timeline.local]), distinct(timeline.run[ran & timeline.local])


def _ran(timeline: Timeline) -> Flags:
    """An upload whose every result a cache restored says nothing of its side."""
    ran: Flags = (timeline.contents["cached"] == 0) | (timeline.executed != 0)
    return ran
