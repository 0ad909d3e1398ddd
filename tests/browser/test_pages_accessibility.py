import pytest

from tests.support.browser import serious_violations
from tests.support.pages import PROJECT_PAGES, send_troubles
from tests.support.servers import serving

LONG = "[" + "a_very_long_parameter_" * 8 + "the_end]"
PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def addresses(tmp_path_factory):
    """Every page, on a project whose names are all too long."""
    folder = tmp_path_factory.mktemp("server")
    with serving(folder, FLAKEBOARD_DATABASE_URL=f"sqlite:///{folder}/pages.db") as server:
        api = server.project("shop-" + "x" * 90)
        send_troubles(api, LONG, branch="main" + LONG, default_branch="main" + LONG, variant=LONG)
        api.tests()
        server.project("blog").run({"test_post": "pass"})
        own = [
            api.pages + path for path in (*PROJECT_PAGES, "/tests/2", "/tests/3", "/delete", "/runs/1/delete")
        ]
        yield [server.url + path for path in ("/", "/upload", *own)]


def visit(page, address):
    page.goto(address)
    page.locator("[hx-trigger=load]").wait_for(state="detached")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_axe_finds_nothing_serious(page, addresses, theme):
    page.emulate_media(color_scheme=theme)
    found = {}

    for address in addresses:
        visit(page, address)
        found[address] = serious_violations(page)

    assert {address: violations for address, violations in found.items() if violations} == {}


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_axe_finds_nothing_serious_on_an_error_page(browser, addresses, theme):
    # Not the `page` fixture, to which a 404 is a console error.
    with browser.new_context(color_scheme=theme, viewport=PHONE) as context:
        page = context.new_page()
        for missing in ("/projects/" + "y" * 100, "/projects/blog/cases/9"):
            assert page.goto(addresses[0].rstrip("/") + missing).status == 404
            assert serious_violations(page) == []
            assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_no_page_is_wider_than_a_phone(page, addresses):
    page.set_viewport_size(PHONE)

    for address in addresses:
        visit(page, address)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], address


def test_a_long_name_wraps_and_shows_whole(page, addresses):
    visit(page, next(address for address in addresses if address.endswith("/tests")))
    line = page.locator(".test-name .cut-start").first

    shown, whole = line.bounding_box(), line.locator("bdi").bounding_box()

    assert line.locator("bdi").evaluate("name => name.getClientRects().length") > 1
    assert shown["x"] <= whole["x"] < whole["x"] + whole["width"] <= shown["x"] + shown["width"] + 1
