"""The executions that can speak for or against one test, beside the facts of their uploads."""

from functools import cached_property

import numpy as np

from flakeboard.domain.analysis.arrays import NONE, Flags, Floats, Ints, any_in_group, combined
from flakeboard.domain.analysis.lineage import TRUNK
from flakeboard.domain.analysis.series import Series
from flakeboard.domain.analysis.timeline import Timeline

_SHARED = 64  # more than the shards of a run


class TestHistory:
    """A test's series without its skips and without outages, oldest first. No column is ever written to."""

    upload: Ints
    variant: Ints
    at: Floats
    local: Flags
    place: Ints
    host: Ints
    run: Ints
    unsure: Flags
    code: Ints
    line: Ints
    position: Ints
    branch: Ints
    on_trunk: Flags
    environment: Ints  # one variant, in CI or on one machine: there the same code should do the same
    code_in_environment: Ints  # equal for the same code in one environment

    def __init__(self, timeline: Timeline, series: Series) -> None:
        self.timeline = timeline
        self.series = series
        self.signature = series.signature
        self.failed = series.failed
        self.passed = series.passed
        self.red = series.failed & ~series.passed  # no retry saved it
        if (key := (series.upload.tobytes(), series.variant.tobytes())) not in timeline.shared:
            if len(timeline.shared) >= _SHARED:
                timeline.shared.clear()
            timeline.shared[key] = _columns(
                timeline, series.upload.astype(np.intp), series.variant.astype(np.intp)
            )
        vars(self).update(timeline.shared[key])

    def __len__(self) -> int:
        return len(self.upload)

    @cached_property
    def passed_in_environment(self) -> Flags:
        return any_in_group(self.code_in_environment, self.passed)

    @cached_property
    def passed_since(self) -> Flags:
        """Whether the same code passed in its environment in this run or a later one."""
        latest = np.full(self.code_in_environment.max(initial=0) + 1, NONE)
        latest[self.code_in_environment[self.passed]] = self.run[self.passed]  # the last one stays
        passed: Flags = latest[self.code_in_environment] >= self.run
        return passed

    @cached_property
    def code_passed(self) -> Flags:
        """Whether the test passed on this code anywhere at all."""
        return any_in_group(self.code, self.passed)


def _columns(timeline: Timeline, upload: Ints, variant: Ints) -> dict[str, Ints | Flags | Floats]:
    """Those that follow from where a test ran, whatever came of it. The tests of one shard share them."""
    facts = {name: getattr(timeline, name)[upload] for name in ("at", "local", "place", "host", "run")}
    facts |= {
        name: getattr(timeline.lineage, name)[upload]
        for name in ("unsure", "code", "line", "position", "branch")
    }
    environment = combined(facts["place"], variant)
    derived = {
        "on_trunk": facts["line"] == TRUNK,
        "environment": environment,
        "code_in_environment": combined(facts["code"], environment),
    }
    return facts | derived | {"upload": upload, "variant": variant}
