"""What must be in view without scrolling, on a laptop and on a phone."""

import pytest
from playwright.sync_api import expect

from tests.support.board import Person, shared_server
from tests.support.cases import DIAGNOSIS

LAPTOP = {"width": 1280, "height": 720}
PHONE = {"width": 390, "height": 780}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with shared_server(tmp_path_factory) as started:
        yield started


@pytest.fixture
def person(request, page, server):
    person = Person(page, server, request.node.name)
    assert person.cases.flakes("test_a", "test_b") == [1, 2]
    return person


def test_the_first_screens_hold_the_error_the_cost_the_cause_and_the_next_step(person, page):
    person.cases.edit(2, stage="fixing", **DIAGNOSIS)
    test = person.cases.api.tests()["test_a"]["id"]

    for size in (LAPTOP, PHONE):
        page.set_viewport_size(size)
        for path in (f"/tests/{test}", "/cases/1", "/cases/2"):
            person.visit(path)
            for part in ("#error", "#cost", "#why", "#next-step h2", "#next-step .panel-body > p"):
                expect(page.locator(part)).to_be_in_viewport(ratio=1)
        person.visit("/board")
        expect(page.locator("#costliest a").first).to_be_in_viewport(ratio=1)
        expect(person.card(1)).to_be_in_viewport(ratio=1)

    expect(page.get_by_role("link", name="Runs", exact=True)).to_be_hidden()
    page.get_by_role("button", name="Menu").click()
    expect(page.get_by_role("link", name="Runs", exact=True)).to_be_in_viewport()

    page.set_viewport_size(LAPTOP)
    person.visit("/board")
    expect(page.get_by_role("button", name="Menu")).to_be_hidden()
    expect(page.locator("#closed")).to_be_in_viewport(ratio=0.99)


def test_the_list_keeps_its_layout_under_a_filter_and_takes_the_boards_keys(person, page):
    person.cases.edit(2, assignee="platform", reproduction="Run it.")
    person.visit("/board?layout=list")

    page.get_by_text("Filter", exact=True).click()
    page.get_by_label("Assignee").select_option("platform")
    expect(page.locator("#list .card")).to_have_count(1)
    page.locator("h1").click()
    page.keyboard.press("j")
    person.sees_focus_on(2)
    page.keyboard.press("]")

    expect(person.card(2)).to_contain_text("Reproduced")


def test_a_menu_at_the_windows_edge_is_brought_into_view(person, page):
    page.set_viewport_size({"width": 1280, "height": 380})
    person.visit("/cases/1")
    page.locator(".page").evaluate("page => { page.style.paddingTop = '320px' }")

    page.get_by_text("More", exact=True).click()

    expect(page.locator(".page-header .menu-items")).to_be_in_viewport(ratio=0.99)
