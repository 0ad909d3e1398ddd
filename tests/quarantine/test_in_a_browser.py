from playwright.sync_api import expect

from tests.support.browser import serious_violations
from tests.support.quarantining import OTHER_WAY, Keeper

HOSTILE = "<img src=x onerror=alert(1)> under load"


def accessible(page):
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert serious_violations(page) == []


def test_a_flake_is_quarantined_from_its_case_widened_and_lifted(server, page):
    api = server.project()
    keeper = Keeper(api)
    keeper.runs("pfppfp")
    case = f"{server.url}{api.pages}/cases/{api.tests()['test_pay']['case']}"
    panel = page.locator("#quarantine")

    page.goto(case)
    panel.get_by_role("link", name="Quarantine").click()
    page.get_by_label("Reason").fill(HOSTILE)
    page.get_by_label("Owner").fill(" ")
    page.get_by_role("button", name="Quarantine").click()
    expect(page.get_by_text("This is empty")).to_be_visible()
    accessible(page)
    page.get_by_label("Owner").fill("platform")
    page.get_by_role("button", name="Quarantine").click()
    expect(panel).to_contain_text(HOSTILE)

    assert keeper.fail()["excused"]
    assert not keeper.fail(message=OTHER_WAY)["excused"]
    page.goto(f"{server.url}{api.pages}/board")
    expect(page.locator(".card")).to_contain_text("Quarantined")
    page.get_by_role("link", name="Quarantine", exact=True).click()
    expect(page.get_by_text("Excused 1 and refused 1")).to_be_visible()
    accessible(page)

    page.goto(case)
    accessible(page)
    panel.get_by_role("button", name="Excuse ZeroDivisionError").click()
    expect(panel.get_by_role("button", name="Stop excusing ZeroDivisionError")).to_be_visible()
    page.get_by_role("link", name="Quarantine", exact=True).click()
    page.get_by_role("button", name="Lift").click()
    expect(page.locator("#ended")).to_contain_text("Lifted")
    accessible(page)
    page.goto(case)
    expect(panel).to_contain_text("after excusing 1 failure")
