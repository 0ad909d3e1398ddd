"""Hunts on the server, and what they do to cases."""

import json

import pytest

from tests.support.cases import Triage
from tests.support.databases import sqlite_only
from tests.support.reports import sha

ORIGIN = {"env": "local", "commit": sha("first"), "dirty": "false"}
FIXED = {"env": "local", "commit": sha("fix"), "ancestors": sha("first"), "dirty": "false"}
FOUND = {
    "hunted_as": "test_total",
    "finding": "order",
    "summary": "Failed 6 of 6 runs after test_discount.",
    "polluter": "test_cart.py::test_discount",
    "recipe": {"before": ["test_cart.py::test_discount"]},
    "reproduced": {"failures": 6, "runs": 6},
    "experiments": {"alone": {"failures": 0, "runs": 8}},
    "origin": ORIGIN,
}
NOT_FOUND = {
    "hunted_as": "test_total",
    "finding": "not_reproduced",
    "summary": "Never failed.",
    "origin": ORIGIN,
}


@pytest.fixture
def flaky(api):
    for outcome in ["pass", "fail"] * 4:
        api.run({"test_total": outcome, "test_sound": "pass", "test_other": "pass"})
    return api


def post(api, path, body, status=201):
    answer = api.client.post(api.path + path, json=body)
    assert answer.status_code == status, answer.text
    return answer.json()


def test_a_hunt_reproduces_the_case_and_leaves_the_flake_rate_alone(flaky):
    before = flaky.tests()["test_total"]
    receipt = post(flaky, "/hunts", FOUND)
    assert (receipt["case"], receipt["stage"]) == (before["case"], "reproduced")
    after = flaky.tests()["test_total"]
    assert (after["attempts"], after["flake_rate"]) == (before["attempts"], before["flake_rate"])


def test_a_hunt_that_found_nothing_moves_no_case_and_opens_none(flaky):
    assert post(flaky, "/hunts", NOT_FOUND)["stage"] == "detected"
    assert post(flaky, "/hunts", NOT_FOUND | {"hunted_as": "test_sound"})["case"] is None


def test_the_latest_recipe_can_be_fetched_past_later_hunts_that_found_none(flaky):
    post(flaky, "/hunts", FOUND | {"recipe": {"load": True}})
    latest = post(flaky, "/hunts", FOUND)["id"]
    post(flaky, "/hunts", NOT_FOUND)
    post(flaky, "/hunts", FOUND | {"hunted_as": "test_sound"})
    [hunt] = flaky.get("/hunts", hunted_as="test_total", reproduced=True, limit=1)["items"]
    assert hunt == flaky.get(f"/hunts/{latest}")
    assert (hunt["recipe"]["before"], hunt["experiments"]) == (
        FOUND["recipe"]["before"],
        FOUND["experiments"],
    )


@pytest.mark.parametrize(
    ("origin", "runs", "stage"),
    [(FIXED, 10, "closed"), (FIXED, 9, "verifying"), (ORIGIN, 10, "verifying")],
    ids=["enough", "too few", "before the fix"],
)
def test_enough_clean_replays_of_the_fix_close_the_case(flaky, origin, runs, stage):
    hunt = post(flaky, "/hunts", FOUND)
    Triage(flaky).claim(hunt["case"])
    receipt = post(flaky, f"/hunts/{hunt['id']}/replays", {"failures": 0, "runs": runs, "origin": origin})
    assert receipt["stage"] == stage
    assert [replay["runs"] for replay in flaky.get(f"/hunts/{hunt['id']}")["replays"]] == [runs]


def pollution(polluter):
    return {"polluter": polluter, "recipe": {"before": [polluter]}, "reproduced": {"failures": 3, "runs": 3}}


def victim(test):
    return pollution("b") | {"test": test}


SEVERAL = FOUND | {
    "polluter": "a",
    "pollutions": [pollution("a"), pollution("b") | {"leaked": ["shop.RATE"]}],
}


def flake(api, test):
    for outcome in ["fail", "pass", "pass"] * 3:
        api.run({"test_total": "pass", "test_sound": "pass", test: outcome})
    return api.tests()[test]["case"]


def test_the_victims_of_one_polluter_share_a_case_unless_somebody_has_worked_on_theirs(flaky):
    flake(flaky, "test_other")
    taken = Triage(flaky).edit(flake(flaky, "test_taken"), assignee="platform")["id"]
    victims = map(victim, ["test_other", "test_taken", "test_sound", "test_unheard_of"])

    receipt = post(flaky, "/hunts", SEVERAL | {"victims": list(victims)})

    tests = flaky.tests()
    assert (tests["test_other"]["case"], tests["test_sound"]["case"]) == (receipt["case"], None)
    assert (receipt["other_cases"], flaky.get(f"/cases/{taken}")["stage"]) == ([taken], "reproduced")
    assert flaky.get(f"/hunts/{receipt['id']}")["polluters"] == ["a", "b"]
    [own] = flaky.get("/hunts", hunted_as="test_other")["items"]
    assert (own["polluters"], own["leaked"], own["found_by"]) == (["b"], ["shop.RATE"], "test_total")
    assert flake(flaky, "test_sound") == receipt["case"]


@pytest.mark.parametrize(("polluter", "shared"), [("b", True), ("c", False)])
def test_a_later_hunt_that_names_the_same_polluter_joins_its_case(flaky, polluter, shared):
    flake(flaky, "test_other")
    first = post(flaky, "/hunts", SEVERAL)

    second = post(flaky, "/hunts", FOUND | {"hunted_as": "test_other", "polluter": polluter})

    assert (second["case"] == first["case"]) is shared


def test_passing_one_recipe_of_several_closes_no_case(flaky):
    hunt = post(flaky, "/hunts", SEVERAL)
    Triage(flaky).claim(hunt["case"])
    clean = {"failures": 0, "runs": 10, "origin": FIXED}

    post(flaky, f"/hunts/{hunt['id']}/replays", clean, 422)
    assert post(flaky, f"/hunts/{hunt['id']}/replays", clean | {"in_suite": True})["stage"] == "closed"


def test_only_the_latest_hunt_of_a_test_can_prove_its_fix(flaky):
    earlier = post(flaky, "/hunts", FOUND)
    post(flaky, "/hunts", SEVERAL)
    Triage(flaky).claim(earlier["case"])

    receipt = post(flaky, f"/hunts/{earlier['id']}/replays", {"failures": 0, "runs": 10, "origin": FIXED})

    assert receipt["stage"] == "verifying"
    assert "No run has been seen" in receipt["waiting_for"]


def test_a_failed_replay_refutes_the_fix(flaky):
    hunt = post(flaky, "/hunts", FOUND)
    Triage(flaky).claim(hunt["case"])
    post(flaky, f"/hunts/{hunt['id']}/replays", {"failures": 1, "runs": 3, "origin": FIXED})
    assert flaky.get(f"/cases/{hunt['case']}")["reopened"] == 1


def test_a_replay_of_a_hunt_that_found_nothing_is_refused(flaky):
    hunt = post(flaky, "/hunts", NOT_FOUND)
    post(flaky, f"/hunts/{hunt['id']}/replays", {"failures": 0, "runs": 10, "origin": FIXED}, 422)
    assert flaky.get(f"/hunts/{hunt['id']}")["replays"] == []


@sqlite_only
@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"hunted_as": "test_unheard_of"}, 404),
        ({"recipe": None}, 422),
        ({"recipe": {"environment": ["PATH=."]}}, 422),
        ({"recipe": {"hash_seed": -1}}, 422),
        ({"reproduced": {"failures": 7, "runs": 6}}, 422),
        ({"origin": {}}, 422),
        ({"victims": [victim("test_other")]}, 422),
        ({"pollutions": [pollution("a") | {"reproduced": {"failures": 0, "runs": 0}}]}, 422),
    ],
    ids=str,
)
def test_a_hunt_that_makes_no_sense_is_refused_whole(flaky, change, status):
    post(flaky, "/hunts", FOUND | change, status)
    assert flaky.get("/hunts")["items"] == []


def test_what_is_no_text_in_a_hunt_is_mended(flaky):
    odd = {"summary": "caf\udce9\x00", "command": "pytest caf\udce9", "origin": ORIGIN | {"host": "\udce9"}}
    body = json.dumps(FOUND | odd)

    answer = flaky.client.post(
        f"{flaky.path}/hunts", content=body, headers={"Content-Type": "application/json"}
    )

    assert answer.status_code == 201, answer.text
    assert flaky.get(f"/cases/{answer.json()['case']}")["hunts"][0]["command"] == "pytest caf\ufffd"
    assert flaky.get("/hunts")["items"][0]["test"] == flaky.tests()["test_total"]["id"]


def test_a_stored_replay_is_acknowledged_although_the_analysis_fails(flaky, monkeypatch):
    hunt = post(flaky, "/hunts", FOUND)
    monkeypatch.setattr("flakeboard.services.analysis.passes.AnalysisPass", lambda *_: 1 / 0)

    post(flaky, f"/hunts/{hunt['id']}/replays", {"failures": 0, "runs": 10, "origin": FIXED})
