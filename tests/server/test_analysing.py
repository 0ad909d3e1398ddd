import io
import queue
from concurrent.futures import ThreadPoolExecutor

import pytest

from flakeboard.services.analysis import passes
from flakeboard.services.backups import back_up, restore
from flakeboard.services.cases.edits import CaseEditor
from flakeboard.services.projects import get_project
from flakeboard.services.removal import delete_run
from flakeboard.store.results import tests
from flakeboard.store.triage import cases
from tests.support.cases import Triage


@pytest.fixture
def histories(monkeypatch):
    """The history that each pass of the analysis was given."""
    seen, analyse = queue.Queue(), passes.AnalysisPass
    monkeypatch.setattr(
        passes, "AnalysisPass", lambda history, cache: seen.put(history) or analyse(history, cache)
    )
    return seen


def before_next(monkeypatch, step, action):
    """Does something once, in the middle of a pass."""
    original = getattr(passes, step)

    def interrupted(*arguments):
        monkeypatch.setattr(passes, step, original)
        action()
        return original(*arguments)

    monkeypatch.setattr(passes, step, interrupted)


def test_many_uploads_and_readers_share_one_pass(api, histories):
    for _ in range(5):
        api.run({"test_pay": "pass"})

    with ThreadPoolExecutor(6) as pool:
        counts = set(pool.map(lambda _: api.tests()["test_pay"]["attempts"]["passed"], range(6)))

    assert (counts, histories.qsize()) == ({5}, 1)


def test_a_crash_in_the_analysis_shows_and_is_retried(api, backend, monkeypatch):
    api.run({"test_pay": "retry"})
    with monkeypatch.context() as patch:
        patch.setattr(passes, "AnalysisPass", lambda *_: 1 / 0)
        answer = api.client.get(f"{api.path}/tests")

    assert (answer.status_code, answer.headers["retry-after"]) == (503, "5")
    assert "ZeroDivisionError" in get_project(backend, "shop").analysis_error
    assert api.tests()["test_pay"]["verdict"] == "flaky"
    assert get_project(backend, "shop").analysis_error is None


@pytest.mark.parametrize("step", ["AnalysisPass", "plan_cases"])
def test_a_read_during_which_a_backup_is_restored_gets_its_verdicts(api, backend, monkeypatch, step):
    api.run({"test_pay": "retry"})
    backup = io.BytesIO()
    back_up(backend.settings, backup)
    for _ in range(3):
        api.run({"test_later": "fail"})
    backup.seek(0)
    before_next(monkeypatch, step, lambda: restore(backend.settings, backup, replace=True))

    assert {name: test["verdict"] for name, test in api.tests().items()} == {"test_pay": "flaky"}


@pytest.mark.parametrize("step", ["AnalysisPass", "plan_cases"])
def test_a_pass_during_which_a_run_is_deleted_saves_nothing_of_it(api, backend, monkeypatch, step):
    api.run({"test_pay": "pass"})
    api.run({"test_pay": "pass", "test_gone": "retry"})
    before_next(monkeypatch, step, lambda: delete_run(backend, get_project(backend, "shop"), 2))

    assert (list(api.tests()), api.get("/cases")["items"]) == (["test_pay"], [])


def test_a_case_that_is_edited_during_a_pass_keeps_the_edit_and_follows_the_pass(api, backend, monkeypatch):
    triage = Triage(api)
    case = triage.flake()["id"]
    triage.runs("f")
    editor = CaseEditor(backend, get_project(backend, "shop"), "payments")
    before_next(monkeypatch, "plan_cases", lambda: editor.link(case, "https://tracker.example/1"))

    api.tests()

    with backend.database.read() as tx:
        after = cases.get_case(tx, editor.project.id, case)
    assert [link.url for link in after.links] == ["https://tracker.example/1"]
    assert after.summary.recent_ci == "pfpfpfpfpff"


def test_a_pass_reads_no_name_of_a_test_that_only_passes(api, backend, monkeypatch):
    for outcome in ("pass", "retry", "pass"):
        api.run({"test_pay": outcome} | {f"test_{number}": "pass" for number in range(20)})
    read, get_names = [], tests.get_names

    def recording(tx, test_ids):
        names = get_names(tx, test_ids)
        read.extend(each.name for each in names.values())
        return names

    monkeypatch.setattr(tests, "get_names", recording)

    passes.catch_up(backend, get_project(backend, "shop"))

    assert read == ["test_pay"]


def test_all_the_tests_that_an_outage_hit_are_kept_up_to_date(api):
    names = [f"test_{number}" for number in range(30)]
    for outcome in ("pass", "pass", "pass", "pass", "fail", "pass"):
        api.run(dict.fromkeys(names, outcome))
    api.tests()

    api.run(dict.fromkeys(names, "pass"))

    reason = "Passed 6 times. Failed only where it does not count: once in outages."
    assert [test["reason"] for test in api.tests().values()] == [reason] * len(names)
