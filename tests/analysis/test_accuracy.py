"""The harness behind `make accuracy` reads its format and counts rightly."""

import gzip
import json
import math

import pytest

from benchmarks.accuracy import recorded
from benchmarks.accuracy.judges import JUDGES, Answers
from benchmarks.accuracy.scoring import Replay
from benchmarks.accuracy.simulation import Simulation
from benchmarks.accuracy.teams import Team


@pytest.fixture
def replay(tmp_path):
    """Ten runs, in which the first test fails in three and the second in the last three."""
    failing = {1: 0, 3: 0, 5: 0, 7: 1, 8: 1, 9: 1}
    runs = [
        {
            "params": {"env": "ci", "commit": str(n), "branch": "main", "started_at": f"2026-03-02T0{n}:00Z"},
            "ran": 0,
            "skipped": 1,
            "failed": [[failing[n], 0]] if n in failing else [],
        }
        for n in range(10)
    ]
    history = {
        "window_days": 30,
        "tests": [["shop", "pay"], ["shop", "tax"], ["shop", "gift"]],
        "failures": [{"type": "", "message": "timed out", "text": ""}],
        "rosters": [[[0, 2]], [[2, 3]]],
        "runs": runs,
        "labels": [{"test": 0, "label": "flaky"}, {"test": 1, "label": "mended"}],
    }
    path = tmp_path / "shop.json.gz"
    path.write_bytes(gzip.compress(json.dumps(history).encode()))
    return Replay(recorded.read(path), tenths=[5])


def test_verdicts_are_held_to_the_labels(replay):
    score = replay.score(JUDGES["Flakeboard"])
    assert (score["flaky", "right"], score["flaky", "missed"], score["broken", "wrong"]) == (1, 0, 1)


def test_a_rate_is_held_to_the_runs_after_the_cut(replay):
    score = replay.score(lambda history, strips: Answers({}, lambda test, variant: 0.25))
    assert (score["forecasts"], score["flaky", "missed"]) == (5, 1)
    assert score["loss"] == pytest.approx(-math.log(0.25) - 4 * math.log(0.75))


def test_a_seed_gives_the_same_month_each_time():
    team = Team("tiny", tests=70, merges=15, local_runs=5)
    one, other = (Replay(Simulation(team, 1).labelled(), tenths=[5]) for _ in range(2))
    for judge in JUDGES.values():
        assert one.score(judge) == other.score(judge)
        assert one.score(judge)["forecasts"]
