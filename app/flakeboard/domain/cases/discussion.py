"""Comments, links and decisions: what people add to a case without moving it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from flakeboard.domain.cases.case import Case, Decision, EventKind, Link
from flakeboard.domain.cases.change import Act, Change, noted, revised
from flakeboard.domain.cases.fields import LONGEST_LINE, FieldError, optional_text, required_text
from flakeboard.domain.errors import ConflictError, NotFoundError

LONGEST_URL = 2_000
MOST_LINKS = 50
MOST_OPTIONS = 10
_WEB_ADDRESS = re.compile(r"https?://[^\s/<>\x00-\x1f][^\s<>\x00-\x1f]*", re.IGNORECASE)


def comment(case: Case, text: str, act: Act) -> Change:
    return noted(case, act.event(EventKind.COMMENT, required_text("text", text)))


def link(case: Case, url: str, label: str, act: Act) -> Change:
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
    return noted(replace(case, links=(*others, added)), act.event(EventKind.LINKED, f"Linked {url}"))


def unlink(case: Case, url: str, act: Act) -> Change:
    others = tuple(each for each in case.links if each.url != url)
    if others == case.links:
        raise NotFoundError(f"Case {case.id} has no such link. Give a `url` exactly as its `links` list it.")
    return noted(replace(case, links=others), act.event(EventKind.UNLINKED, f"Removed the link to {url}"))


def ask(case: Case, question: str, options: Sequence[str], owner: str, act: Act) -> Change:
    """Makes the case wait, at its stage, for somebody to choose."""
    if waiting := case.waiting_on:
        raise ConflictError(f"Case {case.id} already waits on {waiting.owner}. Record that answer first.")
    question = required_text("question", question)
    choices = tuple(dict.fromkeys(filter(None, (optional_text("options", each) for each in options))))
    if not 2 <= len(choices) <= MOST_OPTIONS:
        raise FieldError(f"A decision needs from 2 to {MOST_OPTIONS} different `options`.", "options")
    decision = Decision(question, choices, required_text("owner", owner, LONGEST_LINE), act.at, act.actor)
    event = act.event(EventKind.ASKED, f"Asked {decision.owner}: {question}")
    return revised(replace(case, decisions=(*case.decisions, decision)), event)


def answer(case: Case, text: str, act: Act) -> Change:
    """Records the answer, which need not be one of the options."""
    waiting = case.waiting_on
    if waiting is None:
        raise ConflictError(f"Case {case.id} waits on no decision. Its timeline has any earlier answer.")
    answered = replace(
        waiting, answer=required_text("answer", text), answered_at=act.at, answered_by=act.actor
    )
    decisions = tuple(answered if each is waiting else each for each in case.decisions)
    event = act.event(EventKind.ANSWERED, f"Answered “{waiting.question}”: {answered.answer}")
    return revised(replace(case, decisions=decisions), event)
