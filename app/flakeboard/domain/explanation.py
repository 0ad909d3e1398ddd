"""The one best answer to "why does it fail?", and what to do about it next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from flakeboard.domain.analysis.clues.advice import ADVICE
from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.members import CaseFinding, FindingKind, source_of
from flakeboard.domain.findings import Assessment, Cause, Clue, ClueKind, Verdict
from flakeboard.domain.hunts.report import HuntReport
from flakeboard.domain.hunts.result import HuntFinding
from flakeboard.domain.origin import Origin


class Basis(StrEnum):
    """What an explanation rests on, the surest first."""

    DIAGNOSIS = "diagnosis"  # a person recorded it
    HUNT = "hunt"
    CLUE = "clue"
    FINDING = "finding"  # a breakage, a divergence or a hazard
    WORDING = "wording"  # of the error
    NOTHING = "nothing"


@dataclass(frozen=True, slots=True)
class Explanation:
    basis: Basis
    cause: Cause | None = None
    text: str = ""  # Markdown in a diagnosis, otherwise a sentence that may hold `code`
    step: str = ""
    usual_fix: str = ""
    clue: Clue | None = None  # one that points to this cause


REPRODUCE = "Make it fail on demand, so that a fix can be tried."

_HUNTED_CAUSES = {
    HuntFinding.ORDER: Cause.TEST_ORDER,
    HuntFinding.NEEDS_OTHER_TEST: Cause.TEST_ORDER,
    HuntFinding.LOAD: ADVICE[ClueKind.LOAD].cause,
    HuntFinding.ENVIRONMENT: Cause.ENVIRONMENT,
}
# What each finding means, and the next step.
_FINDINGS = {
    FindingKind.FAILS: (
        "Something differs between CI and developers' machines.",
        "Compare versions, settings and leftover files on the two sides.",
    ),
    FindingKind.SKIPPED: (
        "Its skip condition holds on one side, so that side never checks this.",
        "Read its skip condition, and give that side what the test needs.",
    ),
    FindingKind.MISSING: (
        "One side does not collect it, so that side never checks this.",
        "Compare the test command and its configuration on the two sides.",
    ),
    FindingKind.FASTER: (
        "It may skip its work on one side, or only use a warm cache there.",
        "Run the suite through `flakeboard run` on both sides, which counts its assertions.",
    ),
    FindingKind.HOLLOW: (
        "It passes on one side without checking what it checks on the other.",
        "Find the early return or the condition around its assertions, and make the test fail there.",
    ),
    FindingKind.WRITES_LIVE_STATE: (
        "It passes, but changes a file that outlives the run.",
        "Point the test, and its children, at a temporary folder.",
    ),
    FindingKind.READS_LIVE_STATE: (
        "It passes, but its result depends on a file of the machine.",
        "Commit a fixture, or stub the read.",
    ),
    FindingKind.LEAKS_STATE: (
        "It passes, but later tests inherit what it changes.",
        "Have the test restore what it changes.",
    ),
    FindingKind.SHARED_SERVER: (
        "It passes, but uses a server whose state outlives the run.",
        "Start a server for the run.",
    ),
}


def explain(
    assessment: Assessment,
    finding: CaseFinding | None,
    *,
    case: Case | None = None,
    hunts: Sequence[HuntReport] = (),
    worded: Cause | None = None,
    failed_at: Origin | None = None,
) -> Explanation:
    """`hunts` are newest first. `worded` and `failed_at` are of the failure that is shown."""
    about_failures = finding is None or finding.kind.about_failures
    clues = assessment.clues if about_failures and not assessment.breakage else ()
    found = _from_hunts(hunts) or _from_runs(assessment, finding, clues, worded)
    if case and case.cause:
        step = found.step if found.cause in (None, case.cause) else REPRODUCE
        found = Explanation(Basis.DIAGNOSIS, case.cause, case.mechanism or "", step)
    if clue := next((each for each in clues if each.cause is found.cause), None):
        found = replace(found, clue=clue, usual_fix=clue.usual_fix)
    if about_failures and assessment.verdict is Verdict.SUSPECT and failed_at:
        found = replace(found, step=_what_would_settle(failed_at))
    return found


def likely_cause(case: Case) -> Cause | None:
    """From the case alone, for its card and its forms. It is `explain`'s suggestion, or none."""
    if case.cause or case.broken:
        return None
    if reproduced := [hunt for hunt in case.hunts if hunt.failures]:
        return Cause.TEST_ORDER if max(reproduced, key=lambda hunt: hunt.id).polluters else None
    return case.summary.suggested_cause


def _from_hunts(hunts: Sequence[HuntReport]) -> Explanation | None:
    """A hunt that only reproduced the failure has not said why."""
    for hunt in hunts:
        if cause := _HUNTED_CAUSES.get(hunt.finding):
            return Explanation(Basis.HUNT, cause, hunt.summary, "Run the hunt's command, and watch it fail.")
    return None


def _from_runs(
    assessment: Assessment, finding: CaseFinding | None, clues: Sequence[Clue], worded: Cause | None
) -> Explanation:
    if finding and not finding.kind.about_failures:
        return _of_finding(finding.kind)
    if breakage := assessment.breakage:
        if breakage.from_outside:
            step = "Look for what changed around the code: a dependency, a service, an image or the date."
            return Explanation(Basis.FINDING, None, "It began to fail on code that had passed.", step)
        step = "Mend the code or the test, or revert the change. A re-run will not help."
        return Explanation(Basis.FINDING, None, "A change of code most likely broke it.", step)
    if clues:
        return Explanation(Basis.CLUE, clues[0].cause, step=clues[0].experiment)
    if finding and finding.kind is FindingKind.FAILS and source_of(finding, assessment):
        return _of_finding(finding.kind)
    if worded:
        return Explanation(Basis.WORDING, worded, step=REPRODUCE)
    return Explanation(Basis.NOTHING, step=REPRODUCE)


def _of_finding(kind: FindingKind) -> Explanation:
    return Explanation(Basis.FINDING, None, *_FINDINGS[kind])


def _what_would_settle(failed_at: Origin) -> str:
    """A flake is proved by a pass and a failure on the same code."""
    if not failed_at.commit:
        return (
            "Send the commit with each upload, so that a pass and a failure can be matched to the same code. "
            "`flakeboard upload` finds it in a git checkout."
        )
    if failed_at.dirty:
        return "It failed with uncommitted changes. Commit them, and run it twice on that commit."
    return (
        f"Run it again on `{failed_at.commit[:7]}`, on the machine or in the job where it failed. "
        "A pass shows a flake, and more failures a fault in that code."
    )
