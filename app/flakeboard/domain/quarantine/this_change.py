"""Is it me? Sets how a test does on the change under test apart from its record without that change."""

from collections.abc import Sequence
from dataclasses import dataclass

from flakeboard.domain.analysis.default_branch import is_proposal
from flakeboard.domain.findings import Assessment, JudgedFailure, Standing
from flakeboard.domain.origin import Origin
from flakeboard.domain.quarantine.showings import Showing


@dataclass(frozen=True, slots=True)
class ThisChange:
    """One test on a pull request, a branch or an edited tree. For merged code, in the one upload."""

    uploads: frozenset[int]  # at least those in which it failed
    runs: int  # in this variant, so far
    failures: int
    failures_alike: int  # with a signature of the failure being judged
    runs_in_all_variants: int
    kind: str | None = None  # see `kind_of_change`
    never_failed_on: str | None = None  # the default branch

    def is_known_without(self, failure: JudgedFailure) -> bool:
        return failure.standing is Standing.COUNTED and failure.upload not in self.uploads

    def counted_failures(self, assessment: Assessment) -> list[JudgedFailure]:
        """Its own, which the test's flake rate includes."""
        return [f for f in assessment.failures if f.standing is Standing.COUNTED and f.upload in self.uploads]

    def record_without(self, assessment: Assessment) -> tuple[int, int] | None:
        """The failures and runs of the test's flake rate, less its own."""
        if (rate := assessment.flake_rate) is None:
            return None
        own = min(len(self.counted_failures(assessment)), rate.failures)
        # The analysis takes or leaves a change as a whole.
        failures, runs = rate.failures - own, rate.runs - (max(own, self.runs_in_all_variants) if own else 0)
        return (failures, max(runs, failures)) if runs > 0 or failures else None

    @property
    def summary(self) -> str | None:
        if self.kind is None:
            return None
        here = f"fails {self.failures:,} of {self.runs:,} on this {self.kind}"
        return f"never failed on {self.never_failed_on}; {here}" if self.never_failed_on else here


def is_merged(origin: Origin, default_branch: str | None) -> bool:
    return not is_proposal(origin) and origin.branch in (None, default_branch)


def kind_of_change(origin: Origin, default_branch: str | None) -> str | None:
    """None for merged code."""
    if is_proposal(origin):
        return "pull request"
    if not is_merged(origin, default_branch):
        return "branch"
    return "working tree" if origin.dirty and origin.tree else None


def count_runs(latest: Showing, so_far: Sequence[Showing]) -> tuple[int, int, int]:
    """Runs, failures, and failures like the latest. A pass on a retry is a failure."""
    tries = [each for showing in so_far for each in showing.tries]
    failed = [each for each in tries if each.signatures]
    return (
        len(tries),
        len(failed),
        sum(not set(each.signatures).isdisjoint(latest.signatures) for each in failed),
    )
