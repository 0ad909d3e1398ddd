"""A pass that builds on the one before gives exactly what a full pass gives, and reads only what is new."""

import contextlib
import random
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flakeboard.domain.analysis.cache import AnalysisCache
from flakeboard.domain.analysis.project import analyse
from flakeboard.domain.errors import FlakeboardError
from flakeboard.domain.hazards.search import find_hazards, with_hazards
from flakeboard.domain.origin import Env, Origin
from flakeboard.domain.renames.turnover import suggest_renames
from flakeboard.services.analysis import loading
from flakeboard.services.analysis.loading import KeptHistories
from flakeboard.services.analysis.passes import catch_up
from flakeboard.services.backups import back_up, restore
from flakeboard.services.ingest import ingest
from flakeboard.services.projects import change_settings, get_project
from flakeboard.services.removal import delete_run
from flakeboard.services.renames import join_tests
from flakeboard.services.runs import correct_uploads, mark_outage
from flakeboard.store import analyses, assessments
from flakeboard.store.results import tests
from flakeboard.store.triage import cases
from tests.analysis.test_invariance import DID, FACTS, busy_month
from tests.support.histories import START, Did, Story, history_of, in_shards, sha, steady
from tests.support.reports import report

RECORDS = {1: '{"v":1}', 2: '{"v":1,"written":["~/state"]}', 3: '{"v":1,"leaked":["$TZ"]}'}


def probed(history, rng):
    def records(attempts):
        return np.array([rng.choice([1, 2, 3]) if test % 7 == 1 else 1 for test in attempts.test], np.int32)

    attempts = {key: replace(each, observation=records(each)) for key, each in history.attempts.items()}
    return replace(history, attempts=attempts, observations=RECORDS)


def everything(history, cache):
    analysis = analyse(history, cache)
    analysis = with_hazards(analysis, find_hazards(analysis.timeline, ()))
    tallies = analysis.tallies
    found = (
        analysis.assessments,
        analysis.overview,
        [column.tolist() for column in (tallies.test, tallies.counts, tallies.cached)],
        analysis.slowdown.tobytes(),
        analysis.executions(list(history.names)[::3]),
        suggest_renames(analysis.timeline),
    )
    cache.end_pass()
    return found


def windows(uploads, rng, steps):
    """Mostly runs arrive in order and old ones leave. Now and then an upload is late, deleted or ruled on."""
    waiting, window = sorted(uploads, key=lambda upload: upload.at), []
    for _ in range(steps):
        for _ in range(min(len(waiting), rng.randint(0, 2 * len(uploads) // steps + 1))):
            window.append(waiting.pop(0 if rng.random() < 0.9 else rng.randrange(min(len(waiting), 12))))
        chance = rng.random()
        if window and chance < 0.4:
            oldest = sorted(each.at for each in window)[: rng.randint(1, len(window) // 4 + 1)][-1]
            window = [each for each in window if each.at > oldest]
        elif window and chance < 0.5:
            window.pop(rng.randrange(len(window)))
        elif window and chance < 0.6:
            place = rng.randrange(len(window))
            window[place] = replace(window[place], marked_outage=rng.choice([True, False]))
        yield list(window)


def check_every_step(whole, rng, steps):
    cache = AnalysisCache()
    for uploads in windows(whole.uploads, rng, steps):
        cached = {each.id: whole.cached[each.id] for each in uploads if each.id in whole.cached}
        history = replace(whole, uploads=uploads, cached=cached)
        assert everything(history, cache) == everything(history, AnalysisCache())


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.dictionaries(st.sampled_from("xyz"), DID | st.just(Did("c"))), FACTS), max_size=25),
    st.integers(1, 3),
    st.integers(0, 1000),
)
def test_any_history_is_judged_as_by_a_full_pass(runs, shards, seed):
    story, rng = Story(), random.Random(seed)
    for results, facts in runs:
        story.run(results, **facts)
    check_every_step(probed(history_of(in_shards(story.parts, shards)), rng), rng, steps=8)


def changing_month(seed):
    """With tests that are renamed, deleted, cached, nightly, or named anew in each run."""
    parts = busy_month(seed)
    for n, part in enumerate(parts):
        more = {f"test_pays_{'twice' if n < 60 else 'twice_over'}": "p", f"once_{n}": "pf"[n % 9 == 0]}
        more |= {"gone": "p"} if n < 50 else {"restored": "cp"[n % 5 == 0]}
        more |= {"nightly": "pf"[n == 20]} if n % 10 == 0 else {}
        parts[n] = replace(part, results=(*part.results, *((name, Did(did)) for name, did in more.items())))
    return parts


@pytest.mark.parametrize("seed", range(4))
def test_a_busy_month_is_judged_as_by_a_full_pass(seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr("flakeboard.domain.analysis.series.ATTEMPTS_KEPT", 500)
    rng = random.Random(seed)
    check_every_step(probed(history_of(in_shards(changing_month(seed), seed + 1)), rng), rng, steps=20)


class Watched(Mapping):
    def __init__(self, attempts):
        self.attempts, self.read = attempts, set()

    def __getitem__(self, upload):
        self.read.add(upload)
        return self.attempts[upload]

    def __iter__(self):
        return iter(self.attempts)

    def __len__(self):
        return len(self.attempts)


def test_a_pass_opens_no_more_uploads_as_the_history_grows():
    def opened(runs):
        story, rng = Story(), random.Random(1)
        for n in range(runs + 1):
            results = {
                "flaky": rng.choice(["p", "p", "fp"]),
                "steady": "p",
                f"once_{n}": "p",
                "restored": "c",
            }
            results |= {"gone": "p"} if n < runs // 2 else {}
            story.run(results, env=Env.LOCAL if n % 4 == 0 else Env.CI)
        whole, cache = story.history(), AnalysisCache()
        attempts = Watched(whole.attempts)
        for uploads in (whole.uploads[:-1], whole.uploads[1:]):
            attempts.read.clear()
            suggest_renames(analyse(replace(whole, uploads=uploads, attempts=attempts), cache).timeline)
        return len(attempts.read)

    assert max(opened(80), opened(800)) < 30


def stored(backend):
    with backend.database.read() as tx:
        tallies, last = analyses.last_tallies(tx, 1), analyses.last_analysis(tx, 1)
        ids = tallies.test.tolist()
        return (
            last.window,
            last.overview,
            (ids, tallies.counts.tolist()),
            assessments.get_assessments(tx, ids),
            tests.get_tests(tx, ids),
            analyses.last_suggested_renames(tx, 1),
            [(case.id, case.stage, case.summary) for case in cases.unmerged_cases(tx, 1)],
        )


@pytest.mark.parametrize(
    ("seed", "settings_overrides"), [(1, {}), (2, {"max_analysed_attempts": 150})], ids=["whole", "capped"]
)
def test_whatever_happens_to_a_project_is_stored_as_by_a_full_pass(backend, seed, monkeypatch):
    monkeypatch.setattr("flakeboard.services.analysis.loading.UNPACKED_ATTEMPTS", 50)
    rng, sent = random.Random(seed), []

    def upload(run):
        shard, down = rng.randrange(2), rng.random() < 0.1
        names = [f"test_{shard}_{n}" for n in range(5)] + [f"test_{shard}_{'old' if run < 15 else 'new'}"]
        outcomes = dict.fromkeys(names, "fail" if down else "pass")
        outcomes[names[0]] = rng.choice(["pass", "pass", "fail", "retry", "skip"])
        at = START + timedelta(hours=8 * run, minutes=rng.randrange(90))
        env = Env.LOCAL if run % 4 == 0 else Env.CI
        origin = Origin(env, sha(run // 2), branch="main", run=str(run), shard=str(len(sent)), started_at=at)
        body = BytesIO(report(outcomes, message=rng.choice(["KeyError: cart", "OSError: busy"])))
        sent.append(ingest(backend, "shop", origin, [("junit.xml", body)]))

    upload(0)
    project, backup = get_project(backend, "shop"), BytesIO()
    edits = [
        lambda: mark_outage(backend, project, rng.choice(sent).upload, rng.choice([True, False, None])),
        lambda: delete_run(backend, project, rng.choice(sent).run),
        lambda: correct_uploads(backend, project, {rng.choice(sent).upload: {"env": "local"}}),
        lambda: join_tests(backend, project, old=rng.randint(1, 12), new=rng.randint(1, 14)),
        lambda: change_settings(backend, project, window_days=rng.choice([3, 5, 30])),
        lambda: restore(backend.settings, BytesIO(backup.getvalue()), replace=True),  # so ids are used again
    ]
    for step in range(1, 36):
        for _ in range(rng.randint(1, 3)):
            upload(step if rng.random() < 0.8 else rng.randrange(step))
        if step == 12:
            back_up(backend.settings, backup)
        if step % 3 == 0:
            with contextlib.suppress(FlakeboardError):  # it may name what is gone
                edits[(step // 3 - 1) % len(edits)]()
            for _ in range(15 if step == 18 else 0):  # more than the restore took away
                upload(step)
        catch_up(backend, project)
        incremental = stored(backend)

        with backend.write(project, reanalyse=True):
            pass
        catch_up(replace(backend, histories=KeptHistories()), project)

        assert stored(backend) == incremental


def test_a_ruling_or_a_deletion_does_not_make_a_pass_read_the_older_uploads_again(api, backend, monkeypatch):
    sent = [api.run({"test_pay": "retry" if n % 5 == 0 else "pass"}) for n in range(20)]
    api.tests()
    project, read = get_project(backend, "shop"), []
    monkeypatch.setattr(loading, "unpack_lean", read.append)

    mark_outage(backend, project, sent[-5]["id"], True)
    delete_run(backend, project, sent[-1]["run"])

    assert (api.tests()["test_pay"]["flake_rate"]["failures"], api.get()["ci_runs"], read) == (3, 19, [])


def test_a_first_failure_opens_only_the_shards_that_hold_its_test():
    story = Story()
    for run in range(50):
        for shard in range(8):
            failing = {"shard_3_0": "f"} if (run, shard) == (49, 3) else {}
            story.run(steady(20, prefix=f"shard_{shard}") | failing, shard_of=run, commit=run)
    whole, cache = story.history(), AnalysisCache()
    attempts = Watched(whole.attempts)
    analyse(replace(whole, uploads=whole.uploads[:-8], attempts=attempts), cache)
    attempts.read.clear()

    (assessment,) = analyse(replace(whole, attempts=attempts), cache).assessments.values()

    assert assessment.recent_ci == "p" * 29 + "f"
    assert len(attempts.read) < len(whole.uploads) / 2
