"""What holds for every runner's module."""

from pathlib import Path

import pytest

from flakeboard.domain.runners import RUNNERS, cache_advice, exit_codes

MANUAL = (Path(__file__).parents[2] / "docs" / "reports.md").read_text(encoding="utf-8")


def test_each_has_a_name_of_its_own():
    assert len({runner.name for runner in RUNNERS} - {"unknown"}) == len(RUNNERS)


@pytest.mark.parametrize("runner", RUNNERS, ids=str)
def test_the_manual_gives_the_same_advice(runner):
    assert not runner.setup or f"| {runner.title} | {runner.setup} |" in MANUAL
    assert not runner.cache or f"| {runner.title} | `{runner.cache.flag}` |" in MANUAL


def test_phpunit_exits_with_2_for_a_test_that_throws():
    assert exit_codes(["phpunit"], 1) == {1, 2}


def test_advice_on_caches_names_the_tool_where_a_report_gives_it_away():
    assert cache_advice(["go"]) == "To defeat the cache, pass `-count=1` for Go."
    assert all(flag in cache_advice(["jest"]) for flag in ("--force", "--skip-nx-cache", "reused workspace"))
