"""A commit on which the test has already failed is not taken as its fix."""

import pytest

from tests.support.board import CasePages, hidden_fields, words
from tests.support.cases import DIAGNOSIS, FIX
from tests.support.databases import sqlite_only
from tests.support.reports import sha


@pytest.mark.parametrize(
    "move", [{}, {"stage": "verifying"}, {"resolution": "fixed"}], ids=["saved", "claimed", "closed"]
)
def test_it_is_refused_and_the_hypothesis_stands(triage, move):
    case = triage.flake()["id"]
    triage.edit(case, stage="fixing", **DIAGNOSIS)
    triage.runs("pf", commit=FIX)

    refusal = triage.edit(case, 422, fix_commit=FIX[:7], **move)

    assert f"test_pay already failed in run 12 on commit {FIX[:7]}" in refusal["detail"]
    after = triage.get(case)
    assert (after["stage"], after["hypothesis"], after["reopened"]) == ("fixing", DIAGNOSIS["hypothesis"], 0)


@sqlite_only
def test_a_failure_on_a_dirty_tree_is_not_the_commits(triage):
    case = triage.flake()["id"]
    triage.runs("f", commit=FIX, env="local", dirty="true")

    assert triage.claim(case)["stage"] == "verifying"


@sqlite_only
def test_the_commit_on_which_a_hunt_reproduced_it_is_refused(triage, api):
    case = triage.flake()["id"]
    found = {
        "finding": "load",
        "summary": "",
        "recipe": {"load": True},
        "reproduced": {"failures": 6, "runs": 6},
    }
    api.client.post(
        f"{api.path}/hunts", json=found | {"hunted_as": "test_pay", "origin": {"env": "local", "commit": FIX}}
    )

    assert "hunt 1 reproduced the failure" in triage.edit(case, 422, fix_commit=FIX)["detail"]


@sqlite_only
def test_the_form_says_so_beside_the_field(api):
    pages = CasePages(api)
    case = pages.flake()["id"]
    pages.runs("pr", commit=FIX)

    form = pages.fill(case, "move", 422, stage="verifying", fix_commit=FIX, **DIAGNOSIS).text

    assert form.count('aria-invalid="true"') == 1
    assert "already failed in run 12" in words(form[form.index('name="fix_commit"') :])


@sqlite_only
def test_a_claim_that_later_commits_refute_at_once_is_not_called_verifying(api):
    pages = CasePages(api)
    case = pages.flake()
    pages.runs("pf", commit=sha("later"), ancestors=FIX)

    form = hidden_fields(pages.page(f"/cases/{case['id']}/move", stage="verifying")) | DIAGNOSIS
    answer = api.client.post(
        "/projects/shop/cases/1/move", data=form | {"fix_commit": FIX}, headers={"accept": "application/json"}
    )

    assert answer.json()["message"] == "#1 reopened: it has failed since, with that fix in place"
