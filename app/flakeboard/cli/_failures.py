"""The failures of a command's uploads, sorted and put into words once for the terminal and for Markdown."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from flakeboard.cli._terminal import Terminal, count
from flakeboard.domain.names import TestName
from flakeboard.wire.quarantines import JudgedFailure, Judgement

# By group: its label in the terminal, the label's colour, and its heading.
GROUPS = {
    "new": ("New", "red", "New"),
    "known_flaky": ("Known", "yellow", "Known flaky"),
    "broken": ("Broken", "yellow", "Already broken on the default branch"),
    "outage": ("Outage", "yellow", "Outage"),
}
_SHOWN = 10
_SHOWN_OF_AN_OUTAGE = 3


@dataclass(frozen=True)
class Entry:
    name: str
    message: str
    facts: str
    ruling: str  # empty where no quarantine comes into it
    link_text: str
    link: str


@dataclass(frozen=True)
class Section:
    group: str
    entries: list[Entry]
    total: int
    note: str


def sections(
    judgements: Sequence[Judgement], link: Callable[[str], str], gate: bool, overruled: bool
) -> list[Section]:
    """A test that failed in several runs of `--repeat` is shown once, by its gravest failure."""
    failures = [failure for judgement in judgements for failure in judgement.failures]
    failures.sort(key=lambda f: (f.passed_on_retry, f.excused, f.group != "new"))
    runs = Counter((failure.test, failure.variant) for failure in failures)
    several = len({failure.variant for failure in failures}) > 1
    gravest: dict[tuple[int, str], JudgedFailure] = {}
    for failure in failures:
        gravest.setdefault((failure.test, failure.variant), failure)
    found = []
    for group in GROUPS:
        entries = [
            _entry(f, runs[key], several, link, _ruling(f, gate, overruled))
            for key, f in gravest.items()
            if f.group == group
        ]
        unlisted = (j.groups.get(group, 0) - sum(f.group == group for f in j.failures) for j in judgements)
        note = next((j.outage for j in judgements if j.outage and group == "outage"), "")
        if entries:
            found.append(Section(group, entries, len(entries) + max(unlisted), note))
    return found


def _entry(
    failure: JudgedFailure, runs: int, several: bool, link: Callable[[str], str], ruling: str
) -> Entry:
    name = failure.node_id or TestName("", failure.classname, failure.name).as_typed
    facts = []
    if failure.passed_on_retry:
        facts.append("passed on a retry")
    if runs > 1:
        facts.append(f"in {runs:,} of these runs")
    if failure.flake_rate and failure.flake_runs and (failure.verdict == "flaky" or failure.excused):
        share = f"{failure.flake_failures:,} of {count(failure.flake_runs, 'run')}"
        rate = f"{failure.flake_rate:.{0 if failure.flake_rate >= 0.1 else 1}%}"
        facts.append(f"{'' if failure.group == 'known_flaky' else 'otherwise '}flakes in {rate} ({share})")
    if failure.on_this_change:
        facts.append(failure.on_this_change)
    return Entry(
        name=f"{name} on {failure.variant}" if several and failure.variant else name,
        message=failure.message or failure.signature_text,
        facts=", ".join(facts),
        ruling=ruling,
        link_text=f"case #{failure.case}" if failure.case_page else "history",
        link=link(failure.case_page or failure.page),
    )


def _ruling(failure: JudgedFailure, gate: bool, overruled: bool) -> str:
    if failure.excused:
        held = f"in quarantine until {(failure.expires_at or '')[:10]}, with {failure.owner}"
        if overruled:
            return f"It is {held}, but this run cannot pass the gate."
        return f"Excused: {held}." if gate else f"It is {held}, so --gate would excuse it."
    if failure.passed_on_retry or (not failure.owner and not gate):
        return ""
    return f"Not excused. {failure.why}"


def show_sections(terminal: Terminal, found: Sequence[Section]) -> None:
    for section in found:
        label, colour, heading = GROUPS[section.group]
        what = "" if section.group in ("new", "outage") else f", {heading.lower()}"
        terminal.say(label, f"{count(section.total, 'failure')}{what}. {section.note}".strip(), colour)
        shown = section.entries[: _SHOWN_OF_AN_OUTAGE if section.group == "outage" else _SHOWN]
        for entry in shown:
            terminal.say("", f"{entry.name}: {entry.facts}" if entry.facts else entry.name)
            terminal.say("", f"  {entry.message}")
            terminal.say("", f"  {entry.ruling} {entry.link}" if entry.ruling else f"  {entry.link}")
        if section.total > len(shown):
            terminal.say("", f"and {section.total - len(shown):,} more")
