"""The executions that can speak for or against one test, beside the facts of their uploads."""

from functools import cached_property

import numpy as np

from flakeboard.domain.analysis.arrays import NONE, Flags, Ints, any_in_group, combined
from flakeboard.domain.analysis.lineage import TRUNK
from flakeboard.domain.analysis.series import Series
from flakeboard.domain.analysis.timeline import Timeline


class Trail:
    """A test's series without its skips and without outages, oldest first."""

    def __init__(self, timeline: Timeline, series: Series) -> None:
        self.timeline = timeline
        self.series = series
        self.upload = series.upload
        self.variant = series.variant
        self.signature = series.signature
        self.failed = series.failed
        self.passed = series.passed
        self.red = series.failed & ~series.passed  # no retry saved it

        lineage = timeline.lineage
        self.at = timeline.at[self.upload]
        self.local = timeline.local[self.upload]
        self.place = timeline.place[self.upload]
        self.host = timeline.host[self.upload]
        self.run = timeline.run[self.upload]
        self.code = lineage.code[self.upload]
        self.line = lineage.line[self.upload]
        self.position = lineage.position[self.upload]
        self.branch = lineage.branch[self.upload]
        self.on_trunk = self.line == TRUNK

    def __len__(self) -> int:
        return len(self.upload)

    @cached_property
    def unsure(self) -> Flags:
        return self.timeline.lineage.unsure[self.upload]

    @cached_property
    def lane(self) -> Ints:
        """Equal for executions that should agree if their code does: one variant, in CI or on one machine."""
        return combined(self.place, self.variant)

    @cached_property
    def cell(self) -> Ints:
        """Equal for the same code in one lane."""
        return combined(self.code, self.place, self.variant)

    @cached_property
    def cell_passed(self) -> Flags:
        return any_in_group(self.cell, self.passed)

    @cached_property
    def passed_since(self) -> Flags:
        """Whether the same code passed in its lane in this run or a later one."""
        latest = np.full(self.cell.max(initial=0) + 1, NONE)
        latest[self.cell[self.passed]] = self.run[self.passed]  # the last one stays
        passed: Flags = latest[self.cell] >= self.run
        return passed

    @cached_property
    def code_passed(self) -> Flags:
        """Whether the test passed on this code anywhere at all."""
        return any_in_group(self.code, self.passed)
