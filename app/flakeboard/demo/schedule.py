"""When and where the simulated team runs its tests."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from random import Random

from flakeboard.domain.origin import Env, Origin, Trigger

DAYS = 28
MERGES_A_DAY = 3
RUNNERS = ("runner-1", "runner-2", "runner-3", "runner-4")
LAPTOPS = {"laptop-a": 0.5, "laptop-b": 0.7}  # the time each takes, beside a runner's 1
LINUX, MACOS = "linux python3.12", "macos python3.12"
_OUTAGES = (25, 67)  # the merges whose run found the database down


@dataclass(frozen=True, slots=True)
class SimulatedRun:
    """One run, and everything about it that a test may react to."""

    at: datetime
    origin: Origin
    merge: int  # the last merge to main that its code holds
    slowness: float = 1.0
    busy: bool = False
    outage: bool = False
    unfinished: bool = False  # work in progress

    @property
    def local(self) -> bool:
        return self.origin.env is Env.LOCAL


def commit_of(label: int | str) -> str:
    """The hash of a merge to main, by number, or of any other commit, by name."""
    return hashlib.sha1(f"simulated {label}".encode(), usedforsecurity=False).hexdigest()


def time_of(merge: int, start: datetime) -> datetime:
    day, slot = divmod(merge, MERGES_A_DAY)
    return start + timedelta(days=day, hours=8.5 + 3.2 * slot, minutes=merge * 17 % 50)


def schedule(start: datetime, chance: Random) -> list[SimulatedRun]:
    planned = [
        o for merge in range(DAYS * MERGES_A_DAY) for o in _around(merge, time_of(merge, start), chance)
    ]
    return [_placed(o, number, chance) for number, o in enumerate(sorted(planned, key=lambda o: o.at))]


def _on_main(merge: int) -> Origin:
    return Origin(
        Env.CI,
        commit=commit_of(merge),
        branch="main",
        default_branch="main",
        dirty=False,
        trigger=Trigger.PUSH,
        ancestors=tuple(commit_of(earlier) for earlier in range(merge - 1, max(merge - 40, -1), -1)),
        variant=LINUX,
    )


def _around(merge: int, at: datetime, chance: Random) -> Iterator[SimulatedRun]:
    """The runs that one merge brings: its pull request's before it, and main's and developers' after."""
    main = _on_main(merge)
    yield SimulatedRun(at, main, merge, outage=merge in _OUTAGES)
    if merge in _OUTAGES or chance.random() < 0.2:
        yield SimulatedRun(at + timedelta(minutes=25), replace(main, run_attempt=2), merge)
    if merge % MERGES_A_DAY == MERGES_A_DAY - 1:
        nightly = replace(main, trigger=Trigger.SCHEDULE, variant=MACOS)
        yield SimulatedRun(at + timedelta(hours=6), nightly, merge)

    for push in range(2 if chance.random() < 0.25 else 1, 0, -1):
        proposed = replace(
            main,
            commit=commit_of(f"branch {merge} push {push}"),
            branch=f"change-{merge + 401}",
            trigger=Trigger.PULL_REQUEST,
            pull_request=merge + 401,
            ancestors=(commit_of(merge), *main.ancestors),
        )
        yield SimulatedRun(at + timedelta(minutes=150 - 45 * push), proposed, merge, unfinished=push == 2)

    for host in LAPTOPS:
        if chance.random() < 0.65:
            dirty = chance.random() < 0.25
            local = replace(main, env=Env.LOCAL, trigger=None, host=host, dirty=dirty, variant=MACOS)
            yield SimulatedRun(
                at + timedelta(minutes=chance.uniform(10, 170)), local, merge, unfinished=dirty
            )


def _placed(occasion: SimulatedRun, number: int, chance: Random) -> SimulatedRun:
    """Give a run its machine. CI shuffles the tests; developers do not."""
    host = occasion.origin.host or chance.choice(RUNNERS)
    busy = chance.random() < 0.16
    origin = replace(
        occasion.origin,
        host=host,
        run=str(7000 + number),
        started_at=occasion.at.replace(microsecond=0),
        seed=None if occasion.local else str(chance.randrange(10**6)),
    )
    slowness = LAPTOPS.get(host, 1.0) * (chance.uniform(2.2, 3.5) if busy else chance.lognormvariate(0, 0.08))
    return replace(occasion, origin=origin, busy=busy, slowness=slowness)
