import html
import re
import shlex
from dataclasses import replace

import pytest

from flakeboard.domain.hunts.recipe import Recipe
from flakeboard.domain.hunts.report import HuntReport
from flakeboard.domain.hunts.result import Experiment, HuntFinding, Tally
from flakeboard.domain.origin import Env, Origin
from flakeboard.services.hunts import add_hunt
from flakeboard.services.projects import get_project
from tests.support.board import CasePages, words
from tests.support.cases import DIAGNOSIS, FIX
from tests.support.databases import sqlite_only
from tests.support.pages import Html
from tests.support.probing import probed_report
from tests.support.reports import report, sha


@pytest.fixture
def pages(api):
    return CasePages(api)


def commands(markup):
    found = re.findall(r'class="command"><pre><code>(.*?)</code>', markup, re.DOTALL)
    return [shlex.split(html.unescape(each).replace("\\\n", "")) for each in found]


def test_a_new_case_shows_a_failure_its_history_and_the_next_step(pages):
    page = Html(pages.page(f"/cases/{pages.flake()['id']}"))

    assert page.in_order(
        "TimeoutError: no answer", "How bad", "Why", "Next: reproduce it", "History", "Opened."
    )
    assert "CI: 5 passed; 5 failed" in page.values("aria-label")


@sqlite_only
def test_a_case_opened_on_suspicion_does_not_call_its_test_flaky(api, pages):
    api.run({"test_pay": "pass"}, commit=sha("first"))
    api.run({"test_pay": "fail"}, commit=sha("second"))
    api.run({"test_pay": "pass"}, commit=sha("third"))
    test = api.tests()["test_pay"]
    assert test["verdict"] == "suspect"
    case = api.client.post(f"/api/v1/projects/{api.name}/cases", json={"test": test["id"]}).json()

    header = words(pages.page(f"/cases/{case['id']}").partition("<h1>")[2].partition("</header>")[0])

    assert ("Suspect" in header, "Flaky" in header) == (True, False)


@sqlite_only
def test_the_hunt_command_survives_a_shell_whatever_the_name(pages):
    name = "test_pay[it's $(HOME); <b>]"
    markup = pages.page(f"/cases/{pages.flake(name)['id']}")

    assert commands(markup)[0][-3:] == [f"tests/test_shop.py::{name}", "--", "pytest"]
    assert "<b>" not in markup


@sqlite_only
def test_a_hunt_shows_what_it_found_and_later_how_to_prove_the_fix(pages, backend):
    case = pages.flake()["id"]
    report = HuntReport(
        test="tests/test_shop.py::test_pay",
        finding=HuntFinding.FAILS_ALONE,
        summary="It fails alone.",
        recipe=Recipe(),
        reproduced=Tally(4, 10),
        command="pytest -k test_pay",
        experiments={Experiment.ALONE: Tally(4, 10)},
    )
    for sent in (report, replace(report, command="pytest\necho unseen")):
        add_hunt(backend, get_project(backend, "shop"), sent, None, Origin(Env.LOCAL), None)

    markup = pages.page(f"/cases/{case}")
    assert "alone failed 4 of 10" in words(markup)
    assert commands(markup) == [["pytest", "-k", "test_pay"]]

    pages.claim(case)
    assert commands(pages.page(f"/cases/{case}"))[0][-3:] == ["--verify", "--", "pytest"]


@sqlite_only
def test_verification_shows_its_count_its_wait_and_what_did_not_count(pages):
    case = pages.flake()["id"]
    pages.claim(case)
    assert "No run has been seen with commit" in pages.page(f"/cases/{case}")

    pages.runs("ppsp", commit=FIX)
    pages.get(case)

    shown = words(pages.page(f"/cases/{case}"))
    assert "3 of 10 clean runs" in shown
    assert "Expected wait About" in shown
    assert "The fix Reached the default branch" in shown
    assert "Not counted 1 skipped" in shown
    assert "Close by hand" not in shown


@sqlite_only
def test_a_fix_that_runs_cannot_prove_is_offered_a_hunt_or_closing_by_hand(pages):
    pages.runs("ppp")
    case = pages.send("POST", "", {"test": pages.api.tests()["test_pay"]["id"]}, 201)["id"]
    pages.claim(case)
    shown = words(pages.page(f"/cases/{case}"))
    assert "A hunt can prove the fix" in shown
    assert "Close by hand" in shown

    pages.fill(case, "close", resolution="fixed")

    assert "Fixed, unverified" in pages.page(f"/cases/{case}")


@sqlite_only
def test_a_refuted_hypothesis_stays_in_view(pages):
    case = pages.flake()["id"]
    pages.edit(case, stage="fixing", **DIAGNOSIS)

    pages.fill(case, "refute", reason="It failed with the deadline too.")

    shown = words(pages.page(f"/cases/{case}"))
    assert f"Refuted {DIAGNOSIS['hypothesis']} It failed with the deadline too." in shown
    assert "Next: choose one fix to try" in shown


@sqlite_only
def test_a_case_for_a_hazard_shows_the_hazard_and_offers_no_hunt(pages):
    pages.api.run(probed_report({"test_save": {"written": ["~/.shop/state.json"]}}))

    markup = pages.page(f"/cases/{pages.case_of('test_save')['id']}")

    assert "How bad Writes ~/.shop/state.json" in words(markup)
    assert "Point the test, and its children, at a temporary folder." in words(markup)
    assert commands(markup) == []


@sqlite_only
def test_comments_are_markdown_and_never_markup(pages):
    case = pages.flake()["id"]

    pages.fill(case, "comment", text="**Seen** <script>x</script> [a](javascript:x)")

    markup = pages.page(f"/cases/{case}")
    assert "<strong>Seen</strong> &lt;script&gt;" in markup
    assert 'href="javascript' not in markup


@sqlite_only
def test_a_broken_test_is_shown_with_its_commits_and_without_a_flake_rate(pages):
    pages.break_test("test_round")
    case = pages.send("POST", "", {"test": pages.api.tests()["test_round"]["id"]}, 201)["id"]

    markup = pages.page(f"/cases/{case}")

    assert "first bad" in words(markup)
    assert "0 of 3 runs" not in words(markup)
    assert commands(markup) == []
    assert "chance of failing" not in pages.page("/board", view="broken")


@sqlite_only
def test_another_runner_is_offered_a_hunt_with_its_own_command_to_fill_in(pages):
    (case,) = pages.flakes("pays by card")

    markup = pages.page(f"/cases/{case}")

    assert commands(markup)[0][-3:] == ["shop::pays by card", "--", "COMMAND"]
    assert "Replace COMMAND" in words(markup)


@sqlite_only
def test_the_timeline_says_once_that_the_case_opened(pages):
    assert words(pages.page(f"/cases/{pages.flake()['id']}")).count("Opened.") == 1


@sqlite_only
def test_a_dismissed_case_is_shown_to_have_passed_only_the_stages_that_it_has_evidence_for(pages):
    case = pages.flake()["id"]
    pages.edit(case, resolution="accepted", reason="Too rare.", reproduction="Run it 50 times.")

    passed = re.findall(r'id="to-(\w+)"[^>]*class="passed"', pages.page(f"/cases/{case}"))

    assert passed == ["detected", "reproduced"]


@sqlite_only
def test_whoever_named_a_pull_request_that_no_run_has_is_asked_for_a_hash(pages):
    case = pages.flake()["id"]
    pages.claim(case, fix_pull_request=7)

    assert "give the hash that the fix has" in words(pages.page(f"/cases/{case}"))


def test_a_case_links_to_the_runs_that_it_cites_until_they_are_deleted(pages, client):
    case = pages.flake()["id"]
    pages.edit(case, failing_run=2)
    pages.claim(case)
    pages.runs("pf", commit=FIX)  # a relapse, in run 12
    assert pages.get(case)["refuted"]
    cited = {f"{pages.api.pages}/runs/{run}" for run in (2, 12)}
    assert cited <= set(Html(pages.page(f"/cases/{case}")).links)

    for run in cited:
        client.post(f"{run}/delete")

    page = Html(pages.page(f"/cases/{case}"))
    assert page.in_order("Failed in run 2, which has been deleted.", "The run has been deleted.")
    assert [link for link in page.links if "/runs" in link and client.get(link).status_code != 200] == []


@sqlite_only
def test_a_new_way_of_failing_is_linked_until_its_run_is_deleted(pages, client):
    case = pages.flake()["id"]
    pages.claim(case)
    pages.runs("p", commit=FIX)
    pages.api.run(report({"test_pay": "fail"}, message="KeyError: currency"), commit=FIX)
    pages.get(case)
    assert "refutes nothing: see the failure." in words(pages.page(f"/cases/{case}"))

    client.post(f"{pages.api.pages}/runs/12/delete")

    assert "refutes nothing. That run has been deleted." in words(pages.page(f"/cases/{case}"))


@sqlite_only
def test_a_case_gives_one_cause_and_a_diagnosis_replaces_the_guess(pages):
    case = pages.flake()["id"]

    def why():
        return words(pages.page(f"/cases/{case}").partition('id="why">')[2].partition("</dl>")[0])

    assert why() == "Why Async wait a guess from the error's words"

    pages.edit(case, cause="network", mechanism="The proxy drops it.")

    assert why() == "Why Network as diagnosed The proxy drops it."
    assert words(pages.page(f"/cases/{case}").partition('id="timeline"')[0]).count("The proxy drops it.") == 1
