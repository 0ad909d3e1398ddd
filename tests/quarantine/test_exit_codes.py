import pytest

from flakeboard.client.gate import Blocker, Policy, RoundResult, decide
from flakeboard.wire.quarantines import Judgement
from flakeboard.wire.uploads import NewFinding


def judged(failed=0, excused=0, retried=0, retried_excused=0, unreached=0, introduced=()):
    findings = [NewFinding(1, "", "test_pay", kind, "", "") for kind in introduced]
    return [Judgement(1, "", failed, excused, retried, retried_excused, {}, None, unreached, [], findings)]


@pytest.mark.parametrize(
    ("result", "code"),
    [
        (RoundResult(1, judged(2, 2)), 0),
        (RoundResult(1, judged(2, 1)), 1),
        (RoundResult(1, judged(1, 1) + judged(1, 0)), 1),
        (RoundResult(0, judged(1, 0)), 1),
        (RoundResult(1, judged()), 1),
        (RoundResult(2, judged(1, 1)), 2),
        (RoundResult(-9, judged(1, 1)), -9),
        (RoundResult(1, judged(1, 1), Blocker("it stopped")), 1),
        (RoundResult(0, judged(1, 1), Blocker("a later step")), 0),
        (RoundResult(0, judged(1, 1), Blocker("it stopped", even_if_green=True)), 1),
        (RoundResult(0, judged(), Blocker("it stopped", even_if_green=True)), 0),
        (RoundResult(0, judged(1, 1), excused_inside={1: True}), 0),
        (RoundResult(1, judged(1, 1), excused_inside={1: True}), 1),
        (RoundResult(1, judged(1, 1), excused_inside={1: False}), 1),
        (RoundResult(2, judged(1, 1), producers=frozenset({"phpunit"})), 0),
        (RoundResult(1, judged(1, 1, unreached=4)), 1),
        (RoundResult(1, None), 1),
        (RoundResult(0, None), 0),
        (RoundResult(100, judged(1, 1), producers=frozenset({"nextest"})), 0),
        (RoundResult(1, judged(1, 1), producers=frozenset({"nextest"})), 1),
        (RoundResult(3, judged(3, 3), producers=frozenset({"mocha"})), 0),
        (RoundResult(4, judged(3, 3), producers=frozenset({"mocha"})), 4),
    ],
)
def test_the_gate_turns_a_code_to_0_only_if_excused_failures_explain_it(result, code):
    assert decide(result, Policy(gate=True)).code == code
    assert decide(result, Policy()).code == result.code


@pytest.mark.parametrize(
    ("result", "gate", "fail_on", "code"),
    [
        (RoundResult(0, None, retried=1), False, "retry", 1),
        (RoundResult(0, None, retried=1), True, "retry", 0),
        (RoundResult(0, judged(retried=1), retried=1), True, "retry", 1),
        (RoundResult(0, judged(retried=1, retried_excused=1), retried=1), True, "retry", 0),
        (RoundResult(0, judged(introduced=["hollow"])), False, "hollow", 1),
        (RoundResult(0, judged(introduced=["hollow"])), False, "hazard", 0),
        (RoundResult(1, judged(1, 1, introduced=["leaks_state"])), True, "hazard", 1),
        (RoundResult(3, judged(introduced=["leaks_state"])), False, "hazard", 3),
        (RoundResult(0, None), False, "hazard", 0),
    ],
)
def test_strictness_fails_a_green_run_for_what_was_asked_alone(result, gate, fail_on, code):
    assert decide(result, Policy(gate, frozenset({fail_on}))).code == code
