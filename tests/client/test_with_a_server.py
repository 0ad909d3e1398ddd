"""The commands against a real server: what the two must agree on."""

import gzip
import json
import sys
import zipfile

import pytest

from tests.support.checkouts import call, checkout, laptop, spooled, write
from tests.support.servers import serving

PASS = '<testsuite name="cart"><testcase classname="cart" name="{}"/></testsuite>'
FAIL = '<testsuite name="cart"><testcase classname="cart" name="{}"><failure/></testcase></testsuite>'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with serving(folder, FLAKEBOARD_DATABASE_URL=f"sqlite:///{folder}/test.db") as started:
        yield started


@pytest.fixture
def repo(tmp_path):
    return checkout(tmp_path / tmp_path.name)


@pytest.fixture
def upload(tmp_path, repo, server):
    def upload(*arguments, **variables):
        done = call(repo, laptop(tmp_path, server.url, **variables), "upload", "--json", *arguments)
        answer = json.loads(done.stdout)
        return {**answer, **answer["uploads"][0], "code": done.returncode}

    return upload


def test_sending_again_changes_nothing_even_with_new_reports_lying_beside(upload, repo):
    write(repo, {"first.xml": PASS.format("total")})
    first = upload("first.xml")
    write(repo, {"second.xml": FAIL.format("total")})
    again = upload("first.xml")
    assert (first["status"], again["status"], again["link"]) == ("stored", "duplicate", first["link"])


def test_passes_and_failures_on_one_dirty_tree_are_a_new_finding_once(upload, repo):
    write(
        repo, {"code.py": "uncommitted", "pass.xml": PASS.format("total"), "fail.xml": FAIL.format("total")}
    )
    answers = [upload(report, "--run", run) for run, report in enumerate(["fail.xml", "pass.xml"] * 3)]
    found = [(item["name"], item["kind"]) for answer in answers for item in answer["findings"]["items"]]
    assert found == [("total", "flaky")]


def test_a_jobs_shards_are_one_run_and_a_rerun_of_one_is_another(upload, repo):
    write(repo, {"1.xml": PASS.format("total"), "2.xml": PASS.format("tax")})
    job = {"GITHUB_ACTIONS": "true", "GITHUB_RUN_ID": "7", "GITHUB_JOB": "test"}
    runs = [
        upload(f"{shard}.xml", "--shard", shard, **job, GITHUB_RUN_ATTEMPT=attempt)["receipt"]["run"]
        for shard, attempt in ("11", "21", "22")
    ]
    assert runs[0] == runs[1] != runs[2]


def test_archives_and_very_many_files_go_in_one_upload(upload, repo):
    write(repo, {f"out/{n}.xml": PASS.format(n) for n in range(1200)})
    (repo / "out/packed.xml.gz").write_bytes(gzip.compress(PASS.format("packed").encode()))
    with zipfile.ZipFile(repo / "more.zip", "w") as archive:
        archive.writestr("zipped.xml", PASS.format("zipped"))
    assert upload("out", "more.zip")["receipt"]["tests"] == 1202


@pytest.mark.parametrize("content", ["", PASS[:-3], "<html/>"])
def test_a_bad_file_is_named_and_nothing_is_stored_or_spooled(upload, repo, server, tmp_path, content):
    write(repo, {"out/good.xml": PASS.format("total"), "out/größe.xml": content})
    answer = upload("out")
    assert (answer["code"], answer["status"], spooled(tmp_path)) == (1, "refused", [])
    assert "out/größe.xml" in answer["problem"]
    assert server.client.get(f"/api/v1/projects/{repo.name}/tests").status_code == 404


def test_executions_with_the_very_same_report_all_count(tmp_path, repo, server):
    script = f"open('r.xml', 'w').write({PASS.format('total')!r})"
    environ = laptop(tmp_path, server.url, GITLAB_CI="true", CI_PIPELINE_ID="7")
    for _ in range(2):
        call(repo, environ, "run", "--repeat=2", "--report=r.xml", "--", sys.executable, "-c", script)
    [test] = server.client.get(f"/api/v1/projects/{repo.name}/tests").json()["items"]
    assert test["attempts"]["passed"] == 4
