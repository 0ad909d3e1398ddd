"""An edit may touch thousands of tests or cases, so work on the whole must not be repeated for each."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from string import ascii_lowercase

import pytest
from sqlalchemy import event

from flakeboard.store.documents import CASE
from tests.support.cases import FIX, OFTEN
from tests.support.databases import sqlite_only

TESTS = [f"test_pay[{number}]" for number in range(200)]


@pytest.fixture
def work(triage, backend, monkeypatch):
    """How often each statement ran, and how often a case was parsed."""
    triage.runs(OFTEN, TESTS)
    assert len(triage.case_of(TESTS[0])["tests"]) == len(TESTS)
    done, load = Counter(), CASE.load
    monkeypatch.setattr(CASE, "load", lambda text: done.update(["parse"]) or load(text))
    event.listen(
        backend.database.engine, "before_cursor_execute", lambda _, __, sql, *___: done.update([sql])
    )
    return done


def quarantine(triage):
    expiry = (datetime.now(UTC) + timedelta(days=7)).isoformat()
    triage.send("PUT", "/1/quarantine", {"reason": "Racy", "owner": "platform", "expires_at": expiry})


@sqlite_only
def test_its_quarantines_are_set_changed_and_lifted_without_parsing_it_for_each_test(triage, work):
    quarantine(triage)
    triage.send("PATCH", "/1/quarantine", {"owner": "checkout"})
    triage.api.client.delete(f"{triage.api.path}/cases/1/quarantine").raise_for_status()

    assert triage.events(1)[-1]["text"] == "Lifted the quarantine of 200 tests."
    assert 0 < work["parse"] < len(TESTS) / 4


@sqlite_only
def test_assigning_many_cases_runs_no_query_for_each(triage, work):
    triage.runs("p", [f"test_other_{letter}" for letter in ascii_lowercase])
    others = [test["id"] for test in triage.api.tests().values() if test["case"] is None]
    opened = [triage.send("POST", "", {"test": test}, expect=201)["id"] for test in others]
    work.clear()

    edited = triage.send("PATCH", "", {"cases": opened, "assignee": "platform"})["items"]

    assert {case["assignee"] for case in edited} == {"platform"}
    assert 0 < max(count for name, count in work.items() if name != "parse") < len(opened) / 4


@sqlite_only
def test_a_claim_and_a_pass_run_no_query_for_each_test(triage, work):
    quarantine(triage)
    work.clear()

    triage.claim(1)
    triage.runs("p", TESTS, commit=FIX)

    assert triage.get(1)["verification"]["clean"] == 1
    assert 0 < max(work.values()) < len(TESTS) / 4
