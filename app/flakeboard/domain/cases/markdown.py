"""A case as Markdown, to paste into an issue or a pull request."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC

from flakeboard.domain.cases.case import Case, Event, EventKind, Resolution
from flakeboard.domain.cases.fields import FIELDS
from flakeboard.domain.history import Upload
from flakeboard.domain.parsed_reports import Failure

_MARKUP = re.compile(r"[\\`*\[\]<>|~&#@$]|(?<!\w)_|_(?!\w)")
_BACKTICKS = re.compile(r"`+")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def as_markdown(case: Case, timeline: Sequence[Event], example: tuple[Upload, Failure] | None) -> str:
    """Names and sentences are escaped. What people wrote in Markdown is quoted, so it cannot run on."""
    sections = {
        "Tests": _tests(case),
        "Failure": _failure(*example) if example else (),
        "Reproduction": _reproduction(case),
        **{
            about.label: _quoted(getattr(case, name))
            for name, about in FIELDS.items()
            if about.kind == "text" and name != "reproduction"
        },
        "Refuted hypotheses": _refuted(case),
        "Fix": _fix(case),
        "Decisions": _decisions(case),
        "Links": (f"- {_plain(link.label)} <{link.url}>".replace("-  ", "- ", 1) for link in case.links),
        "Timeline": _timeline(timeline),
    }
    blocks = [
        f"# Case {case.id}: {_plain(case.title) if case.title else _code(case.name)}",
        "\n".join(_facts(case)),
    ]
    for heading, lines in sections.items():
        if body := "\n".join(lines).strip():
            blocks += [f"## {heading}", body]
    return _CONTROL.sub("\ufffd", "\n\n".join(blocks)) + "\n"


def _facts(case: Case) -> Iterator[str]:
    stage = f"closed as {case.resolution}" if case.resolution else case.stage.value
    if case.resolution is Resolution.FIXED:
        stage += ", verified" if case.verified else ", unverified"
    facts = {
        "Stage": stage.replace("_", " ") + (f" of case {case.duplicate_of}" if case.duplicate_of else ""),
        "Finding": case.summary.headline,
        "Best clue": case.summary.clue,
        "Cause": case.cause and case.cause.replace("_", " "),
        "Assignee": case.assignee,
        "Reopened": case.reopened and str(case.reopened),
    }
    return (f"- **{label}:** {_plain(text)}" for label, text in facts.items() if text)


def _tests(case: Case) -> Iterator[str]:
    for member in case.members:
        resource = f" {_code(member.finding.resource)}" if member.finding.resource else ""
        where = f" in {_code(member.name.container)}" if member.name.container else ""
        yield f"- {_code(member.name.name)}{where}: {member.finding.kind.replace('_', ' ')}{resource}"


def _failure(upload: Upload, failure: Failure) -> Iterator[str]:
    origin = upload.origin
    facts = (origin.branch, origin.commit and origin.commit[:7], origin.variant, origin.host)
    known = "".join(f", {_code(fact)}" for fact in facts if fact)
    yield f"Run {upload.run} ({origin.env}), {upload.at.astimezone(UTC):%Y-%m-%d %H:%M} UTC{known}\n"
    text = failure.in_full or "The report gave no text."
    fence = _fence(text, shortest=3)
    yield from (fence + "text", text, fence)


def _reproduction(case: Case) -> Iterator[str]:
    yield from _quoted(case.reproduction)
    if case.failing_run:
        yield f"- Failed in run {case.failing_run}."
    for recipe in case.hunts:
        yield f"- Hunt {recipe.id}: {_plain(recipe.summary)} {_code(recipe.command)}".rstrip()


def _refuted(case: Case) -> Iterator[str]:
    for each in case.refuted:
        yield from _quoted(each.hypothesis)
        yield f"Refuted on {each.at:%Y-%m-%d}: {_plain(each.why)}\n"


def _fix(case: Case) -> Iterator[str]:
    if case.fix_commit:
        yield f"- Commit {case.fix_commit}"
    if case.fix_pull_request:
        yield f"- Pull request #{case.fix_pull_request}"
    if case.verification:
        yield f"- {_plain(case.verification.note)}"


def _decisions(case: Case) -> Iterator[str]:
    for decision in case.decisions:
        yield f"- For {_plain(decision.owner)}: {_plain(decision.question)}"
        yield from (f"  - Option: {_plain(option)}" for option in decision.options)
        yield f"  - **Answer:** {_plain(decision.answer or 'none yet')}"


def _timeline(timeline: Sequence[Event]) -> Iterator[str]:
    for event in timeline:
        who = "automatic" if event.automatic else event.actor
        lead = f"- {event.at:%Y-%m-%d %H:%M} UTC" + (f", {_plain(who)}:" if who else ":")
        if event.kind is EventKind.COMMENT:
            yield lead
            yield from (f"  {line}" for line in _quoted(event.text) if line)
        else:
            yield f"{lead} {_plain(event.text)}"


def _quoted(markdown: str | None) -> list[str]:
    return [*(f"> {line}".rstrip() for line in markdown.splitlines()), ""] if markdown else []


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _code(text: str) -> str:
    text = " ".join(text.splitlines())
    fence = _fence(text, shortest=1)
    space = " " if "`" in text else ""
    return f"{fence}{space}{text}{space}{fence}" if text else ""


def _fence(text: str, shortest: int) -> str:
    """Longer than any run of backticks in the text, so that none can end it."""
    return "`" * max([shortest, *(len(run) + 1 for run in _BACKTICKS.findall(text))])
