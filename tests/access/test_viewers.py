import re

from tests.support.api import ProjectApi
from tests.support.crawling import crawl
from tests.support.databases import sqlite_only
from tests.support.pages import Html, send_troubles


def forms_shown(client):
    """Where the forms that have a button lead."""
    markup = "".join(crawl(client, "/projects/shop/board").values())
    forms = (form for form in re.findall(r"<form .*?</form>", markup, re.DOTALL) if "<button" in form)
    opening = (Html(form).elements[0][1] for form in forms)
    return {form["action"] for form in opening if form.get("method") == "post"}


@sqlite_only
def test_a_viewer_is_shown_no_form_that_would_be_refused(team):
    member = team.person("member")
    api = ProjectApi(member)
    send_troubles(api)
    api.tests()

    assert any(action.startswith("/projects/") for action in forms_shown(member))
    assert {a for a in forms_shown(team.person("viewer")) if not a.startswith("/account")} == {"/sign-out"}
