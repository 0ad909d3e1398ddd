"""Hunts that choose tests by the runner's own flags."""

import os
import shutil
from pathlib import Path

import pytest

from flakeboard.domain.hunts.choosers import chooser_for, maven_flags
from flakeboard.domain.parsed_reports import Outcome
from tests.support.hunting import step
from tests.support.requirements import lacking

GO = """package shop
import "testing"
var unit = "C"
func TestDisplay(t *testing.T) {
    t.Run("in celsius (metric)", func(t *testing.T) { if unit != "C" { t.Errorf("got %s, want C", unit) } })
    t.Run("broken", func(t *testing.T) { t.Fail() })
}
func TestExport(t *testing.T) { t.Run("switches", func(t *testing.T) { unit = "F" }) }
func TestPanics(t *testing.T) { panic("no") }
"""
RUST = """
#[cfg(test)] mod tests {
    #[test] fn a_switches() { std::env::set_var("UNIT", "F"); }
    #[test] fn celsius() { assert!(std::env::var("UNIT").is_err(), "it is in fahrenheit"); }
    #[test] fn celsius_is_broken() { panic!(); }
}
"""


def prepare(checkout, program, files):
    if not shutil.which(program):
        lacking(program, "Install Debian's golang-go and cargo.")
    for name, text in files.items():
        (checkout.folder / name).parent.mkdir(exist_ok=True)
        (checkout.folder / name).write_text(text)
    checkout.environ["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")


def test_go_runs_one_subtest_and_finds_a_seed_for_an_order(checkout):
    prepare(checkout, "go", {"go.mod": "module example.com/shop\ngo 1.18\n", "shop_test.go": GO})
    export, panics = "example.com/shop::TestExport", "example.com/shop::TestPanics"
    command = ("go", "test", "-vet", "off", "./...", "-failfast")
    adapter = checkout.adapter("shop::TestDisplay/in celsius (metric)", command=command)

    assert adapter.run(step()).outcome is Outcome.PASSED
    polluted = adapter.execute(step(export))
    assert (polluted.trial.outcome, polluted.trial.ran) == (Outcome.FAILED, (export,))
    assert "got F, want C" in polluted.message
    assert "got F, want C" in checkout.run(adapter.plain_command(step(export).recipe)).stdout
    assert (adapter.run(step(panics)).outcome, adapter.left_out) == (None, {panics})


def test_cargo_runs_one_test_by_its_exact_name(checkout):
    manifest = '[package]\nname = "my-shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
    prepare(checkout, "cargo", {"Cargo.toml": manifest, "src/lib.rs": RUST})
    command = ("cargo", "test", "-q", "--", "--test-threads=1")
    adapter = checkout.adapter("my-shop::tests::celsius", command=command)

    assert adapter.run(step()).outcome is Outcome.PASSED
    polluted = adapter.execute(step("my_shop::tests::a_switches"))
    assert (polluted.trial.outcome, len(adapter.suite.tests)) == (Outcome.FAILED, 3)
    assert "it is in fahrenheit" in polluted.message


@pytest.mark.parametrize(
    ("given", "chosen"),
    [
        ("go test", "go test p OURS"),
        (
            "env A=1 go test -race -tags db ./a ./b -update -args -x",
            "env A=1 go test -race -tags db p -update OURS -args -x",
        ),
        ("gotestsum --junitfile out.xml -- -short ./...", "go test -short p OURS"),
    ],
)
def test_go_keeps_its_flags_and_loses_its_other_packages(given, chosen):
    command = chooser_for(given.split()).command(["p::TestA"], 7, plain=True)
    assert " ".join(command) == chosen.replace("OURS", "-run=^TestA$ -count=1 -shuffle=7")


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        (
            "        PASS [   0.004s] (1/2) shop::api pays\n        FAIL [   0.004s] (2/2) shop pays",
            Outcome.PASSED,
        ),
        ("  TRY 1 FAIL [   0.004s] shop::api pays\n  TRY 2 PASS [   0.004s] shop::api pays", Outcome.FAILED),
        ("     Summary [   0.000s] 0 tests run: 0 passed, 3 skipped", None),
    ],
)
def test_nextest_is_read_by_its_status_lines(output, outcome):
    chooser, test = chooser_for(["cargo", "+stable", "nextest", "run"]), "shop::api::pays"
    assert "test(=pays)" in chooser.command([test], None)[-1]
    assert chooser.read(output, [test]).outcomes.get(test) is outcome


@pytest.mark.parametrize(
    ("command", "test", "first"),
    [
        ("./mvnw test", "com.shop.CartTest::adds(int)[2]", ["-Dtest=com.shop.CartTest#adds"]),
        ("mvn test -Dtest=Cart*", "com.shop.CartTest::adds", []),
        ("mvn verify", "com.shop.CartIT::adds", []),
        ("mvn test", "com.shop.CartTest::adds an item", []),
        ("gradle test", "com.shop.CartTest::adds", []),
    ],
)
def test_maven_is_told_the_test_where_that_is_safe(command, test, first):
    assert maven_flags(command.split(), test)[:1] == first
