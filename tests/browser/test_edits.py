"""No form loses or doubles anybody's work. The other person acts through the API."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.access import PASSWORD
from tests.support.board import ByMouse, shared_server
from tests.support.browser import serious_violations
from tests.support.cases import DIAGNOSIS, FIX
from tests.support.servers import serving

STEPS = "Steps to reproduce"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with shared_server(tmp_path_factory) as started:
        yield started


@pytest.fixture
def person(request, page, server):
    """With cases 1 and 2."""
    person = ByMouse(page, server, request.node.name)
    person.cases.flakes("test_pay", "test_ship")
    return person


def fields(person, case_id, *names):
    case = person.cases.get(case_id)
    return tuple(case[name] for name in names)


def sees_saved(page, text):
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.get_by_role("paragraph").filter(has_text=text).first).to_be_visible()


def open_diagnosis(person):
    person.visit("/cases/1")
    person.choose("Edit the diagnosis", "e")


def verify_the_fix(person, ship="pass"):
    person.cases.claim(1)
    for run in range(10):
        person.cases.own_failures({"test_pay": "pass", "test_ship": ship if run == 2 else "pass"}, commit=FIX)
    assert fields(person, 1, "verified") == (True,)


def test_fields_left_alone_keep_what_another_wrote_and_a_clash_shows_both(person, page):
    def save(label, text):
        person.write(person.dialog, label, text)
        person.send(person.dialog, "Save only")

    open_diagnosis(person)
    person.cases.edit(2, **DIAGNOSIS | {"reproduction": None})
    person.cases.send("POST", "/1/merge", {"cases": [2]})
    person.cases.edit(1, fix_pull_request=12)
    save(STEPS, "My steps.")
    sees_saved(page, "My steps.")
    assert fields(person, 1, "cause", "hypothesis", "fix_pull_request") == (
        "async_wait",
        DIAGNOSIS["hypothesis"],
        12,
    )

    open_diagnosis(person)
    person.cases.send("POST", "/1/refute", {"reason": "It failed again."})
    person.cases.edit(1, mechanism="Theirs.")
    save("Mechanism", "Mine.")
    expect(page.get_by_role("alert")).to_contain_text(re.compile(r"Theirs\..*Mine\."))
    assert serious_violations(page) == []
    person.send(person.dialog, "Save only")
    sees_saved(page, "Mine.")
    assert fields(person, 1, "hypothesis", "fix_pull_request") == (None, None)


@pytest.mark.parametrize(
    ("method", "path", "body", "left"),
    [
        ("PATCH", "/1", {"stage": "fixing"} | DIAGNOSIS, ("fixing", None)),
        ("PATCH", "/1", {"resolution": "accepted", "reason": "Rare."}, ("closed", "accepted")),
        ("POST", "/2/merge", {"cases": [1]}, ("closed", "duplicate")),
    ],
    ids=["moved", "dismissed", "merged"],
)
def test_steps_typed_while_another_moves_the_case_leave_its_stage(person, page, method, path, body, left):
    person.visit("/cases/1")
    page.get_by_label(STEPS).fill("My steps.")
    person.cases.send(method, path, body)

    person.send(page, "Move to Reproduced")
    if "reproduction" in body:
        expect(page.get_by_role("alert")).to_contain_text(body["reproduction"])
        person.send(page, "Move to Reproduced")

    sees_saved(page, "My steps.")
    assert fields(person, 1, "stage", "resolution") == left


def merge_into(person, case_id):
    person.choose("Merge into another case", "g")
    person.write(person.dialog, "Merge into case", str(case_id))
    person.send(person.dialog, "Merge")


def test_a_merge_into_a_fixed_case_warns_and_its_undo_restores_both(person, page):
    verify_the_fix(person, ship="fail")
    person.cases.edit(2, assignee="platform", stage="reproduced", reproduction="Ship it twice.")
    person.cases.send("POST", "/2/decision", {"question": "Keep?", "options": ["a", "b"], "owner": "qa"}, 201)
    names = ("stage", "fix_commit", "closed_at", "reopened", "decisions", "assignee")
    before = [fields(person, case_id, *names) for case_id in (1, 2)]

    person.visit("/cases/2")
    merge_into(person, 1)
    expect(page.get_by_role("alert")).to_contain_text("It goes back to Verifying.")
    person.send(person.dialog, "Merge anyway")
    page.wait_for_url("**/cases/1")
    assert fields(person, 1, "reopened", "assignee") == (1, "platform")

    person.visit("/cases/2")
    person.send(page, "Undo the merge")
    person.sees_stage("Reproduced")
    assert [fields(person, case_id, *names) for case_id in (1, 2)] == before


def test_a_merge_into_a_dismissed_case_warns(person, page):
    person.cases.edit(1, resolution="accepted", reason="Rare.")
    person.visit("/cases/2")

    merge_into(person, 1)

    expect(page.get_by_role("alert")).to_contain_text("leaves the board")
    assert fields(person, 2, "stage") == ("detected",)


def twice(page, button):
    """A double click. Returns the answer to its first request, which the browser drops."""
    dropped = []

    def send_ahead(route):
        if route.request.method == "POST":
            dropped.append(page.request.fetch(route.request, max_redirects=0).text())
        route.continue_()

    page.route("**", send_ahead)
    with page.expect_navigation():
        page.get_by_role("button", name=button).click()
    page.unroute("**")
    expect(page.locator("#error-page")).to_have_count(0)
    return dropped[0]


def test_a_join_of_tests_that_run_side_by_side_warns_and_its_undo_restores_both_cases(person, page):
    person.visit(f"/tests/{person.cases.api.tests()['test_ship']['id']}/join?q=test_pay")
    person.send(page, "Join")
    expect(page.get_by_text("side by side")).to_be_visible()
    twice(page, "Join anyway")
    assert fields(person, 2, "duplicate_of") == (1,)

    page.reload()
    twice(page, "Undo the join")

    assert [person.cases.case_of(name)["id"] for name in ("test_pay", "test_ship")] == [1, 2]
    assert person.cases.listed(stage="detected") == [1, 2]


def test_a_stage_of_a_verified_case_asks_before_it_reopens(person, page):
    verify_the_fix(person)
    person.visit("/cases/1")

    person.send(page, "Fixing")

    expect(page.get_by_role("alert")).to_contain_text("its closing date")
    assert fields(person, 1, "verified") == (True,)
    person.send(person.dialog, "Reopen at Fixing")
    person.sees_stage("Fixing")


def test_a_draft_outlives_a_reload_and_still_notices_a_clash(person, page):
    open_diagnosis(person)
    person.write(person.dialog, "Mechanism", "Half a thought")
    person.cases.edit(1, mechanism="Theirs.")

    open_diagnosis(person)

    expect(person.dialog.get_by_label("Mechanism")).to_have_value("Half a thought")
    person.send(person.dialog, "Save only")
    expect(page.get_by_role("alert")).to_contain_text("Theirs.")
    person.dialog.get_by_text("Cancel").click()
    open_diagnosis(person)
    expect(person.dialog.get_by_label("Mechanism")).to_have_value("Theirs.")


def test_a_draft_outlives_a_visit_to_another_stage(person, page):
    person.cases.edit(1, stage="reproduced", reproduction="Run it.")
    person.visit("/cases/1")
    page.get_by_label("Mechanism").fill("Half a thought")

    person.send(page, "Detected")
    person.sees_stage("Detected")
    person.send(page, "Reproduced")
    person.sees_stage("Reproduced")

    expect(page.get_by_label("Mechanism")).to_have_value("Half a thought")
    person.send(page, "Discard it")
    expect(page.get_by_label("Mechanism")).to_be_empty()


def test_cards_at_different_stages_are_asked_for_what_any_of_them_lacks(person, page):
    person.cases.edit(2, stage="reproduced", reproduction="Its own.")
    person.visit("/board")
    page.keyboard.type("jxlx3")
    person.write(person.dialog, STEPS, "Typed.")
    person.select(person.dialog, "Cause", "Network")
    person.send(person.dialog, "Move to Root caused")
    expect(person.dialog.get_by_label("Mechanism")).to_be_focused()
    expect(person.dialog.get_by_role("alert")).to_have_count(0)

    person.write(person.dialog, "Mechanism", "The socket is slow.")
    person.send(person.dialog, "Move to Root caused")

    for case_id in (1, 2):
        expect(person.card(case_id, "root_caused")).to_be_visible()
    assert [fields(person, case_id, "reproduction") for case_id in (1, 2)] == [("Typed.",), ("Its own.",)]


def test_one_save_keeps_both_panels_of_settings_and_what_another_tab_saved(person, page):
    other = page.context.new_page()
    other.goto(person.home + "/settings")
    person.visit("/settings")
    other.get_by_label("Default branch").fill("trunk")
    person.send(other, "Save")
    expect(other.get_by_text("Saved.")).to_be_visible()

    page.get_by_label("Window, in days").fill("14")
    page.get_by_label("Retention, in days").fill("45")
    person.send(page, "Save the retention")

    expect(page.get_by_text("Saved.")).to_be_visible()
    for label, value in [
        ("Default branch", "trunk"),
        ("Window, in days", "14"),
        ("Retention, in days", "45"),
    ]:
        expect(page.get_by_label(label)).to_have_attribute("value", value)
    expect(page.get_by_text("unsent draft")).to_have_count(0)


@pytest.mark.parametrize("dismissed", [False, True])
def test_a_case_follows_the_deletion_of_its_only_failing_run(page, server, request, dismissed):
    person = ByMouse(page, server, request.node.name)
    person.cases.runs("pppp")
    run = person.cases.api.run({"test_steady": "pass", "test_pay": "retry"})["run"]
    person.cases.edit(person.cases.case_of()["id"], stage="reproduced", failing_run=run)
    if dismissed:
        person.cases.edit(1, resolution="accepted", reason="Rare.")
    person.visit(f"/runs/{run}/delete")

    twice(page, "Delete")

    person.cases.get(1)  # which waits for the analysis
    person.visit("/cases/1")
    expect(page.get_by_text(f"Run {run}, in which it failed, was deleted.")).to_be_visible()
    expect(page.get_by_text("1 of 5")).to_have_text([re.compile("Opened")])  # the timeline keeps its history
    expect(page.locator(f"a[href$='/runs/{run}']")).to_have_count(0)


def test_what_makes_a_secret_happens_once_and_a_draft_outlives_the_sign_in(page, tmp_path):
    """It has a server of its own, since an account closes one."""

    def made_once(button):
        first_answer = twice(page, button)
        secret = page.locator("#secret").inner_text()
        assert secret in first_answer
        page.reload()
        expect(page.locator("#secret")).to_have_text(secret)
        return secret

    database = f"sqlite:///{tmp_path / 'flakeboard.db'}"
    with serving(
        tmp_path, FLAKEBOARD_DATABASE_URL=database, FLAKEBOARD_ALLOW_PRIVATE_DESTINATIONS="1"
    ) as server:
        person = ByMouse(page, server, "secrets")
        person.cases.flake()
        page.goto(f"{server.url}/setup")
        page.locator("[name=name]").fill("platform")
        page.locator("[name=password]").fill(PASSWORD)
        twice(page, "Create the account")

        page.locator("[name=name]:visible").fill("payments")
        assert page.request.get(made_once("Make a link")).ok

        person.visit("/tokens")
        page.locator("[name=name]").fill("CI")
        token = made_once("Create the token")
        person.visit("/tokens")
        expect(page.get_by_label("Revoke CI")).to_have_count(1)
        assert token.encode() not in b"".join(file.read_bytes() for file in tmp_path.glob("flakeboard.db*"))

        person.visit("/alerts")
        page.locator("[name=name]").fill("Hook")
        page.locator("[name=format]").select_option("webhook")
        page.locator("[name=url]").fill(f"{server.url}/healthz")
        first = made_once("Add the destination")
        page.get_by_text("New secret…").click()
        assert made_once("Replace it") != first
        page.get_by_text("Delete…").click()
        twice(page, "Delete it")
        expect(page.get_by_role("link", name="Hook")).to_have_count(0)

        open_diagnosis(person)
        person.write(person.dialog, "Mechanism", "Half a thought")
        page.context.clear_cookies()
        person.send(person.dialog, "Save only")
        expect(page.get_by_text("no longer signed in")).to_be_visible()
        page.reload()
        page.locator("[name=name]").fill("platform")
        page.locator("[name=password]").fill(PASSWORD)
        person.send(page, "Sign in")
        page.wait_for_url("**/cases/1")
        person.choose("Edit the diagnosis", "e")
        expect(person.dialog.get_by_label("Mechanism")).to_have_value("Half a thought")
