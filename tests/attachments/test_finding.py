"""Which files the uploader takes."""

import gzip
import os

import pytest

from flakeboard.client.attachments import find_attachments
from flakeboard.probe.reporting.attachment_paths import paths_in
from flakeboard.probe.reporting.attachments import Attached
from tests.support.attachments import report_naming
from tests.support.checkouts import checkout, write
from tests.support.reports import FIXTURES


@pytest.fixture
def repo(tmp_path):
    return checkout(tmp_path / "repo")


def found(folder, reports):
    """The content of each file that is taken, and the reason for each that is not."""
    for file, content in reports.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    attached = Attached()
    files = find_attachments([(file.name, file) for file in reports], folder, attached)
    taken = {each.path: each.read(attached) for each in files}
    return taken, {path: why for why, paths in attached.left_out.items() for path in paths}


@pytest.mark.parametrize(
    ("output", "paths"),
    [
        ("log [[ATTACHMENT|a b/[chromium] c.png]] [[ATTACHMENT|d]]", ["a b/[chromium] c.png", "d"]),
        ('[[ATTACHMENT|a.png|{"name": "x"}]]\n[[ATTACHMENT|a.png]]', ["a.png"]),
        ("[[ATTACHMENT|cut\n]] [[ATTACHMENT| ]] [[ATTACHMENT|cut [[ATTACHMENT|b]]", ["b"]),
    ],
)
def test_the_paths_in_an_output(output, paths):
    assert paths_in(output) == paths


def test_paths_count_from_the_report_its_package_or_the_checkout(repo):
    write(repo, {"web/out/a": "beside", "a": "not this", "web/b": "package", "c": "top", "api/d": "here"})
    (repo / "link").symlink_to("c")
    paths = {"a": b"beside", "b": b"package", "c": b"top", "d": b"here", "link": b"top", f"{repo}/c": b"top"}

    assert found(repo / "api", {repo / "web/out/junit.xml": report_naming(*paths)}) == (paths, {})


def test_nothing_is_taken_from_outside_the_checkout_and_the_reports_folder(repo, tmp_path):
    write(
        tmp_path, {"private/key": "secret", "repo-other/key": "secret", "out/shot": "mine", "repo/empty": ""}
    )
    (repo / "link").symlink_to(tmp_path / "private/key")
    (tmp_path / "out/folder").symlink_to(tmp_path / "private")
    (repo / "loop").symlink_to("loop")
    os.mkfifo(repo / "pipe")
    outside = ["link", "folder/key", "../private/key", f"{tmp_path}/repo-other/key"]
    reasons = dict.fromkeys(outside, "Only files inside") | {".git/config": "Files in .git"}
    reasons |= dict.fromkeys(["pipe", "empty", "."], "Only regular")
    reasons |= dict.fromkeys(["gone", "loop", "x" * 900], "There is no such file")

    taken, left_out = found(repo, {tmp_path / "out/junit.xml": report_naming("shot", *reasons)})

    assert taken == {"shot": b"mine"}
    assert {path: why[: len(reasons[path])] for path, why in left_out.items()} == reasons


@pytest.mark.parametrize("swapped", ["out/shot", "out"])
def test_a_link_that_takes_a_files_place_after_the_check_is_not_followed(repo, tmp_path, swapped):
    write(tmp_path, {"private/out/shot": "secret", "repo/out/shot": "mine"})
    (repo / "junit.xml").write_bytes(report_naming("out/shot"))
    (file,) = find_attachments([("junit.xml", repo / "junit.xml")], repo, attached := Attached())
    (repo / swapped).rename(repo / "moved")
    (repo / swapped).symlink_to(tmp_path / "private" / swapped)

    assert file.read(attached) is None
    assert "cannot be read" in attached.warnings[0]


def test_one_path_for_two_files_gives_neither(repo):
    write(repo, {"a/shot": "one", "b/shot": "another"})
    reports = {repo / name / "junit.xml": report_naming("shot", test=name) for name in "ab"}

    assert found(repo, reports) == ({}, {"shot": "Reports mean different files by one path."})


@pytest.mark.parametrize(
    "saved",
    [
        gzip.compress(report_naming("shot")),
        report_naming("shot").decode().encode("utf-16"),
        report_naming("shot", around="a line of the log\n" * 10_000),
    ],
    ids=["gzip", "utf-16", "amid long output"],
)
def test_a_report_names_its_files_however_it_is_written(repo, saved):
    write(repo, {"shot": "mine"})

    assert found(repo, {repo / "junit.xml": saved}) == ({"shot": b"mine"}, {})


def test_playwrights_own_report_gives_the_files_of_failed_attempts_only(repo):
    names = ("core-fail", "core-fail-retry2", "core-flaky", "core-expected-failure")
    paths = [f"test-results/a-{name}/error-context.md" for name in names]
    write(repo, dict.fromkeys(paths, "context"))
    report = (FIXTURES / "reports/runners/playwright-include-retries.xml").read_bytes()

    assert set(found(repo, {repo / "junit.xml": report})[0]) == set(paths[:3])
