import csv
import html
import io
import re
from dataclasses import replace

import pytest

from flakeboard.domain.cases.case import Change, Fold, Stage
from flakeboard.services.cases.lookup import get_case
from flakeboard.services.projects import create_project, get_project
from flakeboard.store.triage.cases import save_changes
from flakeboard.web.rendering.filters import distinguishing_end
from tests.support.board import CasePages, words
from tests.support.cases import DIAGNOSIS, FIX
from tests.support.databases import recorded_queries, sqlite_only


@pytest.fixture
def pages(api):
    return CasePages(api)


def add_copies(backend, case_id, ids, **changes):
    project = get_project(backend, "shop")
    case = get_case(backend, project, case_id)
    with backend.write(project) as tx:
        save_changes(tx, project.id, [Change(replace(case, id=each, **changes)) for each in ids], {})


def card(pages, case_id):
    markup = pages.page("/board").partition(f'id="case-{case_id}"')[2].partition("</li>")[0]
    return words(markup.partition(">")[2])


def test_columns_hold_the_cases_of_their_stage_with_the_worst_first(pages):
    pages.runs("ppfppppfpp", ["test_mild"])
    worst, moved = pages.flakes("test_worst", "test_moved")
    pages.edit(moved, stage="fixing", **DIAGNOSIS)

    assert pages.columns() == {"detected": [worst, pages.case_of("test_mild")["id"]], "fixing": [moved]}


@sqlite_only
def test_a_card_shows_cost_rate_owner_progress_and_an_open_question(pages):
    case = pages.flake()["id"]
    pages.claim(case)
    pages.runs("ppp", commit=FIX)
    pages.edit(case, assignee="platform")
    pages.send("POST", f"/{case}/decision", {"question": "Keep?", "options": ["a", "b"], "owner": "qa"}, 201)

    for shown in (
        "5 red runs 28% chance of failing",
        "Needs a decision",
        "3 of 10 clean",
        "platform",
    ):
        assert shown in card(pages, case)


@sqlite_only
def test_a_long_name_keeps_the_end_that_tells_it_apart(pages):
    (case,) = pages.flakes("test_" + "very_" * 60 + "long_in_euros")

    assert "…" + "very_" * 8 + "long_in_euros" in card(pages, case)


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("test_pay[eur]", "test_pay[eur]"),
        ("shouldRetry" + "AndRetry" * 6 + "Twice", "…" + "AndRetry" * 6 + "Twice"),
        ("x" * 80, "…" + "x" * 53),
        ("test_pay[" + "big-" * 20 + "last]", "test_pay[…" + "big-" * 9 + "last]"),
        ("test_" + "long_" * 20 + "pay[eur]", "…" + "long_" * 9 + "pay[eur]"),
        ("long_" * 20 + "pay[" + "big-" * 20 + "last]", "…" + "long_" * 4 + "pay[…" + "big-" * 5 + "last]"),
    ],
)
def test_a_name_is_cut_between_words_and_keeps_both_its_function_and_its_parameters(name, shown):
    assert distinguishing_end(name) == shown


@sqlite_only
def test_filters_and_search_come_from_the_address(pages):
    pay, ship = pages.flakes("test_pay", "test_ship")
    pages.edit(pay, assignee="platform", cause="network")

    for parameters, found in [
        ({"assignee": "platform"}, [pay]),
        ({"assignee": "-"}, [ship]),
        ({"cause": "network", "q": "", "kind": ""}, [pay]),
        ({"q": "SHIP"}, [ship]),
        ({"q": f"#{pay}"}, [pay]),
    ]:
        assert pages.columns(**parameters) == {"detected": found}, parameters
    assert "No case matches" in pages.page("/board", kind="hollow")


@sqlite_only
def test_a_folded_case_is_one_click_away_and_search_still_finds_it(pages, backend):
    case = pages.flake()["id"]
    add_copies(backend, case, [2], folded=Fold.QUIET)

    assert pages.columns() == {"detected": [case]}
    assert '<a href="?view=folded">1 more of low priority</a>' in pages.page("/board")
    assert pages.columns(view="folded") == {"detected": [2]}
    assert pages.columns(q="pay") == {"detected": [case, 2]}


def test_a_broken_test_stands_apart_and_can_be_given_a_case(pages, client):
    pages.break_test("test_round")
    assert "Broken test_round 5 in a row Open a case" in words(pages.page("/board"))

    opened = client.post("/projects/shop/cases", data={"test": pages.api.tests()["test_round"]["id"]})

    assert opened.url.path == "/projects/shop/cases/1"
    assert pages.columns() == {}
    assert pages.columns(view="broken") == {"detected": [1]}
    assert "Case #1" in pages.page("/board")


def test_an_outage_is_shown_once_and_makes_no_cards(pages):
    tests = [f"test_{number}" for number in range(40)]
    pages.runs("pppppfppppp", tests)
    pages.api.tests()

    assert re.search(r"Outage 40 of 41 tests failed.*Run 6", words(pages.page("/board")))
    assert pages.columns() == {}


@sqlite_only
def test_an_empty_board_says_why_it_is_empty(pages, backend):
    create_project(backend, "shop")
    pages.api.tests()
    assert "flakeboard upload --server" in pages.page("/board")

    pages.runs("ppp")
    assert "Analysing the first runs" in pages.page("/board")

    pages.api.tests()
    assert "No flakes found in 3 runs" in pages.page("/board")


def test_two_thousand_cases_take_as_many_queries_as_one_and_columns_unroll_on_demand(pages, backend):
    case = pages.flake()["id"]
    with recorded_queries(backend) as with_one:
        pages.page("/board")
    add_copies(backend, case, range(2, 1501))
    add_copies(backend, case, range(1501, 2001), stage=Stage.REPRODUCED)

    with recorded_queries(backend) as with_many:
        board = pages.page("/board", q="")

    assert len(with_many) == len(with_one)
    assert board.count('class="card"') == 40
    assert 'href="?detected=40" data-more' in board.replace("q=&amp;", "")
    assert [len(cards) for cards in pages.columns(detected=40).values()] == [40, 20]


@sqlite_only
def test_the_export_holds_what_the_board_shows_and_is_safe_in_a_spreadsheet(pages, client):
    pay, ship = pages.flakes("test_pay", "test_ship")
    pages.edit(pay, assignee="platform", title="=SUM(A1:A9)")
    link = re.search(r'href="([^"]+cases\.csv\?[^"]+)"', pages.page("/board", assignee="platform"))[1]

    rows = list(csv.DictReader(io.StringIO(client.get(html.unescape(link)).text)))

    assert [(row["name"], row["runs_affected"], row["runs"]) for row in rows] == [("'=SUM(A1:A9)", "5", "10")]
    as_json = {row["id"]: row["name"] for row in pages.api.get("/exports/cases.json")}
    assert as_json == {pay: "=SUM(A1:A9)", ship: "test_ship"}


@sqlite_only
@pytest.mark.parametrize("undo", ["/runs/2/delete", "/uploads/2/outage"])
def test_a_case_leaves_the_first_column_with_the_run_that_opened_it(pages, undo):
    pages.runs("prp")
    case = pages.case_of()["id"]
    assert pages.columns() == {"detected": [case]}

    pages.api.client.post(pages.api.pages + undo, data={"outage": "true"})

    assert pages.get(case)["folded"] == "no_longer_found"
    assert pages.columns() == {}
    assert "Low priority: no longer found" in pages.page(f"/cases/{case}")

    pages.runs("r")

    assert pages.get(case)["folded"] is None


def test_the_revision_changes_with_whatever_may_change_the_board_and_with_nothing_else(pages):
    case = pages.flake()["id"]
    seen = [pages.page("/board/revision")]
    assert f'data-revision="{seen[0]}"' in pages.page("/board")
    assert pages.page("/board/revision") == seen[0]

    for change in (
        lambda: pages.edit(case, assignee="platform"),
        lambda: pages.edit(case, title="Slow payments"),
        lambda: pages.send("POST", f"/{case}/comments", {"text": "Seen again."}, 201),
        lambda: pages.claim(case),
        lambda: pages.flake("test_ship"),
    ):
        change()
        seen.append(pages.page("/board/revision"))

    assert len(set(seen)) == len(seen)


def test_the_costliest_flakes_and_the_list_rank_cases_across_their_stages(pages):
    pages.runs("ppfppppfpp", ["test_mild"])
    mild = pages.case_of("test_mild")["id"]
    closed, worst = pages.flakes("test_closed", "test_worst")
    pages.edit(worst, stage="fixing", **DIAGNOSIS)
    pages.edit(closed, resolution="accepted", reason="Too rare.")

    top = words(pages.page("/board").partition('id="costliest"')[2].partition("</section>")[0])
    listed = re.findall(r'id="case-(\d+)"', pages.page("/board", layout="list"))

    assert re.search("Costliest flake 5 red runs test_worst Cause: .* Next: name the fix Second 2 red", top)
    assert "test_closed" not in top
    assert list(map(int, listed)) == [worst, mild, closed]


@sqlite_only
def test_the_list_has_pages_of_a_hundred(pages, backend):
    add_copies(backend, pages.flake()["id"], range(2, 131))

    first, second = (pages.page("/board", layout="list", page=page) for page in (1, 2))

    assert (first.count('class="card"'), second.count('class="card"')) == (100, 30)
    assert "101–130 of 130" in second
