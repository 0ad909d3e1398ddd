import re
import shutil

from playwright.sync_api import expect

from tests.support.browser import serious_violations
from tests.support.databases import sqlite_only
from tests.support.pages import send_troubles
from tests.support.reports import report

pytestmark = sqlite_only

DROPPED = """files => {
    const transfer = new DataTransfer();
    for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
    return transfer;
}"""
HOLD_BACK_ONE_REQUEST = """() => {
    const real = fetch;
    fetch = (...request) => new Promise((answer) => {
        fetch = real;
        window.letItGo = () => answer(fetch(...request));
    });
}"""


def drop(page, files):
    page.dispatch_event(".dropzone", "drop", {"dataTransfer": page.evaluate_handle(DROPPED, files)})


def test_from_an_empty_server_to_a_run_by_dropping_files(server, page):
    whole = report({"test_pay": "fail", "test_cart": "pass"}).decode()
    page.goto(server.url)
    assert serious_violations(page) == []
    page.get_by_role("link", name="Drop report files").click()
    page.get_by_label("Project").fill("shop")
    page.get_by_role("radio", name="Local").check()

    drop(page, {"cut.xml": whole[:-20]})
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_role("alert")).to_contain_text("cut.xml")
    assert serious_violations(page) == []

    drop(page, {"one.xml": whole, "two.xml": report({"test_tax": "pass"}).decode()})
    expect(page.locator("#chosen")).to_have_text("one.xml, two.xml")
    expect(page.locator("#several :invalid").first).to_be_visible()
    page.get_by_role("radio", name="Parts of one run").check()
    page.get_by_role("button", name="Upload").click()
    expect(page.locator("#outcome")).to_contain_text("3 tests: 2 attempts passed, 1 failed")
    expect(page.get_by_role("link", name="Go to the board")).to_be_in_viewport()
    page.get_by_role("link", name="Run 1").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Local run 1")


def test_a_folder_and_an_archive_of_runs_are_read_and_no_receipt_outlives_its_upload(server, page, tmp_path):
    folder = tmp_path / "results"
    for run in range(120):  # more than a browser lists at once
        (folder / "nightly").mkdir(parents=True, exist_ok=True)
        (folder / "nightly" / f"{run}.xml").write_bytes(report({f"test_{run}": "pass"}))
    (folder / "build.log").write_text("words")
    server.project().run({"test_pay": "pass"})
    page.goto(server.url + "/upload")
    upload, outcome = page.get_by_role("button", name="Upload"), page.locator("#outcome")

    box, devtools = page.locator(".dropzone").bounding_box(), page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send(
            "Input.dispatchDragEvent", {"type": step, "x": box["x"] + 9, "y": box["y"] + 9, "data": dragged}
        )
    expect(page.locator("#chosen")).to_contain_text(
        "114 more. Left out, as neither XML nor an archive: 1 file"
    )
    page.get_by_role("radio", name="Parts of one run").check()
    page.get_by_label("Project").fill("shop")
    page.get_by_role("radio", name="Local").check()
    upload.click()
    page.get_by_role("checkbox", name="Add these runs to shop").check()
    upload.click()
    expect(outcome).to_contain_text("120 tests")
    expect(page.get_by_label("Project")).to_be_empty()
    expect(page.locator("#chosen")).to_have_text("One file, or many at once")

    for path in sorted(folder.glob("nightly/*"))[3:]:
        path.unlink()
    page.locator("[type=file]").set_input_files(shutil.make_archive(folder, "zip", folder))
    page.get_by_label("Project").fill("blog")
    page.get_by_role("radio", name="Local").check()
    page.evaluate(HOLD_BACK_ONE_REQUEST)
    upload.click()
    expect(outcome).not_to_contain_text("120 tests")
    page.evaluate("letItGo()")
    expect(outcome).to_contain_text("There are 3 reports")
    page.get_by_role("radio", name="A run each").check()
    upload.click()
    expect(outcome).to_contain_text("3 local runs in blog")


def test_a_search_narrows_the_table_as_it_is_typed_and_lives_in_the_address(server, page):
    api = server.project()
    send_troubles(api)
    api.tests()
    page.goto(f"{server.url}{api.pages}/tests?sort=name")

    page.keyboard.press("/")
    page.keyboard.type("cart")

    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page).to_have_url(re.compile(r"\?q=cart&.*sort=name"))
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_the_chosen_theme_overrides_the_system_and_is_remembered(server, page):
    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    page.emulate_media(color_scheme="dark")
    page.goto(server.url)
    dark = background()

    page.get_by_role("button", name="Light theme").click()
    page.reload()
    assert background() != dark

    page.get_by_role("button", name="System theme").click()
    assert background() == dark


def test_a_menu_works_by_keyboard(server, page):
    api = server.project()
    api.run({"test_pay": "pass"})
    page.goto(f"{server.url}{api.pages}/settings")
    page.locator("summary", has_text="Export").press("Enter")
    page.keyboard.press("ArrowDown")

    with page.expect_download() as download:
        page.keyboard.press("Enter")

    assert "test_pay" in download.value.path().read_text()
    expect(page.get_by_text("Every test as CSV")).to_be_hidden()
