from tests.support.api import ProjectApi
from tests.support.crawling import crawl
from tests.support.databases import sqlite_only
from tests.support.pages import send_troubles


def forms_shown(client):
    pages = crawl(client, "/projects/shop/board")
    return {
        found.get("action", path)
        for path, page in pages.items()
        for tag, found in page.elements
        if tag == "form" and found.get("method") == "post"
    }


@sqlite_only
def test_a_viewer_is_shown_no_form_or_link_that_would_be_refused(team):
    member = team.person("member")
    api = ProjectApi(member)
    send_troubles(api)
    api.tests()

    assert any(action.startswith("/projects/") for action in forms_shown(member))
    assert {a for a in forms_shown(team.person("viewer")) if not a.startswith("/account")} == {"/sign-out"}
