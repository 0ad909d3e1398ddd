from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tests.support.board import CasePages, hidden_fields
from tests.support.databases import sqlite_only


@pytest.fixture
def cases(api):
    cases = CasePages(api)
    cases.flake()
    return cases


def comments(cases):
    return [event["text"] for event in cases.events(1) if event["kind"] == "comment"]


def wait_an_hour(backend):
    later = backend.now() + timedelta(hours=1)
    backend.now = lambda: later


def test_a_form_is_carried_out_once_whether_repeated_at_once_or_much_later(cases, backend):
    form = hidden_fields(cases.page("/cases/1/comment")) | {"text": "Seen again."}

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: cases.post(1, "comment", form), range(4)))
    wait_an_hour(backend)
    assert "was sent before" in cases.post(1, "comment", form, 409).text
    assert comments(cases) == ["Seen again."]

    cases.fill(1, "comment", text="Seen again.")  # from a new page, it is meant
    assert comments(cases) == ["Seen again."] * 2


@sqlite_only
def test_a_form_that_was_refused_or_only_led_to_a_question_may_be_sent_again(cases, backend):
    move = hidden_fields(cases.page("/cases/1/move")) | {"stage": "reproduced", "at_once": "true"}
    refute = hidden_fields(cases.page("/cases/1/refute")) | {"reason": "It failed again."}
    cases.post(1, "move", move, 200)
    cases.post(1, "refute", refute, 422)
    wait_an_hour(backend)
    cases.edit(1, reproduction="Run it.")

    cases.post(1, "move", move)
    cases.post(1, "refute", refute, 422)

    assert cases.get(1)["stage"] == "reproduced"
