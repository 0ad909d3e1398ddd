"""What to do next about a test or a case, and the command that does it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from flakeboard.client.triage import Json, names_of
from flakeboard.domain.cases.case import Stage
from flakeboard.domain.cases.editing import STAGE_EVIDENCE
from flakeboard.domain.cases.members import FindingKind
from flakeboard.domain.hunts.naming import hunted_as, usual_command


@dataclass(frozen=True)
class NextStep:
    """Words in capitals are left to fill in."""

    advice: str
    command: str | None = None


def for_test(test: Json, destination: Sequence[str]) -> NextStep:
    """For a test with no case. `destination` holds the options that named the server and the project."""
    if test["verdict"] in ("flaky", "suspect", "broken"):
        return NextStep("Find out what makes it fail.", _hunt(test, destination))
    return NextStep("It needs no work.")


def for_case(case: Json, destination: Sequence[str], test: Json | None = None) -> NextStep:
    number, test = str(case["id"]), test or case["tests"][0]
    if case["duplicate_of"]:
        show = ["flakeboard", "case", "show", str(case["duplicate_of"]), *destination]
        return NextStep(f"It was merged into case {case['duplicate_of']}.", shlex.join(show))
    if case["stage"] == Stage.CLOSED:
        return NextStep("The case is closed. It reopens by itself on new evidence.")
    if asked := case["waiting_on"]:
        return NextStep(f"It waits for {asked['owner']} to answer, on the case's page: {asked['question']}")
    if case["stage"] == Stage.VERIFYING:
        hunted = {hunt["test"] for hunt in case["hunts"] if hunt["failures"]}
        if replayable := next((each for each in (test, *case["tests"]) if each["id"] in hunted), None):
            advice = "Prove the fix by replaying the hunt on it, or wait for clean runs that hold it."
            return NextStep(advice, _hunt(replayable, ["--verify", *destination]))
        return NextStep("Push the fix. Enough clean runs that hold it close the case.")

    missing = case.get("missing_evidence", ())
    if "reproduction" in missing and FindingKind(case["kind"]).about_failures and not _has_fix(case):
        return NextStep("Reproduce it.", _hunt(test, destination))
    if list(missing) == ["fix_commit"]:
        advice = f'Make the change. The case takes it for its fix once a run holds "Fixes flake {number}".'
        return NextStep(advice, f"git commit -m SUBJECT -m 'Fixes flake {number}'")
    stage = Stage.VERIFYING if _has_fix(case) else Stage.FIXING
    wanted = [name for names in STAGE_EVIDENCE.values() for name in names if name in missing]
    options = [word for name in wanted if name != "fix_commit" for word in (f"--{name}", name.upper())]
    command = shlex.join(["flakeboard", "case", "set", number, *options, "--stage", stage, *destination])
    if not _has_fix(case):
        return NextStep("Say why it happens, and which one change should end it.", command)
    lack = "It has a fix, but lacks its diagnosis. Give that" if options else "It has a fix. Move it on"
    return NextStep(f"{lack}, so that verification can begin.", command)


def _has_fix(case: Json) -> bool:
    return bool(case["fix_commit"] or case["fix_pull_request"])


def _hunt(test: Json, options: Sequence[str]) -> str:
    names = names_of(test)
    runner = usual_command(names) or "COMMAND"
    return shlex.join(["flakeboard", "hunt", hunted_as(names), *options, "--", *runner.split()])
