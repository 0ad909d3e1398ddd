"""For each kind of clue: the cause that it suggests, the next experiment and the usual fix."""

from typing import NamedTuple

from flakeboard.domain.findings import Cause, ClueKind


class Advice(NamedTuple):
    cause: Cause
    experiment: str
    usual_fix: str


ADVICE = {
    ClueKind.LOAD: Advice(
        Cause.ASYNC_WAIT,
        "Run it repeatedly while other processes keep every core busy, then again on an idle machine.",
        "Replace sleeps and short timeouts with a wait for the condition itself, with a long deadline "
        "and an error that says what it last saw.",
    ),
    ClueKind.TIME_OF_DAY: Advice(
        Cause.TIME,
        "Run it with the clock set inside those hours. If it passes, look for a scheduled job, or for live "
        "data that changes over the day.",
        "Give the test a fixed clock and time zone, and data of its own.",
    ),
    ClueKind.HOST: Advice(
        Cause.ENVIRONMENT,
        "Run it repeatedly on that machine and on another, and compare their versions, settings, "
        "free disk and leftover files.",
        "Rebuild the machine, or have the test set up what it was taking from it.",
    ),
    ClueKind.VARIANT: Advice(
        Cause.ENVIRONMENT,
        "Run it repeatedly in that variant, and read the failure for what differs there: clock resolution, "
        "file locking, paths or rendering time.",
        "Remove the assumption that holds only in the other variants.",
    ),
    ClueKind.STICKY: Advice(
        Cause.SHARED_LIVE_STATE,
        "While it is failing, restart one long-lived server or clear one cache on that machine at a time, "
        "and run it again after each.",
        "Give each run its own server, database and folders, and discard them afterwards.",
    ),
    ClueKind.TOGETHER: Advice(
        Cause.INFRASTRUCTURE,
        "Find the fixture, service or address that these tests share, and make it fail on purpose.",
        "Mend the shared dependency once: start it for the run and wait until it is ready, or replace it "
        "with a local stand-in.",
    ),
    ClueKind.ORDER: Advice(
        Cause.TEST_ORDER,
        "Run only the suspect and then this test, in one process, and then this test alone.",
        "Have the earlier test restore what it changes, and this one set up what it relies on.",
    ),
}
