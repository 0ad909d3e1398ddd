"""Streaks of failure along the default branch, and the other branches that may have inherited them."""

from dataclasses import dataclass

import numpy as np

from flakeboard.domain.analysis.arrays import NONE, Flags, Ints, rows_where, streaks
from flakeboard.domain.analysis.thresholds import BURST_SHARE, STALE_COMMITS, STALE_SECONDS
from flakeboard.domain.analysis.trail import Trail


@dataclass(slots=True)
class Episode:
    """Red executions in a row in one lane, in the order of the default branch."""

    rows: Ints  # of the trail
    lane: int
    first: int  # positions on the default branch
    last: int
    signature: int  # of the last failure
    before: int  # the lane's row before it, or NONE
    after: int  # the lane's row after it, or NONE while it goes on

    def overlaps(self, other: "Episode") -> bool:
        return self.first <= other.last and other.first <= self.last


def episodes(trail: Trail, among: Flags, lane: Ints, shortest: int = 1) -> list[Episode]:
    among = among & trail.on_trunk
    if not (among & trail.red).any():
        return []
    rows = rows_where(among)
    rows = rows[np.lexsort((trail.position[rows], lane[rows]))]
    lanes = lane[rows]
    starts, stops = streaks(trail.red[rows], lanes)
    long = stops - starts >= shortest

    def episode(start: int, stop: int) -> Episode:
        first, last, own = rows.item(start), rows.item(stop - 1), lanes.item(start)
        return Episode(
            rows=rows[start:stop],
            lane=own,
            first=trail.position.item(first),
            last=trail.position.item(last),
            signature=trail.signature.item(last),
            before=rows.item(start - 1) if start > 0 and lanes.item(start - 1) == own else NONE,
            after=rows.item(stop) if stop < len(rows) and lanes.item(stop) == own else NONE,
        )

    return list(map(episode, starts[long].tolist(), stops[long].tolist()))


def count_separate(found: list[Episode]) -> int:
    """The most episodes that share no code."""
    number, reached = 0, NONE
    for episode in sorted(found, key=lambda episode: episode.last):
        if episode.first > reached:
            number, reached = number + 1, episode.last
    return number


def is_one_burst(trail: Trail) -> bool:
    """Whether all the failures may be one regression, broken up by runs of branches that nobody named."""
    unnamed = trail.timeline.lineage.unnamed[trail.upload]
    if not (unnamed & trail.unsure).any() or (trail.failed & trail.passed_since).any():
        return False
    rows = rows_where(trail.red & trail.on_trunk)
    return bool(len(rows) and unnamed[rows].all() and np.ptp(rows) <= BURST_SHARE * len(trail))


def may_inherit(trail: Trail, episode: Episode) -> Flags:
    """The executions of other checkouts whose code holds the episode's, or may for all that is known."""
    lineage = trail.timeline.lineage
    # The code was bad from some time after the last pass until some time before the next one.
    first = (
        episode.first if episode.before == NONE else min(trail.position[episode.before] + 1, episode.first)
    )
    mended = len(lineage.landed) if episode.after == NONE else trail.position[episode.after]
    landed = np.append(lineage.landed, np.inf)
    since = landed[first - 1] if first else -np.inf  # the branch that brought it in ran before it landed
    until = max(landed[mended] + STALE_SECONDS, landed[min(mended + STALE_COMMITS, len(landed) - 1)])
    base = lineage.base[trail.upload]
    in_time = (trail.at >= since) & (lineage.branch_start[trail.upload] <= until)
    elsewhere = ~trail.on_trunk | lineage.adrift[trail.upload]
    inherits: Flags = elsewhere & np.where(base == NONE, in_time, (first <= base) & (base < mended))
    return inherits
