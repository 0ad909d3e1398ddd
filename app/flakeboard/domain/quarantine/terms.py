"""Setting, changing and ending a quarantine, each with the words for its case's timeline."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.change import Act
from flakeboard.domain.cases.fields import LONGEST_LINE, FieldError, required_text
from flakeboard.domain.findings import Assessment, Standing
from flakeboard.domain.quarantine.record import Ending, Quarantine, Signature
from flakeboard.domain.signatures import NO_DETAILS
from flakeboard.domain.wording import plural

LONGEST_REASON = 2000


@dataclass(frozen=True, slots=True)
class Terms:
    reason: str
    owner: str
    expires_at: datetime
    any_failure: bool | None = None  # None leaves it as it is: off, for a new quarantine


def checked(terms: Terms, now: datetime) -> Terms:
    reason = required_text("reason", terms.reason, LONGEST_REASON)
    owner = required_text("owner", terms.owner, LONGEST_LINE)
    try:
        given = terms.expires_at
        expires_at = given.astimezone(UTC) if given.tzinfo else given.replace(tzinfo=UTC)
    except OverflowError:
        raise FieldError("`expires_at` is out of range. Give a nearer time.", "expires_at") from None
    if expires_at <= now:
        raise FieldError("`expires_at` has passed. Give a time in the future.", "expires_at")
    return Terms(reason, owner, expires_at, terms.any_failure)


def failing_tests(case: Case) -> list[int]:
    """Those of a case's tests that there could be anything to excuse in."""
    return [m.test for m in case.members if m.finding.kind.about_failures and not m.name.stand_in]


def uploads_of_the_flake(assessment: Assessment) -> set[int]:
    """Those whose signatures a new quarantine takes as known.

    A way of failing that only an outage, a regression or somebody's unfinished work showed is not the
    flake's. Unfinished work has to do for a test that has failed nowhere else.
    """
    for standing in (Standing.COUNTED, Standing.WORK_IN_PROGRESS):
        if found := {failure.upload for failure in assessment.failures if failure.standing is standing}:
            return found
    return set()


def begun(test: int, terms: Terms, known: Iterable[Signature], act: Act) -> Quarantine:
    signatures = tuple(signature for signature in known if signature.text != NO_DETAILS)
    any_failure = bool(terms.any_failure)
    return Quarantine(
        0, test, terms.reason, terms.owner, act.at, terms.expires_at, act.actor, any_failure, signatures
    )


def amended(quarantine: Quarantine, terms: Terms) -> Quarantine:
    """More time never means more signatures."""
    any_failure = quarantine.any_failure if terms.any_failure is None else terms.any_failure
    return replace(
        quarantine,
        reason=terms.reason,
        owner=terms.owner,
        expires_at=terms.expires_at,
        any_failure=any_failure,
    )


def widened(quarantine: Quarantine, signature: Signature) -> Quarantine:
    if signature.text == NO_DETAILS:
        raise FieldError(
            "That signature says nothing, so it would fit a regression too. "
            "Have the runner report its failures' messages, or choose “any failure”.",
            "signature",
        )
    if quarantine.knows(signature.text):
        return quarantine
    return replace(quarantine, signatures=(*quarantine.signatures, signature))


def narrowed(quarantine: Quarantine, signature_id: int) -> Quarantine:
    return replace(quarantine, signatures=tuple(s for s in quarantine.signatures if s.id != signature_id))


def ended(quarantine: Quarantine, ending: Ending, act: Act) -> Quarantine:
    at = quarantine.expires_at if ending is Ending.EXPIRED else act.at
    return replace(quarantine, ending=ending, ended_at=at, ended_by=act.actor)


def describe(before: Quarantine | None, after: Quarantine, names: Sequence[str]) -> str:
    """`names` are those of the tests that it happened to."""
    tests = names[0] if len(names) == 1 else plural(len(names), "test")
    if after.ending:
        return {
            Ending.LIFTED: f"Lifted the quarantine of {tests}.",
            Ending.EXPIRED: f"The quarantine of {tests} expired on {after.expires_at:%Y-%m-%d}.",
            Ending.FIXED: f"The quarantine of {tests} ended, since the fix is verified.",
        }[after.ending]
    if before is None:
        scope = ", for any failure" if after.any_failure else ""
        until = f"until {after.expires_at:%Y-%m-%d}{scope}"
        return f"Quarantined {tests} {until}. Owner: {after.owner}. Reason: {after.reason}"
    return f"Changed the quarantine of {tests}. {' '.join(_differences(before, after))}"


def _differences(before: Quarantine, after: Quarantine) -> Iterable[str]:
    if before.expires_at != after.expires_at:
        yield f"It expires on {after.expires_at:%Y-%m-%d}, and was to on {before.expires_at:%Y-%m-%d}."
    if before.owner != after.owner:
        yield f"Owner: {after.owner}."
    if before.any_failure != after.any_failure:
        yield f"It {'now' if after.any_failure else 'no longer'} excuses any failure."
    yield from (f"It now excuses “{s.text}”." for s in after.signatures if s not in before.signatures)
    yield from (f"It no longer excuses “{s.text}”." for s in before.signatures if s not in after.signatures)
    if before.reason != after.reason:
        yield f"Reason: {after.reason}"
