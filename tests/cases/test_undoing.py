"""A merge or a join that is undone leaves both cases as they were."""

import pytest

from tests.support.board import CasePages
from tests.support.cases import DIAGNOSIS, FIX
from tests.support.databases import sqlite_only

pytestmark = sqlite_only

QUESTION = {"question": "Which is right?", "options": ["Test", "Code"], "owner": "finance"}


@pytest.fixture
def triage(api):
    triage = CasePages(api)
    triage.flakes("test_pay", "test_ship", "test_list")
    return triage


def work_on(triage, *case_ids):
    """All but what an entry in the timeline changes."""
    changing = {"version", "updated_at"}
    cases = map(triage.get, case_ids)
    return [{name: case[name] for name in case.keys() - changing} for case in cases]


def with_the_fix(triage, runs, failing=()):
    for number in range(runs):
        outcomes = {"test_pay": "pass"} | dict.fromkeys(failing, "pass")
        triage.own_failures(outcomes | dict.fromkeys(failing if number == 2 else (), "fail"), commit=FIX)


def merge(triage, into, *others):
    return triage.send("POST", f"/{into}/merge", {"cases": others})


def unmerge(triage, case_id, expect=200):
    return triage.send("POST", f"/{case_id}/unmerge", {}, expect)


def test_stage_fix_questions_links_and_assignee_go_back(triage):
    triage.claim(2)
    triage.edit(2, assignee="platform")
    triage.send("POST", "/2/decision", QUESTION, 201)
    triage.send("POST", "/2/links", {"url": "https://tracker.example/7"}, 201)
    before = work_on(triage, 1, 2)

    assert merge(triage, 1, 2)["stage"] == "fixing"
    unmerge(triage, 2)

    assert work_on(triage, 1, 2) == before
    assert "nothing to undo" in unmerge(triage, 2, 422)["detail"]


def test_work_done_since_the_merge_stays(triage):
    triage.edit(2, stage="root_caused", assignee="platform", **DIAGNOSIS)
    triage.send("POST", "/2/decision", QUESTION, 201)
    merge(triage, 1, 2)
    triage.edit(1, stage="fixing", assignee="payments", hypothesis="Mine.")
    triage.send("POST", "/1/answer", {"answer": "Code"})

    back, kept = unmerge(triage, 2), triage.get(1)

    assert (kept["stage"], kept["assignee"], kept["hypothesis"]) == ("fixing", "payments", "Mine.")
    assert (kept["mechanism"], kept["decisions"]) == (DIAGNOSIS["mechanism"], [])
    assert [each["answer"] for each in back["decisions"]] == ["Code"]


@pytest.mark.parametrize("order", [(2, 3), (3, 2)])
@pytest.mark.parametrize(("clean_runs", "stage"), [(4, "verifying"), (12, "closed")])
def test_a_fix_that_merged_tests_refuted_holds_again(triage, clean_runs, stage, order):
    triage.claim(1)
    with_the_fix(triage, clean_runs, failing=["test_ship", "test_list"])
    before = work_on(triage, 1, 2, 3)
    assert before[0]["stage"] == stage

    assert merge(triage, 1, 2)["reopened"] == 1
    merge(triage, 1, 3)
    unmerge(triage, order[0])
    assert triage.get(1)["reopened"] == 1
    unmerge(triage, order[1])

    assert work_on(triage, 1, 2, 3) == before


@pytest.mark.parametrize("order", [(2, 3), (3, 2)])
def test_the_fix_that_holds_again_is_not_one_that_a_merged_case_had_given_up(triage, order):
    triage.claim(1)
    with_the_fix(triage, 4, failing=["test_ship"])
    merge(triage, 1, 2)
    triage.edit(3, hypothesis="Another.", fix_pull_request=9)
    triage.send("POST", "/3/refute", {"reason": "It hides the failure."})
    merge(triage, 1, 3)

    for case_id in order:
        unmerge(triage, case_id)

    case = triage.get(1)
    assert (case["stage"], case["fix_commit"], case["fix_pull_request"]) == ("verifying", FIX, None)
    assert (case["hypothesis"], case["refuted"]) == (DIAGNOSIS["hypothesis"], [])


def test_a_verified_case_that_a_merge_reopened_keeps_its_closing_date(triage):
    triage.claim(1)
    with_the_fix(triage, 10)
    before = work_on(triage, 1, 2)

    assert merge(triage, 1, 2)["stage"] == "verifying"
    triage.edit(2, stage="detected")

    assert work_on(triage, 1, 2) == before


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_fix_that_its_own_test_or_a_person_refuted_stays_refuted(triage, by_hand):
    triage.claim(1)
    merge(triage, 1, 2)
    if by_hand:
        triage.send("POST", "/1/refute", {"reason": "It hides the failure."})
    else:
        with_the_fix(triage, 4, failing=["test_pay"])

    unmerge(triage, 2)

    case = triage.get(1)
    assert (case["stage"], case["reopened"], case["fix_commit"]) == ("root_caused", 1, None)


@pytest.mark.parametrize(("old", "new"), [("test_pay", "test_ship"), ("test_ship", "test_pay")])
@pytest.mark.parametrize("claimed", [False, True])
def test_undoing_a_join_brings_both_cases_back(triage, old, new, claimed):
    if claimed:
        triage.claim(1)
        with_the_fix(triage, 4, failing=["test_ship"])
    before = work_on(triage, 1, 2)
    ids = {name: test["id"] for name, test in triage.api.tests().items()}
    join = f"{triage.api.path}/tests/{ids[new]}/earlier-names/{ids[old]}"

    triage.api.client.put(join)
    assert triage.get(2)["duplicate_of"] == 1
    triage.api.client.delete(join)

    assert work_on(triage, 1, 2) == before
    assert triage.listed() == [1, 2, 3]
