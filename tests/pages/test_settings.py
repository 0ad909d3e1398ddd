from concurrent.futures import ThreadPoolExecutor

import pytest

from flakeboard.services.projects import get_project
from tests.support.api import ProjectApi
from tests.support.databases import sqlite_only


@sqlite_only
def test_settings_are_saved_and_an_empty_branch_goes_back_to_detection(api, backend, pages):
    api.run({"test_pay": "pass"})

    assert "Saved." in pages.post("/settings", default_branch="trunk", window_days="7").text
    saved = get_project(backend, "shop")
    assert (saved.default_branch, saved.window_days) == ("trunk", 7)

    pages.post("/settings", default_branch="", window_days="7")
    assert "Detected: main" in pages.get("/settings").values("placeholder")


@sqlite_only
@pytest.mark.parametrize("days", ["0", "", "a week", "99999"])
def test_a_refused_window_keeps_what_was_typed(api, backend, pages, days):
    api.run({"test_pay": "pass"})

    page = pages.post("/settings", expect=422, default_branch="trunk", window_days=days)

    assert "The window must be" in page.text
    assert page.values("value", "input")[-3:] == ["trunk", days, "90"]
    assert get_project(backend, "shop").default_branch is None


@sqlite_only
def test_a_clash_shows_both_values_and_saves_neither_panel(api, backend, pages):
    api.run({"test_pay": "pass"})
    seen = '{"default_branch": "", "window_days": "30", "retention_days": "90"}'
    pages.post("/settings", seen=seen, window_days="7")

    page = pages.post("/settings", expect=409, seen=seen, window_days="14", retention_days="45")

    assert "Window, in days Saved now 7 Yours 14" in page.text
    assert page.values("value", "input")[-2:] == ["14", "45"]
    assert get_project(backend, "shop").retention_days == 90


def test_of_people_who_change_a_setting_at_once_all_but_one_see_a_clash(api, backend, client):
    api.run({"test_pay": "pass"})

    def save(days):
        form = {"seen": '{"window_days": "30"}', "window_days": days}
        return client.post("/projects/shop/settings", data=form, follow_redirects=False).status_code

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(save, range(1, 9)))

    assert sorted(answers) == [303] + [409] * 7
    assert get_project(backend, "shop").window_days == answers.index(303) + 1


@sqlite_only
def test_a_deletion_says_that_it_happened(api, client):
    api.run({"test_pay": "pass"})
    ProjectApi(client, "blog").run({"test_post": "pass"})

    assert "The run was deleted." in client.post("/projects/shop/runs/1/delete").text
    assert "The project was deleted." in client.post("/projects/shop/delete", data={"confirm": "shop"}).text
