from datetime import UTC, datetime, timedelta

import pytest

from tests.support.cases import FIX, Triage
from tests.support.databases import sqlite_only
from tests.support.quarantining import OTHER_WAY, in_days, terms
from tests.support.reports import report, sha


def test_a_quarantine_is_set_changed_and_lifted_and_its_record_stays(keeper, api):
    made = keeper.quarantined()
    assert [each["text"].split(":")[0] for each in made["signatures"]] == ["TimeoutError"]
    keeper.fail()
    keeper.fail(message=OTHER_WAY)

    changed = keeper.put(expect=200, owner="payments", expires_at=in_days(9))
    assert (changed["id"], changed["owner"], changed["signatures"]) == (
        made["id"],
        "payments",
        made["signatures"],
    )
    assert api.get(keeper.path()) == changed == api.get("/quarantines")["items"][0]

    keeper.send("DELETE", keeper.path(), expect=204)
    keeper.send("DELETE", keeper.path(), expect=204)
    keeper.send("GET", keeper.path(), expect=404)
    (record,) = api.get("/quarantines", active=False)["items"]
    assert (record["ending"], record["excused"], record["refused"]) == ("lifted", 1, 1)
    assert [ruling["ground"] for ruling in record["latest_rulings"]] == ["new_signature", "known_signature"]
    assert keeper.fail()["ground"] == "not_quarantined"
    assert [text.split()[0] for text in keeper.events(made["case"])] == ["Quarantined", "Changed", "Lifted"]


@sqlite_only
def test_it_ends_on_its_expiry(keeper, api, backend):
    made = keeper.quarantined()
    backend.now = lambda: datetime.now(UTC) + timedelta(days=8)
    assert api.get("/quarantines")["items"] == []
    assert api.get("/quarantines", active=False)["items"][0]["ended_at"] == made["expires_at"]
    assert keeper.fail()["ground"] == "expired"
    assert "expired on" in keeper.events(made["case"])[-1]


@sqlite_only
def test_a_verified_fix_ends_it_and_a_claimed_one_does_not(keeper, api):
    triage = Triage(api)
    case = triage.flake()["id"]
    keeper.put()
    triage.claim(case)
    triage.runs("ppp", commit=FIX)
    assert api.get(keeper.path())["active"]
    triage.runs("p" * 12, commit=FIX)
    assert [each["ending"] for each in api.get("/quarantines", active=False)["items"]] == ["fixed"]

    keeper.put()
    triage.runs("p", commit=FIX)
    assert api.get(keeper.path())["active"], "the fix was verified before this one was set"


@sqlite_only
@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"reason": " "}, "reason"),
        ({"owner": ""}, "owner"),
        ({"owner": "x" * 201}, "owner"),
        ({"expires_at": "2020-01-01T00:00:00Z"}, "expires_at"),
        ({"expires_at": "9999-12-31T23:59:59-10:00"}, "expires_at"),
        ({"expires_at": None}, "expires_at"),
    ],
)
def test_it_needs_a_reason_an_owner_and_an_expiry(keeper, changes, named):
    keeper.runs("f")
    assert named in keeper.put(expect=422, **changes)["detail"]


@sqlite_only
def test_a_whole_case_is_quarantined_at_once(keeper, api):
    names = ["test_pay[card]", "test_pay[sepa]"]
    Triage(api).runs("pfpfp", names)
    case = api.tests()[names[0]]["case"]
    made = keeper.send("PUT", f"/cases/{case}/quarantine", terms())["items"]
    assert sorted(each["name"] for each in made) == names
    assert keeper.judge(dict.fromkeys(names, "fail"))["excused"] == 2
    keeper.send("DELETE", f"/cases/{case}/quarantine", expect=204)
    assert api.get("/quarantines")["items"] == []
    assert ["2 tests" in text for text in keeper.events(case)] == [True, True]


@sqlite_only
def test_a_test_with_no_case_gets_one(keeper):
    assert keeper.quarantined("ppf")["case"] is not None


@sqlite_only
def test_what_only_a_branch_broke_is_not_known_for_the_flake(keeper, api):
    keeper.runs("pfppfp")
    api.run(report({"test_pay": "fail"}, message=OTHER_WAY), branch="wip", commit=sha("wip"))
    assert len(keeper.put()["signatures"]) == 1


@sqlite_only
def test_it_follows_a_renamed_test_once_the_two_are_joined(keeper, api):
    old = keeper.quarantined()["test"]
    keeper.runs("p", "test_charge")
    assert not keeper.fail("test_charge")["excused"]
    new = api.tests()["test_charge"]["id"]
    assert api.client.post(f"{api.pages}/tests/{new}/join", data={"earlier": old}).is_success
    assert keeper.fail("test_charge")["excused"]
    keeper.send("DELETE", keeper.path("test_charge"), expect=204)
    assert api.get("/quarantines")["items"] == []


@sqlite_only
def test_one_project_cannot_reach_into_another(keeper, api):
    test = keeper.quarantined()["test"]
    api.client.post("/api/v1/projects/other/uploads?env=ci", content=report({"test_other": "fail"}))
    other = "/api/v1/projects/other"
    assert api.client.put(f"{other}/tests/{test}/quarantine", json=terms()).status_code == 404
    assert api.client.delete(f"{other}/tests/{test}/quarantine").status_code == 404
    assert api.client.post(f"{other}/uploads/1/judgement").status_code == 404
