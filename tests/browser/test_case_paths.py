"""The ways a case can go, each walked by mouse and by keyboard."""

import pytest
from playwright.sync_api import expect

from tests.support.board import ByKeyboard, ByMouse, shared_server
from tests.support.cases import FIX


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with shared_server(tmp_path_factory) as started:
        yield started


@pytest.fixture(params=[ByMouse, ByKeyboard])
def person(request, page, server):
    """On the page of a new case, number 1."""
    person = request.param(page, server, request.node.name)
    person.cases.flake()
    person.visit("/board")
    person.open_case(1)
    return person


def upload_with_the_fix(person, marks):
    person.cases.runs(marks, commit=FIX)
    person.cases.get(1)
    person.page.reload()


def test_a_case_goes_from_detected_to_a_root_cause_a_fix_and_its_proof(person, page):
    step = page.locator("#next-step")
    person.write(step, "Steps to reproduce", "Run it 50 times under load.")
    person.send(step, "Move to Reproduced")
    person.sees_stage("Reproduced")
    person.select(step, "Cause", "Async wait")
    person.write(step, "Mechanism", "The poll gives up.")
    person.send(step, "Move to Root caused")
    person.sees_stage("Root caused")
    expect(step.get_by_label("Hypothesis")).to_be_empty()
    person.write(step, "Hypothesis", "A deadline ends it.")
    person.send(step, "Move to Fixing")
    person.sees_stage("Fixing")
    person.write(step, "Fix commit or pull request", FIX[:8])
    person.send(step, "Move to Verifying")
    expect(step).to_contain_text("0 of 10 clean runs")

    recorded = person.cases.get(1)
    assert [recorded[name] for name in ("cause", "mechanism", "fix_commit")] == [
        "async_wait",
        "The poll gives up.",
        FIX[:8],
    ]
    upload_with_the_fix(person, "p" * 10)
    person.sees_stage("Closed")
    expect(page.locator(".page-header")).to_contain_text("Fixed, verified")


def test_a_failure_that_will_not_reproduce_is_closed_as_hardened(person, page):
    person.choose("It will not reproduce", "n")
    person.write(person.dialog, "What was tried", "2,000 runs under load.")
    person.send(person.dialog, "Close the case")
    expect(person.dialog.get_by_label("What is now impossible")).to_be_focused()
    expect(person.dialog.get_by_label("What was tried")).to_have_value("2,000 runs under load.")

    person.write(person.dialog, "What is now impossible", "No port is fixed any more.")
    person.send(person.dialog, "Close the case")

    person.sees_stage("Closed")
    expect(page.locator("#diagnosis")).to_contain_text("No port is fixed any more.")
    assert person.cases.get(1)["resolution"] == "hardened"


def test_a_case_waits_on_a_decision_until_the_answer_is_recorded(person, page):
    person.choose("Ask for a decision", "q")
    person.write(person.dialog, "Question", "Which is right?")
    person.write(person.dialog, "Options", "The test\nThe code")
    person.write(person.dialog, "Who decides", "finance")
    person.send(person.dialog, "Ask")
    decision = page.locator("#decision")
    expect(decision).to_contain_text("Waiting on finance")

    person.tick(decision, "The code")
    person.send(decision, "Record the answer")

    expect(decision).to_have_count(0)
    expect(page.locator("#diagnosis")).to_contain_text("The code")
    assert [each["answer"] for each in person.cases.get(1)["decisions"]] == ["The code"]


def test_a_relapse_reopens_the_case_and_asks_for_a_new_hypothesis(person, page):
    person.choose("Edit the diagnosis", "e")
    person.write(person.dialog, "Steps to reproduce", "Run it.")
    person.select(person.dialog, "Cause", "Network")
    person.write(person.dialog, "Mechanism", "The socket is slow.")
    person.write(person.dialog, "Hypothesis", "A longer timeout ends it.")
    person.write(person.dialog, "Fix commit or pull request", FIX)
    person.send(person.dialog, "Save and move ahead")
    person.sees_stage("Verifying")

    upload_with_the_fix(person, "ppfp")

    person.sees_stage("Root caused")
    expect(page.locator(".refuted")).to_contain_text("A longer timeout ends it.")
    person.write(page.locator("#next-step"), "Hypothesis", "A fake server ends it.")
    person.send(page.locator("#next-step"), "Move to Fixing")
    person.sees_stage("Fixing")
    person.visit("/board")
    expect(person.card(1, "fixing")).to_contain_text("Reopened")
