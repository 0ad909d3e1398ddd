"""Skips a test whose program is not installed, loudly; in CI, fails it."""

import os

import pytest

MISSING = "Not installed: "


def lacking(program, remedy):
    message = f"{MISSING}{program}. {remedy}"
    if os.environ.get("TESTS_MUST_NOT_SKIP"):
        pytest.fail(message, pytrace=False)
    pytest.skip(message)
