"""Judged failures, sorted and put into words once: for the terminal, a summary, a comment and a page."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from flakeboard.domain.names import TestName
from flakeboard.domain.wording import of_runs
from flakeboard.wire.quarantines import JudgedFailure, Judgement

# By group, in the order shown: its heading, and its words in a headline.
GROUPS = {
    "new": ("New", "new"),
    "made_flaky": ("Made flaky by this change", "made flaky"),
    "known_flaky": ("Known flaky", "known flaky"),
    "broken": ("Already broken on the default branch", "already broken"),
    "outage": ("Outage", "in an outage"),
}


@dataclass(frozen=True)
class Entry:
    """One test. `ruling` is empty where no quarantine comes into it."""

    name: str
    message: str
    facts: str
    ruling: str
    link_text: str
    link: str
    command: str = ""  # that reproduces it


@dataclass(frozen=True)
class Section:
    """`group` is `new`, `made_flaky`, `known_flaky`, `broken` or `outage`. `entries` may be cut short."""

    group: str
    entries: list[Entry]
    total: int
    note: str

    @property
    def heading(self) -> str:
        return GROUPS[self.group][0]


def group_of(failure: JudgedFailure) -> str:
    return "made_flaky" if failure.made_flaky else failure.group


def headline(found: Sequence[Section]) -> str:
    return ", ".join(f"{section.total:,} {GROUPS[section.group][1]}" for section in found)


def gravest(judgements: Sequence[Judgement]) -> list[JudgedFailure]:
    """One failure for each test and variant, however many runs it failed in."""
    failures = [failure for judgement in judgements for failure in judgement.failures]
    failures.sort(key=lambda f: (f.passed_on_retry or f.passed_on_rerun, f.excused, f.group != "new"))
    found: dict[tuple[int, str], JudgedFailure] = {}
    for failure in failures:
        found.setdefault((failure.test, failure.variant), failure)
    return list(found.values())


def sections(
    judgements: Sequence[Judgement], link: Callable[[str], str], gate: bool, overruled: bool
) -> list[Section]:
    failures = gravest(judgements)
    runs = Counter((f.test, f.variant) for judgement in judgements for f in judgement.failures)
    several = len({failure.variant for failure in failures}) > 1
    found = []
    for group in GROUPS:
        entries = [
            _entry(f, runs[f.test, f.variant], several, link, _ruling(f, gate, overruled))
            for f in failures
            if group_of(f) == group
        ]
        unlisted = (j.groups.get(group, 0) - sum(f.group == group for f in j.failures) for j in judgements)
        note = next((j.outage for j in judgements if j.outage and group == "outage"), "")
        if entries:
            found.append(Section(group, entries, len(entries) + max(unlisted), note))
    return found


def with_repeats(found: Sequence[Section], flaky: Sequence[Entry]) -> list[Section]:
    """Adds the flakes that `run --repeat-new` found. One that failed in the run too is told of once."""
    listed = {entry.name for section in found for entry in section.entries}
    added = list({entry.name: entry for entry in flaky if entry.name not in listed}.values())
    by_group = {section.group: section for section in found}
    if added:
        own = by_group.get("made_flaky") or Section("made_flaky", [], 0, "")
        by_group[own.group] = replace(own, entries=own.entries + added, total=own.total + len(added))
    return [by_group[group] for group in GROUPS if group in by_group]


def _entry(
    failure: JudgedFailure, runs: int, several: bool, link: Callable[[str], str], ruling: str
) -> Entry:
    name = failure.node_id or TestName("", failure.classname, failure.name).as_typed
    facts = []
    if failure.passed_on_retry or failure.passed_on_rerun:
        facts.append(f"passed on a {'retry' if failure.passed_on_retry else 're-run'}")
    if runs > 1:
        facts.append(f"in {runs:,} of these runs")
    if failure.flake_rate and failure.flake_runs and (failure.verdict == "flaky" or failure.excused):
        share = of_runs(failure.flake_failures or 0, failure.flake_runs)
        rate = f"{failure.flake_rate:.{0 if failure.flake_rate >= 0.1 else 1}%}"
        facts.append(f"{'' if failure.group == 'known_flaky' else 'otherwise '}flakes in {rate} ({share})")
    elif failure.on_default_branch:
        facts.append(failure.on_default_branch)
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
