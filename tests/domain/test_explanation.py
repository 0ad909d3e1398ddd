from dataclasses import replace

import pytest

from flakeboard.domain.analysis.clues.advice import ADVICE
from flakeboard.domain.cases.case import Case
from flakeboard.domain.cases.members import CaseFinding, FindingKind
from flakeboard.domain.explanation import Basis, explain
from flakeboard.domain.findings import Assessment, Breakage, Cause, Clue, ClueKind, Share, Verdict
from flakeboard.domain.hunts.report import HuntReport
from flakeboard.domain.hunts.result import HuntFinding
from flakeboard.domain.origin import Env, Origin
from tests.support.api import START

FLAKE = CaseFinding(FindingKind.FLAKY)
SHARE = Share(1, 2, 0, 1)
ON_ONE_HOST = Clue(ClueKind.HOST, "On one host.", *ADVICE[ClueKind.HOST], SHARE, SHARE, 0.001)
UNDER_LOAD = Clue(ClueKind.LOAD, "Under load.", *ADVICE[ClueKind.LOAD], SHARE, SHARE, 0.01)
FLAKY = Assessment(Verdict.FLAKY, "", clues=(ON_ONE_HOST, UNDER_LOAD))


def hunt(finding):
    return HuntReport(test="test_pay", finding=finding, summary="Found.")


def diagnosed(cause):
    return Case(1, (), START, START, cause=cause)


@pytest.mark.parametrize(
    ("known", "basis", "cause", "clue"),
    [
        ({}, Basis.CLUE, Cause.ENVIRONMENT, ON_ONE_HOST),
        ({"hunts": [hunt(HuntFinding.FAILS_ALONE)]}, Basis.CLUE, Cause.ENVIRONMENT, ON_ONE_HOST),
        ({"hunts": [hunt(HuntFinding.ORDER)]}, Basis.HUNT, Cause.TEST_ORDER, None),
        ({"case": diagnosed(Cause.ASYNC_WAIT)}, Basis.DIAGNOSIS, Cause.ASYNC_WAIT, UNDER_LOAD),
        (
            {"case": diagnosed(Cause.TIME), "hunts": [hunt(HuntFinding.ORDER)]},
            Basis.DIAGNOSIS,
            Cause.TIME,
            None,
        ),
    ],
)
def test_the_surest_source_gives_the_cause_and_only_a_clue_that_agrees_gives_advice(
    known, basis, cause, clue
):
    found = explain(FLAKY, FLAKE, worded=Cause.NETWORK, **known)

    assert (found.basis, found.cause, found.clue) == (basis, cause, clue)
    assert found.usual_fix == (clue.usual_fix if clue else "")
    assert (found.step == ON_ONE_HOST.experiment) == (cause is Cause.ENVIRONMENT)


def test_the_wording_of_the_error_is_the_last_resort():
    no_clues = replace(FLAKY, clues=())

    assert explain(no_clues, FLAKE, worded=Cause.NETWORK).cause is Cause.NETWORK
    assert explain(no_clues, FLAKE).basis is Basis.NOTHING


def test_a_broken_test_is_not_explained_by_the_flake_that_it_once_had():
    broken = replace(FLAKY, verdict=Verdict.BROKEN, breakage=Breakage("", 5, START, None, None))

    found = explain(broken, CaseFinding(FindingKind.BROKEN), worded=Cause.NETWORK)

    assert (found.cause, found.clue) == (None, None)
    assert "re-run will not help" in found.step


@pytest.mark.parametrize("kind", [kind for kind in FindingKind if not kind.about_failures])
def test_every_finding_about_a_green_test_has_its_own_meaning_and_step(kind):
    found = explain(FLAKY, CaseFinding(kind))

    assert (found.basis, found.cause) == (Basis.FINDING, None)
    assert found.text
    assert found.step


@pytest.mark.parametrize(
    ("origin", "advice"),
    [
        (Origin(Env.CI), "Send the commit"),
        (Origin(Env.LOCAL, commit="abcdef012", dirty=True), "Commit them"),
        (Origin(Env.CI, commit="abcdef012"), "Run it again on `abcdef0`"),
    ],
)
def test_a_suspect_is_told_what_would_settle_it(origin, advice):
    assert advice in explain(Assessment(Verdict.SUSPECT, ""), None, failed_at=origin).step
