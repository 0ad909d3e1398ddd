"""`flakeboard run` around a build tool that caches results."""

import pytest

from flakeboard.domain.runners import without_caches
from tests.support.checkouts import call, checkout, laptop

# Like Gradle: it leaves a report that is up to date alone, unless told to run everything.
GRADLEW = """#!/bin/sh
for module in cart mail; do
  if [ "$1" = --rerun-tasks ] || [ $module = cart ] || [ ! -e out/$module.xml ]; then
    mkdir -p out
    echo "<testsuite timestamp='2026-03-02T09:00:00' time='$$'>" > out/$module.xml
    echo "<testcase name='$module'/></testsuite>" >> out/$module.xml
  fi
done
"""
RESTORE = "echo \"<testsuite timestamp='2026-03-02T09:00:00'><testcase name='a'/></testsuite>\" > $$.xml"


@pytest.fixture
def run(tmp_path, receiver):
    repo = checkout(tmp_path / "shop", {"gradlew": GRADLEW, ".gitignore": "*.xml\n"})
    (repo / "gradlew").chmod(0o755)
    return lambda *arguments: call(
        repo, laptop(tmp_path, receiver.url), "run", "--report", "**/*.xml", *arguments
    )


def sent(receiver):
    return [(upload.parameters.get("cached"), sorted(upload.files)) for upload in receiver.uploads]


def test_reports_that_were_up_to_date_are_sent_as_cached(run, receiver):
    run("--", "./gradlew", "test")
    run("--", "./gradlew", "test")
    assert sent(receiver)[1:] == [(None, ["out/cart.xml"]), ("true", ["out/mail.xml"])]


def test_repeat_defeats_the_cache(run, receiver):
    done = run("--repeat", "2", "--", "./gradlew", "test")
    assert sent(receiver) == [(None, ["out/cart.xml", "out/mail.xml"])] * 2
    assert "cannot defeat" not in done.stderr


def test_repeat_says_so_and_stops_where_it_cannot(run, receiver):
    done = run("--repeat", "5", "--", "sh", "-c", RESTORE)
    assert len(receiver.uploads) == 2
    assert "--repeat cannot defeat" in done.stderr
    assert "--nocache_test_results" in done.stderr


@pytest.mark.parametrize(
    ("command", "changed"),
    [
        ("timeout 9 ./gradlew :cart:test", "timeout 9 ./gradlew --rerun-tasks :cart:test"),
        ("bazel --batch test -- //...", "bazel --batch test --nocache_test_results -- //..."),
        ("make test", "make test"),
    ],
)
def test_a_flag_is_added_where_no_variable_would_do(command, changed):
    assert without_caches(command.split(), {})[0] == changed.split()


def test_variables_get_through_any_wrapper():
    assert without_caches(["make", "test"], {"GOFLAGS": "-mod=vendor"})[1] == {
        "GOFLAGS": "-count=1 -mod=vendor",
        "NX_SKIP_NX_CACHE": "true",
        "TURBO_FORCE": "true",
    }
