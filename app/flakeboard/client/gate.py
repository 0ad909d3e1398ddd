"""Decides a job's exit code from its command's own, and from what the server made of the failures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from flakeboard.domain.runners import exit_codes
from flakeboard.domain.wording import plural
from flakeboard.wire.quarantines import Judgement


@dataclass(frozen=True)
class Policy:
    gate: bool = False
    fail_on: frozenset[str] = frozenset()  # of "retry", "hollow" and "hazard"

    @property
    def decides(self) -> bool:
        return self.gate or bool(self.fail_on)


@dataclass(frozen=True)
class Blocker:
    """Why the run may be incomplete, or its exit code may have a cause other than failed tests."""

    why: str
    even_if_green: bool = False  # the command may have exited 0 only because a test failed


@dataclass(frozen=True)
class RoundResult:
    """Of one execution of the tests."""

    code: int
    judgements: Sequence[Judgement] | None  # None unless the server judged every upload that needed it
    blocker: Blocker | None = None
    producers: frozenset[str] = frozenset()
    retried: int = 0  # passes on a retry, as the reports show them
    # By upload, for the sessions that the probe watched: whether they ended as if they had passed.
    excused_inside: Mapping[int, bool] = field(default_factory=dict)


@dataclass(frozen=True)
class Exit:
    code: int
    why: str | None = None  # None where there is nothing to add to the code
    overrules: bool = False  # the run stays red, whatever its quarantines cover


def decide(result: RoundResult, policy: Policy) -> Exit:
    gated = _gate(result) if policy.gate else Exit(result.code)
    if gated.code or not policy.fail_on:
        return gated
    if offences := _offences(result, policy):
        return Exit(1, f"--fail-on found {' and '.join(offences)}.")
    if result.judgements is None and (policy.gate or policy.fail_on != {"retry"}):
        return Exit(0, "The server did not judge the run, so --fail-on could not be checked in full.")
    return gated


def _gate(result: RoundResult) -> Exit:
    code, judgements, blocker = result.code, result.judgements, result.blocker
    failed = sum(each.failed for each in judgements or ())
    if blocker and (code or (failed and blocker.even_if_green)):
        return _overruled(code or 1, blocker.why)
    if judgements is None:
        return Exit(code, "The server did not judge the run, so the command's own code stands.")
    if refused := failed - sum(each.excused for each in judgements):
        return Exit(code or 1, _not_excused(refused, failed))
    if not failed:
        return Exit(code, "No failed test explains the exit code." if code else None)
    excused = "The one failure is excused" if failed == 1 else f"All {failed:,} failures are excused"
    # Failures that the runner itself allowed did not affect its exit code.
    outside = [each for each in judgements if each.failed and not result.excused_inside.get(each.upload)]
    if code and not outside:
        return Exit(code, f"{excused}, but something else failed: a later step, or a check in the runner.")
    if code and (why := _why_unexplained(result, outside)):
        return _overruled(code, why)
    return Exit(0, f"{excused}.")


def _why_unexplained(result: RoundResult, judgements: Sequence[Judgement]) -> str | None:
    if any(each.upload in result.excused_inside for each in judgements):
        return "the runner ended before the server had judged its failures"
    if result.code not in exit_codes(result.producers, sum(each.failed for each in judgements)):
        return "this is not the code that failed tests give"
    if unreached := sum(each.tests_never_reached for each in judgements):
        lacking = plural(unreached, "test")
        return (
            f"the run lacks {lacking} that earlier runs had, as after a crash or a stop at the first failure"
        )
    return None


def _overruled(code: int, why: str) -> Exit:
    return Exit(code, f"Nothing is excused: {why}.", overrules=True)


def _not_excused(refused: int, failed: int) -> str:
    if refused == failed:
        return (
            "The one failure is not excused."
            if failed == 1
            else f"None of the {failed:,} failures is excused."
        )
    return f"{refused:,} of {failed:,} failures {'is' if refused == 1 else 'are'} not excused."


def _offences(result: RoundResult, policy: Policy) -> list[str]:
    judgements = result.judgements or ()
    retried = result.retried
    if policy.gate:  # a quarantine excuses a retry too, and only the server knows of one
        retried = sum(each.retried - each.retried_excused for each in judgements)
    kinds = [finding.kind for each in judgements for finding in each.introduced]
    hollow = kinds.count("hollow")
    found = {
        "retry": retried and f"{plural(retried, 'test')} that passed only on a retry",
        "hollow": hollow and f"{plural(hollow, 'test')} with a new hollow pass",
        "hazard": len(kinds) - hollow and plural(len(kinds) - hollow, "new hazard"),
    }
    return [str(words) for name, words in found.items() if words and name in policy.fail_on]
