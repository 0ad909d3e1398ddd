"""The command and a real server together."""

import shutil

import pytest

from tests.support.cases import Triage
from tests.support.databases import sqlite_only

pytestmark = sqlite_only
SUITE = ("sh", "suite.sh")


@pytest.fixture
def repository(checkout):
    def commit(script):
        (checkout.folder / "suite.sh").write_text(script)
        git = "git -c user.name=platform -c user.email=platform@example.invalid"
        done = checkout.run(
            f"git add . && {git} commit -qm change && git rev-parse HEAD", shell=True, check=True
        )
        return done.stdout.strip()

    checkout.run(["git", "init", "-qb", "main"], check=True)
    return commit


def flaky_case(api, commit):
    for outcome in ["pass", "fail"] * 4:
        api.run({"test_due": outcome, "test_other": "pass"}, commit=commit)
    return api.tests()["test_due"]["case"]


def test_one_machine_reproduces_a_case_and_another_proves_its_fix(checkout, repository, server, tmp_path):
    api = server.project()
    case = flaky_case(api, repository('test -z "$TZ"'))
    checkout.environ["FLAKEBOARD_URL"] = server.url

    assert checkout.hunt("test_due", command=SUITE)["case"] == case
    assert api.get(f"/cases/{case}")["stage"] == "reproduced"

    Triage(api).claim(case, fix_commit=repository("true"))
    shutil.rmtree(tmp_path / "state")
    verified = checkout.hunt("test_due", "--verify", command=SUITE)
    assert verified["recipe"]["environment"] == ["time_zone_east"]
    closed = api.get(f"/cases/{case}")
    assert (closed["stage"], closed["resolution"]) == ("closed", "fixed")


def test_a_hunt_made_offline_reaches_the_server_with_its_first_verification(checkout, repository, server):
    api = server.project()
    case = flaky_case(api, repository('test -z "$TZ"'))
    assert checkout.hunt("test_due", command=SUITE)["case"] is None

    checkout.environ["FLAKEBOARD_URL"] = server.url
    for _ in range(2):
        assert checkout.hunt("test_due", "--verify", command=SUITE, code=1)["case"] == case
    assert [len(hunt["replays"]) for hunt in api.get("/hunts")["items"]] == [2]
