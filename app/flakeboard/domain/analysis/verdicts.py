"""A test's verdict, with the sentence that gives its reason."""

from datetime import UTC

import numpy as np

from flakeboard.domain.analysis.arrays import NONE, Flags, count, distinct, is_any_of, rows_where
from flakeboard.domain.analysis.episodes import Episode
from flakeboard.domain.analysis.judgement import (
    ALWAYS_FAILS_HERE,
    OUTAGE,
    REGRESSION,
    WORK_IN_PROGRESS,
    Evidence,
    Judgement,
    Proof,
)
from flakeboard.domain.analysis.lineage import TRUNK
from flakeboard.domain.analysis.rates import flake_rate
from flakeboard.domain.analysis.regressions import began_outside
from flakeboard.domain.analysis.thresholds import NEARLY_ALL
from flakeboard.domain.analysis.trail import Trail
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
    judgement: Judgement, onset: Onset | None = None, *, cached: bool = False
) -> tuple[Verdict, str, Breakage | None]:
    trail = judgement.trail
    if not len(trail) and judgement.series.failed.any():
        return Verdict.UNKNOWN, "Executed only during outages.", None
    if not judgement.series.failed.any():
        quiet = assess_quiet(count(judgement.series.passed), count(~judgement.series.passed), cached=cached)
        return quiet.verdict, quiet.reason, None
    if judgement.ongoing:
        breakage = _breakage(trail, longest_streak(judgement))
        return Verdict.BROKEN, _why_broken(judgement, breakage), breakage
    verdict, reason = _unless_broken(judgement, onset)
    if variants := no_longer_run_on(judgement):
        reason = f"It no longer runs on {listed(list(variants))}. {reason}"
    return verdict, reason, None


def longest_streak(judgement: Judgement) -> Episode:
    """The one by which a broken test is described."""
    return max(judgement.ongoing, key=lambda episode: (len(episode.rows), -episode.lane))


def _unless_broken(judgement: Judgement, onset: Onset | None) -> tuple[Verdict, str]:
    trail = judgement.trail
    if judgement.proof and judgement.period.ended is None:
        counts = _since(onset) if onset else _counts(trail, judgement.sample)
        return Verdict.FLAKY, f"{counts} {_why_flaky(judgement.proof)}"
    if judgement.brought.any():
        return Verdict.SUSPECT, _why_brought(judgement)
    if judgement.period.ended is not None:
        return Verdict.STABLE, _why_stopped(judgement, judgement.period.ended)
    if (judgement.sample & trail.failed).any():
        return Verdict.SUSPECT, f"{_counts(trail, judgement.sample)} {_why_suspect(judgement)}"
    if doubt := _why_not_mended_yet(judgement):
        return Verdict.SUSPECT, doubt
    return (Verdict.STABLE if trail.passed.any() else Verdict.SUSPECT), _why_set_aside(judgement)


def no_longer_run_on(judgement: Judgement) -> tuple[str, ...]:
    """The named variants in which the test failed, and no longer runs."""
    trail = judgement.trail
    failing = (
        each for each in sorted(judgement.stopped_variants) if trail.failed[trail.variant == each].any()
    )
    return tuple(filter(None, (trail.timeline.variants[each] for each in failing)))


def verdict_of_stand_in(judgement: Judgement) -> tuple[Verdict, str, Breakage | None]:
    """A failure to collect, build or set up is reported only when it happens, so its absence is its pass."""
    trail = judgement.trail
    timeline = trail.timeline
    for episode in judgement.ongoing:
        last = trail.upload[episode.rows[-1]]
        peers = (timeline.peers == timeline.peers[last]) & (timeline.lineage.line == TRUNK)
        since = timeline.run[peers & (timeline.run >= trail.run[episode.rows[-2:][0]])]
        if distinct(since) <= 2:  # it is in both of the latest runs
            return verdict_of(judgement)
    if not (trail.failed & trail.on_trunk).any():
        return Verdict.STABLE, _why_set_aside(judgement), None
    runs = plural(distinct(trail.run[trail.failed]), "run")
    return Verdict.SUSPECT, f"Kept tests from running in {runs}.", None


def _breakage(trail: Trail, episode: Episode) -> Breakage:
    def commit(row: int) -> str | None:
        return None if row == NONE else trail.timeline.uploads[trail.upload[row]].origin.commit

    first_bad = episode.rows[np.argmin(trail.passed_since[episode.rows])]
    return Breakage(
        variant=trail.timeline.variants[episode.lane],
        failures=len(episode.rows),
        since=trail.timeline.uploads[trail.upload[episode.rows[0]]].at,
        last_good=commit(episode.before),
        first_bad=commit(int(first_bad)),
        from_outside=began_outside(trail, episode),
    )


def _why_broken(judgement: Judgement, breakage: Breakage) -> str:
    trail = judgement.trail
    everywhere = len(judgement.ongoing) == distinct(trail.variant[trail.on_trunk & ~trail.local])
    where = f" on {trail.timeline.default_branch}" if trail.timeline.default_branch else ""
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


def _counts(trail: Trail, sample: Flags) -> str:
    runs, failures = count(sample), count(sample & trail.failed)
    local = sample & trail.local
    local_runs, local_failures = count(local), count(local & trail.failed)
    if local_runs in (0, runs):
        return f"Failed {of_runs(failures, runs)} {'locally' if local_runs == runs else 'in CI'}."
    in_ci = of_runs(failures - local_failures, runs - local_runs)
    return f"Failed {in_ci} in CI, {local_failures:,} of {local_runs:,} locally."


def _since(onset: Onset) -> str:
    since, before = onset.since, onset.before
    when = f"Failed {of_runs(since.count, since.runs)} since {onset.at.astimezone(UTC):%Y-%m-%d}"
    earlier = f"and {before.count:,} of {before.runs:,} before."
    if onset.last_good and onset.first_bad:
        return f"{when}, {earlier} It began between {onset.last_good[:7]} and {onset.first_bad[:7]}."
    return f"{when}, {earlier}"


def _why_stopped(judgement: Judgement, last: int) -> str:
    trail, until, since = judgement.trail, judgement.sample[: last + 1], judgement.sample[last + 1 :]
    day = trail.timeline.uploads[trail.upload[last]].at.astimezone(UTC)
    failed = of_runs(count(until & trail.failed[: last + 1]), count(until))
    return (
        f"Failed {failed} until {day:%Y-%m-%d}, and has passed all {count(since):,} since.{NO_RECORDED_FIX}"
    )


def _why_brought(judgement: Judgement) -> str:
    trail = judgement.trail
    last = rows_where(judgement.brought & trail.failed)[-1]
    own, trunk = judgement.brought & (trail.branch == trail.branch[last]), judgement.sample & trail.on_trunk
    origin = trail.timeline.uploads[trail.upload[last]].origin
    default = trail.timeline.default_branch or "the default branch"
    change = f"pull request {origin.pull_request}" if origin.pull_request else origin.branch or "one branch"
    return (
        f"Failed {of_runs(count(own & trail.failed), count(own))} on {change}, "
        f"and {count(trunk & trail.failed):,} of {count(trunk):,} on {default}. "
        "That change may have brought a flake."
    )


def _why_suspect(judgement: Judgement) -> str:
    trail = judgement.trail
    failures = judgement.sample & trail.failed
    if (failures & trail.cell_passed).any():
        return "It also passed on that code, but something may have changed on the machine in between."
    if (failures & trail.local & trail.code_passed).any():
        return "That code passed elsewhere, so look at the machine, or run it again there."
    if failures[np.flatnonzero(judgement.sample)[-1]]:
        return "Run it again on the same code to tell a flake from a breakage."
    return "A change of code could still explain that."


def _why_not_mended_yet(judgement: Judgement) -> str | None:
    """A test that was broken for nearly all of its runs in a variant may have passed by luck."""
    trail = judgement.trail
    regressed = trail.on_trunk & trail.red & (judgement.trail_standing == REGRESSION)
    for variant in sorted(set(trail.variant[regressed].tolist()) - judgement.stopped_variants):
        here = trail.on_trunk & (trail.variant == variant)
        if count(regressed & here) > NEARLY_ALL * count(here):
            name = trail.timeline.variants[variant]
            failed = of_runs(count(regressed & here), count(here)) + (f" in {name}" if name else "")
            return f"Failed {failed}. It has passed since, but too seldom to be called mended."
    return None


def _why_set_aside(judgement: Judgement) -> str:
    trail = judgement.trail
    regressed = trail.failed & (judgement.trail_standing == REGRESSION)
    abandoned = regressed & is_any_of(trail.variant, np.array([each.lane for each in judgement.abandoned]))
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
    passes = count(trail.passed)
    passed = f"Passed {times(passes)}." if passes else "Has not passed yet."
    return f"{passed} Failed only where it does not count: {', '.join(parts)}."
