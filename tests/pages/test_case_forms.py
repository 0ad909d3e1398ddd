import pytest

from tests.support.board import CasePages, asked_fields, hidden_fields, words
from tests.support.cases import DIAGNOSIS, FIX
from tests.support.databases import sqlite_only

pytestmark = sqlite_only


@pytest.fixture
def pages(api):
    return CasePages(api)


@pytest.fixture
def case(pages):
    return pages.flake()["id"]


def test_a_move_asks_for_exactly_the_evidence_that_is_missing(pages, case):
    pages.edit(case, reproduction="Run it.", cause="time")

    asked = pages.fill(case, "move", 200, stage="fixing", at_once="true")

    assert asked_fields(asked.text) == ["mechanism", "hypothesis"]
    assert pages.get(case)["stage"] == "detected"


def test_a_move_with_its_evidence_on_record_happens_at_once_and_so_does_moving_back(pages, case):
    pages.edit(case, **DIAGNOSIS)

    for stage in ("fixing", "detected"):
        pages.fill(case, "move", stage=stage, at_once="true")
        assert pages.get(case)["stage"] == stage


def test_a_failing_run_stands_in_for_steps(pages, case):
    assert '<option value="10">Run 10 · CI · main' in pages.page(f"/cases/{case}/move", stage="reproduced")

    pages.fill(case, "move", stage="reproduced", reproduction="", failing_run="10")

    assert "Failed in run 10." in words(pages.page(f"/cases/{case}"))


def test_the_diagnosis_form_moves_as_far_as_it_is_filled_in_unless_told_only_to_save(pages, case):
    pages.fill(case, "diagnose", **DIAGNOSIS)
    assert pages.get(case)["stage"] == "detected"

    pages.fill(case, "diagnose", advance="true", fix_commit="")
    assert pages.get(case)["stage"] == "fixing"


def test_a_commit_typed_over_a_pull_request_replaces_it(pages, case):
    pages.fill(case, "diagnose", advance="true", fix_commit="#12", **DIAGNOSIS)
    assert 'value="#12"' in pages.page(f"/cases/{case}/diagnose")

    pages.fill(case, "diagnose", fix_commit=FIX)

    assert (pages.get(case)["fix_commit"], pages.get(case)["fix_pull_request"]) == (FIX, None)


def test_a_refused_form_keeps_what_was_typed_and_marks_the_field(pages, case):
    refused = pages.fill(case, "move", 422, stage="verifying", fix_commit="soon", **DIAGNOSIS).text

    assert "is not a commit" in refused
    assert f">{DIAGNOSIS['mechanism']}</textarea>" in refused
    assert '<option value="async_wait" selected>' in refused
    assert 'value="soon" id="move-fix_commit" aria-invalid="true"' in refused
    assert 'id="move-fix_commit-note">This is not a commit. Give its hash' in refused
    assert "data-refusal" not in refused


def test_closing_saves_only_the_evidence_of_the_chosen_resolution(pages, case):
    assert "This is needed." in pages.fill(case, "close", 422, resolution="accepted", reason=" ").text

    pages.fill(case, "close", resolution="accepted", reason="Too rare.", tried="Typed, then left.")

    closed = pages.get(case)
    assert (closed["resolution"], closed["reason"], closed["tried"]) == ("accepted", "Too rare.", None)


def test_a_conflict_shows_what_changed_keeps_what_was_typed_and_undoes_nothing(pages, case):
    mine = hidden_fields(pages.page(f"/cases/{case}/diagnose")) | {"mechanism": "Mine.", "reproduction": ""}
    pages.edit(case, reproduction="Their steps.", mechanism="Theirs.")

    refused = pages.post(case, "diagnose", mine, 409).text

    assert "Mechanism Saved now Theirs. Yours Mine." in words(refused)
    assert ">Their steps.</textarea>" in refused
    assert ">Mine.</textarea>" in refused
    assert pages.get(case)["mechanism"] == "Theirs."
    pages.post(case, "diagnose", hidden_fields(refused) | {"mechanism": "Mine."})


def test_a_form_refused_for_a_blank_still_notices_a_change_made_meanwhile(pages, case):
    refused = pages.fill(case, "move", 422, stage="reproduced", reproduction="").text
    pages.edit(case, reproduction="Their steps.")

    conflict = pages.post(case, "move", hidden_fields(refused) | {"reproduction": "My steps."}, 409).text

    assert ">My steps.</textarea>" in conflict


def test_a_form_that_rests_on_a_hypothesis_or_a_question_notices_another(pages, case):
    question = {"question": "Which?", "options": ["Test", "Code"], "owner": "finance"}
    pages.edit(case, hypothesis="The first.")
    pages.send("POST", f"/{case}/decision", question, 201)
    stale = {action: hidden_fields(pages.page(f"/cases/{case}/{action}")) for action in ("refute", "answer")}
    pages.edit(case, hypothesis="The second.")
    pages.send("POST", f"/{case}/answer", {"answer": "Code"})
    pages.send("POST", f"/{case}/decision", question | {"question": "And now?"}, 201)

    for action, typed in [("refute", {"reason": "Mine."}), ("answer", {"answer": "Mine."})]:
        refused = pages.post(case, action, stale[action] | typed, 409).text
        assert ">Mine.</textarea>" in refused
        pages.post(case, action, hidden_fields(refused) | typed)


def test_a_stale_move_or_dismissal_shows_the_other_stage_before_it_overrules_it(pages, case):
    pages.edit(case, **DIAGNOSIS)
    for action, typed, theirs in [
        ("move", {"stage": "reproduced"}, "fixing"),
        ("close", {"resolution": "accepted", "reason": "Rare."}, "detected"),
    ]:
        stale = hidden_fields(pages.page(f"/cases/{case}/{action}")) | typed
        pages.edit(case, stage=theirs)

        refused = pages.post(case, action, stale, 409).text

        assert f"Stage Saved now {theirs.capitalize()}" in words(refused)
        pages.post(case, action, hidden_fields(refused) | typed)
        assert pages.get(case)["stage"] == typed.get("stage", "closed")


def test_a_bulk_change_is_made_to_all_or_to_none(pages):
    pay, ship = pages.flakes("test_pay", "test_ship")
    both = f"{pay},{ship}"
    stale = hidden_fields(pages.page(f"/cases/{both}/assign"))
    pages.edit(ship, assignee="shipping")

    refused = pages.post(both, "assign", stale | {"assignee": "platform"}, 409)

    assert f"Assignee of #{ship} Saved now shipping Yours platform" in words(refused.text)
    assert pages.listed(assignee="platform") == []
    pages.fill(both, "assign", assignee="platform")
    assert pages.listed(assignee="platform") == [1, 2]


def test_a_bulk_move_never_writes_over_evidence_that_one_case_has(pages):
    pay, ship = pages.flakes("test_pay", "test_ship")
    pages.edit(pay, reproduction="Its own steps.")

    asked = pages.fill(f"{pay},{ship}", "move", 200, stage="reproduced", at_once="true").text
    pages.post(f"{pay},{ship}", "move", hidden_fields(asked) | {"reproduction": "Typed."})

    assert f"For #{ship}. The others keep their own." in asked
    assert [pages.get(case)["reproduction"] for case in (pay, ship)] == ["Its own steps.", "Typed."]


def test_merging_and_splitting_lead_to_the_case_that_holds_the_tests(pages):
    pay, ship = pages.flakes("test_pay", "test_ship")

    assert pages.fill(ship, "merge", into=f"#{pay}").headers["location"].endswith(f"/cases/{pay}")
    assert pages.columns() == {"detected": [pay]}

    split = pages.fill(pay, "split", tests=[pages.api.tests()["test_ship"]["id"]])
    assert split.headers["location"].endswith(f"/cases/{pages.case_of('test_ship')['id']}")
    assert pages.case_of("test_ship")["id"] not in (pay, ship)


def test_links_can_be_added_and_removed(pages, case):
    pages.fill(case, "link", url="https://tracker.example/7", label="Ticket")
    assert ">Ticket</a>" in pages.page(f"/cases/{case}")

    pages.fill(case, "unlink", url="https://tracker.example/7")
    assert pages.get(case)["links"] == []


def test_bad_input_is_refused_with_its_cause(pages, case):
    for action, fields, cause in [
        ("move", {"stage": "done"}, "must be one of detected"),
        ("move", {"stage": "reproduced", "failing_run": "9" * 30}, "is not a number"),
        ("move", {"stage": "reproduced", "failing_run": "1"}, "None of its tests failed in run 1"),
        ("diagnose", {"cause": "gremlins"}, "This must be one of async_wait"),
        ("close", {}, "Choose how it ended"),
        ("merge", {"into": "99"}, "no case 99"),
        ("merge", {"into": str(case)}, "other than itself"),
        ("split", {}, "Choose at least one"),
        ("ask", {"question": "Keep?", "options": "yes", "owner": "qa"}, "from 2 to 10"),
        ("answer", {"answer": "yes"}, "waits on no decision"),
        ("link", {"url": "javascript:x"}, "not a web address"),
        ("assign", {"seen": "never"}, "Load the page again"),
    ]:
        answer = pages.api.client.post(f"{pages.api.pages}/cases/{case}/{action}", data=fields)
        assert answer.is_client_error, (action, fields)
        assert cause in words(answer.text), (action, fields)
    assert pages.get(case)["version"] == 1


def test_closing_a_verifying_case_does_not_advise_moving_it_there(pages, case):
    pages.claim(case)

    assert "let it close by itself from Verifying" in pages.page(f"/cases/{case}/close")
