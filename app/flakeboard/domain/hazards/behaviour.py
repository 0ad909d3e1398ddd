"""Compares what one test did in CI and locally, and when it passed and when it failed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import median_low

from flakeboard.domain.hazards.observations import Observation
from flakeboard.domain.origin import Env
from flakeboard.domain.parsed_reports import Outcome

# An act differs between two sides when its shares of their attempts differ by more than this.
# Any less, and a file could be said both to exist and to be missing on one side.
TELLING_GAP = 0.5
MOST_ACTS = 100
_MOST_UPLOADS = 20
_MOST_CONDITIONS = 2  # in a summary; the table has the rest


class ActKind(StrEnum):
    """In the order in which they best explain a difference: what a test met, then what it did."""

    FOUND = "found"
    READ = "read"
    CONNECTED = "connected"
    MISSING = "missing"
    WROTE = "wrote"
    LEAKED = "leaked"
    READ_FIXTURE = "read_fixture"


_CONDITIONS = {
    ActKind.FOUND: "{} exists",
    ActKind.READ: "it reads {}",
    ActKind.CONNECTED: "it connects to {}",
    ActKind.MISSING: "{} is missing",
    ActKind.WROTE: "it writes {}",
    ActKind.LEAKED: "it leaves {} changed",
    ActKind.READ_FIXTURE: "it reads {}",
}


@dataclass(frozen=True, slots=True)
class ObservedAttempt:
    upload: int
    env: Env
    outcome: Outcome
    assertions: int | None
    observation: Observation


@dataclass(frozen=True, slots=True)
class Side:
    name: str  # "ci", "local", "passed" or "failed"
    attempts: int
    assertions: int | None  # the median; None where they were not counted
    uploads: tuple[int, ...]  # the latest


@dataclass(frozen=True, slots=True)
class ObservedAct:
    kind: ActKind
    resource: str
    counts: tuple[int, int]  # attempts that show it, on each side
    differs: bool


@dataclass(frozen=True, slots=True)
class Comparison:
    summary: str
    differs: bool
    sides: tuple[Side, Side]
    acts: tuple[ObservedAct, ...]  # those that differ come first


@dataclass(frozen=True, slots=True)
class Behaviour:
    observed: int  # attempts; with none, nothing is known, which is not the same as nothing being wrong
    by_env: Comparison | None
    by_outcome: Comparison | None  # None unless it both passed and failed
    unseen: tuple[str, ...]


_PHRASES = {"ci": "in CI", "local": "locally", "passed": "when it passes", "failed": "when it fails"}


def compare_behaviour(attempts: Sequence[ObservedAttempt], unseen_in_runs: Sequence[str] = ()) -> Behaviour:
    """`attempts` come oldest first."""
    executed = [each for each in attempts if each.outcome is not Outcome.SKIPPED]
    by_env = {env.value: [each for each in executed if each.env is env] for env in Env}
    passed = [each for each in executed if each.outcome is Outcome.PASSED]
    failed = [each for each in executed if each.outcome is Outcome.FAILED]
    unseen = {*unseen_in_runs, *(gap for each in executed for gap in each.observation.unseen)}
    return Behaviour(
        observed=len(executed),
        by_env=_compare(by_env) if executed else None,
        by_outcome=_compare({"passed": passed, "failed": failed}) if passed and failed else None,
        unseen=tuple(sorted(unseen)),
    )


def _acts_of(observation: Observation) -> set[tuple[ActKind, str]]:
    resources = {
        ActKind.FOUND: observation.found,
        ActKind.READ: observation.read,
        ActKind.CONNECTED: observation.servers,
        ActKind.MISSING: observation.missing,
        ActKind.WROTE: observation.written,
        ActKind.LEAKED: observation.leaked,
        ActKind.READ_FIXTURE: observation.fixtures,
    }
    return {(kind, resource) for kind, names in resources.items() for resource in names}


def _side(name: str, attempts: Sequence[ObservedAttempt]) -> Side:
    # A failure cuts a test short, so its count would make a side look hollow.
    whole = [each for each in attempts if each.outcome is Outcome.PASSED or name == "failed"]
    counts = [each.assertions for each in whole if each.assertions is not None]
    uploads = tuple(dict.fromkeys(each.upload for each in attempts))[-_MOST_UPLOADS:]
    return Side(name, len(attempts), median_low(counts) if counts else None, uploads)


def _compare(groups: dict[str, list[ObservedAttempt]]) -> Comparison:
    first, second = (_side(name, attempts) for name, attempts in groups.items())
    in_first, in_second = (
        Counter(act for each in attempts for act in _acts_of(each.observation))
        for attempts in groups.values()
    )
    acts = []
    for key in in_first.keys() | in_second.keys():
        counts = in_first[key], in_second[key]
        acts.append(ObservedAct(*key, counts, abs(_lean(counts, (first, second))) > TELLING_GAP))
    acts.sort(key=lambda act: (not act.differs, list(ActKind).index(act.kind), act.resource))
    summary, differs = _summarise((first, second), [act for act in acts if act.differs])
    return Comparison(summary, differs, (first, second), tuple(acts[:MOST_ACTS]))


def _lean(counts: tuple[int, int], sides: tuple[Side, Side]) -> float:
    """From -1, only ever on the first side, to 1, only ever on the second."""
    if not (sides[0].attempts and sides[1].attempts):
        return 0
    return counts[1] / sides[1].attempts - counts[0] / sides[0].attempts


def _summarise(sides: tuple[Side, Side], telling: Sequence[ObservedAct]) -> tuple[str, bool]:
    phrases = [_PHRASES[side.name] for side in sides]
    for present, absent in ((0, 1), (1, 0)):
        if not sides[absent].attempts:
            return f"Observed {phrases[present]} only, so there is nothing to compare it with.", False

    conditions = [_conditions(telling, sides, toward) for toward in (-1, 1)]
    first, second = (side.assertions for side in sides)
    if first is not None and second is not None and first != second and sides[1].name != "failed":
        (most, more), (least, fewer) = sorted([(first, 0), (second, 1)], reverse=True)
        where = f", where {conditions[fewer]}" if conditions[fewer] else ""
        noun = "assertion" if most == 1 else "assertions"
        return f"{most} {noun} {phrases[more]}, {least} {phrases[fewer]}{where}.", True
    if telling:
        sentences = (f"{phrases[at]}, {conditions[at]}." for at in (1, 0) if conditions[at])
        return " ".join(text[0].upper() + text[1:] for text in sentences), True
    return f"No marked difference was observed between what it does {phrases[0]} and {phrases[1]}.", False


def _conditions(telling: Sequence[ObservedAct], sides: tuple[Side, Side], toward: int) -> str:
    acts = [act for act in telling if _lean(act.counts, sides) * toward > 0]
    return " and ".join(_CONDITIONS[act.kind].format(act.resource) for act in acts[:_MOST_CONDITIONS])
