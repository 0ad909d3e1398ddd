"""/openapi.json, and the page of the docs that goes with it."""

import re
from pathlib import Path

import pytest

from flakeboard.web.paths import PROJECT_API
from tests.support.databases import sqlite_only

pytestmark = sqlite_only

PAGE = (Path(__file__).parents[2] / "docs" / "api.md").read_text()


@pytest.fixture
def operations(client):
    paths = client.get("/openapi.json").json()["paths"]
    return {
        (method.upper(), path): each for path, methods in paths.items() for method, each in methods.items()
    }


def section(heading):
    return PAGE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def route(method, path):
    return method, re.sub(r"\{\w+\}", "{}", path.removeprefix(PROJECT_API) or path)


def test_the_docs_list_every_route_and_no_other(operations):
    listed = re.findall(r"`([A-Z ]+) (/\S*)`", section("Routes"))

    documented = {route(method, path) for methods, path in listed for method in methods.split()}

    assert documented == {route(*key) for key in operations}


def test_the_docs_list_every_parameter_of_an_upload(operations):
    parameters = operations["POST", f"{PROJECT_API}/uploads"]["parameters"]
    cells = re.findall(r"^\| (`.*?) \|", section("Uploading"), re.MULTILINE)

    documented = set(re.findall(r"`(\w+)`", " ".join(cells)))

    assert documented == {each["name"] for each in parameters if each["in"] == "query"}


def test_every_operation_has_a_name_of_its_own(operations):
    names = [each["operationId"] for each in operations.values()]

    assert sorted(names) == sorted(set(names))


def test_refusals_are_described_as_they_are_sent(operations, api):
    sent = api.client.get(f"{api.path}/tests").headers["content-type"]

    assert {tuple(each["responses"]["4XX"]["content"]) for each in operations.values()} == {(sent,)}


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("PATCH", "", {"window": 7}),
        ("PATCH", "/uploads/1", {"marked_outage": None, "outage": True}),
        ("POST", "/allowed-resources", {"pattern": "var/", "why": "Logs."}),
        ("POST", "/cases", {"test": 1, "finding": "flaky"}),
    ],
)
def test_a_misspelt_field_does_not_pass_for_a_change(api, method, path, body):
    api.run({"test_pay": "pass"})

    answer = api.client.request(method, api.path + path, json=body)

    assert answer.status_code == 422
    assert answer.json()["detail"].startswith(f"{list(body)[-1]}: ")
