"""A result that a build cache restored is no run of the test."""

import pytest

from flakeboard.domain.hunts.recipe import Recipe
from flakeboard.domain.hunts.replay import verify
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.runner.hunt import hunting
from flakeboard.runner.hunt.archive import LocalStore
from tests.support.hunting import step

REPORT = (
    '<testsuite name="cart" timestamp="2026-03-02T10:00:00"><testcase name="pays" time="0.4"/></testsuite>'
)


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    monkeypatch.setattr("flakeboard.runner.hunt.command_adapter.TIME_STAMP_SECONDS", 0)


def test_the_caches_of_known_tools_are_switched_off(checkout):
    gradlew = checkout.folder / "gradlew"
    gradlew.write_text('#!/bin/sh\ntest "$1 $GOFLAGS $TURBO_FORCE" = "--rerun-tasks -count=1 true"')
    gradlew.chmod(0o755)

    assert checkout.adapter("pays", command=("./gradlew", "test")).run(step()).outcome is Outcome.PASSED


@pytest.mark.parametrize(
    "script",
    [f"echo '{REPORT}' > out.xml", f"test -e out.xml || echo '{REPORT}' > out.xml"],
    ids=["put back", "left as it was"],
)
def test_a_restored_report_counts_once(checkout, script):
    adapter = checkout.adapter("pays", command=("sh", "-c", script), reports=("out.xml",))

    found = hunting.hunt(adapter, LocalStore(checkout.environ, "shop"))

    assert (found.finding, found.ruled_out) == ("cannot_tell", None)
    assert sum(tally.runs for tally in found.experiments.values()) == 1
    assert "--rerun-tasks" in found.summary


@pytest.mark.parametrize(
    ("output", "flag"),
    [
        ("> Task :app:test UP-TO-DATE", "--rerun-tasks"),
        ("> Task :app:testDebugUnitTest FROM-CACHE", "--rerun-tasks"),
        ("ok  \texample/cart\t(cached)", "-count=1"),
        ("//cart:cart_test    (cached) PASSED in 0.3s", "--nocache_test_results"),
        ("web:test: cache hit, replaying logs 5e76df02", "--force"),
        ("> nx run web:test  [local cache]", "--skip-nx-cache"),
        (
            "> Task :app:testClasses UP-TO-DATE\n> Task :app:compileTestJava UP-TO-DATE\n> Task :app:test",
            None,
        ),
        ("web:build: cache hit, replaying logs 5e76df02", None),
    ],
)
def test_without_a_report_the_output_tells(checkout, output, flag):
    adapter = checkout.adapter("pays", command=("echo", output))

    result = verify(hunting.experiment_runner(adapter), Recipe(), 2, (), order_matters=False)

    assert result.clean == (0 if flag else 2)
    assert flag in adapter.cache_advice if flag else adapter.cache_advice is None


def test_a_cache_verifies_nothing(checkout):
    checkout.hunt("pays", command=("false",))

    cached = checkout.hunt("pays", "--verify", command=("echo", "> Task :test UP-TO-DATE"), code=3)

    assert "--rerun-tasks" in cached["undecided"]


def test_a_verification_with_no_report_says_what_it_could_not_see(checkout):
    checkout.hunt("pays", command=("false",))

    said = " ".join(checkout.hunt("pays", "--verify", command=("true",))["stderr"].split())

    assert "a build cache restored in silence" in said
    assert "Order and writes to live state were not examined" in said
