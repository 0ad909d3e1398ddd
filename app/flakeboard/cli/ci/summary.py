"""A run's summary in Markdown. What others wrote, such as a test's name, stays text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from flakeboard.cli.terminal import harmless
from flakeboard.wire.summaries import Entry, Section

STEP_SUMMARY_BYTES = 1024 * 1024  # GitHub drops the whole of a step's summary if it is any larger
_ENTRIES = (50, 10, 1, 0)  # of each section: as many as there is room for
_LONGEST_NAME = 300
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$!]")
# Where a word joiner goes, so that GitHub and GitLab make no mention, reference, emoji, link or quick action.
_LINKED = re.compile(r"[@#:](?=\S)|%(?=[\w\"])|(?<=www)(?=\.)|(?<=\bGH)(?=-\d)|^(?=\s*/)", re.IGNORECASE)


@dataclass(frozen=True)
class MarkdownSummary:
    headline: str
    notes: Sequence[str]
    sections: Sequence[Section]
    introduced: Sequence[Entry]
    link: str | None

    def markdown(self, room: int = STEP_SUMMARY_BYTES) -> str:
        """Empty if not even the counts fit into `room` bytes."""
        texts = ("\n\n".join(self._blocks(most)) + "\n" for most in _ENTRIES)
        return next((text for text in texts if len(text.encode()) <= room), "")

    def _blocks(self, most: int) -> Iterator[str]:
        yield f"### Flakeboard: {_text(self.headline)}"
        yield from map(_text, self.notes)
        for section in self.sections:
            yield f"#### {section.heading} ({section.total:,})"
            if section.note:
                yield _text(section.note)
            yield from _list(section.entries[:most], section.total)
        if self.introduced:
            yield f"#### Green but wrong ({len(self.introduced):,} new)"
            yield from _list(self.introduced[:most], len(self.introduced))
        if self.link:
            yield _link("Open in Flakeboard", self.link)


def append_to_step_summary(path: Path, summary: MarkdownSummary) -> bool:
    """False if what the step has written already leaves no room."""
    with path.open("ab") as file:
        gap = b"\n\n" if file.tell() else b""
        text = summary.markdown(STEP_SUMMARY_BYTES - file.tell() - len(gap))
        if text:
            file.write(gap + text.encode())
    return bool(text)


def _list(entries: Sequence[Entry], total: int) -> Iterator[str]:
    items = [_item(entry) for entry in entries]
    if items and total > len(items):
        items.append(f"- and {total - len(items):,} more")
    if items:
        yield "\n".join(items)


def _item(entry: Entry) -> str:
    first = " · ".join(
        filter(None, (_code(entry.name), _text(entry.facts), _link(entry.link_text, entry.link)))
    )
    command = _code(entry.command, len(entry.command))
    return "- " + "\\\n  ".join(filter(None, (first, _code(entry.message), _text(entry.ruling), command)))


def _code(text: str, longest: int = _LONGEST_NAME) -> str:
    """Names differ at their end, so a long one loses its start."""
    shown = harmless(text if len(text) <= longest else f"…{text[-longest:]}")
    fence = "`" * (1 + max(map(len, re.findall("`+", shown)), default=0))
    padding = " " if "`" in shown else ""
    return f"{fence}{padding}{shown}{padding}{fence}" if shown else ""


def _text(text: str) -> str:
    return _LINKED.sub("\\g<0>\u2060", _MARKUP.sub(r"\\\g<0>", harmless(text)))


def _link(words: str, url: str) -> str:
    """`words` are our own. The number of a case is safe from GitHub inside a link."""
    return f"[{words}]({quote(url, safe=':/?=%[]')})"
