from playwright.sync_api import expect

from tests.support.access import PASSWORD, code_in, logging_in
from tests.support.browser import serious_violations
from tests.support.checkouts import call, laptop
from tests.support.databases import sqlite_only
from tests.support.reports import report
from tests.support.reverse_proxy import SUB_PATH, serving_behind_a_proxy

LONG_NAME = "release-engineering-and-infrastructure@a-long-department.example.invalid"


def look_over(page):
    for theme in ("dark", "light"):
        page.emulate_media(color_scheme=theme)
        assert serious_violations(page) == [], (page.url, theme)
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360, page.url
    page.set_viewport_size({"width": 1440, "height": 900})


def send(page, button, **fields):
    for name, value in fields.items():
        page.locator(f"input[name={name}]:visible").fill(value)
    with page.expect_navigation():
        page.get_by_role("button", name=button, exact=True).click()


def sign_out(page):
    page.locator(".visitor summary").click()
    with page.expect_navigation():
        page.locator(".visitor").get_by_role("button", name="Sign out").click()


@sqlite_only
def test_a_team_goes_from_the_set_up_link_to_uploading_behind_a_proxy(page, database_url, tmp_path):
    (tmp_path / "report.xml").write_bytes(report({"test_pay": "retry"}))
    with serving_behind_a_proxy(tmp_path, database_url) as proxy:
        page.goto(proxy.set_up_link)
        look_over(page)
        send(page, "Create the account", name="platform", password=PASSWORD)

        send(page, "Make a link", name=LONG_NAME)
        invitation = page.locator("#secret").inner_text()
        look_over(page)

        page.goto(f"{proxy.url}/tokens")
        send(page, "Create the token", project="shop", name="CI")
        token = page.locator("#secret").inner_text()
        look_over(page)
        ci = laptop(tmp_path, proxy.url, FLAKEBOARD_TOKEN=token, FLAKEBOARD_PROJECT="shop")
        assert call(tmp_path, ci, "upload", "report.xml").returncode == 0

        page.goto(f"{proxy.url}/projects/shop/tokens")
        assert token not in page.content()
        page.get_by_label("Revoke CI").click()
        look_over(page)
        send(page, "Revoke it")
        expect(page.get_by_text("No tokens yet")).to_be_visible()
        sign_out(page)

        page.goto(invitation)
        look_over(page)
        send(page, "Join", password=PASSWORD)
        expect(page).to_have_url(f"{proxy.url}/projects/shop/board")
        look_over(page)
        sign_out(page)

        with logging_in(tmp_path, laptop(tmp_path, proxy.url)) as (approval, code):
            page.goto(approval)
            send(page, "Sign in", name=LONG_NAME, password="not the password")
            expect(page.get_by_role("alert")).to_contain_text("wrong")
            look_over(page)
            send(page, "Sign in", password=PASSWORD)
            look_over(page)
            send(page, "Approve", code=code.lower())
        page.get_by_role("link", name="your account").click()
        expect(page.get_by_text("This browser")).to_be_visible()
        look_over(page)

    assert [path for path, _ in proxy.seen if not path.startswith(SUB_PATH)] == []
    codes = code_in(proxy.set_up_link), code_in(invitation)
    assert [referrer for _, referrer in proxy.seen if any(code in referrer for code in codes)] == []
