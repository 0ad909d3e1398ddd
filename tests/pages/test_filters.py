from datetime import UTC, datetime, timedelta

import pytest

from flakeboard.web.rendering.filters import inline_code, markdown, web_link
from flakeboard.web.rendering.units import ago, duration, percent
from tests.support.pages import Html

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("share", "shown"),
    [
        (None, "–"),
        (0, "0%"),
        (0.0002, "<0.1%"),
        (0.007, "0.7%"),
        (0.184, "18%"),
        (0.998, ">99%"),
        (1, "100%"),
    ],
)
def test_a_share_is_never_rounded_to_always_or_never(share, shown):
    assert percent(share) == shown


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [
        (None, "–"),
        (0, "0 s"),
        (0.0001, "<1 ms"),
        (0.253, "253 ms"),
        (0.9999, "1 s"),
        (150, "2.5 min"),
        (9000, "2.5 h"),
        (700_000, "8.1 days"),
    ],
)
def test_a_duration_takes_the_unit_that_reads_best(seconds, shown):
    assert duration(seconds) == shown


@pytest.mark.parametrize(
    ("hours", "shown"),
    [
        (0, "just now"),
        (0.5, "30 min ago"),
        (5, "5 h ago"),
        (50, "2 days ago"),
        (2400, "21 Feb 2026"),
        (-48, "3 Jun 2026"),
    ],
)
def test_a_moment_is_told_by_its_age_or_else_its_date(hours, shown):
    assert ago(NOW - timedelta(hours=hours), NOW) == shown


def test_markdown_carries_no_html_script_or_image():
    page = Html(markdown("**a** <b>b</b> [c](javascript:alert(1)) ![d](https://images.test/d.png)"))

    assert [tag for tag, _ in page.elements] == ["p", "strong", "a"]
    assert page.links == ["https://images.test/d.png"]


def test_markdown_aligns_no_table_with_an_inline_style():
    assert Html(markdown("| a |\n|--:|\n| 1 |")).values("style") == []


def test_a_sentence_gets_code_spans_and_nothing_else():
    assert inline_code("Run `a <b>` on __init__ <i>") == "Run <code>a &lt;b&gt;</code> on __init__ &lt;i&gt;"


def test_only_web_addresses_become_links():
    assert web_link("https://ci.test/1") == "https://ci.test/1"
    assert web_link("javascript:alert(1)") is None
