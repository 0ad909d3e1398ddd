"""Plays the simulated suite, and writes each run as the probe would."""

import json
from collections.abc import Iterator
from itertools import product
from random import Random
from xml.sax.saxutils import escape, quoteattr

from flakeboard.demo.schedule import SimulatedRun
from flakeboard.demo.stories import STORIES, Scene, SimulatedResult, SimulatedTest
from flakeboard.domain.hazards.observations import VERSION

_THINGS = ("cart", "coupon", "customer", "invoice", "order", "parcel", "product", "refund", "review", "stock")
_CLAIMS = (
    "can_be_created",
    "can_be_deleted",
    "is_audited",
    "is_listed_newest_first",
    "needs_permission",
    "rejects_unknown_fields",
    "round_trips_as_json",
    "survives_a_restart",
    *(f"is_translated[{language}]" for language in ("de", "en", "fr", "ja")),
)
_OUTAGE = "psycopg.OperationalError: connection to server at 'db', port 5432 failed: Connection refused"
_OUTAGE_REACH = 0.6


def make_suite(chance: Random) -> list[SimulatedTest]:
    healthy = [
        SimulatedTest(
            thing, f"test_{thing}_{claim}", chance.lognormvariate(-2.6, 1.2), lambda scene: SimulatedResult()
        )
        for thing, claim in product(_THINGS, _CLAIMS)
    ]
    return sorted([*healthy, *STORIES], key=lambda test: test.module)


def play(suite: list[SimulatedTest], run: SimulatedRun, chance: Random) -> bytes:
    """The run's JUnit report."""
    order = chance.sample(suite, len(suite)) if run.origin.seed else suite
    ran: set[str] = set()
    cases: list[str] = []
    for test in order:
        cases += _attempts(test, Scene(run, chance, ran))
        ran.add(test.name)
    record = json.dumps({"v": VERSION, "complete": True})
    return (
        '<testsuites name="pytest tests"><testsuite name="pytest" flakeboard="1">'
        f"{''.join(cases)}<observed>{record}</observed></testsuite></testsuites>"
    ).encode()


def _attempts(test: SimulatedTest, scene: Scene) -> Iterator[str]:
    hit_by_outage = scene.run.outage and scene.chance.random() < _OUTAGE_REACH
    for retry in range(test.retries + 1):
        act = test.act(scene)
        if act.absent:
            return
        if hit_by_outage:
            act = SimulatedResult(_OUTAGE, assertions=0)
        seconds = test.seconds * act.haste * scene.run.slowness * scene.chance.lognormvariate(0, 0.12)
        observed = json.dumps({"v": VERSION, **act.observed})
        yield (
            f'<testcase classname="tests.test_{test.module}" name="{test.name}" retry="{retry}" '
            f'file="tests/test_{test.module}.py" time="{0 if act.skipped else seconds:.3f}" '
            f'assertions="{act.assertions}">{_result(test, act)}<observed>{observed}</observed></testcase>'
        )
        if act.error is None:
            return


def _result(test: SimulatedTest, act: SimulatedResult) -> str:
    if act.error is None:
        return '<skipped message="needs a container engine"/>' if act.skipped else ""
    function, kind = test.name.partition("[")[0], act.error.partition(":")[0]
    trace = (
        f"    def {function}(shop):\n        result = shop.{test.module}.run()\n>       check(result)\n"
        f"E       {act.error}\n\ntests/test_{test.module}.py:{len(test.name) + 20}: {kind}"
    )
    return f"<failure message={quoteattr(act.error)}>{escape(trace)}</failure>"
