"""A board or a case that stays in view. Each test winds the browser's clock on to make it ask."""

import pytest
from playwright.sync_api import expect

from tests.support.api import START
from tests.support.board import Person, shared_server
from tests.support.cases import FIX

ASK_EVERY_MS = 10_000


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with shared_server(tmp_path_factory) as started:
        yield started


@pytest.fixture
def person(request, page, server):
    person = Person(page, server, request.node.name)
    assert person.cases.flakes("test_a", "test_b") == [1, 2]
    page.clock.install(time=START)
    person.visit("/board")
    page.keyboard.press("j")
    person.sees_focus_on(1)
    return person


def let_it_ask(page):
    page.clock.fast_forward(ASK_EVERY_MS)


def test_another_persons_move_shows_and_the_focus_stays_on_its_card(person, page):
    person.cases.claim(1)

    let_it_ask(page)

    expect(person.card(1, "verifying")).to_be_visible()
    person.sees_focus_on(1)


def test_no_other_card_inherits_the_focus_of_one_that_has_gone(person, page):
    person.cases.send("POST", "/2/merge", {"cases": [1]})

    let_it_ask(page)

    expect(person.card(1)).to_have_count(0)
    expect(page.locator(".card :focus")).to_have_count(0)


def test_an_open_case_follows_new_runs_but_not_while_somebody_types(person, page):
    person.cases.claim(1)
    person.visit("/cases/1")
    comment = page.get_by_label("Comment", exact=True)
    comment.fill("Half a thought")
    person.cases.own_failures({"test_a": "pass", "test_b": "pass"}, commit=FIX)
    person.cases.get(1)

    let_it_ask(page)
    page.evaluate("fetch('/healthz').then((answer) => answer.text())")
    expect(page.locator("#next-step")).to_contain_text("0 of 10 clean runs")

    comment.fill("")
    comment.blur()
    let_it_ask(page)
    expect(page.locator("#next-step")).to_contain_text("1 of 10 clean runs")


def begin_dragging(person):
    person.card(1).hover()
    person.page.mouse.down()
    person.card(2).hover(force=True)


@pytest.mark.parametrize(
    ("begin", "sign"),
    [
        (lambda person: person.page.keyboard.press("x"), "#selection"),
        (lambda person: person.page.keyboard.press("m"), "#card-menu"),
        (lambda person: person.page.keyboard.press("c"), "#form-dialog"),
        (begin_dragging, "#board .sortable-chosen"),
    ],
    ids=["selection", "menu", "form", "drag"],
)
def test_news_that_arrives_in_the_middle_of_something_waits_for_its_end(person, page, begin, sign):
    def begin_before_the_answer(route):
        begin(person)
        expect(page.locator(sign)).to_be_visible()
        route.continue_()

    page.route("**/board", begin_before_the_answer, times=1)
    with page.expect_event("requestfinished", lambda request: request.url.endswith("/board")):
        person.cases.claim(2)
        let_it_ask(page)
    page.evaluate("fetch('/healthz').then((answer) => answer.text())")  # lets the board read its answer

    expect(page.locator(sign)).to_be_visible()
    assert person.card(2, "detected").count() == 1
    page.mouse.up()
    page.keyboard.press("Escape")
    expect(page.locator(sign)).to_be_hidden()
    let_it_ask(page)
    expect(person.card(2, "verifying")).to_be_visible()
