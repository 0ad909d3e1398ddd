"""A test's verdict, with the sentence that gives its reason."""

from datetime import UTC

import numpy as np

from flakeboard.domain.analysis.arrays import NONE, Flags, combined, count, distinct, is_any_of, rows_where
from flakeboard.domain.analysis.lineage import TRUNK
from flakeboard.domain.analysis.thresholds import NEARLY_ALL
from flakeboard.domain.analysis.verdicts.history import TestHistory
from flakeboard.domain.analysis.verdicts.judgement import (
    ALWAYS_FAILS_HERE,
    OUTAGE,
    REGRESSION,
    WORK_IN_PROGRESS,
    Evidence,
    JudgedHistory,
    Proof,
)
from flakeboard.domain.analysis.verdicts.rates import flake_rate
from flakeboard.domain.analysis.verdicts.regressions import began_outside
from flakeboard.domain.analysis.verdicts.streaks import TrunkStreak
from flakeboard.domain.findings import Assessment, Breakage, Onset, Verdict
from flakeboard.domain.wording import listed, of_runs, plural, times

NO_RECORDED_FIX = " It stopped with no recorded fix."


def assess_quiet(passed: int, skipped: int, *, cached: bool = False) -> Assessment:
    """The assessment of a test that never failed."""
    if passed:
        return Assessment(
            Verdict.STABLE, f"Passed {times(passed)} and never failed.", flake_rate(0, passed, 0)
        )
    if cached:
        return Assessment(Verdict.UNKNOWN, "A cache restored its result, so there is nothing new to judge.")
    reason = f"Skipped {times(skipped)} and never executed." if skipped else "Not executed in the window."
    return Assessment(Verdict.UNKNOWN, reason)


def verdict_of(
    judgement: JudgedHistory, onset: Onset | None = None, *, cached: bool = False
) -> tuple[Verdict, str, Breakage | None]:
    history = judgement.history
    if not len(history) and judgement.series.failed.any():
        return Verdict.UNKNOWN, "Executed only during outages.", None
    if not judgement.series.failed.any():
        quiet = assess_quiet(count(judgement.series.passed), count(~judgement.series.passed), cached=cached)
        return quiet.verdict, quiet.reason, None
    if judgement.ongoing:
        breakage = _breakage(history, longest_streak(judgement))
        return Verdict.BROKEN, _why_broken(judgement, breakage), breakage
    verdict, reason = _unless_broken(judgement, onset)
    if variants := no_longer_run_on(judgement):
        reason = f"It no longer runs on {listed(list(variants))}. {reason}"
    return verdict, reason, None


def longest_streak(judgement: JudgedHistory) -> TrunkStreak:
    """The one by which a broken test is described."""
    return max(judgement.ongoing, key=lambda streak: (len(streak.rows), -streak.environment))


def _unless_broken(judgement: JudgedHistory, onset: Onset | None) -> tuple[Verdict, str]:
    history = judgement.history
    if judgement.proof and judgement.period.ended is None:
        counts = _since(onset) if onset else _counts(history, judgement.sample)
        return Verdict.FLAKY, f"{counts} {_why_flaky(judgement.proof)}"
    if judgement.brought.any():
        return Verdict.SUSPECT, _why_brought(judgement)
    if judgement.period.ended is not None:
        return Verdict.STABLE, _why_stopped(judgement, judgement.period.ended)
    if (judgement.sample & history.failed).any():
        return Verdict.SUSPECT, f"{_counts(history, judgement.sample)} {_why_suspect(judgement)}"
    if doubt := _why_not_mended_yet(judgement):
        return Verdict.SUSPECT, doubt
    return (Verdict.STABLE if history.passed.any() else Verdict.SUSPECT), _why_not_counted(judgement)


def no_longer_run_on(judgement: JudgedHistory) -> tuple[str, ...]:
    """The named variants in which the test failed, and no longer runs."""
    history = judgement.history
    failing = (
        each for each in sorted(judgement.stopped_variants) if history.failed[history.variant == each].any()
    )
    return tuple(filter(None, (history.timeline.variants[each] for each in failing)))


def verdict_of_collection_error(judgement: JudgedHistory) -> tuple[Verdict, str, Breakage | None]:
    """A failure to collect, build or set up is reported only when it happens, so its absence is its pass."""
    history = judgement.history
    timeline = history.timeline
    for streak in judgement.ongoing:
        last = history.upload[streak.rows[-1]]
        peers = (timeline.peers == timeline.peers[last]) & (timeline.lineage.line == TRUNK)
        since = timeline.run[peers & (timeline.run >= history.run[streak.rows[-2:][0]])]
        if distinct(since) <= 2:  # it is in both of the latest runs
            return verdict_of(judgement)
    if not (history.failed & history.on_trunk).any():
        return Verdict.STABLE, _why_not_counted(judgement), None
    runs = plural(distinct(history.run[history.failed]), "run")
    return Verdict.SUSPECT, f"Kept tests from running in {runs}.", None


def _breakage(history: TestHistory, streak: TrunkStreak) -> Breakage:
    def commit(row: int) -> str | None:
        return None if row == NONE else history.timeline.uploads[history.upload[row]].origin.commit

    first_bad = streak.rows[np.argmin(history.passed_since[streak.rows])]
    return Breakage(
        variant=history.timeline.variants[streak.environment],
        failures=len(streak.rows),
        since=history.timeline.uploads[history.upload[streak.rows[0]]].at,
        last_good=commit(streak.before),
        first_bad=commit(int(first_bad)),
        from_outside=began_outside(history, streak),
    )


def _why_broken(judgement: JudgedHistory, breakage: Breakage) -> str:
    history = judgement.history
    everywhere = len(judgement.ongoing) == distinct(history.variant[history.on_trunk & ~history.local])
    where = f" on {history.timeline.default_branch}" if history.timeline.default_branch else ""
    where += f" in {breakage.variant}" if breakage.variant and not everywhere else ""
    runs = f"its last {breakage.failures:,} runs" if breakage.failures > 1 else "its last run"
    if breakage.from_outside:
        code = breakage.last_good[:7] if breakage.last_good else "code"
        began = f"beginning on {code}, which had passed"
        return f"Failed {runs}{where}, {began}. Something outside the code broke it."
    if breakage.last_good and breakage.first_bad:
        return (
            f"Failed {runs}{where}: last good {breakage.last_good[:7]}, first bad {breakage.first_bad[:7]}."
        )
    return f"Failed {runs}{where}, with no pass on that code."


def _why_flaky(proof: Proof) -> str:
    return {
        Evidence.SAME_CODE: f"It failed {times(proof.number)} on code that also passed.",
        Evidence.REQUEUE: f"It failed {times(proof.number)} in the merge queue on a change that then passed.",
        Evidence.RUNNER: f"It failed {times(proof.number)} in a row on one runner while the others passed.",
        Evidence.SCATTER: "The failures come and go too often for changes of code to explain them.",
    }[proof.evidence]


def _counts(history: TestHistory, sample: Flags) -> str:
    runs, failures = count(sample), count(sample & history.failed)
    local = sample & history.local
    local_runs, local_failures = count(local), count(local & history.failed)
    # Or a matrix would seem to have run the test more often than the project has runs.
    is_matrix = distinct(combined(history.run, history.variant)[sample]) > distinct(history.run[sample])
    matrix = ", counting each variant" if is_matrix else ""
    if local_runs in (0, runs):
        return f"Failed {of_runs(failures, runs)} {'locally' if local_runs == runs else 'in CI'}{matrix}."
    in_ci = of_runs(failures - local_failures, runs - local_runs)
    return f"Failed {in_ci} in CI, {local_failures:,} of {local_runs:,} locally{matrix}."


def _since(onset: Onset) -> str:
    since, before = onset.since, onset.before
    when = f"Failed {of_runs(since.count, since.runs)} since {onset.at.astimezone(UTC):%Y-%m-%d}"
    earlier = f"and {before.count:,} of {before.runs:,} before."
    if onset.last_good and onset.first_bad:
        return f"{when}, {earlier} It began between {onset.last_good[:7]} and {onset.first_bad[:7]}."
    return f"{when}, {earlier}"


def _why_stopped(judgement: JudgedHistory, last: int) -> str:
    history, until, since = judgement.history, judgement.sample[: last + 1], judgement.sample[last + 1 :]
    day = history.timeline.uploads[history.upload[last]].at.astimezone(UTC)
    failed = of_runs(count(until & history.failed[: last + 1]), count(until))
    return (
        f"Failed {failed} until {day:%Y-%m-%d}, and has passed all {count(since):,} since.{NO_RECORDED_FIX}"
    )


def _why_brought(judgement: JudgedHistory) -> str:
    history = judgement.history
    last = rows_where(judgement.brought & history.failed)[-1]
    own, trunk = (
        judgement.brought & (history.branch == history.branch[last]),
        judgement.sample & history.on_trunk,
    )
    origin = history.timeline.uploads[history.upload[last]].origin
    default = history.timeline.default_branch or "the default branch"
    change = f"pull request {origin.pull_request}" if origin.pull_request else origin.branch or "one branch"
    return (
        f"Failed {of_runs(count(own & history.failed), count(own))} on {change}, "
        f"and {count(trunk & history.failed):,} of {count(trunk):,} on {default}. "
        "That change may have brought a flake."
    )


def _why_suspect(judgement: JudgedHistory) -> str:
    history = judgement.history
    failures = judgement.sample & history.failed
    if (failures & history.passed_in_environment).any():
        return "It also passed on that code, but something may have changed on the machine in between."
    if (failures & history.local & history.code_passed).any():
        return "That code passed elsewhere, so look at the machine, or run it again there."
    if failures[np.flatnonzero(judgement.sample)[-1]]:
        return "Run it again on the same code to tell a flake from a breakage."
    return "A change of code could still explain that."


def _why_not_mended_yet(judgement: JudgedHistory) -> str | None:
    """A test that was broken for nearly all of its runs in a variant may have passed by luck."""
    history = judgement.history
    regressed = history.on_trunk & history.red & (judgement.history_standing == REGRESSION)
    for variant in sorted(set(history.variant[regressed].tolist()) - judgement.stopped_variants):
        here = history.on_trunk & (history.variant == variant)
        if count(regressed & here) > NEARLY_ALL * count(here):
            name = history.timeline.variants[variant]
            failed = of_runs(count(regressed & here), count(here)) + (f" in {name}" if name else "")
            return f"Failed {failed}. It has passed since, but too seldom to be called mended."
    return None


def _why_not_counted(judgement: JudgedHistory) -> str:
    history = judgement.history
    regressed = history.failed & (judgement.history_standing == REGRESSION)
    abandoned = regressed & is_any_of(
        history.variant, np.array([each.environment for each in judgement.abandoned])
    )
    standings = judgement.standing[judgement.series.failed]
    numbers = {
        "on code that was later mended": count(regressed & ~abandoned & ~judgement.from_outside),
        "in a breakage from outside the code, now over": count(
            regressed & ~abandoned & judgement.from_outside
        ),
        "in a row before it stopped running": count(abandoned),
        "where it never passes": count(standings == ALWAYS_FAILS_HERE),
        "in work in progress": count(standings == WORK_IN_PROGRESS),
        "in outages": count(standings == OUTAGE),
    }
    parts = [f"{times(number)} {why}" for why, number in numbers.items() if number]
    passes = count(history.passed)
    passed = f"Passed {times(passes)}." if passes else "Has not passed yet."
    return f"{passed} Failed only where it does not count: {', '.join(parts)}."
