import pytest
from playwright.sync_api import expect
from standardwebhooks import Webhook

from tests.support.alerts import open_inbox
from tests.support.browser import serious_violations
from tests.support.owners import put_codeowners
from tests.support.servers import serving


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alerts")
    settings = {
        "FLAKEBOARD_DATABASE_URL": f"sqlite:///{folder}/flakeboard.db",
        "FLAKEBOARD_ALLOW_PRIVATE_DESTINATIONS": "true",
    }
    with serving(folder, **settings) as server:
        project = server.project()
        project.run({"test_pay": "retry", "test_refund": "pass"})
        put_codeowners(project, "* @acme/checkout @acme/platform")
        project.tests()
        yield server.url + project.pages


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_an_admin_adds_a_webhook_and_sends_a_test(shop, page, theme):
    page.emulate_media(color_scheme=theme)
    page.goto(f"{shop}/settings")
    page.get_by_role("link", name="Manage alerts").click()

    with open_inbox() as inbox:
        page.get_by_label("Name", exact=True).fill("Checkout's bot")
        page.get_by_label("Kind").select_option("webhook")
        page.get_by_label("Address").fill(inbox.url)
        page.get_by_label("@acme/checkout").check()
        page.get_by_role("button", name="Add the destination").click()
        secret = page.locator("#secret").inner_text()
        assert serious_violations(page) == []
        page.get_by_role("button", name="Send a test").click()
        expect(page.get_by_text("Delivered.")).to_be_visible()
        (message,) = inbox.take()

    assert Webhook(secret).verify(message.body, message.headers)["type"] == "ping"
    page.locator(".deliveries summary").click()
    assert serious_violations(page) == []
    page.get_by_role("link", name="All destinations").click()
    expect(page.get_by_role("heading", name="New destination")).to_be_visible()
    assert serious_violations(page) == []
