import pytest
from starlette.testclient import TestClient

from tests.support.databases import sqlite_only
from tests.support.reports import report

pytestmark = sqlite_only


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 201),
        ({"Host": "[::1]:8750"}, 201),
        ({"Sec-Fetch-Site": "same-origin"}, 201),
        ({"Origin": "http://localhost"}, 201),
        ({"Host": "rebound.example"}, 403),
        ({"X-Forwarded-For": "203.0.113.9"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_an_open_server_takes_writes_only_from_its_own_machine_and_pages(api, headers, status):
    answer = api.client.post(f"{api.path}/uploads?env=ci", content=report({"a": "pass"}), headers=headers)
    assert answer.status_code == status


@pytest.mark.parametrize("path", ["/healthz", "/static/logo.svg", "/setup", "/"])
def test_an_open_server_shows_nothing_at_all_to_a_foreign_host(client, path):
    assert client.get(path, headers={"Host": "rebound.example"}).status_code == 403


def test_even_a_crash_is_answered_under_the_policy(client):
    client.app.get("/crash")(lambda: 1 / 0)

    answer = TestClient(client.app, "http://localhost", raise_server_exceptions=False).get("/crash")

    assert (answer.status_code, "content-security-policy" in answer.headers) == (500, True)


def test_a_missing_page_is_html_under_a_policy_that_denies_by_default(client):
    answer = client.get("/projects/<b>/nothing")

    assert (answer.status_code, answer.headers["content-type"]) == (404, "text/html; charset=utf-8")
    assert answer.headers["content-security-policy"].startswith("default-src 'none'")
