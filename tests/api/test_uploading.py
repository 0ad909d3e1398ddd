import gzip
import io
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from flakeboard.store.results import failures
from tests.support.api import ProjectApi
from tests.support.reports import report, sha

REPORT = report({"test_pay": "pass", "test_ship": "fail", "test_gift": "skip", "test_tax": "retry"})


def zipped(**files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(f"{name}.xml", content)
    return buffer.getvalue()


def tarred(content):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        member = tarfile.TarInfo("results/junit.xml")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def send_form(api, **files):
    parts = [("report", (f"{name}.xml", content)) for name, content in files.items()]
    return api.client.post(f"{api.path}/uploads?env=ci", files=parts)


def nothing_is_stored(api):
    return api.client.get("/api/v1/projects").json()["items"] == []


def test_the_first_upload_creates_the_project_and_says_what_was_read(api):
    answer = api.send(REPORT)

    assert answer.status_code == 201
    receipt = answer.json()
    assert (receipt["duplicate"], receipt["tests"], receipt["warnings"]) == (False, 4, [])
    assert receipt["attempts"] == {"passed": 2, "failed": 2, "skipped": 1}
    assert receipt["page"] == f"/projects/shop/runs/{receipt['run']}"
    assert api.tests().keys() == {"test_pay", "test_ship", "test_gift", "test_tax"}


def test_duration_is_the_sum_of_what_is_known_and_otherwise_null(api):
    some = b'<testsuite><testcase name="a" time="1.5"/><testcase name="b"/></testsuite>'
    assert api.send(some).json()["duration"] == 1.5
    assert api.send(b'<testsuite><testcase name="b"/></testsuite>').json()["duration"] is None


def test_sending_it_again_in_any_wrapping_changes_nothing(api):
    first = api.send(REPORT).json()

    again = [api.send(body) for body in (REPORT, gzip.compress(REPORT), zipped(a=REPORT), tarred(REPORT))]
    again += [send_form(api, b=REPORT), api.send(REPORT, ancestors=sha(1), commit="")]

    assert [(answer.status_code, answer.json()) for answer in again] == [
        (200, first | {"duplicate": True})
    ] * 6
    assert api.tests()["test_pay"]["attempts"]["passed"] == 1


def test_the_same_report_with_other_parameters_is_another_upload(api):
    assert [api.send(REPORT, run=key).status_code for key in ("a", "b")] == [201, 201]
    assert api.tests()["test_pay"]["attempts"]["passed"] == 2


def test_the_same_upload_sent_many_times_at_once_is_stored_once(api):
    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(pool.map(lambda _: api.send(REPORT).status_code, range(8)))
    assert statuses == [200] * 7 + [201]


def test_shards_join_one_run_and_a_rerun_is_another(api):
    first = api.run({"test_pay": "pass"}, run="17")
    second = api.run({"test_ship": "fail"}, run="17", run_attempt=1)
    rerun = api.run({"test_ship": "pass"}, run="17", run_attempt=2)
    other_code = api.run({"test_ship": "pass"}, run="17", commit=sha("second"))

    assert first["run"] == second["run"]
    assert len({first["run"], rerun["run"], other_code["run"]}) == 3
    assert api.get(f"/runs/{first['run']}")["attempts"] == {"passed": 1, "failed": 1, "skipped": 0}


def test_a_shard_that_comes_again_from_another_job_is_a_rerun(api):
    sent = [("unit", 1), ("e2e", 2), ("e2e", 3), ("e2e", 3), ("e2e", 4), ("unit", 5)]
    receipts = [
        api.run({f"test_{number}": "pass"}, run="17", shard=shard, job=job)
        for number, (shard, job) in enumerate(sent)
    ]
    assert [receipt["run"] for receipt in receipts] == [1, 1, 2, 2, 3, 2]
    assert [upload["run_attempt"] for upload in api.get("/runs/2")["uploads"]] == [2, 2, 2]


@pytest.mark.parametrize(
    ("stamp", "day"), [("", "02"), ("2026-03-01T09:00:00", "02"), ("2026-03-01T09:00:00Z", "01")]
)
def test_its_end_dates_a_run_that_has_no_other_date(api, stamp, day):
    body = f'<testsuite timestamp="{stamp}"><testcase name="test_pay"/></testsuite>'
    run = api.send(body, ended_at="2026-03-02T09:00:00Z").json()["run"]
    assert api.get(f"/runs/{run}")["uploads"][0]["started_at"] == f"2026-03-{day}T09:00:00Z"
    assert api.send(body).json()["duplicate"]


def test_matrix_legs_that_cannot_be_told_apart_are_warned_of(api):
    api.run({"test_pay": "pass"}, run="17", variant="linux")

    assert api.run({"test_pay": "pass"}, run="17", variant="windows")["warnings"] == []
    assert api.run({"test_ship": "pass"}, run="17", variant="linux")["warnings"] == []
    assert "its own variant" in api.run({"test_pay": "fail"}, run="17", variant="linux")["warnings"][0]


def test_a_dry_run_gives_the_reading_and_writes_nothing(api):
    answer = api.send(REPORT, dry_run="true")

    assert (answer.status_code, answer.json()["tests"], answer.json()["id"]) == (200, 4, None)
    assert nothing_is_stored(api)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (REPORT[:-30], "truncated"), (b"<html><body/></html>", "JUnit")],
    ids=["empty", "truncated", "foreign"],
)
def test_one_bad_file_refuses_the_whole_upload_and_is_named(api, content, cause):
    answer = send_form(api, good=REPORT, bad=content)

    assert (answer.status_code, answer.headers["content-type"]) == (422, "application/problem+json")
    assert "bad.xml" in answer.json()["detail"]
    assert cause in answer.json()["detail"]
    assert nothing_is_stored(api)


def test_an_upload_that_fails_half_way_leaves_nothing_and_can_be_sent_again(api, monkeypatch):
    api.run({"test_old": "pass"})
    with monkeypatch.context() as patch:
        patch.setattr(failures, "add_failures", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            api.send(REPORT)
    assert api.tests().keys() == {"test_old"}

    assert api.send(REPORT).status_code == 201
    assert api.tests()["test_ship"]["attempts"]["failed"] == 1


def test_a_report_with_no_cases_is_accepted_with_a_warning(api):
    answer = api.send(b"<testsuites/>")

    assert (answer.status_code, answer.json()["tests"], len(answer.json()["warnings"])) == (201, 0, 1)
    assert api.tests() == {}


@pytest.mark.parametrize("settings_overrides", [{"max_sent_bytes": 100}])
@pytest.mark.parametrize("body", [lambda: REPORT, lambda: iter([REPORT])], ids=["with length", "chunked"])
def test_a_body_past_the_limit_is_refused_with_the_setting_that_raises_it(api, body):
    answer = api.send(body())

    assert answer.status_code == 413
    assert "FLAKEBOARD_MAX_SENT_BYTES" in answer.json()["detail"]


@pytest.mark.parametrize("settings_overrides", [{"max_files": 1}])
def test_a_form_of_too_many_files_is_past_a_limit(api):
    assert send_form(api, a=REPORT, b=REPORT).status_code == 413


def test_a_form_that_is_cut_short_is_refused(api):
    part = b'--x\r\nContent-Disposition: form-data; name="r"; filename="a.xml"\r\n\r\n'
    body = part + REPORT + b"\r\n" + part[:30]
    headers = {"Content-Type": "multipart/form-data; boundary=x"}

    assert api.client.post(f"{api.path}/uploads?env=ci", content=body, headers=headers).status_code == 422
    assert nothing_is_stored(api)


def test_env_is_never_guessed(api):
    answer = api.send(REPORT, env="")

    assert answer.status_code == 422
    assert "env=ci or env=local" in answer.json()["detail"]


def test_a_misspelt_parameter_is_warned_of(api):
    (warning,) = api.send(REPORT, comit=sha(1)).json()["warnings"]
    assert "Did you mean commit?" in warning


def test_a_project_name_must_be_plain(client):
    answer = ProjectApi(client, "my shop").send(REPORT)
    assert (answer.status_code, "letters, digits" in answer.json()["detail"]) == (422, True)


def test_an_upload_keeps_its_parameters_and_falls_back_on_its_report(api):
    stamped = b'<testsuite hostname="box-7" timestamp="2026-03-01T10:00:00Z"><testcase name="a"/></testsuite>'
    given = {"host": "box-1", "started_at": "2026-03-02T18:30:00+09:00", "trigger": "merge_queue"}

    own = api.get(f"/uploads/{api.send(stamped).json()['id']}")
    told = api.get(f"/uploads/{api.send(stamped, **given).json()['id']}")

    assert (own["host"], own["started_at"], own["commit"]) == ("box-7", "2026-03-01T10:00:00Z", None)
    assert {name: told[name] for name in given} == given


def test_very_long_names_and_odd_characters_are_stored(api):
    names = ["test_" + "é" * 3000 + ending for ending in "ab"]
    api.run(report(dict.fromkeys(names, "fail"), message="☃ \x7f"))

    assert len(api.get("/tests")["items"]) == 2
    assert api.get("/tests", q="\x00")["items"] == []


def test_projects_share_nothing(api, client):
    other = ProjectApi(client, "other")
    api.send(REPORT)

    assert other.send(REPORT).status_code == 201
    assert client.get(f"{other.path}/tests/{api.tests()['test_pay']['id']}").status_code == 404
