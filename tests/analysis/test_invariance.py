"""Neither the order of arrival nor the division into shards may change a result."""

import random
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flakeboard.domain.analysis.project import analyse
from flakeboard.domain.origin import Env, Trigger
from flakeboard.store.results.packing import pack_attempts, unpack_attempts, unpack_lean
from tests.support.histories import START, Did, Findings, Story, history_of, in_shards, steady

quick = settings(derandomize=True, deadline=None, database=None, max_examples=40)

FACTS = st.fixed_dictionaries(
    {
        "env": st.sampled_from(Env),
        "commit": st.sampled_from([None, *"abcdef"]),
        "branch": st.sampled_from([None, "main", "main", "work", "other"]),
        "dirty": st.sampled_from([None, False, False, True]),
        "tree": st.sampled_from([None, None, "t"]),
        "trigger": st.sampled_from([None, None, None, *Trigger]),
        "pull_request": st.sampled_from([None, None, 1]),
        "ancestors": st.lists(st.sampled_from("abcdef"), max_size=2),
        "variant": st.sampled_from([None, "windows"]),
        "host": st.sampled_from([None, "one", "two"]),
        # Few enough to make ties common.
        "started_at": st.integers(0, 6).map(lambda n: START + timedelta(hours=17 * n)),
    }
)
DID = st.builds(
    Did,
    attempts=st.sampled_from(["p", "p", "f", "f", "s", "fp", "ff", "fs"]),
    seconds=st.sampled_from([None, 0, 0.25, 4]),
    message=st.sampled_from([None, "timeout"]),
    assertions=st.integers(-1, 2),
    variant=st.sampled_from([None, None, "webkit"]),
)
RUNS = st.lists(st.tuples(st.dictionaries(st.sampled_from("xyz"), DID), FACTS), max_size=25)


def told(parts):
    """All that the analysis says, with names in place of ids."""
    findings = Findings(history_of(parts))
    texts = findings.history.signatures
    tests = {
        name: replace(
            findings[name],
            failures=[
                (each.variant, texts[each.signature], each.standing) for each in findings[name].failures
            ],
            clues=[
                replace(each, uploads=(), tests=findings.names(each.tests)) for each in findings[name].clues
            ],
            divergences=[replace(each, uploads=()) for each in findings[name].divergences],
            counted=len(findings[name].counted.red),
        )
        for name in findings.ids
    }
    runs_lost = len({outage.run for outage in findings.overview.outages})
    days = [
        replace(
            day,
            flaky_run_ids=len(day.flaky_run_ids),
            red_run_ids=len(day.red_run_ids),
            lost=len(day.lost.runs),
        )
        for day in findings.overview.days
    ]
    return tests, replace(findings.overview, outages=runs_lost, days=days)


def busy_month(seed):
    """Has something for most rules to find: flakes with clues, an outage, a regression and divergences."""
    rng = random.Random(seed)
    story = Story(every=timedelta(hours=5))
    for n in range(90):
        local, fault, slow = n % 4 == 3, rng.random() < 0.15, rng.random() < 0.2
        host = "laptop" if local else f"runner-{rng.randrange(3)}"
        chances = {
            "random": 0.2,
            "host": 0.7 * (host == "runner-1"),
            "load": 0.8 * slow,
            "regressed": 40 < n < 50,
        }
        chances |= {"one": fault, "other": fault, **steady(30, 0)}
        seconds = 0.5 if slow else 0.125
        results = {name: Did("fp"[rng.random() >= chance], seconds) for name, chance in chances.items()}
        results |= {"hollow": Did(seconds=0 if local else 16 * seconds), "skipped": Did("ps"[local], None)}
        if n == 20:
            results |= steady(24, Did("f", message="connection refused"))
        story.run(results, env=list(Env)[local], host=host, commit=n // 2)
    return story.parts


@quick
@given(RUNS, st.integers(1, 3), st.randoms(use_true_random=False))
def test_any_dated_history_is_judged_alike_however_it_arrives(runs, shards, rng):
    story = Story()
    for results, facts in runs:
        story.run(results, **facts)
    parts = in_shards(story.parts, shards)
    rng.shuffle(parts)
    assert told(parts) == told(story.parts)


@settings(quick, max_examples=6)
@given(st.integers(0, 1000), st.integers(1, 4))
def test_a_busy_month_is_judged_alike_however_it_arrives(seed, shards):
    whole = busy_month(seed)
    parts = in_shards(whole, shards)
    random.Random(seed).shuffle(parts)
    tests, overview = told(whole)
    assert told(parts) == (tests, overview)
    assert overview.outages == 1
    assert any(test.clues for test in tests.values())
    assert any(test.divergences for test in tests.values())


@pytest.mark.parametrize("batch_attempts", [1, 100])
def test_a_busy_month_is_judged_alike_however_much_is_read_at_once(batch_attempts, monkeypatch):
    parts = in_shards(busy_month(1), 3)
    all_at_once = told(parts)

    monkeypatch.setattr("flakeboard.domain.analysis.cache.BATCH_ATTEMPTS", batch_attempts)
    monkeypatch.setattr("flakeboard.domain.analysis.series.ATTEMPTS_AT_ONCE", batch_attempts)
    monkeypatch.setattr("flakeboard.domain.analysis.series.ATTEMPTS_KEPT", 10 * batch_attempts)

    assert told(parts) == all_at_once


def test_a_busy_month_is_judged_alike_from_narrow_columns():
    history = history_of(in_shards(busy_month(1), 3))
    packs = {upload: pack_attempts(attempts) for upload, attempts in history.attempts.items()}

    whole, lean = (
        analyse(replace(history, attempts={upload: unpack(pack) for upload, pack in packs.items()}))
        for unpack in (unpack_attempts, unpack_lean)
    )

    assert (lean.assessments, lean.overview) == (whole.assessments, whole.overview)
    assert lean.executions(history.names) == whole.executions(history.names)


def test_undated_runs_are_ordered_by_arrival():
    assert Story(started_at=None).series("pppfff").subject.verdict == "broken"
    assert Story(started_at=None).series("fffppp").subject.verdict == "stable"


@quick
@given(st.dictionaries(st.sampled_from("abcdefgh"), DID), FACTS, RUNS)
def test_tests_that_ran_once_are_judged_together_as_each_would_be_alone(once, facts, others):
    story = Story().run(once, **facts)
    for results, its_facts in others[:3]:
        story.run(results, **its_facts)
    together = told(story.parts)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("flakeboard.domain.analysis.assessor.EXECUTIONS_REMEMBERED", 0)
        assert told(story.parts) == together


@quick
@given(RUNS)
def test_tests_with_equal_histories_are_judged_together_as_each_would_be_alone(runs):
    story = Story()
    for results, facts in runs:
        alike = {name: replace(did, message=did.message or "failed") for name, did in results.items()}
        twins = {f"{name} again": replace(did, seconds=7) for name, did in alike.items()}
        story.run(alike | twins, **facts)
    together = told(story.parts)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("flakeboard.domain.analysis.assessor.EXECUTIONS_REMEMBERED", 0)
        assert told(story.parts) == together
