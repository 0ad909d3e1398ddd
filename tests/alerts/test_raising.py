from dataclasses import replace
from datetime import timedelta

import pytest

from flakeboard.domain.quarantine.record import Quarantine
from flakeboard.services.alerts import raising
from flakeboard.services.projects import change_settings, get_project
from flakeboard.store import projects
from flakeboard.store.triage import quarantines
from tests.support.alerts import Shop
from tests.support.cases import FIX, Triage
from tests.support.databases import sqlite_only
from tests.support.owners import put_codeowners
from tests.support.reports import report, sha

FLAKE = ("test.flaky", "test_pay")
QUESTION = {"question": "Keep it?", "options": ["yes", "no"], "owner": "Search"}


def break_tests(shop, names, label):
    shop.run(dict.fromkeys(names, "pass"), commit=sha(f"{label} good"))
    for number in range(4):
        tests = shop.run(dict.fromkeys(names, "fail"), commit=sha(f"{label} {number}"))
    assert {tests[name]["verdict"] for name in names} == {"broken"}


def test_a_flake_is_announced_once_though_its_verdict_comes_and_goes(shop):
    shop.add()
    shop.run({"test_pay": "retry"})
    assert shop.alerts() == [FLAKE]

    shop.wait(days=40)
    assert shop.run({"test_pay": "pass"})["test_pay"]["verdict"] == "stable"
    assert shop.run({"test_pay": "retry"})["test_pay"]["verdict"] == "flaky"
    assert shop.alerts() == []


@sqlite_only
def test_a_breakage_is_one_alert_and_the_next_is_another(shop):
    shop.add()

    for label in ("first", "second"):
        break_tests(shop, ["test_a", "test_b"], label)
        (message,) = shop.messages()
        assert [(a["type"], a["test_count"]) for a in message.json["data"]["alerts"]] == [("test.broken", 2)]
        shop.run({"test_a": "fail", "test_b": "fail"}, commit=sha(f"{label} still"))
        assert shop.alerts() == []


@sqlite_only
def test_a_burst_is_one_message(shop):
    shop.add()
    for module in ("cart", "find", "tax"):
        shop.run({f"test_{module}": "retry"}, module=module)
        assert shop.send() == []

    (message,) = shop.messages()

    assert message.json["data"]["summary"] == "3 new flakes"


@sqlite_only
def test_old_runs_send_nothing_then_or_later(shop):
    shop.add()

    assert shop.run({"test_pay": "retry"}, age=timedelta(days=2))["test_pay"]["verdict"] == "flaky"
    shop.run({"test_pay": "retry"})

    assert shop.alerts() == []


@sqlite_only
def test_the_recent_end_of_an_import_sends_nothing(shop):
    shop.add()
    for days in range(6, 0, -1):
        shop.run({}, age=timedelta(days=days))
    shop.run({"test_pay": "retry"}, age=timedelta(hours=2))
    assert shop.alerts() == []

    shop.wait(minutes=10)
    shop.run({"test_find": "retry"}, module="find")
    assert shop.alerts() == [("test.flaky", "test_find")]


@sqlite_only
@pytest.mark.parametrize(("imported", "age"), [("ci", timedelta(minutes=20)), ("local", timedelta(hours=2))])
def test_a_flake_that_shows_during_an_import_is_announced(shop, imported, age):
    shop.add()
    for days in range(6, 0, -1):
        shop.run({}, age=timedelta(days=days), env=imported)

    shop.run({"test_pay": "retry"}, age=age)

    assert shop.alerts() == [FLAKE]


@sqlite_only
def test_a_relapse_during_an_import_is_announced(shop):
    for outcome in ["pass", "fail"] * 5:
        case = shop.run({"test_pay": outcome})["test_pay"]["case"]
    Triage(shop.api).claim(case)
    shop.add()
    for days in range(6, 0, -1):
        shop.run({}, age=timedelta(days=days))

    shop.run({"test_pay": "retry"}, commit=FIX)

    assert shop.alerts() == [("case.reopened", "test_pay")]


@sqlite_only
@pytest.mark.parametrize("dated", [{"started_at": ""}, {"age": timedelta(hours=2)}])
def test_a_first_import_sends_nothing(backend, api, inbox, dated):
    shop = Shop(backend, api, inbox)
    shop.run({}, **dated)
    shop.add()

    assert shop.run({"test_pay": "retry"}, **dated)["test_pay"]["verdict"] == "flaky"
    assert shop.alerts() == []


@sqlite_only
@pytest.mark.parametrize("cause", ["window", "upgrade"])
def test_a_pass_that_judges_by_other_rules_tells_only_of_fresh_failures(shop, backend, monkeypatch, cause):
    shop.add()
    earlier = (shop.now - timedelta(days=2)).isoformat()
    shop.api.run(report({"test_old": "retry"}), started_at=earlier)
    if cause == "window":
        change_settings(backend, get_project(backend, "shop"), window_days=90)
    else:
        monkeypatch.setattr(raising, "__version__", "99.0")

    assert shop.run({"test_old": "pass", "test_pay": "retry"})["test_old"]["verdict"] == "flaky"

    assert shop.alerts() == [FLAKE]


@sqlite_only
def test_a_new_destination_is_not_told_the_past(shop):
    shop.run({"test_pay": "retry"})
    shop.add()
    shop.run({"test_pay": "retry"})

    assert shop.alerts() == []


def test_an_alert_is_saved_with_its_change_or_not_at_all(shop, monkeypatch):
    shop.add()
    with monkeypatch.context() as patch:
        patch.setattr(projects, "mark_analysed", lambda *_: 1 / 0)
        with pytest.raises(AssertionError, match="The analysis failed"):
            shop.run({"test_pay": "retry"})
    assert shop.alerts() == []

    shop.api.tests()
    assert shop.alerts() == [FLAKE]


@sqlite_only
def test_a_case_tells_of_a_question_its_proof_and_its_relapse(shop):
    triage = Triage(shop.api)
    for outcome in ["pass", "fail"] * 5:
        case = shop.run({"test_pay": outcome})["test_pay"]["case"]
    shop.add()

    triage.send("POST", f"/{case}/decision", QUESTION, expect=201)
    triage.claim(case)
    assert shop.alerts() == [("case.decision_asked", "test_pay")]

    for _ in range(triage.get(case)["verification"]["needed"]):
        shop.run({"test_pay": "pass"}, commit=FIX)
    assert shop.alerts() == [("case.fix_verified", "test_pay")]

    shop.run({"test_pay": "retry"}, commit=FIX)
    assert shop.alerts() == [("case.reopened", "test_pay")]

    triage.edit(case, resolution="accepted", reason="It is rare.")
    assert shop.alerts() == []
    triage.edit(case, stage="detected")
    assert shop.alerts() == [("case.reopened", "test_pay")]


@sqlite_only
def test_destinations_hear_only_of_their_topics_and_owners(shop):
    put_codeowners(shop.api, "test_cart.py @acme/checkout\ntest_find.py @acme/search")
    for owner in ("@acme/checkout", "@acme/search", "-"):
        shop.add(f"/{owner}", owners=[owner])
    shop.add("/questions", topics=["case.decision_asked"])

    case = shop.run({"test_cart": "retry"}, module="cart")["test_cart"]["case"]
    shop.run({"test_stray": "retry"}, module="stray")
    Triage(shop.api).send("POST", f"/{case}/decision", QUESTION, expect=201)

    assert {message.path: message.json["data"]["summary"] for message in shop.messages()} == {
        "/@acme/checkout": "1 new flake, 1 new question",
        "/@acme/search": "1 new question",
        "/-": "1 new flake",
        "/questions": "1 new question",
    }


def test_a_quarantine_is_warned_of_once_for_each_expiry(shop, backend):
    test = shop.run({"test_pay": "retry"})["test_pay"]["id"]
    shop.add()
    project = get_project(backend, "shop")
    with backend.write(project) as tx:
        new = Quarantine(0, test, "Slow gateway", "checkout", shop.now, shop.now + timedelta(days=14))
        added = quarantines.add_quarantine(tx, project.id, new)
    warning = [("quarantine.expiring", "test_pay")]

    assert shop.alerts() == []
    shop.wait(days=12)
    assert [shop.alerts(), shop.alerts()] == [warning, []]

    with backend.write(project) as tx:
        quarantines.save_quarantine(tx, replace(added, expires_at=added.expires_at + timedelta(days=7)))
    shop.wait(days=7)
    assert shop.alerts() == warning


def test_the_digest_goes_out_once_on_monday(shop):
    shop.run({"test_pay": "retry"})
    shop.add(topics=["digest"])
    shop.add("/nothing-to-say", topics=["digest"], owners=["@search"])
    shop.wait(days=5)
    assert shop.messages() == []

    shop.wait(days=1)
    (message,) = shop.messages()

    data = message.json["data"]
    assert (message.json["type"], data["opened"], data["open"], data["ci_runs"]) == ("digest", 1, 1, 2)
    assert data["worst"][0]["url"] == "http://localhost/projects/shop/cases/1"
    assert shop.messages() == []


def test_an_alert_gives_the_real_message(shop):
    shop.add()
    shop.run({"test_pay": "retry"}, module="shop12")

    assert "Latest failure: shop12 is not ready" in str(shop.messages())
