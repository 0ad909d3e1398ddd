"""Prints how well verdicts and rates hold on simulated teams, and on any real histories that it is given."""

import argparse
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from benchmarks.accuracy import recorded
from benchmarks.accuracy.judges import JUDGES
from benchmarks.accuracy.scoring import Replay
from benchmarks.accuracy.simulation import Simulation
from benchmarks.accuracy.teams import TEAMS

SCORED = ("flaky", "broken", "outage")


def main() -> None:
    parser = argparse.ArgumentParser(prog="make accuracy", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="holds real histories, as *.json.gz")
    parser.add_argument("--seeds", type=int, default=3, help="months to simulate for each team")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--mistakes", action="store_true", help="list Flakeboard's mistakes by kind of test")
    options = parser.parse_args()
    files = sorted(options.folder.glob("*.json.gz")) if options.folder else []
    if options.folder and not files:
        parser.error(f"{options.folder} holds no *.json.gz file")

    headings = [f"{each.capitalize()}: precision, recall" for each in SCORED]
    print(f"| History | Judge | {' | '.join(headings)} | Forecast loss |\n|---|---|{'--:|' * 4}")
    totals = {judge: Counter() for judge in JUDGES}
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for team in TEAMS if seeds else ():
        scores = _scores(Replay(Simulation(team, seed).labelled(), tenths=(5, 8)) for seed in seeds)
        _show(f"Simulated: {team.name}", scores)
        for judge, score in scores.items():
            totals[judge].update(score)
    if seeds:
        _show("All simulated", totals)
    for path in files:
        _show(path.name.removesuffix(".json.gz"), _scores([Replay(recorded.read(path))]))
    if options.mistakes:
        for key, number in totals["Flakeboard"].most_common():
            if isinstance(key, tuple) and key[1] != "right" and key[2:]:
                print(f"{number:4} {key[0]} {key[1]}: {key[2]}")


def _scores(replays: Iterable[Replay]) -> dict[str, Counter]:
    scores = {judge: Counter() for judge in JUDGES}
    for replay in replays:
        for name, judge in JUDGES.items():
            scores[name].update(replay.score(judge))
    return scores


def _show(name: str, scores: dict[str, Counter]) -> None:
    for judge, score in scores.items():
        cells = [
            ", ".join(_share(score, each, mistake) for mistake in ("wrong", "missed")) for each in SCORED
        ]
        loss = f"{score['loss'] / score['forecasts']:.4f}" if score["forecasts"] else "–"
        print(f"| {name} | {judge} | {' | '.join(cells)} | {loss} |", flush=True)


def _share(score: Counter, verdict: str, mistake: str) -> str:
    right, total = score[verdict, "right"], score[verdict, "right"] + score[verdict, mistake]
    return f"{right / total:.2f}" if total else "–"


if __name__ == "__main__":
    main()
