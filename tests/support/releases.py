"""Keeps what a release promises: its data, with every kind of record, and its public names.

Run `python -m tests.support.releases` once for each release. Never change an earlier release's files.
"""

import gzip
import json
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import select
from starlette.testclient import TestClient

from flakeboard import __version__
from flakeboard.services.backend import open_backend
from flakeboard.settings import Settings
from flakeboard.store.tables import whole_schema
from flakeboard.web.app import create_app
from tests.support.access import Team
from tests.support.alerts import ALERTS, Shop, open_inbox
from tests.support.api import ProjectApi
from tests.support.attachments import PNG, attach
from tests.support.cases import DIAGNOSIS, FIX, Triage
from tests.support.commands import every_command, options_of
from tests.support.owners import put_codeowners
from tests.support.probing import probed_report
from tests.support.quarantining import Keeper
from tests.support.reports import FIXTURES, report, sha

RELEASES = FIXTURES / "releases"
RELEASED_AT = datetime(2026, 3, 4, tzinfo=UTC)  # on the clock of the fixtures
# Sent once with every parameter, and again by the tests.
REPORT = report({"test_pay": "retry", "test_order[7f1c0a52-3b1e-4c55-9a0e-5d2b8c6f4e11]": "skip"})
PARAMETERS = {
    "env": "ci",
    "commit": sha("merge"),
    "head_commit": sha("head"),
    "branch": "fix/tax",
    "default_branch": "main",
    "dirty": "false",
    "tree": sha("tree"),
    "trigger": "pull_request",
    "pull_request": 12,
    "ancestors": sha("first"),
    "merged_pull_requests": 11,
    "run": "77",
    "run_attempt": 2,
    "shard": "1",
    "variant": "linux",
    "host": "runner-1",
    "url": "https://ci.example.com/77",
    "started_at": "2026-03-03T15:00:00+05:30",
    "seed": "5",
    "load": 0.25,
}
# What people and runs put in. The rest is worked out, and a later release may work it out better.
_STORED = {
    "/runs": None,
    "/tests": ["id", "suite", "classname", "name", "attempts", "owners"],
    "/tests/2/failures": ["upload", "retry", "type", "message", "text", "output"],
    "/cases": [
        "id",
        "stage",
        "resolution",
        "assignee",
        "reopened",
        "links",
        "decisions",
        "refuted",
        *DIAGNOSIS,
    ],
    "/cases/1/events": None,
    "/hunts": None,
    "/quarantines": ["reason", "owner", "expires_at"],
    "/allowed-resources": None,
}


def stored_answers(api):
    answers = {path: api.get(path, limit=1000)["items"] for path in _STORED}
    return {
        path: [{name: item[name] for name in _STORED[path] or item} for item in items]
        for path, items in answers.items()
    }


def public_names(app):
    """One line for each route, parameter, field, value, command, option and setting."""
    description = app.openapi()
    names = {f"FLAKEBOARD_{name.upper()}" for name in Settings.model_fields}
    for context in every_command():
        names |= {f"{context.command_path} {option}" for option in options_of(context)}
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            names |= {
                route,
                *(f"{route} ?{p['name']}" for p in operation.get("parameters", ()) if p["in"] == "query"),
            }
    for name, schema in description["components"]["schemas"].items():
        names |= {f"{name}.{member}" for member in (*schema.get("properties", ()), *schema.get("enum", ()))}
    return names


def _work_on_a_case(shop):
    api, triage = shop.api, Triage(shop.api)
    for outcome in ["pass", "fail"] * 5:
        shop.run({"test_pay": outcome})
    origin = {"env": "local", "commit": sha("first"), "dirty": "false"}
    found = {"finding": "fails_alone", "summary": "It fails alone.", "recipe": {}, "origin": origin}
    hunt = {"hunted_as": "test_pay", "reproduced": {"failures": 5, "runs": 10}} | found
    api.client.post(f"{api.path}/hunts", json=hunt).raise_for_status()
    triage.edit(1, assignee="platform")
    triage.send("POST", "/1/comments", {"text": "It is **not** the network. ☃"}, expect=201)
    triage.send("POST", "/1/links", {"url": "https://git.example.com/issues/4"}, expect=201)
    triage.send(
        "POST",
        "/1/decision",
        {"question": "Wait or poll?", "options": ["Wait", "Poll"], "owner": "shop"},
        expect=201,
    )
    triage.send("POST", "/1/answer", {"answer": "Wait"})
    triage.claim(1, fix_commit=sha("wrong fix"))
    shop.run({"test_pay": "fail"}, commit=sha("wrong fix"))
    triage.claim(1)
    replay = {"failures": 0, "runs": 3, "origin": origin | {"commit": FIX}}
    api.client.post(f"{api.path}/hunts/1/replays", json=replay).raise_for_status()


def _fill(backend, app, inbox):
    """Returns a token that can write."""
    api = ProjectApi(TestClient(app, "http://localhost"))
    shop = Shop(backend, api, inbox)
    shop.run({})
    shop.wait(hours=1)
    put_codeowners(api, "tests/ @shop/platform").raise_for_status()
    form = {"name": "CI", "format": "webhook", "url": f"{inbox.url}/hook", "topics": ALERTS}
    shop.post("", once="remembered", **form).raise_for_status()
    _work_on_a_case(shop)
    assert shop.messages()

    keeper = Keeper(api)
    keeper.put(expires_at=(shop.now + timedelta(days=7)).isoformat())
    upload = api.send(REPORT, **PARAMETERS).json()["id"]
    keeper.send("POST", f"/uploads/{upload}/judgement", gate=True)
    keeper.fail(started_at=shop.now.isoformat(), commit=sha("other"), branch="other")
    api.run(
        probed_report({"test_tick": {"written": ["~/live.json"]}}),
        env="local",
        started_at=shop.now.isoformat(),
    )
    attach(api, {"shot.png": PNG}, started_at=shop.now.isoformat())
    allowed = {"pattern": "localhost:5432", "reason": "Started by CI"}
    api.client.post(f"{api.path}/allowed-resources", json=allowed).raise_for_status()
    new_flake = {"test": "test_tax", "summary": "Failed 2 of 20.", "failure": "KeyError", "command": "pytest"}
    api.client.put(f"{api.path}/uploads/{upload}/new-flakes", json={"items": [new_flake]}).raise_for_status()
    api.client.post(f"{api.path}/pull-requests/12/comment-lock").raise_for_status()
    tests = shop.run({"test_steady_renamed": "pass"})
    renamed, old = tests["test_steady_renamed"]["id"], tests["test_steady"]["id"]
    api.client.put(f"{api.path}/tests/{renamed}/earlier-names/{old}").raise_for_status()

    shop.run({"test_ship": "retry"}, module="shipping")  # an alert that waits

    team = Team(backend, app)
    backend.now = lambda: RELEASED_AT
    team.person("admin")
    team.invite("member")
    team.sign_in("nobody", "a wrong password")
    return team.token("write").headers["Authorization"]


def keep_this_release():
    folder = RELEASES / __version__
    with tempfile.TemporaryDirectory() as scratch, open_inbox() as inbox:
        settings = Settings(database_url=f"sqlite:///{scratch}/live.db", allow_private_destinations=True)
        with open_backend(settings) as backend:
            app = create_app(backend)
            authorization = _fill(backend, app, inbox)
            answers = stored_answers(ProjectApi(TestClient(app, headers={"Authorization": authorization})))
            with backend.database.read() as tx:
                empty = [
                    name for name, t in whole_schema().tables.items() if not tx.execute(select(t)).first()
                ]
            assert not empty, f"Give the fixture a record in {empty}."
        with closing(sqlite3.connect(f"{scratch}/live.db")) as connection:
            connection.execute("VACUUM INTO ?", [f"{scratch}/kept.db"])
        folder.mkdir()
        (folder / "flakeboard.db.gz").write_bytes(gzip.compress(Path(scratch, "kept.db").read_bytes()))
    kept = {"authorization": authorization, "answers": answers}
    (folder / "answers.json").write_text(json.dumps(kept, indent=1, ensure_ascii=False) + "\n", "utf-8")
    (folder / "public_names.txt").write_text("\n".join(sorted(public_names(app))) + "\n")


if __name__ == "__main__":
    keep_this_release()
