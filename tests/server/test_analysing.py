import queue
from concurrent.futures import ThreadPoolExecutor

import pytest

from flakeboard.services.analysis import analyst, passes
from flakeboard.services.projects import get_project


@pytest.fixture
def histories(monkeypatch):
    """The history that each pass of the analysis was given."""
    seen, analyse = queue.Queue(), passes.analyse
    monkeypatch.setattr(passes, "analyse", lambda history: seen.put(history) or analyse(history))
    return seen


def test_many_uploads_and_readers_share_one_pass(api, histories):
    for _ in range(5):
        api.run({"test_pay": "pass"})

    with ThreadPoolExecutor(6) as pool:
        counts = set(pool.map(lambda _: api.tests()["test_pay"]["attempts"]["passed"], range(6)))

    assert (counts, histories.qsize()) == ({5}, 1)


def test_an_upload_is_analysed_though_nobody_asks(api, backend, histories):
    with analyst.analysing_in_background(backend):
        api.run({"test_pay": "pass"})
        assert len(histories.get(timeout=120).uploads) == 1
    assert not get_project(backend, "shop").stale


def test_a_new_release_analyses_again_by_its_own_rules(api, backend, histories, monkeypatch):
    api.run({"test_pay": "pass"})
    api.tests()
    histories.get_nowait()
    monkeypatch.setattr(analyst, "__version__", "99.0")

    with analyst.analysing_in_background(backend):
        assert len(histories.get(timeout=120).uploads) == 1


def test_a_crash_in_the_analysis_shows_and_is_retried(api, backend, monkeypatch):
    api.run({"test_pay": "retry"})
    with monkeypatch.context() as patch:
        patch.setattr(passes, "analyse", lambda history: 1 / 0)
        answer = api.client.get(f"{api.path}/tests")

    assert (answer.status_code, answer.headers["retry-after"]) == (503, "5")
    assert "ZeroDivisionError" in get_project(backend, "shop").analysis_error
    assert api.tests()["test_pay"]["verdict"] == "flaky"
    assert get_project(backend, "shop").analysis_error is None
