"""A seeded, simulated project. Each run depends only on its number, so any part of a history can be made."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.origin import Env, Origin, Trigger
from flakeboard.domain.parameters import MAX_ANCESTORS
from flakeboard.domain.parsed_reports import Failure, Outcome

SEED = 1
START = datetime(2025, 3, 3, tzinfo=UTC)
TESTS_PER_MODULE = 25
RUNS_A_COMMIT = 5
FLAKE_RATES = (0.01, 0.20)
FEW = 5  # tests of each unusual kind, such as those that a bad pull request breaks or that a day renames
OUTAGE_EVERY, OUTAGE_SHARE = 400, 0.15
FRAMES = 6

_AREAS = ("billing", "catalogue", "checkout", "delivery", "identity", "pricing", "search", "stock")
_WORDINGS = (
    "TimeoutError: no answer from the {area} queue after {number} ms",
    "AssertionError: assert {number} == 0, pending in {area}",
    "KeyError: '{area}-{number}'",
    "ConnectionRefusedError: [Errno 111] Connection refused on port {number}",  # in an outage
)
UNRECORDED = len(_WORDINGS) * len(_AREAS)  # pytest does not say why an attempt before a pass failed
ERRORS = range(UNRECORDED + 1)

# What the probe saw: of most tests nothing, of some a fixture, and of a few a file that they share.
PROBE_RECORDS = (
    '{"v":1}',
    *(f'{{"fixtures":["tests/data/{area}.json"],"v":1}}' for area in _AREAS),
    '{"v":1,"written":["~/.cache/shop/rates.json"]}',
)
PROBE_RUN_RECORD = '{"complete":true,"exit_status":1,"runtime":"python3.12","unseen":[],"v":1}'


@dataclass(frozen=True)
class Shard:
    """One upload. The columns have a row for each attempt."""

    run: int
    origin: Origin
    is_probed: bool
    test: NDArray[np.int64]  # its number in the project
    outcome: NDArray[np.uint8]
    seconds: NDArray[np.float64]
    retry: NDArray[np.uint8]
    errors: dict[int, tuple[int, int]]  # the arguments of `failure`, by row

    @property
    def tests(self) -> int:
        return len(self.test) - int(self.retry.sum())


class Project:
    def __init__(self, *, tests: int, flakes: int, shards: int = 1, runs_a_day: int = 48) -> None:
        self.tests, self.shards, self.runs_a_day = tests, shards, runs_a_day
        random = np.random.default_rng(SEED)
        chosen = random.permutation(tests)
        self.flakes, self._skipped, unusual, others = np.split(
            chosen, np.cumsum([flakes, tests // 50, 5 * FEW])
        )
        self._fails_in_ci, self._skipped_in_ci, self._faster_in_ci, sharing, volatile = unusual.reshape(5, -1)
        self._volatile = set(volatile.tolist())
        self._rates = np.exp(random.uniform(*np.log(FLAKE_RATES), flakes))
        self._usual_seconds = random.lognormal(-3.5, 1.5, tests)
        self._usual_seconds[self._faster_in_ci] = 2
        self._fixed_from = np.full(tests, np.inf)
        self.renamed_from = np.full(tests, np.inf)
        self.renamed_from[others] = np.arange(len(others)) // FEW * runs_a_day + runs_a_day // 2
        numbers = np.arange(tests, dtype=np.int32)
        self.assertions = numbers % 4 + 1
        self.probe_record = np.where(numbers % 10, 0, 1 + numbers // TESTS_PER_MODULE % len(_AREAS))
        self.probe_record[sharing] = len(PROBE_RECORDS) - 1

    def names(self, test: int, run: int) -> tuple[str, str]:
        """Its class name and its own."""
        verb = "accepts" if run >= self.renamed_from[test] else "handles"
        parameter = "[eur-standard]" if test % 3 == 0 else ""
        if test in self._volatile:
            parameter = f"[localhost:{30_000 + run}]"
        module = test // TESTS_PER_MODULE
        classname = f"tests.{_AREAS[module % len(_AREAS)]}.test_module_{module}"
        return classname, f"test_{verb}_request_{test}{parameter}"

    def started_at(self, run: int) -> datetime:
        return START + timedelta(days=run / self.runs_a_day)

    def fix(self, tests: Iterable[int], run: int) -> str:
        """Ends these flakes with the first commit on main from that run on, and returns its hash."""
        commit = -(-run // RUNS_A_COMMIT)
        self._fixed_from[list(tests)] = commit * RUNS_A_COMMIT
        return _lineage(commit)[0]

    def run(self, number: int) -> Iterator[Shard]:
        random = np.random.default_rng([SEED, number])
        origin, is_probed = self._origin(number, 0), number % 10 in (1, 9)
        seconds = self._usual_seconds * random.lognormal(0, 0.1) * random.lognormal(0, 0.2, self.tests)
        flaking = self._flaking(number, random)
        flaking = flaking[number < self._fixed_from[flaking]]
        first = np.zeros(self.tests, np.uint8)
        first[flaking] = Outcome.FAILED
        if number % 40 == 2:
            first[random.integers(self.tests, size=FEW)] = Outcome.FAILED
        if is_outage := number % OUTAGE_EVERY == 51:
            first[: int(self.tests * OUTAGE_SHARE)] = Outcome.FAILED
        if origin.env is Env.CI:
            first[self._fails_in_ci[random.random(FEW) < 0.3]] = Outcome.FAILED
            first[self._skipped_in_ci] = Outcome.SKIPPED
            seconds[self._faster_in_ci] /= 200
        first[self._skipped] = Outcome.SKIPPED
        seconds = np.where(first == Outcome.SKIPPED, 0, seconds.round(3).clip(0.002))

        # A pull request's failures are retried once, and then a flake passes.
        test = np.arange(self.tests).repeat(1 + (first == Outcome.FAILED) * bool(origin.pull_request))
        retry = (np.diff(test, prepend=-1) == 0).astype(np.uint8)
        outcome = first[test]
        outcome[(retry == 1) & np.isin(test, flaking)] = Outcome.PASSED
        edges = test.searchsorted(self.tests * np.arange(self.shards + 1) // self.shards)
        for shard in range(self.shards):
            rows = slice(edges[shard], edges[shard + 1])
            errors = _errors(test[rows], outcome[rows], is_outage, int(random.integers(10**5)))
            columns = test[rows], outcome[rows], seconds[test[rows]], retry[rows]
            yield Shard(number, self._origin(number, shard), is_probed, *columns, errors)

    def report(self, shard: Shard) -> bytes:
        """As the probe writes it, or else as pytest does with pytest-rerunfailures."""
        cases = []
        columns = (
            each.tolist() for each in (shard.test, shard.outcome, shard.seconds, np.roll(shard.retry, -1))
        )
        for row, (test, outcome, seconds, is_retried) in enumerate(zip(*columns, strict=True)):
            classname, name = self.names(test, shard.run)
            attributes, inner = f'classname="{classname}" name="{name}" time="{seconds:.3f}"', ""
            if outcome == Outcome.FAILED and not is_retried:
                said = failure(*shard.errors[row])
                inner = f'<failure message="{said.message}">{said.text}</failure>'
            elif outcome == Outcome.SKIPPED:
                inner = '<skipped type="pytest.skip" message="needs a licence">needs a licence</skipped>'
            if shard.is_probed:
                file = classname.replace(".", "/") + ".py"
                attributes += f' file="{file}" nodeid="{file}::{name}" retry="0"'
                attributes += f' assertions="{self.assertions[test]}"'
                inner += f"<observed>{PROBE_RECORDS[self.probe_record[test]]}</observed>"
            cases.append(
                f"<testcase {attributes}>{inner}</testcase>" if inner else f"<testcase {attributes} />"
            )
        suite = f'tests="{shard.tests}" timestamp="{shard.origin.started_at:%Y-%m-%dT%H:%M:%S%z}"'
        if shard.is_probed:
            suite += ' flakeboard="1"'
            cases.append(f"<observed>{PROBE_RUN_RECORD}</observed>")
        return as_report("".join(cases), suite)

    def _flaking(self, run: int, random: np.random.Generator) -> NDArray[np.int64]:
        return self.flakes[random.random(len(self.flakes)) < self._rates]

    def _origin(self, number: int, shard: int) -> Origin:
        """Of every five runs, two test a commit on main, two a pull request from it, and one is local."""
        commit, place = divmod(number, RUNS_A_COMMIT)
        in_ci, proposed = place != 4, place in (2, 3)
        lineage = _lineage(commit)
        return Origin(
            env=Env.CI if in_ci else Env.LOCAL,
            commit=_sha(f"pull {number}") if proposed else lineage[0],
            branch=f"change-{number}" if proposed else "main",
            default_branch="main",
            dirty=False,
            trigger=(Trigger.PULL_REQUEST if proposed else Trigger.PUSH) if in_ci else None,
            pull_request=100_000 + number if proposed else None,
            ancestors=lineage[:-1] if proposed else lineage[1:],
            run=f"run-{number}",
            shard=str(shard) if self.shards > 1 else None,
            variant="linux python3.12",
            host=f"runner-{(number + shard) % 23}" if in_ci else f"laptop-{commit % 7}",
            url=f"https://ci.example/runs/{number}/jobs/{shard}" if in_ci else None,
            started_at=self.started_at(number),
        )


class WideProject(Project):
    """Its flakes are the parameters of one function, and so one case. Each fails in every ninth run."""

    RUNS_BETWEEN_FAILURES = 9

    def __init__(self, *, flakes: int) -> None:
        super().__init__(tests=2 * flakes + 100, flakes=flakes)
        self._parameters = set(self.flakes.tolist())

    def names(self, test: int, run: int) -> tuple[str, str]:
        if test in self._parameters:
            return "tests.test_table", f"test_row[row_{test}]"
        return super().names(test, run)

    def _flaking(self, run: int, random: np.random.Generator) -> NDArray[np.int64]:
        return self.flakes[run % self.RUNS_BETWEEN_FAILURES :: self.RUNS_BETWEEN_FAILURES]


class FoldedProject(Project):
    """Each flake fails once, and gets a case that the board folds away."""

    RUNS = 300

    def __init__(self, *, flakes: int) -> None:
        super().__init__(tests=2 * flakes + 100, flakes=flakes)

    def _flaking(self, run: int, random: np.random.Generator) -> NDArray[np.int64]:
        commit, place = divmod(run, RUNS_A_COMMIT)
        step = self.RUNS // RUNS_A_COMMIT
        return self.flakes[commit::step] if place == 0 and run < self.RUNS else self.flakes[:0]

    def run(self, number: int) -> Iterator[Shard]:
        for shard in super().run(number):  # an error in common would put them in one case
            yield replace(shard, errors=dict.fromkeys(shard.errors, (UNRECORDED, 0)))


def as_report(cases: str, attributes: str = "") -> bytes:
    return (
        '<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests">'
        f'<testsuite name="pytest" hostname="simulated" {attributes}>{cases}</testsuite></testsuites>'
    ).encode()


def failure(error: int, number: int) -> Failure:
    """One of `ERRORS`. With a number in it, as real ones have, so that no two are stored as one."""
    if error == UNRECORDED:
        return Failure("", "", "", "")
    wording, area = _WORDINGS[error // len(_AREAS)], _AREAS[error % len(_AREAS)]
    message = wording.format(area=area, number=number)
    frame = f"src/shop/{area}/service.py:120: in handle\n    return self.next.handle(request, budget)\n"
    return Failure("", message, f"{frame * FRAMES}E   {message}", "")


def _errors(
    tests: NDArray[np.int64], outcome: NDArray[np.uint8], is_outage: bool, number: int
) -> dict[int, tuple[int, int]]:
    errors = {}
    for row in np.flatnonzero(outcome == Outcome.FAILED).tolist():
        test = int(tests[row])
        wording = len(_WORDINGS) - 1 if is_outage else test % (len(_WORDINGS) - 1)
        error = wording * len(_AREAS) + test // TESTS_PER_MODULE % len(_AREAS)
        then_passed = row + 1 < len(tests) and tests[row + 1] == test and outcome[row + 1] == Outcome.PASSED
        errors[row] = UNRECORDED if then_passed else error, number + test
    return errors


@lru_cache(maxsize=2)
def _lineage(commit: int) -> tuple[str, ...]:
    return tuple(_sha(f"main {commit - back}") for back in range(MAX_ANCESTORS + 1))


def _sha(name: str) -> str:
    return hashlib.sha1(name.encode()).hexdigest()
