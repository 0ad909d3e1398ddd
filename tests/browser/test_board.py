import re

import pytest
from playwright.sync_api import expect

from tests.support.board import Person, shared_server
from tests.support.browser import serious_violations
from tests.support.cases import DIAGNOSIS

LONG_NAME = "test_" + "x" * 150 + "[" + "region-europe-" * 12 + "last]"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with shared_server(tmp_path_factory) as started:
        yield started


@pytest.fixture
def person(request, page, server):
    """With three cases, numbered in the order of the first column."""
    person = Person(page, server, request.node.name)
    assert person.cases.flakes("test_a", "test_b", "test_c") == [1, 2, 3]
    return person


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def drag(person, case_id, stage):
    person.card(case_id).hover()
    person.page.mouse.down()
    column = person.page.locator(f"#{stage}-cards")
    box = column.bounding_box()
    person.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] - 20, steps=5)
    expect(column.locator(".sortable-ghost")).to_have_count(1)
    person.page.mouse.up()


def test_a_drag_moves_a_card_that_has_the_evidence_and_asks_for_it_otherwise(person, page):
    person.cases.edit(1, **DIAGNOSIS)
    person.visit("/board")

    drag(person, 1, "fixing")
    expect(person.card(1)).to_have_attribute("data-stage", "fixing")
    assert person.cases.get(1)["stage"] == "fixing"

    drag(person, 2, "reproduced")
    expect(person.dialog.get_by_label("Steps to reproduce")).to_be_focused()
    expect(person.card(2, "detected")).to_be_visible()
    page.keyboard.insert_text("Run it.")
    press(page, "Control+Enter")
    expect(person.card(2, "reproduced")).to_be_visible()
    person.sees_focus_on(2)


def test_the_menu_moves_a_card(person, page):
    person.cases.edit(2, **DIAGNOSIS)
    person.visit("/board")

    page.get_by_role("button", name="Actions for #2").click()
    page.get_by_role("menuitem", name="Move to Root caused").click()

    expect(person.card(2, "root_caused")).to_be_visible()
    expect(page.get_by_role("menu")).to_be_hidden()


def test_keys_typed_ahead_move_a_card_and_the_focus_follows_it(person, page):
    person.cases.edit(2, **DIAGNOSIS)
    person.visit("/board")

    press(page, "j j ] ] ] [ h")

    expect(person.card(2, "root_caused")).to_be_visible()
    person.sees_focus_on(1)
    assert person.cases.get(2)["stage"] == "root_caused"
    press(page, "ArrowRight m ArrowDown Enter")
    expect(person.card(2, "reproduced")).to_be_visible()
    person.sees_focus_on(2)


def test_dismissing_brings_up_the_next_card_until_the_column_is_empty(person, page):
    person.visit("/board")
    press(page, "j")

    for case in (1, 2, 3):
        person.sees_focus_on(case)
        press(page, "d")
        expect(person.dialog.get_by_label("Reason")).to_be_focused()
        page.keyboard.insert_text("A runner was full.")
        press(page, "Control+Enter")
        expect(person.card(case, "closed")).to_be_visible()

    expect(page.locator("#detected")).to_contain_text("All clear")


def test_a_slip_of_escape_loses_neither_the_text_nor_the_place(person, page):
    person.visit("/board")
    press(page, "j j 2")
    person.dialog.get_by_label("Steps to reproduce").fill("Half a thought")

    press(page, "Escape")
    person.sees_focus_on(2)
    press(page, "2")

    expect(person.dialog.get_by_label("Steps to reproduce")).to_be_focused()
    expect(person.dialog.get_by_label("Steps to reproduce")).to_have_value("Half a thought")


def test_a_selection_is_assigned_and_merged_in_bulk(person, page):
    person.visit("/board")
    press(page, "j x j j x")
    expect(page.locator("#selected")).to_have_text("2 selected")
    press(page, "a")
    person.dialog.get_by_label("Assignee").fill("platform")
    press(page, "Enter")
    expect(person.card(3)).to_contain_text("platform")
    assert person.cases.listed(assignee="platform") == [1, 3]

    page.get_by_role("button", name="Select the cards shown in Detected").click()
    page.get_by_role("toolbar").get_by_role("button", name="Merge").click()
    person.dialog.get_by_role("button", name="Merge").click()

    expect(page.locator(".card")).to_have_count(1)
    expect(person.card(1)).to_contain_text("3 tests")


def test_filters_go_into_the_address_and_the_way_back_from_a_case_keeps_them(person, page):
    person.visit("/board")
    press(page, "/")
    page.keyboard.insert_text("test_b")
    expect(page.locator(".card")).to_have_count(1)
    expect(page).to_have_url(re.compile("q=test_b"))

    drag(person, 2, "reproduced")
    person.dialog.get_by_text("Cancel").click()
    person.card(2).click()
    page.wait_for_url("**/cases/2")
    press(page, "b")

    person.sees_focus_on(2)
    expect(page.locator(".card")).to_have_count(1)


def test_stepping_past_the_end_of_a_column_loads_more(person, page):
    person.visit("/board?detected=1")
    expect(page.locator(".card")).to_have_count(1)

    press(page, "j j j")

    person.sees_focus_on(3)


def test_the_second_of_two_people_sees_what_the_first_did_and_keeps_their_own_text(person, page):
    other = page.context.new_page()
    other.goto(person.home + "/cases/1")
    person.visit("/cases/1")
    page.get_by_label("Steps to reproduce").fill("My steps.")
    other.get_by_label("Steps to reproduce").fill("Their steps.")
    other.get_by_role("button", name="Move to Reproduced").click()
    expect(other.locator("#diagnosis")).to_contain_text("Their steps.")

    # A comment brings the page up to date, which must not make the draft look up to date too.
    comment(page, "Looking into it.")
    page.get_by_role("button", name="Move to Reproduced").click()

    expect(page.get_by_role("alert")).to_contain_text("Their steps.")
    expect(page.get_by_label("Steps to reproduce")).to_have_value("My steps.")
    assert person.cases.get(1)["reproduction"] == "Their steps."
    page.get_by_role("button", name="Move to Reproduced").click()
    expect(page.locator("#diagnosis")).to_contain_text("My steps.")


def comment(page, text):
    page.get_by_label("Comment").fill(text)
    page.get_by_role("button", name="Add the comment").click()
    expect(page.locator(".timeline")).to_contain_text(text)


def test_drafts_outlive_the_steps_that_somebody_else_has_ended(person, page):
    question = {"question": "Which is right?", "options": ["Test", "Code"], "owner": "finance"}
    person.cases.send("POST", "/1/decision", question, 201)
    person.visit("/cases/1")
    page.get_by_label("Steps to reproduce").fill("My steps.")
    page.get_by_label("Why, or another answer").fill("My answer.")
    person.cases.send("POST", "/1/answer", {"answer": "Code"})
    person.cases.claim(1)

    comment(page, "Looking into it.")

    person.sees_stage("Verifying")
    expect(page.get_by_label("Steps to reproduce")).to_have_value("My steps.")
    expect(page.get_by_label("Why, or another answer")).to_have_value("My answer.")


def test_leaving_a_case_asks_first_only_while_text_is_unsent(person, page):
    person.visit("/cases/1")
    page.get_by_label("Comment").press_sequentially("Half")
    with page.expect_event("dialog") as asked:
        page.evaluate("setTimeout(() => location.reload())")
    asked.value.dismiss()
    page.on("dialog", lambda dialog: dialog.dismiss())

    comment(page, "Whole.")
    press(page, "b")

    person.sees_focus_on(1)


def test_a_board_catches_up_when_its_tab_is_shown_again(person, page):
    person.visit("/board")
    person.cases.claim(2)

    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    expect(person.card(2, "verifying")).to_be_visible()


def test_a_case_is_copied_as_markdown(person, page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    person.visit("/cases/2")

    press(page, "y")

    expect(page.get_by_text("Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").startswith("# Case 2: `test_b`")


def test_a_change_of_ones_own_keeps_a_draft_and_is_no_conflict(person, page):
    person.visit("/cases/1")
    page.get_by_label("Steps to reproduce").fill("My steps.")
    press(page, "Escape a")
    person.dialog.get_by_label("Assignee").fill("platform")
    press(page, "Enter")
    expect(page.locator("#details")).to_contain_text("platform")

    page.get_by_role("button", name="Move to Reproduced").click()

    expect(page.locator("#diagnosis")).to_contain_text("My steps.")


def test_skipping_ahead_takes_along_what_was_typed_for_the_next_step(person, page):
    person.visit("/cases/1")
    page.get_by_label("Steps to reproduce").fill("My steps.")

    page.get_by_role("link", name="Skip ahead").click()
    person.dialog.get_by_role("button", name="Save and move ahead").click()

    person.sees_stage("Reproduced")
    assert person.cases.get(1)["reproduction"] == "My steps."


def fill_every_part(person):
    person.cases.claim(1)
    person.cases.edit(2, assignee="platform", title=LONG_NAME[:200], reproduction=LONG_NAME)
    question = {"question": LONG_NAME, "options": [LONG_NAME, "No"], "owner": "finance"}
    person.cases.send("POST", "/2/decision", question, 201)
    person.cases.send("POST", "/2/links", {"url": "https://tracker.example/" + LONG_NAME}, 201)
    person.cases.edit(3, resolution="accepted", reason="Too rare.")
    person.cases.flakes(LONG_NAME)
    person.cases.break_test(LONG_NAME.replace("x", "y"))


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_axe_finds_nothing_serious(person, page, theme):
    fill_every_part(person)
    page.emulate_media(color_scheme=theme)

    for path, keys, awaited in [
        ("/board", "j x m", "#card-menu"),
        ("/board", "?", "#key-help"),
        ("/board", "j d", "#close-form"),
        ("/board?layout=list", "j x", "#selection"),
        ("/board?q=nothing", "", ".empty"),
        ("/cases/1", "", "#next-step progress"),
        ("/cases/2", "", "#decision"),
        ("/cases/3", "", "#next-step"),
        ("/cases/4", "e", "#diagnose-form"),
    ]:
        person.visit(path)
        press(page, keys)
        expect(page.locator(awaited)).to_be_visible()
        assert serious_violations(page) == [], (path, keys)


def test_long_names_never_push_a_phone_page_sideways(person, page):
    fill_every_part(person)
    page.set_viewport_size({"width": 360, "height": 740})

    for path in ("/board", "/board?layout=list", "/cases/1", "/cases/2", "/cases/4", "/cases/2,4/merge"):
        person.visit(path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
