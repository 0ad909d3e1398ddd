"""The app here has no analyst of its own, so each test decides when the analysis catches up."""

import pytest
from playwright.sync_api import expect

from tests.support.databases import sqlite_only

pytestmark = sqlite_only

SHOP = "http://localhost/projects/shop"


@pytest.fixture(autouse=True)
def _served_in_process(page, client):
    def answer(route):
        response = client.get(route.request.url)
        route.fulfill(
            status=response.status_code, content_type=response.headers["content-type"], body=response.content
        )

    page.route("**/*", answer)
    yield
    page.unroute_all(behavior="ignoreErrors")


def test_a_page_refreshes_itself_when_the_analysis_catches_up(page, api):
    for outcome in ("retry", "pass", "retry"):
        api.run({"test_pay": outcome})
    page.goto(f"{SHOP}/tests/1")
    expect(page.get_by_text("Analysing the latest changes")).to_be_visible()
    expect(page.locator(".page-header .badge")).to_have_text("Unknown")

    api.tests()

    expect(page.locator(".page-header .badge")).to_have_text("Flaky")
    expect(page.locator("#stale")).to_have_count(0)
    expect(page.locator("[hx-trigger=load]")).to_have_count(0)


def test_a_refresh_waits_for_someone_who_is_typing(page, api):
    api.run({"test_pay": "pass"})
    page.goto(f"{SHOP}/settings")
    branch = page.get_by_label("Default branch")
    branch.fill("tru")
    branch.blur()

    api.tests()

    expect(page.get_by_text("New results will show when you have finished here")).to_be_visible()
    expect(branch).to_have_value("tru")
    branch.fill("")
    branch.blur()
    expect(branch).to_have_attribute("placeholder", "Detected: main")
