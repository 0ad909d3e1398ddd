import pytest

from flakeboard.domain.hazards.behaviour import ObservedAttempt, compare_behaviour
from flakeboard.domain.hazards.observations import Observation
from flakeboard.domain.origin import Env
from flakeboard.domain.parsed_reports import Outcome


def attempt(env, assertions=1, outcome=Outcome.PASSED, **did):
    return ObservedAttempt(1, Env(env), outcome, assertions, Observation(**{k: (v,) for k, v in did.items()}))


@pytest.mark.parametrize(
    ("attempts", "summary"),
    [
        (
            [attempt("ci", 2, missing="live/burner.lock"), attempt("local", 0, found="live/burner.lock")],
            "2 assertions in CI, 0 locally, where live/burner.lock exists.",
        ),
        (
            [attempt("ci", 0, missing="key"), attempt("local", 1)],
            "1 assertion locally, 0 in CI, where key is missing.",
        ),
        ([attempt("ci"), attempt("local", servers="localhost:80")], "Locally, it connects to localhost:80."),
        (
            [attempt("ci", None), attempt("local", 3)],
            "No marked difference was observed between what it does in CI and locally.",
        ),
        (
            [attempt("ci", 3), attempt("local", 1, Outcome.FAILED)],
            "No marked difference was observed between what it does in CI and locally.",
        ),
        (
            [attempt("ci"), attempt("local", 0, Outcome.SKIPPED)],
            "Observed in CI only, so there is nothing to compare it with.",
        ),
    ],
)
def test_ci_is_compared_with_local(attempts, summary):
    assert compare_behaviour(attempts).by_env.summary == summary


def test_failures_are_compared_with_passes():
    passing = attempt("ci", 2, read="data", found="~/rc")
    failing = attempt("ci", 1, Outcome.FAILED, read="data", missing="~/rc")
    comparison = compare_behaviour([passing, passing, failing]).by_outcome
    assert comparison.summary == "When it fails, ~/rc is missing. When it passes, ~/rc exists."
    assert [(act.resource, act.counts, act.differs) for act in comparison.acts] == [
        ("~/rc", (2, 0), True),
        ("~/rc", (0, 1), True),
        ("data", (2, 1), False),
    ]


def test_with_nothing_observed_nothing_is_claimed():
    behaviour = compare_behaviour([])
    assert (behaviour.observed, behaviour.by_env, behaviour.by_outcome) == (0, None, None)


def test_what_half_of_a_side_does_is_not_said_of_that_side():
    attempts = [attempt("ci", found="lock"), attempt("ci", missing="lock"), attempt("local")]
    assert not compare_behaviour(attempts).by_env.differs
