"""What a hunt prints while it works."""

from flakeboard.cli.hunt_display import REPEAT_SECONDS, HuntProgress
from flakeboard.domain.parsed_reports import Outcome
from tests.support.hunting import step


class StoppedClock:
    now = 0.0

    def elapsed(self):
        return self.now


def test_repeats_are_counted_and_a_message_is_shown_once(capsys):
    clock = StoppedClock()
    progress = HuntProgress(clock, yes=False)

    def run(before, outcome, message=""):
        progress.starting(step(*before))
        progress.ended(step(*before), outcome, message)

    for _ in range(50):
        run([], Outcome.PASSED)
        run(["a"], Outcome.FAILED, "assert 1 == 2")
    run(["b", "c"], Outcome.FAILED, "assert 1 == 2")
    clock.now = REPEAT_SECONDS
    run([], Outcome.PASSED)

    assert capsys.readouterr().err.splitlines() == [
        "passed    0:00  confirmation, alone",
        "failed    0:00  confirmation, after a: assert 1 == 2",
        "failed    0:00  confirmation, after 2 tests",
        "passed    0:08  confirmation, alone (51 times)",
    ]
