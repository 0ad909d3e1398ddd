import pytest

from flakeboard.domain.cases import editing
from flakeboard.domain.cases.case import Authorship, Case, FieldChange, Resolution, Stage
from flakeboard.domain.cases.editing import edit
from flakeboard.domain.cases.fields import FieldError
from flakeboard.domain.cases.members import CaseFinding, FindingKind, Member
from flakeboard.domain.names import TestName
from tests.support.api import START
from tests.support.cases import DIAGNOSIS, FIX

ACT = Authorship(START, "platform")
NEW = Case(
    1,
    (Member(1, TestName("unit", "tests.test_shop", "test_pay"), CaseFinding(FindingKind.FLAKY)),),
    START,
    START,
)
CLAIMED = edit(NEW, {"stage": Stage.VERIFYING, "fix_commit": FIX, **DIAGNOSIS}, ACT).case


def refused(case, **changes):
    with pytest.raises(FieldError) as refusal:
        edit(case, changes, ACT)
    return refusal.value.fields


@pytest.mark.parametrize(
    ("changes", "missing"),
    [
        ({"stage": Stage.REPRODUCED}, ("reproduction",)),
        ({"stage": Stage.REPRODUCED, "reproduction": " \n "}, ("reproduction",)),
        ({"stage": Stage.ROOT_CAUSED, "failing_run": 3}, ("cause", "mechanism")),
        ({"stage": Stage.FIXING, **DIAGNOSIS, "hypothesis": None}, ("hypothesis",)),
        ({"stage": Stage.VERIFYING, **DIAGNOSIS}, ("fix_commit",)),
        ({"stage": Stage.CLOSED}, ("resolution",)),
        ({"resolution": Resolution.FIXED, **DIAGNOSIS}, ("fix_commit",)),
        ({"resolution": Resolution.HARDENED}, ("tried", "hardening")),
        ({"resolution": Resolution.NOT_FLAKY}, ("reason",)),
        ({"resolution": Resolution.REMOVED}, ("reason",)),
        ({"resolution": Resolution.ACCEPTED}, ("reason",)),
        ({"resolution": Resolution.DUPLICATE, "reason": "Seen before."}, ("duplicate_of",)),
        ({"stage": Stage.DETECTED, "resolution": Resolution.ACCEPTED}, ("resolution",)),
        ({"fix_commit": "the latest one"}, ("fix_commit",)),
        ({"fix_commit": "#0"}, ("fix_pull_request",)),
        ({"title": "x" * 201}, ("title",)),
    ],
)
def test_a_refusal_names_its_fields(changes, missing):
    assert refused(NEW, **changes) == missing


@pytest.mark.parametrize("stage", list(Stage)[:4])
def test_moving_back_keeps_the_evidence_and_ends_the_claim(stage):
    case = edit(CLAIMED, {"stage": stage}, ACT).case

    assert (case.stage, case.fix_commit, case.claimed_at, case.reopened) == (stage, FIX, None, 0)


def test_evidence_cannot_be_taken_from_under_a_stage():
    assert refused(CLAIMED, mechanism="") == ("mechanism",)


def test_a_dismissal_is_no_way_round_the_evidence():
    dismissed = edit(NEW, {"resolution": Resolution.ACCEPTED, "reason": "Rare."}, ACT).case

    assert "mechanism" in refused(dismissed, stage=Stage.VERIFYING, fix_commit=FIX)
    assert refused(edit(dismissed, {"stage": Stage.DETECTED}, ACT).case, resolution=Resolution.ACCEPTED) == (
        "reason",
    )


@pytest.mark.parametrize(
    ("typed", "fix"),
    [
        (" ABCDEF1 ", ("abcdef1", None)),
        ("1234567", ("1234567", None)),
        (f"https://example.com/shop/commit/{FIX}", (FIX, None)),
        (f"https://example.com/shop/pull/12/commits/{FIX}", (FIX, None)),
        ("#12", (None, 12)),
        ("!12", (None, 12)),
        ("https://example.com/shop/pull/12/files", (None, 12)),
        ("https://example.com/shop/-/merge_requests/12", (None, 12)),
    ],
)
def test_a_fix_is_read_from_what_people_paste(typed, fix):
    case = edit(NEW, {"stage": Stage.VERIFYING, "fix_commit": typed, **DIAGNOSIS}, ACT).case

    assert (case.fix_commit, case.fix_pull_request) == fix


def test_another_fix_begins_the_claim_again():
    later = Authorship(START.replace(hour=12))

    assert edit(CLAIMED, {"assignee": "payments"}, later).case.claimed_at == START
    assert edit(CLAIMED, {"fix_commit": "abcdef1"}, later).case.claimed_at == later.at


def test_an_edit_that_changes_nothing_leaves_no_trace():
    change = edit(CLAIMED, {"stage": Stage.VERIFYING, **DIAGNOSIS}, ACT)

    assert (change.case, change.events) == (CLAIMED, ())


def test_the_timeline_keeps_what_an_edit_replaced():
    (event,) = edit(CLAIMED, {"mechanism": "A lock is dropped."}, ACT).events

    assert event.edits == (FieldChange("mechanism", DIAGNOSIS["mechanism"], "A lock is dropped."),)
    assert (event.actor, event.automatic) == ("platform", False)


@pytest.mark.parametrize("options", [[], ["Only this"], ["Same", "Same ", ""]])
def test_a_decision_needs_a_real_choice(options):
    with pytest.raises(FieldError, match="options"):
        editing.ask(NEW, "Which?", options, "payments", ACT)
