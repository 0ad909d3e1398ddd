from datetime import UTC, datetime, timedelta

import pytest

from flakeboard.domain.access.accounts import Guess, account_name, check_password, seconds_to_wait, source_of
from flakeboard.domain.errors import InvalidError
from flakeboard.web.pages.access.account import describe_browser

NOW = datetime(2026, 3, 2, 9, tzinfo=UTC)


def guesses(count, name=None, source=None, minutes_ago=5):
    at = NOW - timedelta(minutes=minutes_ago)
    return [Guess(name or f"name {n}", source or f"source {n}", at) for n in range(count)]


@pytest.mark.parametrize(
    ("wrong", "wait"),
    [
        (guesses(4, "admin", "here"), 0),
        (guesses(5, "admin", "here"), 600),
        (guesses(5, "admin", "here", minutes_ago=16), 0),
        (guesses(4, "admin", "here") + guesses(1, "admin", "here", minutes_ago=14), 60),
        (guesses(49, source="here"), 0),
        (guesses(50, source="here"), 600),
        (guesses(99, name="admin"), 0),
        (guesses(100, name="admin"), 600),
    ],
)
def test_a_guess_waits_until_it_is_under_every_limit(wrong, wait):
    assert seconds_to_wait(Guess("admin", "here", NOW), wrong) == wait


def test_one_subscriber_is_one_source():
    assert source_of("2001:db8::1") == source_of("2001:db8::ffff") != source_of("2001:db8:0:1::1")
    assert source_of("::ffff:192.0.2.1") == "192.0.2.1"


@pytest.mark.parametrize("name", ["", "token ci", "аdmin", "<b>", "-x", "a\nb", "a,b", "a" * 255])
def test_a_name_that_could_pass_for_something_else_is_refused(name):
    with pytest.raises(InvalidError):
        account_name(name)


@pytest.mark.parametrize(
    "password", ["short one", "a" * 20, "Password1234", "platform-team", "x y z 1" * 200]
)
def test_a_weak_password_is_refused(password):
    with pytest.raises(InvalidError):
        check_password(password, "platform-team")


@pytest.mark.parametrize(
    ("user_agent", "described"),
    [
        ("Mozilla/5.0 (Windows NT 10.0) Chrome/140.0 Safari/537.36 Edg/140.0", "Edge on Windows"),
        ("Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) Safari/604.1", "Safari on iOS"),
        ("curl/8.5.0", "curl/8.5.0"),
        ("", "Unknown"),
    ],
)
def test_a_browser_is_named_plainly(user_agent, described):
    assert describe_browser(user_agent) == described
