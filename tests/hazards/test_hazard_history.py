from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from flakeboard.domain.analysis.timeline import build_timeline
from flakeboard.domain.hazards.search import find_hazards
from flakeboard.domain.history import Attempts, History, Upload
from flakeboard.domain.origin import Env, Origin
from flakeboard.domain.parsed_reports import Outcome

START = datetime(2026, 3, 1, tzinfo=UTC)
TEST = 7
RECORDS = {1: '{"v":1}', 2: '{"v":1,"written":["~/state"]}', 3: "unreadable"}
# One run of the test: it writes, is clean, fails or is skipped before writing, or was not observed.
RUNS = {
    "w": (Outcome.PASSED, 2),
    ".": (Outcome.PASSED, 1),
    "f": (Outcome.FAILED, 1),
    "s": (Outcome.SKIPPED, 1),
    "-": (Outcome.PASSED, 0),
    "?": (Outcome.PASSED, 3),
}


def history(*stretches):
    """Each stretch is its day, its host (one called ci-anything is in CI) and its runs, oldest first."""
    uploads, attempts = [], {}
    for day, host, runs in stretches:
        for letter in runs:
            number = len(uploads) + 1
            at = START + timedelta(days=day, minutes=number)
            env = Env.CI if host.startswith("ci") else Env.LOCAL
            uploads.append(Upload(number, number, Origin(env, host=host, started_at=at), at))
            outcome, observation = RUNS[letter]
            attempts[number] = Attempts(
                test=np.array([TEST, TEST + 1], np.int32),
                outcome=np.array([outcome, Outcome.PASSED], np.uint8),
                seconds=np.zeros(2, np.float32),
                retry=np.zeros(2, np.uint8),
                observation=np.array([observation, 1], np.int32),
            )
    return build_timeline(History(uploads[::-1], attempts, observations=RECORDS))


@pytest.mark.parametrize(
    ("stretches", "stands"),
    [
        ([], False),
        ([(0, "ci", "....")], False),
        ([(0, "ci", "...w")], True),
        ([(0, "ci", "wwww.")], False),
        ([(0, "ci", "wwwwfs-?")], True),
        ([(0, "ci", ".......w" * 3 + "." * 7)], True),
        ([(0, "ci", ".......w" * 3 + "." * 23)], False),
        ([(0, "ci", "." * 30 + "w" * 5 + ".")], False),
        ([(0, "ci-1", "w"), (0, "ci-2", ".")], False),
        ([(0, "laptop", "ww"), (1, "ci", "...")], True),
        ([(0, "laptop", "ww"), (1, "desktop", "...")], True),
        ([(0, "laptop", "ww"), (15, "ci", "...")], False),
    ],
    ids=str,
)
def test_a_hazard_stands_until_the_test_stops_doing_it(stretches, stands):
    assert set(find_hazards(history(*stretches), [])) == ({TEST} if stands else set())


def test_a_hazard_gives_its_counts_and_its_uploads():
    (hazard,) = find_hazards(history((0, "ci", ".."), (0, "laptop", "w.w")), [])[TEST]
    assert (
        hazard.summary
        == "Writes ~/state, which outlives the test. Seen in 0 of 2 runs in CI, 2 of 3 locally."
    )
    assert hazard.uploads == (3, 5)


def test_an_allowed_resource_is_no_hazard():
    assert find_hazards(history((0, "ci", "ww")), ["~/st*"]) == {}
