import pytest

from flakeboard.domain.failures.causes import suggested_cause
from flakeboard.domain.findings import Cause


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("Timed out 5000ms waiting for expect(locator).toBeVisible()", Cause.ASYNC_WAIT),
        ("context deadline exceeded", Cause.ASYNC_WAIT),
        ("ConnectTimeout: connection timed out", Cause.NETWORK),
        ("connect ECONNREFUSED 127.0.0.1:5432", Cause.NETWORK),
        ("OSError: [Errno 98] Address already in use", Cause.SHARED_LIVE_STATE),
        ("OSError: [Errno 28] No space left on device", Cause.RESOURCES),
        ("WARNING: DATA RACE", Cause.CONCURRENCY),
        ("worker 'gw0' crashed while running 'a'", Cause.INFRASTRUCTURE),
        ("ModuleNotFoundError: No module named 'a'", Cause.ENVIRONMENT),
        ("assert 'siren' == 'silent'", None),
        ("wrong runtime output", None),
        ("FileNotFoundError: no cart.json", None),
    ],
)
def test_wording_suggests_a_cause(message, cause):
    assert suggested_cause(message) == cause


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("test_timeout", "KeyError: 'test_timeout'"),
        ("test_a", "no price in tests/timeout.py"),
        ("TestDeadlock/two", "TestDeadlock/two broke on attempt 1"),
        ("cart › survives a connection reset", "failed: survives a connection reset"),
        ("test_a", "assert None == get(url, timeout=3)"),
        ("test_a", "assert False · in: assert has_timed_out or timeout"),
        ("test_a", "Failed: DID NOT RAISE TimeoutError"),
        ("banner", "toHaveText(expected) failed · Locator: locator('#timeout') · Expected: Timed out"),
    ],
)
def test_a_name_suggests_nothing(name, message):
    assert suggested_cause(message, name) is None


def test_the_error_still_counts_in_a_test_that_is_named_after_it():
    assert suggested_cause("TimeoutError: timeout", "timeout") is Cause.ASYNC_WAIT
