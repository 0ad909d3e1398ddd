"""Scores a judge's verdicts against labels, and its rates against what happened next."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import pairwise

import numpy as np

from benchmarks.accuracy.judges import STAYS_BROKEN, Answers, Strips, on_default_branch, results
from flakeboard.domain.history import History, Upload
from flakeboard.domain.parsed_reports import Outcome

# An upload with this many new failures is left out of the forecasts, whatever a judge makes of it.
MASS_FAILURE = 10
# "Never" and "always" would cost without limit when wrong.
LEAST_CHANCE, GREATEST_CHANCE = 0.001, 0.99

Judge = Callable[[History, Strips], Answers]


@dataclass(frozen=True)
class Labelled:
    history: History  # oldest first
    labels: Mapping[int, str]  # flaky, broken or neither, as of its end. A test with none counts neither way
    outages: Mapping[int, bool] = field(default_factory=dict)  # by upload, where the truth is known
    roles: Mapping[int, str] = field(default_factory=dict)
    window_days: int = 31


class Replay:
    """A history as it stood at each of its tenths, from the third on."""

    def __init__(self, labelled: Labelled, tenths: Sequence[int] = range(3, 10)) -> None:
        self.labelled = labelled
        uploads = labelled.history.uploads
        runs = [upload.run for upload in uploads]
        self._cuts = [*sorted({runs.index(runs[len(runs) * n // 10]) for n in tenths} - {0}), len(runs)]
        self._scored, self._failing = _without_mass_failures(labelled.history)

    def score(self, judge: Judge) -> Counter:
        score: Counter = Counter()
        for cut, end in pairwise(self._cuts):
            history = self._window(cut)
            past = self._strips(history.uploads)
            answers = judge(history, past)
            known = {test for (test, _), strip in past.items() if any(strip)}
            for (test, variant), strip in self._strips(self.labelled.history.uploads[cut:end]).items():
                if test in known:
                    chance = _chance(answers, test, variant, past)
                    loss = -sum(strip) * math.log(chance) - (len(strip) - sum(strip)) * math.log(1 - chance)
                    score.update(loss=loss, forecasts=len(strip))
        history = self._window(self._cuts[-1])
        score.update(self._verdicts(judge(history, self._strips(history.uploads))))
        return score

    def _window(self, end: int) -> History:
        history = self.labelled.history
        start = history.uploads[end - 1].at - timedelta(days=self.labelled.window_days)
        return replace(history, uploads=[upload for upload in history.uploads[:end] if upload.at >= start])

    def _strips(self, uploads: Sequence[Upload]) -> Strips:
        strips = defaultdict(list)
        scored = [upload for upload in uploads if upload.id in self._scored]
        for upload, test, failed in results(self.labelled.history, scored, self._failing):
            strips[test, upload.origin.variant or ""].append(failed)
        return dict(strips)

    def _verdicts(self, answers: Answers) -> Counter:
        """Counts by (verdict, "right", "wrong" or "missed"), and mistakes by (verdict, how, role)."""
        score: Counter = Counter()
        for test, label in self.labelled.labels.items():
            said = answers.verdicts.get(test)
            for verdict in {"flaky", "broken"} & {said, label}:
                how = "right" if said == label else "wrong" if said == verdict else "missed"
                score[verdict, how] += 1
                score[verdict, how, self.labelled.roles.get(test, "other")] += 1
        for upload, is_outage in self.labelled.outages.items():
            if (said := upload in answers.outages) or is_outage:
                score["outage", "right" if said == is_outage else "wrong" if said else "missed"] += 1
        return score


def _chance(answers: Answers, test: int, variant: str, past: Strips) -> float:
    if answers.verdicts.get(test) == "broken" and past.get((test, variant), [False])[-1]:
        return STAYS_BROKEN
    return min(max(answers.rate(test, variant), LEAST_CHANCE), GREATEST_CHANCE)


def _without_mass_failures(history: History) -> tuple[set[int], np.ndarray]:
    """The other uploads of the default branch and, by id, whether a test failed in one of them."""
    kept, failing = set(), np.zeros(max(history.names) + 1, np.bool_)
    before: dict[str | None, set[int]] = {}
    for upload in on_default_branch(history):
        attempts = history.attempts[upload.id]
        failed = set(attempts.test[attempts.outcome == Outcome.FAILED].tolist())
        if len(failed - before.get(upload.origin.variant, failed)) < MASS_FAILURE:
            kept.add(upload.id)
            failing[list(failed)] = True
            before[upload.origin.variant] = failed
    return kept, failing
