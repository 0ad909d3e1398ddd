import pytest

from tests.support.api import ProjectApi
from tests.support.databases import sqlite_only
from tests.support.probing import probed_report

LOGGING = probed_report(
    {"test_a": {"written": ["var/log/a.log"], "leaked": ["$TZ"]}, "test_b": {"leaked": ["$TZ"]}}
)


def resources(api, **parameters):
    items = api.get("/hazards", **parameters)["items"]
    return [(item["resource"], [test["name"] for test in item["tests"]]) for item in items]


def allow(api, **body):
    return api.client.post(f"{api.path}/allowed-resources", json=body)


def test_hazards_are_grouped_by_resource_and_a_live_write_has_a_case(api):
    api.run(LOGGING)
    assert resources(api) == [("var/log/a.log", ["test_a"]), ("$TZ", ["test_a", "test_b"])]
    assert resources(api, kind="leaks_state") == [("$TZ", ["test_a", "test_b"])]
    assert [item["case"] for item in api.get("/hazards")["items"]] == [1, None]
    assert api.tests()["test_a"]["verdict"] == "stable"


def test_allowing_hides_a_hazard_until_it_is_disallowed(api):
    api.run(LOGGING)
    assert len(resources(api)) == 2

    answer = allow(api, pattern=" var/log/ ", reason="Rotated daily")
    assert answer.status_code == 201
    assert resources(api) == [("$TZ", ["test_a", "test_b"])]
    assert api.get("/allowed-resources")["items"] == [answer.json()]

    entry = f"{api.path}/allowed-resources/{answer.json()['id']}"
    assert [api.client.delete(entry).status_code for _ in range(2)] == [204, 404]
    assert api.get("/hazards")["items"][0]["case"] is not None


def test_allowing_twice_keeps_one_entry_and_its_reason(api):
    api.run(LOGGING)
    first, second = allow(api, pattern="$TZ", reason="Always UTC"), allow(api, pattern="$TZ")
    assert (second.status_code, second.json()) == (200, first.json())


@sqlite_only
def test_an_allow_list_belongs_to_its_project(api):
    other = ProjectApi(api.client, "other")
    for each in (api, other):
        each.run(LOGGING)
    entry = allow(api, pattern="$TZ").json()
    assert len(resources(other)) == 2
    assert api.client.delete(f"{other.path}/allowed-resources/{entry['id']}").status_code == 404


@sqlite_only
@pytest.mark.parametrize(
    "body", [{}, {"pattern": "*"}, {"pattern": "a\0"}, {"pattern": "a", "reason": "x" * 501}]
)
def test_a_bad_entry_is_refused(api, body):
    api.run(LOGGING)
    assert allow(api, **body).status_code == 422
    assert api.get("/allowed-resources")["items"] == []


def test_the_longest_pattern_can_be_stored(api):
    api.run(LOGGING)
    assert allow(api, pattern="".join(chr(0x20000 + n * 37) for n in range(500))).status_code == 201


@sqlite_only
def test_the_defaults_are_listed(api):
    api.run(LOGGING)
    assert {"pattern": "*/.cache/", "reason": "Caches"} in api.get("/allowed-resources/defaults")["items"]
