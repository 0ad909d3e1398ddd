import pytest

from tests.support.board import CasePages
from tests.support.cases import Triage
from tests.support.databases import sqlite_only
from tests.support.pages import Html
from tests.support.quarantining import OTHER_WAY, in_days, terms

pytestmark = sqlite_only

NAMES = ["test_pay[card]", "test_pay[sepa]"]


class Form:
    """A quarantine's form as a browser would send it."""

    def __init__(self, api, path):
        self.client, self.address = api.client, f"{api.pages}/quarantine/{path}"
        markup = self.client.get(self.address).text
        self.page = Html(markup)
        inputs = [its for tag, its in self.page.elements if tag == "input" and "name" in its]
        self.boxes = {its["value"]: "checked" in its for its in inputs if its["name"] == "excuse"}
        sent = (its for its in inputs if its["type"] != "checkbox" or "checked" in its)
        self.fields = {its["name"]: its["value"] for its in sent}
        self.fields["excuse"] = [value for value, ticked in self.boxes.items() if ticked]
        self.fields["reason"] = markup.partition("</textarea>")[0].rpartition(">")[2]

    def send(self, expect=200, **changes):
        answer = self.client.post(self.address, data=self.fields | changes)
        assert answer.status_code == expect, answer.text
        return Html(answer.text)


def kinds(quarantine):
    return [signature["text"].split(":")[0] for signature in quarantine["signatures"]]


def held(api):
    return {each["name"]: each for each in api.get("/quarantines")["items"]}


@pytest.fixture
def case(keeper, api):
    """Of two tests, of which the second has terms of its own."""
    Triage(api).runs("pfpfp", NAMES)
    case = api.tests()[NAMES[0]]["case"]
    keeper.send("PUT", f"/cases/{case}/quarantine", terms())
    keeper.put(NAMES[1], 200, owner="bank", reason="Its own.", expires_at=in_days(40), any_failure=True)
    return case


def test_setting_one_again_leaves_out_what_the_last_refused(keeper, api):
    test = keeper.quarantined()["test"]
    keeper.fail(message=OTHER_WAY)
    keeper.runs("p")
    for _ in range(2):
        keeper.send("DELETE", keeper.path(), expect=204)
        assert kinds(keeper.put()) == ["TimeoutError"]
    keeper.send("DELETE", keeper.path(), expect=204)

    form = Form(api, f"tests/{test}")
    assert form.page.in_order("TimeoutError", "ZeroDivisionError", "The last quarantine did not excuse this")
    assert list(form.boxes.values()) == [True, False]
    form.send(excuse=list(form.boxes)[1:])
    assert kinds(api.get(keeper.path())) == ["ZeroDivisionError"]


def test_it_excuses_what_the_form_listed_and_not_what_came_since(keeper, api):
    keeper.runs("pfppfp")
    form = Form(api, f"tests/{api.tests()['test_pay']['id']}")
    keeper.fail(message=OTHER_WAY)
    keeper.runs("p")
    form.send(reason="A race.", owner="web")
    assert kinds(api.get(keeper.path())) == ["TimeoutError"]


def test_the_boxes_of_an_active_one_add_and_remove_signatures(keeper, api):
    test = keeper.quarantined()["test"]
    keeper.fail(message=OTHER_WAY)
    form = Form(api, f"tests/{test}")
    form.send(excuse=[value for value, ticked in form.boxes.items() if not ticked])
    assert kinds(api.get(keeper.path())) == ["ZeroDivisionError"]


def test_changing_one_that_has_ended_is_refused(keeper, api):
    form = Form(api, f"tests/{keeper.quarantined()['test']}")
    keeper.send("DELETE", keeper.path(), expect=204)
    assert "has ended meanwhile" in form.send(409, owner="web").text
    keeper.send("PATCH", keeper.path(), {"owner": "web"}, expect=409)
    assert held(api) == {}
    keeper.put()
    form.send(409, owner="web")
    assert held(api)["test_pay"]["owner"] == "platform"


def test_setting_one_over_another_that_was_set_meanwhile_is_refused(keeper, api):
    keeper.runs("pfppfp")
    form = Form(api, f"tests/{api.tests()['test_pay']['id']}")
    made = keeper.put()
    form.send(409, reason="A race.", owner="web")
    assert api.get(keeper.path()) == made


def test_an_older_form_keeps_what_another_changed_and_a_clash_shows_both(keeper, api):
    form = Form(api, f"tests/{keeper.quarantined()['test']}")
    keeper.send("PATCH", keeper.path(), {"owner": "bank"})

    form.send(reason="Mine.")
    assert "Owner Saved now bank Yours web" in form.send(409, owner="web").text

    assert [held(api)["test_pay"][name] for name in ("owner", "reason")] == ["bank", "Mine."]


@pytest.mark.parametrize("through", ["form", "api"])
def test_extending_a_case_changes_only_the_expiries_that_are_sooner(keeper, api, case, through):
    before, day = held(api), in_days(20)[:10]
    if through == "form":
        Form(api, f"cases/{case}").send(expires_at=day)
    else:
        keeper.send("PATCH", f"/cases/{case}/quarantine", {"expires_at": f"{day}T23:59:59Z"})
    assert held(api) == before | {NAMES[0]: before[NAMES[0]] | {"expires_at": f"{day}T23:59:59Z"}}


def test_a_change_to_a_case_reaches_each_test_that_is_still_in_quarantine(keeper, api, case):
    before, day = held(api), in_days(2)[:10]
    Form(api, f"cases/{case}").send(owner="web", expires_at=day)
    changes = {"owner": "web", "expires_at": f"{day}T23:59:59Z"}
    assert held(api) == {name: each | changes for name, each in before.items()}

    keeper.send("DELETE", keeper.path(NAMES[0]), expect=204)
    Form(api, f"cases/{case}").send(owner="shop")
    assert list(held(api)) == NAMES[1:]
    Form(api, f"cases/{case}?others=true").send(owner="cards")
    assert {name: each["owner"] for name, each in held(api).items()} == {NAMES[0]: "cards", NAMES[1]: "shop"}


@pytest.mark.parametrize(("answer", "left"), [({"lift_quarantine": "true"}, 0), ({}, 2)])
def test_closing_a_case_asks_whether_to_lift_its_quarantine(api, case, answer, left):
    pages = CasePages(api)
    assert "2 tests still in quarantine" in pages.page(f"/cases/{case}/close")
    pages.fill(case, "close", resolution="not_flaky", reason="The database was down.", **answer)
    assert len(held(api)) == left
