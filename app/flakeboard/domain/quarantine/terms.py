"""Setting, changing and ending a quarantine, each with the words for its case's timeline."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from functools import reduce

from flakeboard.domain.cases.case import Authorship, Case
from flakeboard.domain.cases.fields import LONGEST_LINE, FieldError, required_text
from flakeboard.domain.failures.signatures import NO_DETAILS
from flakeboard.domain.findings import Assessment, Standing
from flakeboard.domain.quarantine.record import Ending, Quarantine, Signature
from flakeboard.domain.wording import plural

LONGEST_REASON = 2000


@dataclass(frozen=True, slots=True)
class Terms:
    """None leaves a term as it is. A new quarantine needs the first three."""

    reason: str | None = None
    owner: str | None = None
    expires_at: datetime | None = None
    any_failure: bool | None = None


class SignatureAdvice(StrEnum):
    """Whether a quarantine should excuse one of its test's signatures, and if not, why."""

    EXCUSE = "excuse"
    REFUSED_BEFORE = "refused_before"
    NOT_THE_FLAKE = "not_the_flake"
    NOT_EXCUSED_NOW = "not_excused_now"


def checked(terms: Terms, now: datetime) -> Terms:
    return Terms(
        None if terms.reason is None else required_text("reason", terms.reason, LONGEST_REASON),
        None if terms.owner is None else required_text("owner", terms.owner, LONGEST_LINE),
        terms.expires_at and _checked_expiry(terms.expires_at, now),
        terms.any_failure,
    )


def _checked_expiry(given: datetime, now: datetime) -> datetime:
    try:
        expires_at = given.astimezone(UTC) if given.tzinfo else given.replace(tzinfo=UTC)
    except OverflowError:
        raise FieldError("`expires_at` is out of range. Give a nearer time.", "expires_at") from None
    if expires_at <= now:
        raise FieldError("The expiry (`expires_at`) has passed. Give a time in the future.", "expires_at")
    return expires_at


def failing_tests(case: Case) -> list[int]:
    """Those of a case's tests that there could be anything to excuse in."""
    return [m.test for m in case.members if m.finding.kind.about_failures and not m.name.is_collection_error]


def uploads_of_the_flake(assessment: Assessment) -> set[int]:
    """Those whose signatures a new quarantine takes as known.

    A way of failing that only an outage, a regression or somebody's unfinished work showed is not the
    flake's. Failures on unfinished work are used only for a test that has no others.
    """
    for standing in (Standing.COUNTED, Standing.WORK_IN_PROGRESS):
        if found := {failure.upload for failure in assessment.failures if failure.standing is standing}:
            return found
    return set()


def advice_on_signatures(
    first_seen: Mapping[Signature, datetime],
    flakes: Collection[Signature],
    last: Quarantine | None,
    now: datetime,
) -> dict[Signature, SignatureAdvice]:
    """For a test's active quarantine, or else for the one that would follow `last`.

    A signature that the last one left out stays out, however often it has recurred since.
    """

    def advice(signature: Signature) -> SignatureAdvice:
        if last and last.is_active(now):
            return SignatureAdvice.NOT_EXCUSED_NOW
        left_out = last and not last.any_failure and not last.knows(signature.text)
        if last and left_out and first_seen[signature] <= (last.ended_at or last.expires_at):
            return SignatureAdvice.REFUSED_BEFORE
        return SignatureAdvice.EXCUSE if signature in flakes else SignatureAdvice.NOT_THE_FLAKE

    advised = {signature: advice(signature) for signature in first_seen if signature.text != NO_DETAILS}
    if last and last.is_active(now):
        others = {signature: its for signature, its in advised.items() if not last.knows(signature.text)}
        return dict.fromkeys(last.signatures, SignatureAdvice.EXCUSE) | others
    return advised


def begun(test: int, terms: Terms, signatures: Iterable[Signature], by: Authorship) -> Quarantine:
    if not (terms.reason and terms.owner and terms.expires_at):
        missing = [name for name in ("reason", "owner", "expires_at") if not getattr(terms, name)]
        raise FieldError(f"`{missing[0]}` is needed for a new quarantine.", *missing)
    any_failure = bool(terms.any_failure)
    new = Quarantine(0, test, terms.reason, terms.owner, by.at, terms.expires_at, by.actor, any_failure)
    return reduce(widened, signatures, new)


def amended(quarantine: Quarantine, terms: Terms) -> Quarantine:
    """Extending a quarantine never adds signatures to it."""
    return replace(quarantine, **{name: value for name, value in asdict(terms).items() if value is not None})


def amended_together(quarantines: Sequence[Quarantine], terms: Terms) -> list[Quarantine]:
    """Extending the soonest expiry does not shorten one that is later still."""
    expiry = terms.expires_at
    if expiry is None or expiry < min(each.expires_at for each in quarantines):
        return [amended(each, terms) for each in quarantines]
    return [amended(each, replace(terms, expires_at=max(expiry, each.expires_at))) for each in quarantines]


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


def ended(quarantine: Quarantine, ending: Ending, by: Authorship) -> Quarantine:
    at = quarantine.expires_at if ending is Ending.EXPIRED else by.at
    return replace(quarantine, ending=ending, ended_at=at, ended_by=by.actor)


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
