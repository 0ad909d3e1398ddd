import pytest
from markdown_it import MarkdownIt

from flakeboard.cli.ci.summary import STEP_SUMMARY_BYTES, MarkdownSummary, append_to_step_summary
from flakeboard.wire.summaries import Entry, Section


def summary_of(text, entries=1):
    entry = Entry(text, text, "", f"With {text}.", "case #1", "https://flakeboard.example.com/cases/1")
    return MarkdownSummary("1 new", [], [Section("new", [entry] * entries, entries, "")], [], None)


@pytest.mark.parametrize(
    "text", ["<img src=x>", "`` [a](//b) `", "a\n\n# b", "**a** _b_ ~~c~~ | &amp;", "![a](b)\\", "\x1b[2J"]
)
def test_names_stay_text(text):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(summary_of(text).markdown())
    (item,) = [block for block in blocks if block.type == "inline"][2:]
    assert [token.type for token in item.children] == [
        *("code_inline", "text", "link_open", "text", "link_close"),
        *("hardbreak", "code_inline", "hardbreak", "text"),
    ]


def test_an_owner_is_not_mentioned():
    assert "With @platform" not in summary_of("@platform").markdown()


@pytest.mark.parametrize(
    ("room", "written"), [(STEP_SUMMARY_BYTES, True), (3000, True), (80, True), (10, False)]
)
def test_the_step_summary_keeps_what_it_had_and_stays_within_its_limit(tmp_path, room, written):
    path = tmp_path / "summary.md"
    before = b"x" * (STEP_SUMMARY_BYTES - room)
    path.write_bytes(before)
    assert append_to_step_summary(path, summary_of("é" * 200, entries=5000)) is written
    after = path.read_bytes()
    assert after.startswith(before)
    assert len(after) <= STEP_SUMMARY_BYTES
    assert (b"New (5,000)" in after) is written
