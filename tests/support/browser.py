"""The system's Chromium, driven by Playwright."""

import os
import re
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.requirements import lacking

PATIENCE_MS = 60_000  # only a failing test waits this long
_NAMES = (
    "chromium-headless-shell",  # a page costs it a quarter of the time
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


def chromium():
    program = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)
    return program or lacking(
        "Chromium", "Run `apt-get install chromium-headless-shell`, or set CHROMIUM to a Chromium or Chrome."
    )


@pytest.fixture(scope="module")
def browser():
    program = chromium()
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=_OFFLINE)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """A fresh page, which fails its test on any console error.

    Chromium logs every 4xx answer as one, so a refused form (401, 409 or 422) is let through.
    """
    context = browser.new_context(viewport={"width": 1440, "height": 900}, reduced_motion="reduce")
    context.set_default_timeout(PATIENCE_MS)
    opened, errors = context.new_page(), []
    opened.on("pageerror", lambda error: errors.append(str(error)))
    opened.on("console", lambda said: errors.append(said.text) if said.type == "error" else None)
    yield opened
    context.close()
    assert [error for error in errors if not re.search("status of (401|409|422)", error)] == []


def serious_violations(page):
    """What axe-core rates serious or critical on the page as it is now."""
    return [
        (violation["id"], [node["html"][:200] for node in violation["nodes"][:3]])
        for violation in Axe().run(page).response["violations"]
        if violation["impact"] in ("serious", "critical")
    ]
