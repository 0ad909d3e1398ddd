import re

from tests.support.api import ProjectApi
from tests.support.board import CasePages, words
from tests.support.databases import sqlite_only


@sqlite_only
def test_a_viewer_reads_cases_at_every_stage_and_is_offered_no_change(team):
    member = CasePages(ProjectApi(team.person("member")))
    waiting, verifying, closed = member.flakes("test_a", "test_b", "test_c")
    question = {"question": "Keep it?", "options": ["Yes", "No"], "owner": "finance"}
    member.send("POST", f"/{waiting}/decision", question, 201)
    member.send("POST", f"/{waiting}/links", {"url": "https://tracker.example/7"}, 201)
    member.claim(verifying)
    member.edit(closed, resolution="accepted", reason="Too rare.")
    member.break_test("test_d")
    viewer = CasePages(ProjectApi(team.person("viewer")))
    control = re.compile(r'action="[^"]*/cases|data-opens-form|data-card-menu')

    for path in ("/board", "/cases/1", "/cases/2", "/cases/3", "/cases/1/assign"):
        assert control.search(member.page(path)), path
        assert not control.search(viewer.page(path)), path
    assert "Keep it? Yes No" in words(viewer.page(f"/cases/{waiting}"))


@sqlite_only
def test_a_member_takes_a_case_without_typing_their_name(team):
    member = CasePages(ProjectApi(team.person("member", "platform")))
    case = member.flake()["id"]
    member.edit(case, assignee="finance")
    me = re.search(r'name="me" value="(\w+)">Assign to me', member.page(f"/cases/{case}/assign"))[1]

    member.fill(case, "assign", assignee="finance", me=me)

    assert member.get(case)["assignee"] == "platform"
