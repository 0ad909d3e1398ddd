"""A seeded, simulated project. Each run depends only on its number, so any part of a history can be made."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from flakeboard.domain.origin import Env, Origin, Trigger
from flakeboard.domain.parameters import MAX_ANCESTORS
from flakeboard.domain.reading import Failure, Outcome

SEED = 1
START = datetime(2025, 3, 3, tzinfo=UTC)
TESTS_PER_MODULE = 25
FLAKE_RATES = (0.01, 0.20)
DIVERGENT = 10  # tests that fail only in CI, and as many each that are skipped or far faster there
REGRESSED = 5  # tests that a bad pull request breaks
OUTAGE_EVERY, OUTAGE_SHARE = 400, 0.15
FRAMES = 6

_ERRORS = (
    ("TimeoutError", "no answer from the {area} queue after {number} ms"),
    ("AssertionError", "assert {number} == 0, pending in {area}"),
    ("KeyError", "'{area}-{number}'"),
)
_OUTAGE = ("ConnectionRefusedError", "[Errno 111] Connection refused on port {number}")
_AREAS = ("billing", "catalogue", "checkout", "delivery", "identity", "pricing", "search", "stock")


@dataclass(frozen=True)
class Shard:
    """One upload. `tests` holds their numbers in the project, and the other columns run beside it."""

    origin: Origin
    tests: range
    outcome: NDArray[np.uint8]
    seconds: NDArray[np.float64]
    failures: dict[int, Failure]  # by position


class Project:
    def __init__(self, *, tests: int, flakes: int, shards: int = 1, runs_a_day: int = 48) -> None:
        self.tests, self.shards, self.runs_a_day = tests, shards, runs_a_day
        self.names = [_names(test) for test in range(tests)]
        random = np.random.default_rng(SEED)
        chosen = random.permutation(tests)
        self.flakes = chosen[:flakes]
        self._fails_in_ci, self._skipped_in_ci, self._faster_in_ci = chosen[-3 * DIVERGENT :].reshape(3, -1)
        self._skipped = chosen[flakes : flakes + tests // 50]
        self._rates = np.exp(random.uniform(*np.log(FLAKE_RATES), flakes))
        self._usual_seconds = random.lognormal(-3.5, 1.5, tests)
        self._usual_seconds[self._faster_in_ci] = 2

    def run(self, number: int) -> Iterator[Shard]:
        random = np.random.default_rng([SEED, number % 2**32])
        in_ci = _env(number) is Env.CI
        seconds = self._usual_seconds * random.lognormal(0, 0.1) * random.lognormal(0, 0.2, self.tests)
        outcome = np.zeros(self.tests, np.uint8)
        outcome[self.flakes[random.random(len(self.flakes)) < self._rates]] = Outcome.FAILED
        if number % 40 == 2:
            outcome[random.integers(self.tests, size=REGRESSED)] = Outcome.FAILED
        is_outage = number % OUTAGE_EVERY == 51
        if is_outage:
            outcome[: int(self.tests * OUTAGE_SHARE)] = Outcome.FAILED
        if in_ci:
            outcome[self._fails_in_ci[random.random(DIVERGENT) < 0.3]] = Outcome.FAILED
            outcome[self._skipped_in_ci] = Outcome.SKIPPED
            seconds[self._faster_in_ci] /= 200
        outcome[self._skipped] = Outcome.SKIPPED
        seconds = np.where(outcome == Outcome.SKIPPED, 0, seconds.round(3))
        for shard in range(self.shards):
            first, end = (self.tests * edge // self.shards for edge in (shard, shard + 1))
            failed = np.flatnonzero(outcome[first:end] == Outcome.FAILED).tolist()
            yield Shard(
                self._origin(number, shard),
                range(first, end),
                outcome[first:end],
                seconds[first:end],
                {place: _failure(first + place, int(random.integers(10**5)), is_outage) for place in failed},
            )

    def report(self, shard: Shard, output: str = "") -> bytes:
        """As pytest writes it. `output` is what each test printed."""
        printed = output and f"<system-out>{output}</system-out>"
        cases = []
        columns = zip(shard.tests, shard.outcome.tolist(), shard.seconds.tolist(), strict=True)
        for place, (test, outcome, seconds) in enumerate(columns):
            classname, name = self.names[test]
            inner = printed
            if failure := shard.failures.get(place):
                inner += f'<failure message="{failure.message}">{failure.text}</failure>'
            elif outcome == Outcome.SKIPPED:
                inner += '<skipped type="pytest.skip" message="needs a licence">needs a licence</skipped>'
            ending = f">{inner}</testcase>" if inner else " />"
            cases.append(f'<testcase classname="{classname}" name="{name}" time="{seconds:.3f}"{ending}')
        return as_report("".join(cases))

    def _origin(self, number: int, shard: int) -> Origin:
        """Of every five runs, two test a commit on main, two a pull request from it, and one is local."""
        commit, place = divmod(number, 5)
        in_ci, proposed = _env(number) is Env.CI, place in (2, 3)
        lineage = _lineage(commit)
        return Origin(
            env=_env(number),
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
            started_at=START + timedelta(days=number / self.runs_a_day),
        )


def as_report(cases: str) -> bytes:
    return (
        '<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests">'
        f'<testsuite name="pytest" hostname="simulated">{cases}</testsuite></testsuites>'
    ).encode()


def _env(number: int) -> Env:
    return Env.LOCAL if number % 5 == 4 else Env.CI


def _names(test: int) -> tuple[str, str]:
    module = test // TESTS_PER_MODULE
    parameter = "[eur-standard]" if test % 3 == 0 else ""
    return f"tests.{_area(test)}.test_module_{module}", f"test_handles_request_{test}{parameter}"


def _area(test: int) -> str:
    return _AREAS[test // TESTS_PER_MODULE % len(_AREAS)]


def _failure(test: int, number: int, is_outage: bool) -> Failure:
    """With a number in it, as real ones have, so that no two are stored as one."""
    kind, wording = _OUTAGE if is_outage else _ERRORS[test % len(_ERRORS)]
    area = _area(test)
    message = f"{kind}: {wording.format(area=area, number=number)}"
    frame = (
        f"src/shop/{area}/service.py:{test % 400}: in handle\n    return self.next.handle(request, budget)\n"
    )
    return Failure("", message, f"{frame * FRAMES}E   {message}", "")


@lru_cache(maxsize=2)
def _lineage(commit: int) -> tuple[str, ...]:
    return tuple(_sha(f"main {commit - back}") for back in range(MAX_ANCESTORS + 1))


def _sha(name: str) -> str:
    return hashlib.sha1(name.encode()).hexdigest()
