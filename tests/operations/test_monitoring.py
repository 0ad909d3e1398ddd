import json

from prometheus_client.parser import text_string_to_metric_families

from flakeboard.domain.access.tokens import Scope
from flakeboard.services.access.tokens import create_token
from flakeboard.web.middleware import load_limits
from tests.support.api import ProjectApi
from tests.support.databases import sqlite_only
from tests.support.servers import serving

pytestmark = sqlite_only


def samples(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}


def test_metrics_count_requests_by_route_and_tests_by_verdict(api):
    api.run({"test_pay": "retry", "test_ship": "pass"})
    api.tests()
    for path in ("/one", "/two"):
        api.client.get(path)

    found = samples(api.client)

    assert found["flakeboard_requests_total", "/api/v1/projects/{project}/uploads", "201", "POST"] == 1
    assert found["flakeboard_requests_total", "404", "GET", "other"] == 2
    assert found["flakeboard_tests", "flaky", "shop"] == 1
    assert (found["flakeboard_attempts_stored_total",], found["flakeboard_uploads_waiting",]) == (3, 0)


def test_the_log_is_json_and_holds_no_secret_and_metrics_no_other_project(backend, database_url, tmp_path):
    token = create_token(backend, "shop", Scope.WRITE, "CI", None)
    create_token(backend, "skunkworks", Scope.READ, "CI", None)
    variables = {
        "FLAKEBOARD_LOG_FORMAT": "json",
        "FLAKEBOARD_LOG_LEVEL": "debug",
        "FLAKEBOARD_AUTH": "required",
    }

    with serving(tmp_path, FLAKEBOARD_DATABASE_URL=database_url, **variables) as server:
        server.client.get("/password?code=one-time-code")
        server.client.post("/sign-in", data={"name": "admin", "password": "hunter2-hunter2"})
        server.client.headers["Authorization"] = f"Bearer {token}"
        ProjectApi(server.client).run({"test_pay": "pass"})
        metrics = server.client.get("/metrics").text

    log = server.log.read_text()
    (upload,) = (event for event in map(json.loads, log.splitlines()) if event.get("status") == 201)
    assert (upload["path"], upload["actor"]) == ("/api/v1/projects/shop/uploads", "token CI")
    assert [secret for secret in (token, "one-time-code", "hunter2") if secret in log] == []
    assert ("shop" in metrics, "skunkworks" in metrics) == (True, False)


def test_a_refusal_of_the_metrics_is_not_a_page(client):
    assert client.post("/metrics").headers["content-type"] == "application/problem+json"


def test_a_body_is_limited_unless_its_route_allows_more(api):
    padding = " " * (load_limits.MOST_BODY_BYTES + 1)
    assert api.send(f'<testsuite><testcase name="a"/></testsuite>{padding}').status_code == 201

    answer = api.client.patch(api.path, json={"default_branch": padding})

    assert (answer.status_code, answer.headers["content-type"]) == (413, "application/problem+json")


def test_past_the_most_requests_at_once_the_answer_is_to_come_back(client, monkeypatch):
    monkeypatch.setattr(load_limits, "MOST_REQUESTS_AT_ONCE", 1)
    assert [client.get("/healthz").status_code for _ in range(2)] == [200, 200]
    monkeypatch.setattr(load_limits, "MOST_REQUESTS_AT_ONCE", 0)

    answer = client.get("/healthz")

    assert (answer.status_code, answer.headers["retry-after"]) == (503, "5")
