"""What a few runs show by themselves, with no server and no history."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from flakeboard.domain.findings import HazardKind
from flakeboard.domain.hazards.observations import parse_observation, parse_run_record
from flakeboard.domain.hazards.resources import hazards_of
from flakeboard.domain.names import TestName
from flakeboard.domain.parsed_reports import Outcome, ParsedReports


@dataclass
class LocalTestResult:
    """One test in one variant, on one state of the code."""

    names: TestName
    variant: str
    attempts: Counter[Outcome] = field(default_factory=Counter)
    passed_on_retry: int = 0
    failing_seed: str | None = None

    @property
    def executed(self) -> int:
        return self.attempts[Outcome.PASSED] + self.attempts[Outcome.FAILED]


class LocalResults:
    def __init__(self) -> None:
        self.hazards: dict[tuple[HazardKind, str], dict[str, TestName]] = defaultdict(dict)  # by summary
        self.unseen: dict[str, None] = {}  # sentences, in order
        self.variants: set[str] = set()
        self._records: dict[tuple[str, str, str], LocalTestResult] = {}

    def add(self, parsed: ParsedReports, variant: str, code: str, seed: str | None) -> None:
        self.variants.add(variant)
        for position, (index, outcome) in enumerate(zip(parsed.test, parsed.outcome, strict=True)):
            test, inner = parsed.tests[index], parsed.variant.get(position)
            if inner:
                self.variants.add(inner)
            key = (test.key, f"{variant} {inner}", code)
            record = self._records.get(key) or self._records.setdefault(
                key, LocalTestResult(test.names, inner or variant)
            )
            record.attempts[outcome] += 1
            record.passed_on_retry += outcome is Outcome.PASSED and parsed.retry[position] > 0
            if outcome is Outcome.FAILED:
                record.failing_seed = record.failing_seed or seed
        self._add_observations(parsed)

    def flaky(self) -> list[LocalTestResult]:
        """Those that both passed and failed, the most often failed first."""
        both = (
            r for r in self._records.values() if r.attempts[Outcome.FAILED] and r.attempts[Outcome.PASSED]
        )
        return sorted(both, key=lambda record: -record.attempts[Outcome.FAILED])

    def failing(self) -> list[LocalTestResult]:
        return [
            r for r in self._records.values() if r.attempts[Outcome.FAILED] and not r.attempts[Outcome.PASSED]
        ]

    def _add_observations(self, parsed: ParsedReports) -> None:
        positions = defaultdict(list)
        for position, text in parsed.observed.items():
            positions[text].append(position)
        run = parse_run_record(parsed.probe)
        self.unseen.update(dict.fromkeys(run.unseen if run else ()))
        for text, its in positions.items():
            if observation := parse_observation(text):
                self.unseen.update(dict.fromkeys(observation.unseen))
                tests = [parsed.tests[parsed.test[position]] for position in its]
                for hazard in hazards_of(observation):
                    self.hazards[hazard.kind, hazard.summary].update({test.key: test.names for test in tests})
