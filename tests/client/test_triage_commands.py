"""`why`, `case` and `quarantine` against a real server."""

import json
import shlex
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from flakeboard.cli import main
from flakeboard.domain.cases.fields import FIELDS
from tests.support.cases import FIX, Triage
from tests.support.checkouts import checkout, git
from tests.support.commands import every_command, options_of
from tests.support.reports import sha
from tests.support.servers import serving


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with serving(folder, FLAKEBOARD_DATABASE_URL=f"sqlite:///{folder}/test.db") as started:
        yield started


@pytest.fixture
def api(server, tmp_path):
    """Case 1 is test_pay, and case 2 is test_refund, which costs more."""
    api = server.project(tmp_path.name)
    for run in range(24):
        outcomes = {"test_pay": run % 8 == 1, "test_refund": run % 3 == 2, "test_pay_twice": False}
        api.run({name: "fail" if fails else "pass" for name, fails in outcomes.items()})
        if run == 1:
            api.tests()
    return api


@pytest.fixture
def flakeboard(server, api, tmp_path, monkeypatch):
    monkeypatch.chdir(checkout(tmp_path / "work"))

    def call(line, expect=0, typed=None):
        environ = {"FLAKEBOARD_URL": server.url, "FLAKEBOARD_PROJECT": api.name}
        result = CliRunner().invoke(main, shlex.split(line), env=environ, input=typed, catch_exceptions=False)
        assert result.exit_code == expect, result.output
        return json.loads(result.stdout) if "--json" in line and not expect else result.output

    return call


def test_why_explains_a_test_by_any_of_its_names(flakeboard, api):
    said = flakeboard("why test_pay")
    for part in ("flaky", "3 of 24 runs", "no answer after 500 ms", "1: detected"):
        assert part in said
    assert said.endswith("flakeboard hunt tests/test_shop.py::test_pay -- pytest\n")

    pay = api.tests()["test_pay"]
    for name in (pay["id"], "tests/test_shop.py::test_pay", "tests.test_shop.test_pay"):
        assert flakeboard(f"why {name} --json")["test"] == pay
    assert flakeboard("why twice --json")["next"] == {"advice": "It needs no work.", "command": None}
    assert f"--project={api.name} --" in flakeboard(f"why test_pay --project {api.name}")

    several = flakeboard("why pay", expect=1)
    assert "names several tests" in several
    assert "tests/test_shop.py::test_pay_twice (stable)" in several
    assert "no test like 'basket'" in flakeboard("why basket", expect=1)
    assert "no project 'absent'" in flakeboard("why test_pay --project absent", expect=1)


def test_the_next_commands_lead_from_the_costliest_case_to_verification(flakeboard, api, tmp_path):
    listed = flakeboard("case list --json")
    assert [case["name"] for case in listed["items"]] == ["test_refund", "test_pay"]
    assert "Raise --limit" in flakeboard("case list --limit 1")
    assert "test_refund" not in flakeboard("case list pay")

    assert "`mechanism`" in flakeboard("case set 2 --stage root_caused --cause time", expect=1)
    step = flakeboard("case set 2 --reproduction 'Run it.' --json")["next"]["command"]
    step = flakeboard(step.removeprefix("flakeboard").replace("CAUSE", "time") + " --json")["next"]["command"]
    assert "Fixes flake 2" in step
    assert "changed since" in flakeboard("case set 2 --title Late --version 1", expect=1)
    case = flakeboard("case set 2 --fix-commit HEAD --stage verifying --assignee platform --json")
    assert (case["stage"], case["fix_commit"]) == ("verifying", git(tmp_path / "work", "rev-parse", "HEAD"))
    assert flakeboard("case set 2 --clear assignee --json")["assignee"] is None

    flakeboard("case comment 2 -", typed="One\n::error::two \x1b[31m")
    shown = flakeboard("case show 2")
    assert "Mechanism: MECHANISM" in shown
    assert "\\x3a:error::two \\x1b[31m" in shown
    assert flakeboard("case show 2 --json")["events"][-1]["kind"] == "comment"

    flakeboard("case set 1 --resolution accepted --reason Rare")
    assert [case["id"] for case in flakeboard("case list --json")["items"]] == [2]
    assert "closed, accepted" in flakeboard("case list --stage closed")
    assert "a field to set" in flakeboard("case set 1", expect=2)
    assert "no case 9" in flakeboard("case show 9", expect=1)


def test_a_verified_case_is_listed_without_the_rate_that_it_had(flakeboard, api):
    assert "%" in flakeboard("case list refund")
    triage = Triage(api)
    triage.claim(2)
    triage.runs("p" * 15, ["test_refund"], commit=FIX)

    listed = flakeboard("case list refund --stage closed")

    assert "closed, verified" in listed
    assert "%" not in listed


def test_set_has_an_option_for_each_field_of_a_patch():
    (options,) = (options_of(c) for c in every_command() if c.command_path == "flakeboard case set")
    assert {f"--{name.replace('_', '-')}" for name in (*FIELDS, "stage", "resolution", "version")} <= options


def test_quarantining_a_broken_test_warns_that_nothing_is_excused(flakeboard, api):
    assert "Warning" not in flakeboard("quarantine add test_pay --reason Slow --owner platform")
    for number in range(10):
        api.run({"test_pay_twice": "fail"}, commit=sha(f"broken {number}"))

    assert "is broken" in flakeboard("quarantine add twice --reason Red --owner platform --any-failure")


def test_quarantines_are_added_listed_and_lifted(flakeboard, api):
    (added,) = flakeboard("quarantine add test_pay --reason Slow --owner platform --days 3 --json")["items"]
    left = datetime.fromisoformat(added["expires_at"]) - datetime.now(UTC)
    assert timedelta(days=2) < left <= timedelta(days=3)
    assert "no answer" in flakeboard("quarantine add --case 2 --reason Racy --owner platform")
    assert [each["name"] for each in flakeboard("quarantine list --json")["items"]] == [
        "test_pay",
        "test_refund",
    ]
    assert "In quarantine until" in flakeboard("why test_pay")

    assert [each["name"] for each in flakeboard("quarantine lift --case 1 --json")["lifted"]] == ["test_pay"]
    assert "none was active" in flakeboard("quarantine lift test_pay")
    assert "Racy" in flakeboard("quarantine list")
    assert "lifted" in flakeboard("quarantine list --ended")
    assert "either TEST or --case" in flakeboard("quarantine lift", expect=2)
    flakeboard("quarantine add test_pay --reason Slow --owner platform --until 2001-01-01", expect=1)
