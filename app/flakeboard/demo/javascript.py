"""The simulated shop's front end, tested with node:test, and written as the JavaScript probe would."""

import json
from random import Random
from xml.sax.saxutils import escape, quoteattr

from flakeboard.demo.schedule import SimulatedRun
from flakeboard.demo.stories import SimulatedResult
from flakeboard.domain.hazards.observations import VERSION

_FILE = "web/basket.test.mjs"
_VICTIM, _POLLUTER, _HOLLOW = "shows prices in euros", "switches to dollars", "second bundler exits cleanly"
_TITLES = (_VICTIM, "counts its items", "is empty at first", _POLLUTER, _HOLLOW)
_SHUFFLED_SHARE = 0.4  # of CI's runs


def play_javascript(run: SimulatedRun, chance: Random) -> bytes:
    """The run's JUnit report."""
    is_shuffled = run.origin.seed and chance.random() < _SHUFFLED_SHARE
    order = chance.sample(_TITLES, len(_TITLES)) if is_shuffled else list(_TITLES)
    cases = (_case(title, _act(title, run, order), run, chance) for title in order)
    record = json.dumps({"v": VERSION, "complete": True})
    return (
        '<testsuites><testsuite flakeboard="1" runner="node">'
        f"{''.join(cases)}<observed>{record}</observed></testsuite></testsuites>"
    ).encode()


def _act(title: str, run: SimulatedRun, order: list[str]) -> SimulatedResult:
    if title == _HOLLOW and run.local:  # it returns early beside a developer's own bundler
        return SimulatedResult(assertions=0, observed={"found": ["web/.bundler.lock"]})
    if title == _HOLLOW:
        return SimulatedResult(observed={"missing": ["web/.bundler.lock"]})
    if title == _VICTIM and order.index(_POLLUTER) < order.index(_VICTIM):
        return SimulatedResult("Expected values to be strictly equal:\n\n'$12.00' !== '€12.00'")
    return SimulatedResult(observed={"leaked": ["$CURRENCY"]} if title == _POLLUTER else {})


def _case(title: str, act: SimulatedResult, run: SimulatedRun, chance: Random) -> str:
    seconds = 0.01 * run.slowness * chance.lognormvariate(0, 0.12)
    trace = f"AssertionError [ERR_ASSERTION]: {act.error}\n    at TestContext.<anonymous> ({_FILE}:9:10)"
    failure = f"<failure message={quoteattr(act.error)}>{escape(trace)}</failure>" if act.error else ""
    observed = json.dumps({"v": VERSION, **act.observed})
    return (
        f'<testcase classname="test" name="{title}" source="{_FILE}" retry="0" worker="0" '
        f'time="{seconds:.3f}" assertions="{act.assertions}">{failure}'
        f"<observed>{observed}</observed></testcase>"
    )
