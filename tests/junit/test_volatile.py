"""Two shortcuts spare most names a search for every volatile form. Neither may hide one."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flakeboard.junit import volatile

EVERY_FORM = re.compile("|".join(volatile._FORMS))
PIECES = [
    *("test", "row", "x", "_", "_", "-", ".", "/", ":", " ", "[", "]", "=", "é", "/tmp/", "tmp", "Jan 5, "),
    *("port", "PORT", "localhost", "on", "at", "to", "seed", "Seed", "Chrome", "edge", "firefox", "WebKit"),
    *("safari", "1", "07", "123", "2025", "8080", "54321", "654321", "1700000000", "a", "beef", "2025-03-01"),
    "12:30:59",
]


@settings(derandomize=True, deadline=None, database=None, max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_the_shortcuts_change_no_answer(name):
    assert volatile.is_volatile(name) == bool(EVERY_FORM.search(name))
    assert volatile.without_volatile(name) == EVERY_FORM.sub("\x1e", name)


@pytest.mark.parametrize(
    "ending",
    ["port_8080", "localhost_8080", "at_54321", "of_2025_03_01", "of_20250301", "of_123456a", "x12:30:59"],
)
def test_a_volatile_part_after_a_word_is_found(ending):
    assert volatile.is_volatile(f"test_runs_{ending}")


@pytest.mark.parametrize("name", ["test_row_1234", "test_row_2025[eur]", "test_bug_654321"])
def test_a_numbered_name_is_not_searched(name):
    assert not volatile.may_be_volatile(name)
