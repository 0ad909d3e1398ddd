"""What a person does to one case: edits, moves between stages, comments, and "Fixes flake 12" in a commit."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from flakeboard.domain.cases.case import (
    Authorship,
    Case,
    Change,
    Decision,
    Event,
    EventKind,
    FieldChange,
    FixMention,
    Link,
    Refuted,
    Resolution,
    Stage,
    noted,
    open_at,
    revised,
    unclaimed,
    with_claim_saved,
)
from flakeboard.domain.cases.fields import (
    FIELDS,
    LONGEST_LINE,
    Changes,
    FieldError,
    alternatives_to,
    optional_text,
    required_text,
    tidy,
)
from flakeboard.domain.errors import ConflictError, InvalidError, NotFoundError
from flakeboard.domain.origin import Origin
from flakeboard.domain.parameters import MAX_ANCESTORS

# What a stage adds to the evidence of those before it.
STAGE_EVIDENCE = {
    Stage.DETECTED: (),
    Stage.REPRODUCED: ("reproduction",),
    Stage.ROOT_CAUSED: ("cause", "mechanism"),
    Stage.FIXING: ("hypothesis",),
    Stage.VERIFYING: ("fix_commit",),
}

LONGEST_URL = 2_000
MOST_LINKS = 50
MOST_OPTIONS = 10
_WEB_ADDRESS = re.compile(r"https?://[^\s/<>\x00-\x1f][^\s<>\x00-\x1f]*", re.IGNORECASE)

# A commit from before the case was opened means another case of that number, as on an earlier server.
CLOCK_SKEW = timedelta(days=1)

_MENTION = re.compile(r"(?:([\w.-]+)/)?([1-9][0-9]{0,8}):([0-9a-f]{7,64}):([0-9]{1,10})", re.ASCII)


def evidence_for(stage: Stage, resolution: Resolution | None = None) -> tuple[str, ...]:
    """The fields that a case must have to be at this stage, or closed with this resolution."""
    if stage is not Stage.CLOSED:
        return tuple(
            name for step, names in STAGE_EVIDENCE.items() if step.rank <= stage.rank for name in names
        )
    match resolution:
        case None:
            return ("resolution",)
        case Resolution.FIXED:
            return evidence_for(Stage.VERIFYING)
        case Resolution.HARDENED:
            return ("tried", "hardening")
        case Resolution.DUPLICATE:
            return ("duplicate_of",)
        case _:
            return ("reason",)


def missing_evidence(case: Case, stage: Stage, resolution: Resolution | None = None) -> tuple[str, ...]:
    hunted = any(hunt.failures for hunt in case.hunts)
    return tuple(
        name
        for name in evidence_for(stage, resolution)
        if not any(getattr(case, each) for each in (name, *alternatives_to(name)))
        and not (name == "reproduction" and hunted)
    )


def furthest_stage(case: Case, limit: Stage) -> Stage:
    """The last stage, up to `limit`, for which the case has the evidence."""
    return [s for s in STAGE_EVIDENCE if s.rank <= limit.rank and not missing_evidence(case, s)][-1]


def edit(case: Case, changes: Changes, by: Authorship) -> Change:
    """Sets fields and moves the case in one step, provided that it ends with the evidence for its stage."""
    values = tidy(changes)
    stage, resolution = _destination(case, changes)
    after = open_at(case, stage) if moves(case, changes) else case
    values.update(stage=stage, resolution=resolution)
    after = replace(after, **values)
    _require_evidence(after)

    edits = tuple(
        FieldChange(field, _shown(getattr(case, field)), _shown(getattr(after, field)))
        for field in FIELDS
        if getattr(case, field) != getattr(after, field)
    )
    events = [replace(by.event(EventKind.EDITED, _describe(edits)), edits=edits)] if edits else []
    if moves(case, changes):
        events.append(_move(case, after, by))
        after = replace(after, closed_at=by.at if stage is Stage.CLOSED else None)
    return revised(_with_claim(case, after, by.at), *events) if events else Change(case)


def moves(case: Case, changes: Changes) -> bool:
    return _destination(case, changes) != (case.stage, case.resolution)


def refute(case: Case, why: str, by: Authorship) -> Change:
    """A person gives up the current hypothesis."""
    if case.duplicate_of is not None:
        raise InvalidError(f"Case {case.id} was merged into case {case.duplicate_of}. Refute it there.")
    if case.hypothesis is None and case.resolution is not Resolution.HARDENED:
        raise InvalidError(f"Case {case.id} has no hypothesis to refute. Set `hypothesis` first.")
    why = required_text("reason", why)
    after = replace(
        refuted(case, why, by.at), earlier_claim=None
    )  # so that an undo cannot bring back a fix that a person refuted
    return revised(after, by.event(EventKind.REFUTED, f"Refuted the hypothesis: {why}"))


def refuted(case: Case, why: str, at: datetime, upload: int | None = None) -> Case:
    """The case back in need of a hypothesis, with the one that failed kept."""
    hardened = case.resolution is Resolution.HARDENED
    hypothesis = (case.hardening if hardened else case.hypothesis) or ""
    seen_at = case.verification.fix.seen_at if case.verification else None
    kept = Refuted(hypothesis, why, at, case.fix_commit, case.fix_pull_request, seen_at, upload)
    after = replace(
        unclaimed(with_claim_saved(case)),
        refuted=(*case.refuted, kept),
        reopened=case.reopened + (case.claimed_at is not None),
        hypothesis=case.hypothesis if hardened else None,
        hardening=None,
        fix_commit=None,
        fix_pull_request=None,
    )
    return open_at(after, furthest_stage(after, case.stage))


def _destination(case: Case, changes: Changes) -> tuple[Stage, Resolution | None]:
    asked = changes.get("resolution")
    stage = changes.get("stage", Stage.CLOSED if asked else case.stage)
    if stage is Stage.CLOSED:
        return stage, changes.get("resolution", case.resolution)
    if asked:
        raise FieldError(
            f"Only a closed case has a resolution. Leave it out to move to {stage}.", "resolution"
        )
    return stage, None


def _require_evidence(case: Case) -> None:
    missing = missing_evidence(case, case.stage, case.resolution)
    if missing == ("duplicate_of",):
        raise FieldError("To close a case as a duplicate, merge it into the case that it repeats.", *missing)
    if missing:
        where = f"closed as {case.resolution}" if case.resolution else case.stage
        wanted = "; ".join(map(_wanted, missing))
        raise FieldError(f"A case that is {where} needs more evidence. Give {wanted}.", *missing)


def _wanted(name: str) -> str:
    prompt = FIELDS[name].prompt if name in FIELDS else "How it ended"
    return " or ".join(f"`{each}`" for each in (name, *alternatives_to(name))) + f": {prompt}".lower()


def _with_claim(before: Case, after: Case, now: datetime) -> Case:
    """Starts verification, begins it again for another fix, or ends it."""
    if after.stage is not Stage.VERIFYING and after.resolution not in (Resolution.FIXED, Resolution.HARDENED):
        return unclaimed(after)
    same_fix = (before.fix_commit, before.fix_pull_request) == (after.fix_commit, after.fix_pull_request)
    return after if same_fix and before.claimed_at else replace(unclaimed(after), claimed_at=now)


def _move(before: Case, after: Case, by: Authorship) -> Event:
    if after.resolution is None:
        return by.event(EventKind.MOVED, f"Moved from {_words(before.stage)} to {_words(after.stage)}.")
    if after.resolution is Resolution.FIXED:
        return by.event(EventKind.CLOSED, "Closed as fixed by hand, unverified.")
    why = after.hardening if after.resolution is Resolution.HARDENED else after.reason
    return by.event(EventKind.CLOSED, f"Closed as {_words(after.resolution)}: {why}")


def _describe(edits: tuple[FieldChange, ...]) -> str:
    if [each.field for each in edits] == ["assignee"]:
        return f"Assigned to {edits[0].after}." if edits[0].after else "Unassigned."
    return f"Changed the {', '.join(_words(each.field) for each in edits)}."


def _words(name: str) -> str:
    return name.replace("_", " ")


def _shown(value: object) -> str | None:
    return None if value is None else str(value)


def comment(case: Case, text: str, by: Authorship) -> Change:
    return noted(case, by.event(EventKind.COMMENT, required_text("text", text)))


def link(case: Case, url: str, label: str, by: Authorship) -> Change:
    """Adds a link, or gives a new label to one that is there."""
    url = required_text("url", url.strip(), LONGEST_URL)
    if not _WEB_ADDRESS.fullmatch(url):
        raise FieldError("`url` is not a web address. Give one that begins with https:// or http://.", "url")
    added = Link(url, optional_text("label", label, LONGEST_LINE) or "")
    if added in case.links:
        return Change(case)
    others = tuple(each for each in case.links if each.url != url)
    if len(others) >= MOST_LINKS:
        raise FieldError(f"A case holds at most {MOST_LINKS} links. Remove one first.", "url")
    return noted(replace(case, links=(*others, added)), by.event(EventKind.LINKED, f"Linked {url}"))


def unlink(case: Case, url: str, by: Authorship) -> Change:
    others = tuple(each for each in case.links if each.url != url)
    if others == case.links:
        raise NotFoundError(f"Case {case.id} has no such link. Give a `url` exactly as its `links` list it.")
    return noted(replace(case, links=others), by.event(EventKind.UNLINKED, f"Removed the link to {url}"))


def ask(case: Case, question: str, options: Sequence[str], owner: str, by: Authorship) -> Change:
    """Makes the case wait, at its stage, for somebody to choose."""
    if waiting := case.waiting_on:
        raise ConflictError(f"Case {case.id} already waits on {waiting.owner}. Record that answer first.")
    question = required_text("question", question)
    choices = tuple(dict.fromkeys(filter(None, (optional_text("options", each) for each in options))))
    if not 2 <= len(choices) <= MOST_OPTIONS:
        raise FieldError(f"A decision needs from 2 to {MOST_OPTIONS} different `options`.", "options")
    decision = Decision(question, choices, required_text("owner", owner, LONGEST_LINE), by.at, by.actor)
    event = by.event(EventKind.ASKED, f"Asked {decision.owner}: {question}")
    return revised(replace(case, decisions=(*case.decisions, decision)), event)


def answer(case: Case, text: str, by: Authorship) -> Change:
    """Records the answer, which need not be one of the options."""
    waiting = case.waiting_on
    if waiting is None:
        raise ConflictError(f"Case {case.id} waits on no decision. Its timeline has any earlier answer.")
    answered = replace(waiting, answer=required_text("answer", text), answered_at=by.at, answered_by=by.actor)
    decisions = tuple(answered if each is waiting else each for each in case.decisions)
    event = by.event(EventKind.ANSWERED, f"Answered “{waiting.question}”: {answered.answer}")
    return revised(replace(case, decisions=decisions), event)


def parse_mentions(text: str, project: str) -> list[tuple[int, FixMention]]:
    """Reads an upload's `fixes`. Those that name another project are left out."""
    found = [_MENTION.fullmatch(part) for part in text.replace(",", " ").split()[:MAX_ANCESTORS]]
    if not all(found):
        raise InvalidError(
            "The parameter fixes must be a list of CASE:COMMIT:UNIX_TIME, with commas between."
        )
    return [
        (int(each[2]), FixMention(each[3], datetime.fromtimestamp(int(each[4]), UTC)))
        for each in found
        if each and each[1] in (None, project)
    ]


def apply_mention(case: Case, mention: FixMention, run: Origin, by: Authorship) -> Change:
    """Every later run repeats a mention, so each counts once, and a person's edit after it stands."""
    mention = replace(mention, at=min(mention.at, by.at))
    if mention.at < case.opened_at - CLOCK_SKEW or any(
        mention.commit == earlier.commit or mention.at < earlier.at for earlier in case.fix_mentions
    ):
        return Change(case)
    replaceable = _may_replace_fix(case, run)
    case = replace(case, fix_mentions=(*case.fix_mentions, mention))
    if case.stage is Stage.CLOSED or (case.fix_commit and mention.commit.startswith(case.fix_commit)):
        return Change(case)
    said = f"Commit {mention.commit[:7]} says that it fixes this case."
    if not replaceable:
        return noted(case, by.event(EventKind.EDITED, f"{said} The fix on record stays."))

    missing = missing_evidence(replace(case, fix_commit=mention.commit), Stage.VERIFYING)
    stage = case.stage if missing else Stage.VERIFYING
    change = edit(case, {"fix_commit": mention.commit, "stage": stage}, by)
    if missing:
        said += f" Before it is verified, give: {', '.join(FIELDS[name].label.lower() for name in missing)}."
    events = (replace(change.events[0], text=said), *change.events[1:])
    return Change(replace(change.case, touched_at=by.at, folded=None), events)  # a person wrote the message


def _may_replace_fix(case: Case, run: Origin) -> bool:
    """A rebase, a squash or a further commit replaces an earlier mention. A backport does not."""
    fix = case.fix_commit
    if case.fix_pull_request or fix is None:
        return not case.fix_pull_request
    if not any(earlier.commit.startswith(fix) for earlier in case.fix_mentions):
        return False  # a person gave it
    has_landed = case.verification is not None and case.verification.fix.landed_at is not None
    return not has_landed or any(ancestor.startswith(fix) for ancestor in run.ancestors)
