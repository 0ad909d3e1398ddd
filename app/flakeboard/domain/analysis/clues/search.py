"""Finds each flake's clues, and drops those that a better one explains."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from hashlib import blake2b

import numpy as np

from flakeboard.domain.analysis.arrays import Flags, Ints, count
from flakeboard.domain.analysis.clues import places
from flakeboard.domain.analysis.clues.advice import ADVICE
from flakeboard.domain.analysis.clues.load import load
from flakeboard.domain.analysis.clues.order import orders
from flakeboard.domain.analysis.clues.sample import LEAST_FAILURES, Lead, Sample, chance, counts
from flakeboard.domain.analysis.clues.sticky import comes_in_streaks, sticky
from flakeboard.domain.analysis.clues.time_of_day import clocks, time_of_day
from flakeboard.domain.analysis.clues.together import Companions
from flakeboard.domain.analysis.run_speed import RunSpeed
from flakeboard.domain.analysis.timeline import Timeline
from flakeboard.domain.findings import Clue, ClueKind
from flakeboard.domain.statistics import discovery_cutoff, share
from flakeboard.domain.wording import of_runs

# Of the clues of one kind that are reported, the share that chance may be expected to have made.
FALSE_DISCOVERIES = 0.02


def find_clues(
    timeline: Timeline, run_speed: RunSpeed, samples: Mapping[int, Sample]
) -> dict[int, tuple[Clue, ...]]:
    """Best first."""
    samples = {test: sample for test, sample in samples.items() if count(sample.failed) >= LEAST_FAILURES}
    if not samples:
        return {}
    slowdown = np.exp(run_speed.load)
    busy, ordered = timeline.facts["load"].copy(), timeline.facts["in_order"].copy()
    hours, companions = clocks(timeline), Companions(samples)

    clues = {}
    for alike in _alike(samples):
        first = alike[0]
        common = (
            sticky(first),
            places.variant(first),
            places.host(first),
            load(first, slowdown, busy),
            time_of_day(first, hours),
        )
        for sample, in_order in zip(alike, orders(alike, ordered), strict=True):
            clues[sample.test] = _clues(sample, [lead for lead in (in_order, *common) if lead], companions)
    return _discoveries(clues)


def _alike(samples: Mapping[int, Sample]) -> Iterable[list[Sample]]:
    """The tests that passed and failed in the very same runs."""
    groups = defaultdict(list)
    for sample in samples.values():
        columns = sample.upload, sample.variant, sample.failed
        groups[blake2b(b"".join(column.tobytes() for column in columns)).digest()].append(sample)
    return (sorted(each, key=lambda one: one.timeline.sort_key(one.test)) for each in groups.values())


def _clues(sample: Sample, leads: list[Lead], companions: Companions) -> tuple[Clue, ...]:
    accepted = _accept(sample, leads)
    streaks = any(lead.kind == ClueKind.STICKY for lead, _ in accepted)
    if lead := companions.together(sample.test, streaks=streaks or comes_in_streaks(sample)):
        held = [other.explains for other, _ in accepted if other.kind != ClueKind.STICKY]
        if (p_value := chance(sample.failed, lead, held)) < lead.by_chance:
            accepted.append((lead, p_value))
    return tuple(_clue(sample, lead, p_value) for lead, p_value in accepted)


def _discoveries(clues: dict[int, tuple[Clue, ...]]) -> dict[int, tuple[Clue, ...]]:
    """Drops clues by false discovery rate: among hundreds of flakes, some show a pattern by chance."""
    cutoffs = {
        kind: discovery_cutoff(
            [clue.p_value for some in clues.values() for clue in some if clue.kind == kind],
            len(clues),
            FALSE_DISCOVERIES,
        )
        for kind in ClueKind
    }
    cutoffs[ClueKind.ORDER] = 1.0  # few flakes ever have a suspect to put to the test
    return {test: tuple(c for c in some if c.p_value <= cutoffs[c.kind]) for test, some in clues.items()}


def _accept(sample: Sample, leads: list[Lead]) -> list[tuple[Lead, float]]:
    """The surest lead, and then each that still holds among runs that agree on those before it."""
    accepted: list[tuple[Lead, float]] = []
    held: list[Ints | Flags] = []
    # Streaks go first, because they make any condition that happened to last look sure.
    for lead in sorted(leads, key=lambda lead: (lead.kind != ClueKind.STICKY, chance(sample.failed, lead))):
        if (p_value := chance(sample.failed, lead, held)) < lead.by_chance:
            accepted.append((lead, p_value))
            held.append(lead.explains)
    return sorted(accepted, key=lambda pair: pair[1])


def _clue(sample: Sample, lead: Lead, p_value: float) -> Clue:
    failures, runs, other_failures, other_runs = counts(sample.failed, lead.within, lead.outside)
    within, outside = lead.phrase
    advice = ADVICE[lead.kind]
    return Clue(
        kind=lead.kind,
        summary=f"Failed {of_runs(failures, runs)} {within}, {other_failures:,} of {other_runs:,} {outside}.",
        cause=advice.cause,
        experiment=advice.experiment,
        usual_fix=advice.usual_fix,
        within=share(failures, runs),
        outside=share(other_failures, other_runs),
        p_value=p_value,
        condition=lead.condition,
        tests=lead.tests,
        uploads=sample.timeline.latest_ids(sample.upload[sample.failed & lead.within]),
        run_condition=lead.run_condition,
    )
