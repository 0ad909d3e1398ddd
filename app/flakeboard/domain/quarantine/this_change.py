"""Compares how a test does on the change under test with how it does without that change."""

from collections.abc import Sequence
from dataclasses import dataclass

from flakeboard.domain.analysis.lineage import is_proposal
from flakeboard.domain.findings import Assessment, Breakage, FailedExecution, Standing
from flakeboard.domain.history import Upload
from flakeboard.domain.origin import Origin
from flakeboard.domain.quarantine.upload_outcomes import UploadOutcome
from flakeboard.domain.wording import of_runs, plural, times


@dataclass(frozen=True, slots=True)
class ThisChange:
    """One test on a pull request, a branch or an edited tree. For merged code, in the one upload."""

    uploads: frozenset[int]  # at least those in which it failed
    runs: int  # in this variant, so far
    failures: int
    failures_alike: int  # with a signature of the failure being judged
    runs_in_all_variants: int
    kind: str | None = None  # see `kind_of_change`
    default_branch: str | None = None  # if it has any runs
    in_new_variant: bool = False  # one that the default branch has never run
    failed_when_merged: bool = False
    passed_on_same_code: bool = False  # in another run
    passed_on_rerun: bool = False  # in a later one

    def is_known_without(self, failure: FailedExecution) -> bool:
        return failure.standing is Standing.COUNTED and failure.upload not in self.uploads

    def counted_failures(self, assessment: Assessment) -> list[FailedExecution]:
        """This change's failures that the test's flake rate includes."""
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
        return self.kind and f"fails {self.failures:,} of {self.runs:,} on this {self.kind}"

    def describe_default_branch(self, assessment: Assessment, breakage: Breakage | None) -> str | None:
        if self.kind is None or (branch := self.default_branch) is None:
            return None
        if breakage:
            since = breakage.first_bad[:7] if breakage.first_bad else f"{breakage.since:%Y-%m-%d}"
            return f"has failed {times(breakage.failures)} on {branch} since {since}"
        failures, runs = self.record_without(assessment) or (0, 0)
        if failures:
            return f"otherwise fails {of_runs(failures, runs)}"
        if self.failed_when_merged:
            return f"has failed on {branch} before"
        return f"never failed on {branch} in {plural(runs, 'run')}" if runs else f"no record on {branch}"


def is_merged(origin: Origin, default_branch: str | None) -> bool:
    return not is_proposal(origin) and origin.branch in (None, default_branch)


def kind_of_change(origin: Origin, default_branch: str | None) -> str | None:
    """None for merged code."""
    if is_proposal(origin):
        return "pull request"
    if not is_merged(origin, default_branch):
        return "branch"
    return "working tree" if origin.dirty and origin.tree else None


def is_rerun(upload: Upload, of: Upload) -> bool:
    """Another run of the same code. Legs of a matrix may differ in ways that no variant names."""
    one, other = upload.origin, of.origin
    if upload.run == of.run:
        return False
    if one.tree and other.tree:
        return one.tree == other.tree
    same = one.commit == other.commit if one.commit else bool(one.run) and one.run == other.run
    return same and not (one.dirty or other.dirty)


def count_runs(latest: UploadOutcome, so_far: Sequence[UploadOutcome]) -> tuple[int, int, int]:
    """Runs, failures, and failures like the latest. A pass on a retry is a failure."""
    tries = [each for outcome in so_far for each in outcome.tries]
    failed = [each for each in tries if each.signatures]
    return (
        len(tries),
        len(failed),
        sum(not set(each.signatures).isdisjoint(latest.signatures) for each in failed),
    )
