"""The gate answers before a pass has ended, and only where its answer is that of the whole pass."""

import random
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from threading import Event

import numpy as np
import pytest

from flakeboard.domain.analysis.project import AnalysisPass
from flakeboard.domain.errors import UnavailableError
from flakeboard.domain.hazards.search import find_hazards
from flakeboard.domain.origin import Env
from flakeboard.domain.quarantine.early_verdicts import early_verdicts
from flakeboard.domain.records import Finding
from flakeboard.services.analysis import passes
from flakeboard.services.analysis.loading import KeptHistories
from flakeboard.services.analysis.scheduler import Scheduler
from flakeboard.services.projects import get_project
from tests.support.cases import DIAGNOSIS
from tests.support.databases import sqlite_only
from tests.support.histories import Did, Story
from tests.support.reports import sha

STEADY = {f"test_{number}": "pass" for number in range(12)}


def judged(api, upload):
    return api.client.post(f"{api.path}/uploads/{upload}/judgement").json()


@pytest.fixture
def send(api, backend, monkeypatch):
    """Sends a run and analyses it. Gives the gate's answer in mid-pass, or None, and that after the pass."""
    monkeypatch.setattr(passes, "EARLY_FROM_ATTEMPTS", 0)
    finish = AnalysisPass.finish

    def send(outcomes, **parameters):
        upload, early = api.run(STEADY | outcomes, **parameters)["id"], [None]

        def ask_first(begun):
            project = get_project(backend, "shop")
            if project.has_analysed(project.data_version, upload):
                early.append(judged(api, upload))
            return finish(begun)

        with monkeypatch.context() as patch:
            patch.setattr(AnalysisPass, "finish", ask_first)
            api.tests()
        return early[-1], judged(api, upload)

    return send


def with_known_flake(send):
    for outcome in ("retry", "pass", "retry", "pass", "pass"):
        send({"test_pay": outcome, "test_mail": "pass"})


def test_an_early_answer_is_that_of_the_whole_pass(api, backend, send):
    rng, answers = random.Random(3), []
    with_known_flake(send)
    terms = {
        "reason": "It flakes.",
        "owner": "payments",
        "expires_at": str(backend.now() + timedelta(days=7)),
    }
    api.client.put(
        f"{api.path}/tests/{api.tests()['test_pay']['id']}/quarantine",
        json=terms,
    ).raise_for_status()
    for number in range(45):
        outcomes = {
            "test_pay": rng.choice(["pass", "pass", "fail", "retry"]),
            "test_mail": "fail" if 25 <= number < 33 or rng.random() < 0.1 else "pass",
        }
        if rng.random() < 0.1:
            outcomes |= dict.fromkeys(STEADY, "fail")
        where = {"branch": "feature", "pull_request": 7} if rng.random() < 0.3 else {}
        answers.append(send(outcomes, commit=sha((number // 2, where)), **where))

    early = [(first, last) for first, last in answers if first]
    assert [first for first, _ in early] == [last for _, last in early]
    for fact in ("excused", "outage", "retried"):
        assert any(first[fact] for first, _ in early)
    assert any(first["failed"] > first["excused"] for first, _ in early)


@sqlite_only
def test_a_new_flake_waits_for_its_case_even_if_a_passing_rerun_proves_it(send):
    with_known_flake(send)
    failed, _ = send({"test_pay": "pass", "test_mail": "fail"}, commit=sha("second"))
    send({"test_pay": "pass", "test_mail": "pass"}, commit=sha("third"))
    send({"test_pay": "pass", "test_mail": "pass"}, commit=sha("fourth"))

    rerun, _ = send({"test_pay": "pass", "test_mail": "pass"}, commit=sha("second"))

    assert (failed["failed"], rerun) == (1, None)


@sqlite_only
def test_a_failure_under_a_claimed_fix_waits_for_its_verification(api, send):
    with_known_flake(send)
    claim = DIAGNOSIS | {"stage": "verifying", "fix_commit": sha("fix")}
    api.client.patch(f"{api.path}/cases/1", json=claim).raise_for_status()

    assert send({"test_pay": "fail"}, commit=sha("fix"))[0] is None


@sqlite_only
def test_an_upload_that_is_older_than_the_window_waits(send):
    with_known_flake(send)

    assert send({"test_pay": "fail"}, started_at="2025-01-01T00:00:00Z")[0] is None


@sqlite_only
def test_there_are_no_early_verdicts_without_a_stored_analysis(backend, send):
    with_known_flake(send)
    with backend.database.write() as tx:
        tx.exec_driver_sql("DELETE FROM analyses")

    assert send({"test_pay": "fail"})[0] is None


@sqlite_only
def test_an_older_pass_in_another_process_does_not_erase_early_verdicts(api, backend, send, monkeypatch):
    with_known_flake(send)
    finish, answers = AnalysisPass.finish, []

    def overtaken(begun):
        monkeypatch.setattr(AnalysisPass, "finish", lambda _: 1 / 0)
        answers.append(api.run(dict.fromkeys(STEADY, "fail"))["id"])
        with pytest.raises(UnavailableError):
            passes.analyse_unless_taken(backend, project)
        return finish(begun)

    api.run(STEADY | {"test_pay": "pass"})
    project = get_project(backend, "shop")
    monkeypatch.setattr(AnalysisPass, "finish", overtaken)
    passes.analyse_unless_taken(replace(backend, histories=KeptHistories()), project)

    assert judged(api, *answers)["outage"]


@sqlite_only
def test_a_small_project_has_no_early_verdicts(send, monkeypatch):
    with_known_flake(send)
    assert send({"test_pay": "pass"})[0]
    monkeypatch.setattr(passes, "EARLY_FROM_ATTEMPTS", 1000)

    assert send({"test_pay": "pass"})[0] is None


@sqlite_only
@pytest.mark.usefixtures("database_url")  # a scheduler may outlast its test by a moment
def test_the_gate_and_the_summary_answer_while_other_readers_wait(api, backend, send, monkeypatch):
    with_known_flake(send)
    may_finish, finish = Event(), AnalysisPass.finish
    monkeypatch.setattr(AnalysisPass, "finish", lambda begun: may_finish.wait(120) and finish(begun))
    upload = api.run(STEADY | {"test_pay": "fail"})["id"]
    project = get_project(backend, "shop")
    with closing(Scheduler(backend)) as scheduler:
        backend.when_analysed = scheduler.when_analysed
        others = [scheduler.when_analysed(project), scheduler.when_analysed(project, upload=1)]

        assert judged(api, upload)["groups"]["known_flaky"] == 1
        assert api.get("/findings/new", since_upload=upload, complete=False)["items"] == []
        assert [reader.done() for reader in others] == [False, False]
        may_finish.set()
        assert [reader.result(120).stale for reader in others] == [False, False]


@pytest.mark.parametrize(
    ("branch", "is_known", "is_early"),
    [("main", True, True), ("main", False, False), ("feature", True, False)],
)
@pytest.mark.parametrize("kind", ["writes_live_state", "hollow"])
def test_what_is_green_but_wrong_is_old_only_once_merged_code_has_shown_it(kind, branch, is_known, is_early):
    story = Story().run({"other": "p"}, branch="main", default_branch="main")
    for _ in range(12):
        story.run({"subject": Did(assertions=3)}, env=Env.LOCAL, branch=branch)
        story.run({"subject": Did(assertions=0 if kind == "hollow" else 3)}, branch=branch)
    history = story.history()
    if kind != "hollow":
        attempts = {
            key: replace(each, observation=np.full(len(each), key > 1, np.int32))
            for key, each in history.attempts.items()
        }
        history = replace(history, attempts=attempts, observations={1: '{"v":1,"written":["~/state"]}'})
    begun = AnalysisPass(history)
    hazards = find_hazards(begun.timeline, ())
    [test] = hazards or begun.hollow_passes()
    known = [Finding(test, kind, "ci" if kind == "hollow" else "", "")] * is_known

    early = early_verdicts(begun, hazards, history.uploads[-2].id, known, [])

    assert (early is not None) == is_early
