"""A project's name and settings."""

from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import update

from flakeboard.services.projects import create_project, list_projects
from flakeboard.store.tables.projects import projects
from flakeboard.web.app import create_app
from tests.support.access import Team
from tests.support.api import ProjectApi
from tests.support.reports import report


def test_a_name_in_another_letter_case_is_the_same_project(api, backend):
    api.run({"test_pay": "pass"})
    shouted = ProjectApi(api.client, "SHOP")
    shouted.run({"test_ship": "pass"})

    assert api.tests().keys() == shouted.tests().keys() == {"test_pay", "test_ship"}
    assert shouted.get()["name"] == "shop"
    assert api.client.delete(shouted.path, params={"confirm": "SHOP"}).status_code == 422

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: create_project(backend, name), ("web", "Web", "WEB", "wEb")))
    assert len(list_projects(backend)) == 2


def test_two_projects_that_differ_only_by_case_stay_apart_as_do_their_tokens(api, backend):
    """Release 0.1.0 could make them."""
    api.run({"test_pay": "pass"})
    ProjectApi(api.client, "other").run({"test_ship": "pass"})
    with backend.database.write() as tx:
        tx.execute(update(projects).where(projects.c.name == "other").values(name="Shop"))

    names = ("shop", "Shop", "SHOP")
    assert [list(ProjectApi(api.client, name).tests()) for name in names] == [
        ["test_pay"],
        ["test_ship"],
        ["test_pay"],
    ]

    team = Team(backend, create_app(backend, exposed=True))
    for project, answers in (("shop", [201, 403, 201]), ("Shop", [403, 201, 403])):
        client = team.token("upload", project)
        sent = [ProjectApi(client, name).send(report({f"test_{n}": "pass"})) for n, name in enumerate(names)]
        assert [each.status_code for each in sent] == answers


def test_a_default_branch_that_no_run_has_is_warned_of(api):
    api.run({"test_pay": "pass"})

    def warnings(branch):
        return api.client.patch(api.path, json={"default_branch": branch}).json()["warnings"]

    assert warnings("main") == warnings("") == []
    [warning] = warnings("mian")
    assert "'mian'" in warning
    assert "Did you mean 'main'?" in warning
    assert "No run is on the default branch" in api.client.get(f"{api.pages}/settings").text
    api.run({"test_pay": "pass"}, branch="mian")
    assert api.get()["warnings"] == []
