"""Verification in words."""

from flakeboard.domain.cases.ancestry import SHORT_HASH
from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.members import FAILURES
from flakeboard.domain.cases.proof import Check, ReplayProgress, Uncounted, Whereabouts
from flakeboard.domain.wording import plural

UNCOUNTED = {
    Uncounted.WITHOUT_FIX: "not known to hold the fix",
    Uncounted.OTHER_CONDITIONS: "under other conditions",
    Uncounted.WITHOUT_SUITE: "without the rest of the suite",
    Uncounted.NOT_SHUFFLED: "not shuffled",
    Uncounted.BEFORE_POLLUTER: "not after the suspected polluter",
    Uncounted.WITHOUT_LOAD: "not under load",
    Uncounted.OTHER_HOURS: "at other hours",
    Uncounted.SKIPPED: "skipped",
    Uncounted.CACHED: "restored from a cache",
    Uncounted.HOLLOW: "hollow",
    Uncounted.OUTAGE: "in an outage",
    Uncounted.NOT_OBSERVED: "not observed",
    Uncounted.OTHER_FAILURE: "failed in another way",
    Uncounted.BEFORE_DOUBT: "up to a failure on unfinished work that looks like the old one",
}


def fix_name(case: Case) -> str:
    if case.fix_commit:
        return f"commit {case.fix_commit[:10]}"
    return f"pull request #{case.fix_pull_request}" if case.fix_pull_request else "the hardening"


def progress_note(case: Case, check: Check, fix: Whereabouts, replays: ReplayProgress | None) -> str:
    note = _of_runs(case, check, fix)
    if replays and (replays.clean or replays.without_fix):
        note += f" {replays.clean:,} of {plural(replays.needed, 'clean replay')} of hunt {replays.hunt}"
        others = f"; {replays.without_fix:,} more ran on a dirty tree, or on code not known to hold the fix."
        note += others if replays.without_fix else "."
    if replays and replays.other_conditions:
        note += f" {_replays_not_counted(check, replays)}"
    return note


def _replays_not_counted(check: Check, replays: ReplayProgress) -> str:
    conditions = check.record.conditions.company.run_conditions
    wanted = " and ".join(str(each) if each.hours else "run with `--verify --load`" for each in conditions)
    number = plural(replays.other_conditions, "replay")
    return f"{number} did not count: they must be {wanted or 'like its failures'}."


def _of_runs(case: Case, check: Check, fix: Whereabouts) -> str:
    if fix.ambiguous:
        return f"More than one commit begins with {case.fix_commit}. Give more of the hash."
    if check.needed is None:
        return (
            "No failure is on record from before the fix, so no number of clean runs can prove it. "
            "Reproduce it with a hunt and replay that, or close the case by hand."
        )
    if fix.seen_at is None and case.fix_commit and len(case.fix_commit) < SHORT_HASH:
        return (
            f"No run has been seen with {fix_name(case)}. Give at least {SHORT_HASH} digits of its hash, or "
            "put # before the number of a pull request."
        )
    if fix.seen_at is None and not case.fix_commit:
        return (
            f"No run has been seen with {fix_name(case)} yet. If uploads do not name their pull request, "
            "give the hash that the fix has on the default branch."
        )
    if fix.seen_at is None:
        return (
            f"No run has been seen with {fix_name(case)} yet. If it was squashed or rebased, give the "
            "pull request's number, or the hash that it has on the default branch."
        )
    note = f"{check.clean:,} of {plural(check.needed, 'clean run')} {check.record.conditions}."
    if check.uncounted:
        reasons = (
            f"{check.uncounted[why]:,} {words}" for why, words in UNCOUNTED.items() if why in check.uncounted
        )
        note += f" Not counted: {', '.join(reasons)}."
    if fix.landed_at is None:
        note += " The fix has not been seen on the default branch."
    return note


def proof_by_runs(check: Check) -> str:
    record = check.record
    runs = f"{plural(check.clean, 'run')} with the fix {record.conditions}"
    if record.topic != FAILURES:
        return f"The finding stayed away for {runs}."
    unit = "streak" if record.in_streaks else "failure"
    before = f"{plural(record.failures, unit)} in {plural(record.runs, 'run')}"
    return f"Passed {runs}, after {before} without it."


def proof_by_replays(case: Case, replays: ReplayProgress) -> str:
    hunt = next(each for each in case.hunts if each.id == replays.hunt)
    return (
        f"Passed {plural(replays.clean, 'replay')} of hunt {hunt.id} with the fix, after "
        f"{plural(hunt.failures, 'failure')} in {plural(hunt.runs, 'run')} without it."
    )
