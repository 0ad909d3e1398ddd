"""Walks every route as every kind of caller. A route that differs from the usual must be listed here."""

import re

import pytest
from fastapi.routing import iter_route_contexts

from flakeboard.domain.access.callers import Need
from flakeboard.web.auth import mark_of
from tests.support.databases import sqlite_only

pytestmark = sqlite_only

API = "/api/v1/projects/{project}"
MARKED = {
    Need.PUBLIC: [
        "GET /healthz",
        "GET /static",
        "GET /sign-in",
        "POST /sign-in",
        "POST /sign-out",
        "GET /setup",
        "POST /setup",
        "GET /password",
        "POST /password",
    ],
    Need.UPLOAD: [
        f"POST {API}/uploads",
        f"POST {API}/uploads/{{upload_id}}/judgement",
        f"GET {API}/pull-requests/{{number}}",
        f"POST {API}/pull-requests/{{number}}/comment-lock",
        f"DELETE {API}/pull-requests/{{number}}/comment-lock",
        f"GET {API}/uploads/{{upload_id}}/new-tests",
        f"PUT {API}/uploads/{{upload_id}}/new-flakes",
        f"GET {API}/uploads/{{upload_id}}/missing-attachments",
        f"PUT {API}/uploads/{{upload_id}}/attachments",
        f"GET {API}/findings/new",
        f"GET {API}/findings/costliest",
        f"GET {API}/run-keys",
        f"GET {API}/codeowners",
        f"PUT {API}/codeowners",
        f"GET {API}/hunts",
        f"POST {API}/hunts",
        f"POST {API}/hunts/{{hunt_id}}/replays",
    ],
    Need.ANY_READER: [
        "GET /api/v1/projects",
        "GET /openapi.json",
        "GET /metrics",
    ],
    Need.ADMIN: [
        f"DELETE {API}",
        f"PUT {API}/retention",
        "POST /projects/{project}/retention",
        "GET /projects/{project}/delete",
        "POST /projects/{project}/delete",
        "GET /projects/{project}/alerts",
        "POST /projects/{project}/alerts",
        "GET /projects/{project}/alerts/{destination_id}",
        "POST /projects/{project}/alerts/{destination_id}",
        "POST /projects/{project}/alerts/{destination_id}/test",
        "POST /projects/{project}/alerts/{destination_id}/pause",
        "POST /projects/{project}/alerts/{destination_id}/secret",
        "POST /projects/{project}/alerts/{destination_id}/delete",
        "GET /people",
        "POST /people",
        "GET /tokens",
        "POST /tokens",
        "POST /tokens/{token_id}/revoke",
        "GET /projects/{project}/tokens",
        "POST /projects/{project}/tokens",
        "POST /projects/{project}/tokens/{token_id}/revoke",
    ],
    Need.ALERTS: [
        *(f"{method} {API}/destinations" for method in ("GET", "POST")),
        *(f"{method} {API}/destinations/{{destination_id}}" for method in ("GET", "PATCH", "DELETE")),
        f"GET {API}/destinations/{{destination_id}}/deliveries",
        f"POST {API}/destinations/{{destination_id}}/secret",
        f"POST {API}/destinations/{{destination_id}}/test",
    ],
    Need.ACCOUNT: [
        "GET /account",
        "POST /account",
        "GET /account/login",
        "POST /account/login",
        "POST /account/sign-ins/end-others",
        "POST /account/sign-ins/{sign_in_id}/end",
        "POST /account/tokens/{token_id}/revoke",
    ],
    Need.PERSONAL_TOKEN: ["GET /api/v1/login", "DELETE /api/v1/login"],
    Need.WRITE: [
        "GET /projects/{project}/runs/{run_id}/delete",
        "GET /projects/{project}/uploads/{upload_id}/correct",
    ],
}

PEOPLE = {"viewer", "member", "admin"}
TRIAGERS = {"triage token", "viewer's triage token"}
WRITERS = {"member", "admin", "triage token"}
UPLOADERS = {"upload token", "personal token"}
CALLERS = {
    "outsider": lambda team: team.outsider(),
    "wrong token": lambda team: team.bearing("flakeboard_" + "0" * 64),
    "wrong cookie": lambda team: team.outsider(Cookie="flakeboard=" + "0" * 64),
    "viewer": lambda team: team.person("viewer"),
    "member": lambda team: team.person("member"),
    "admin": lambda team: team.person("admin"),
    "upload token": lambda team: team.token("upload"),
    "read token": lambda team: team.token("read"),
    "write token": lambda team: team.token("write"),
    "alerts token": lambda team: team.token("alerts"),
    "personal token": lambda team: team.login(team.person("admin")),
    "triage token": lambda team: team.login(team.person("admin"), triage="true"),
    "viewer's triage token": lambda team: team.login(team.person("viewer"), triage="true"),
    "another project's token": lambda team: team.token("write", project="other"),
}


def routes(app):
    for route in iter_route_contexts(app.routes):
        for method in sorted((route.methods or {"GET"}) - {"HEAD"}):
            yield method, route.path, mark_of(app, route)


def let_in(method, path):
    """Who should be, from the list above and the documented rule."""
    usual = PEOPLE | TRIAGERS if method == "GET" else WRITERS
    if "{project}" in path:
        usual = usual | ({"read token", "write token"} if method == "GET" else {"write token"})
    return {
        None: usual,
        Need.PUBLIC: set(CALLERS),
        Need.UPLOAD: usual | UPLOADERS,
        Need.ANY_READER: PEOPLE | TRIAGERS | {"read token", "write token", "another project's token"},
        Need.ADMIN: {"admin"},
        Need.ALERTS: {"admin", "alerts token"},
        Need.ACCOUNT: PEOPLE,
        Need.PERSONAL_TOKEN: {"personal token"} | TRIAGERS,
        Need.WRITE: WRITERS | (usual & {"write token"}),
    }[next((need for need, listed in MARKED.items() if f"{method} {path}" in listed), None)]


def address(path):
    filled = path.replace("{project}", "shop").replace("{file_format}", "csv")
    endings = {"/static": "/logo.svg", "/account/login": "?triage=true"}
    return re.sub(r"{.+?}", "999", filled) + endings.get(path, "")


def was_refused(answer):
    return answer.status_code in (401, 403) or answer.headers.get("location", "").startswith("/sign-in")


def test_only_the_listed_routes_differ_from_the_usual(team):
    marked = {f"{method} {path}": mark for method, path, mark in routes(team.app) if mark}

    assert marked == {route: need for need, listed in MARKED.items() for route in listed}


@pytest.mark.parametrize("caller", CALLERS)
def test_a_caller_gets_through_to_its_routes_and_no_others(team, caller):
    team.token("read"), team.token("read", project="confidential")
    client, wrong, walked = CALLERS[caller](team), [], 0

    for method, path, mark in routes(team.app):
        expected = caller in let_in(method, path)
        if expected and method != "GET" and mark not in (None, Need.UPLOAD):
            continue  # it could end the walker's own sign-in, or its project
        answer = client.request(method, address(path))
        walked += 1
        leaks = caller not in PEOPLE | TRIAGERS and "confidential" in answer.text
        if was_refused(answer) == expected or leaks or answer.status_code >= 500:
            wrong.append((method, path, answer.status_code, leaks))

    assert wrong == []
    assert walked > 80


def test_a_new_route_is_closed_without_saying_so(team):
    team.app.get("/api/v1/projects/{project}/new")(lambda project: "read")
    team.app.post("/api/v1/projects/{project}/new")(lambda project: "written")
    callers = team.outsider(), team.token("upload"), team.person("viewer"), team.person("member")

    statuses = [
        [c.request(m, "/api/v1/projects/shop/new").status_code for m in ("GET", "POST")] for c in callers
    ]

    assert statuses == [[401, 401], [403, 403], [200, 403], [200, 200]]


@pytest.mark.parametrize(
    "path", ["/nothing", "/static/../projects/shop", "/healthz/", "//projects/shop", "/api/v1/x"]
)
def test_an_outsider_finds_no_way_round_by_an_odd_path(team, path):
    team.token("read")

    answer = team.outsider().get("http://flakeboard.test" + path.replace("..", "%2e%2e"))

    assert was_refused(answer) or answer.status_code == 404
    assert "/projects/shop/board" not in answer.text
