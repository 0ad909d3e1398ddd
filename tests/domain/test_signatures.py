import pytest

from flakeboard.domain.failures.parsing import message_of
from flakeboard.domain.failures.signatures import NO_DETAILS, error_of, shared_reasons, signature_of
from flakeboard.domain.parsed_reports import Failure
from tests.support.readings import positions, read, sample


def signature(message="", text="", kind="", output=""):
    return signature_of(Failure(kind, message, text, output))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("expected 3 rows, got 17", "expected 3 rows, got -2.5"),
        ("<Cart object at 0x7fc88d0513c0>", "<Cart object at 0x104f3a2d0>"),
        ("not shop.Rate@3fa81c02", "not shop.Rate@71109"),
        ("no /tmp/pytest-of-ci/pytest-3/a0/db", "no /private/var/folders/x/y_z/T/tmpab_c/db"),
        ("no /home/runner/work/shop/shop/a.json", "no C:\\Users\\dev\\shop\\a.json"),
        ("refused by 127.0.0.1:54321", "refused by localhost:8080"),
        ("order f607da12-2001-41de-91a5-0398a2cde44e", "order 0b1c9e54-77aa-4c1e-8d0f-5a6b7c8d9e0f"),
        ("request 9f86d081884c failed", "request k3Jd8sLq2ZxA failed"),
        ("no session rhGCfV4KvUVXzvTY-x9uEA", "no session KopwCThcHyjiCyNS"),
        ("stale at 2026-03-01T09:15:00Z", "stale at 2026-11-30 23:59:01.5+05:30"),
        ("stale at Tue, 13 Feb 2024 10:28:58", "stale at Sun, 3 Mar 2024 09:01:02"),
        ("timed out after 950ms", "timed out after 1m2.5s"),
        ("left: [1, 2, 3]", "left: [4, 5]"),
        ("assert a == b\n +  where a = f('x')", "assert a == b\n +  where a = f('y')"),
        (
            "assert 'a' in 'first line of it...the last line'",
            "assert 'a' in 'first line of it...st line again'",
        ),
        ('failed on setup with "OSError: busy"', "OSError: busy"),
        ("asyncio.exceptions.TimeoutError", "TimeoutError"),
        ("concurrent.futures._base.CancelledError: a", "asyncio.exceptions.CancelledError: a"),
        ("AssertionError: assert False", "assert False"),
        ("no data/prices/a.json", "no data\\prices\\a.json"),
        ("no PosixPath('data/a.json')", "no WindowsPath('data\\\\a.json')"),
        ("no /tmp/a/db", "no C:\\Users\\dev\\AppData\\Local\\Temp\\b\\db"),
    ],
)
def test_one_way_of_failing_has_one_signature(one, other):
    assert signature(one) == signature(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("KeyError: 'price'", "KeyError: 'name'"),
        ("KeyError: 'price'", "ValueError: 'price'"),
        ("Http404Error: no", "Http500Error: no"),
        ("[Errno 111] cannot connect", "[Errno 113] cannot connect"),
        ("exit status 1", "exit status 137"),
        ("redis.exceptions.TimeoutError: slow", "TimeoutError: slow"),
        ("HTTP 503", "HTTP 404"),
        ("ORA-00060", "ORA-12170"),
        ("assert 503 == 200", "assert 404 == 200"),
        ("Expected: 200\nReceived: 503", "Expected: 200\nReceived: 404"),
        ("expected:<200> but was:<503>", "expected:<200> but was:<404>"),
        ("expected: <201> but was: <500>", "expected: <201> but was: <409>"),
        ("AssertionError: 200 != 503", "AssertionError: 200 != 404"),
        ("no method getUserByIdOrName", "no method getCartByIdOrName"),
        ("GET /api/users failed", "GET /api/orders failed"),
        ("no /home/dev/a.json", "no /home/dev/b.json"),
    ],
)
def test_different_ways_of_failing_differ(one, other):
    assert signature(one) != signature(other)


def test_the_exception_type_is_kept_once():
    assert signature("closed", kind="java.io.IOException") == "java.io.IOException: closed"
    assert signature("IOException: closed", kind="java.io.IOException") == "IOException: closed"


@pytest.mark.parametrize("before", ["    def test_a():\n>       ", "test_a.py:2: in test_a\n    "])
def test_a_bare_assertion_is_told_apart_by_its_source_in_either_style_of_traceback(before):
    text = f"{before}assert len(rows) == 3\nE       assert 2 == 3"
    assert signature("assert 2 == 3", text) == "assert <n> == <n> · in: assert len(rows) == 3"


@pytest.mark.parametrize(
    ("report", "test", "expected"),
    [
        ("jest-plain", "core error", "TypeError: error threw on attempt <n>"),
        ("node-test-colour", "error", "TypeError: error threw on attempt <n>"),
        ("mocha-plain", "core fail", "AssertionError: fail broke on attempt <n>"),
        ("gotestsum-count", "TestFail", "TestFail broke on attempt <n>"),
        ("gotestsum-package-errors", "TestPanic", "panic: boom [recovered, repanicked]"),
        ("nextest-plain", "fail", "fail broke on attempt <n>"),
        ("ctest-plain", "fail", "output of fail attempt <n>"),
        ("googletest-repeat", "Error", 'C++ exception with description "threw" thrown in the test body.'),
        (
            "pytest-collection-error",
            "tests.test_collect",
            "ModuleNotFoundError: No module named 'module_that_is_absent'",
        ),
    ],
)
def test_each_runners_failure_is_found_where_it_puts_it(report, test, expected):
    reading = read(sample(report))
    assert signature_of(reading.failures[positions(reading, test)[0]]) == expected


@pytest.mark.parametrize("value", ["['b', 'a']", "['a', 'b']", "{'id': 'df1d2...n': 0.25}", "b'\\xff\\xa1v'"])
def test_an_assertion_on_shifting_values_is_known_by_its_source(value):
    message = f"AssertionError: assert {value} == 'x'\n  At index 0 diff: {value}"
    assert signature(message, ">       assert found == wanted") == "assert … · in: assert found == wanted"


def test_jests_diff_says_what_was_expected():
    text = "Error: expect(received).toEqual(expected)\n\n- Expected  - 1\n+ Received  + 1\n\n"
    text += '  Object {\n-   "state": "paid",\n+   "state": "new",\n  }'
    assert signature(text=text) == 'Error: expect(received).toEqual(expected) · in: - "state": "paid",'


def test_mochas_own_reporter_says_the_message_once():
    assert signature(text="db down\nTypeError: db down\n    at f (a.js:1:2)") == "TypeError: db down"


def test_a_python_traceback_is_known_by_its_last_exception():
    text = 'Traceback (most recent call last):\n  File "a.py", line 3, in f\n    g()\nKeyError: 7'
    assert (
        signature(text) == signature("Traceback (most recent call last):", text) == "KeyError: <n> · at: g()"
    )


def test_a_plain_python_exception_ends_a_traceback_too():
    text = 'Traceback (most recent call last):\n  File "a.py", line 3, in f\nException: error'
    assert signature("error", text, "Exception") == "Exception: error"


def test_a_jvm_failure_without_a_message_is_known_by_where_it_arose():
    kind = "java.lang.AssertionError"
    text = f"{kind}\n\tat org.junit.Assert.fail(Assert.java:87)\n\tat shop.CartTest.pays(CartTest.java:12)"
    assert signature(text=text, kind=kind) == f"{kind} · in: shop.CartTest.pays"


def test_testifys_assertion_is_found_after_the_log():
    text = "=== RUN   TestA\n    a_test.go:9: seed 4\n"
    text += "\tError Trace:\ta_test.go:12\n\tError:      \tShould be true\n\tTest:       \tTestA"
    assert signature("Failed", text) == "Should be true · in: a_test.go"


@pytest.mark.parametrize("message", ["", "Failed", "test failure"])
def test_a_failure_that_says_nothing_is_marked_so(message):
    assert signature(message, "=== RUN   TestA\n--- FAIL: TestA (0.20s)") == NO_DETAILS


def test_a_signature_is_short():
    assert len(signature("word " * 2000)) == 240


PLAYWRIGHT = """Error: expect(locator).toHaveText(expected) failed

Locator:  locator('#total')
Expected: "$10"
Received: "$1000"
Timeout:  500ms

    at /repo/shop.spec.js:5:36"""


def playwright(*changes):
    text = PLAYWRIGHT.replace(*changes) if changes else PLAYWRIGHT
    return signature("expect(locator).toHaveText(expected) failed", text, "expect.toHaveText")


@pytest.mark.parametrize(
    "change", [("5:36", "19:40"), ("$1000", "$7"), ("500ms", "9s"), ("/repo/", "D:\\a\\")]
)
def test_an_assertion_on_a_locator_may_move_and_wait_longer(change):
    assert playwright(*change) == playwright()


@pytest.mark.parametrize("change", [("#total", "#tax"), ('"$10"', '"$20"'), ("$1000", "Loading")])
def test_an_assertion_on_a_locator_is_known_by_what_it_expected_and_found(change):
    assert playwright(*change) != playwright()


@pytest.mark.parametrize(
    ("one", "other", "alike"), [(998, 999, False), (1.25, 1.5, False), (1000, 1001, True)]
)
def test_a_short_expected_number_is_taken_for_a_constant(one, other, alike):
    text = "Error: expect(received).toBe(expected)\n\nExpected: {}\nReceived: 3\n    at a.test.js:4:9"
    assert (signature(text=text.format(one)) == signature(text=text.format(other))) == alike


@pytest.mark.parametrize("message", ["Unknown Error", "exited with error code 1", "It went wrong."])
def test_a_message_that_is_the_same_for_every_failure_gains_the_text(message):
    assert signature(message, "no price for 12") == signature(message, "no price for 13")
    assert signature(message, "no price for 12") != signature(message, "the disk is full")


@pytest.mark.parametrize(
    ("message", "text"),
    [
        ('XCTAssertEqual failed: ("7") is not equal to ("{}")', "ShopTests/CartTests.swift:17"),
        ("Assert.Equal() Failure\nExpected: {}\nActual: 7", "   at Shop.CartTests.Pays() in a.cs:line 9"),
        (
            "assertion `left == right` failed",
            "thread 'a' panicked at src/lib.rs:9:{}:\nassertion `left == right` failed",
        ),
    ],
)
def test_other_runners_assertions_gain_their_place_too(message, text):
    one, other = (signature(message.format(part), text.format(part)) for part in ("10", "20"))
    assert one != other


def test_an_exception_group_is_known_by_what_it_holds():
    message = "ExceptionGroup: unhandled errors in a TaskGroup (1 sub-exception)"
    text = f"  | {message}\n  +-+---------------- 1 ----------------\n    | "
    assert signature(message, f"{text}KeyError: 'a'") != signature(message, f"{text}OSError: busy")


def test_a_teardown_that_fails_too_makes_another_signature():
    reading = read(sample("pytest-rerunfailures-teardown"))
    assert any(
        signature_of(each).endswith(" · and: RuntimeError: teardown broke")
        for each in reading.failures.values()
    )


def test_tests_with_one_exception_share_a_reason_and_two_assertions_do_not():
    def raised(error, source):
        return signature(error, f"test_a.py:2: in test_a\n    {source}\nE   {error}")

    texts = [raised("queue.Empty", "pay()"), raised("queue.Empty", "ship()")]
    texts += [raised("assert False", "assert paid"), raised("assert False", "assert shipped")]

    assert len(set(texts)) == 4
    assert shared_reasons(dict(enumerate(texts))) == {0: 0, 1: 0, 2: 2, 3: 3}
    assert list(map(error_of, texts)) == ["queue.Empty"] * 2 + ["assert False"] * 2


def test_a_long_signature_is_cut_without_losing_a_difference():
    errors = "\n\n".join(f"Error: no {name} {'in the cart ' * 20}" for name in ("tax", "price", "fee"))
    one, other = (signature(text=f"{errors}\n\nError: {last}") for last in ("closed", "empty"))
    assert one != other
    assert len(one) == 600


@pytest.mark.parametrize(
    ("failure", "shown"),
    [
        (Failure("", "assert (1 + 2) == 4\n +  where 1 = f()", "", ""), "assert (1 + 2) == 4"),
        (Failure("", 'failed on setup with "OSError: port 80"', "", ""), "OSError: port 80"),
        (
            Failure("", "Failed", "=== RUN   TestA\n    a_test.go:9: got 3\n--- FAIL", ""),
            "a_test.go:9: got 3",
        ),
        (Failure("java.io.IOException", "closed", "", ""), "java.io.IOException: closed"),
        (Failure("", "Failed", "", ""), ""),
        (Failure("", "assert 0", ">   assert total\nE   assert 0", ""), "assert 0 · in: assert total"),
        (
            Failure("expect.toHaveText", "expect(locator).toHaveText(expected) failed", PLAYWRIGHT, ""),
            "expect(locator).toHaveText(expected) failed · Locator: locator('#total') · "
            'Expected: "$10" · Received: "$1000"',
        ),
    ],
)
def test_people_are_shown_the_real_values(failure, shown):
    assert message_of(failure) == shown
