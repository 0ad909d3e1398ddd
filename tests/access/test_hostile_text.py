"""What a token's holder or a member writes stays text for an admin who reads it."""

import shlex
from urllib.parse import urlsplit
from xml.sax.saxutils import quoteattr

import pytest

from flakeboard.web.rendering.filters import markdown
from tests.support.api import ProjectApi
from tests.support.cases import Triage
from tests.support.crawling import crawl
from tests.support.databases import sqlite_only
from tests.support.pages import Html, send_troubles

MARKUP = "\"'><x-evil x-evil=1>$(id)`id`;</pre></svg></textarea>"
LINKS = " [a](javascript:alert(1)) [b](vscode://x) <ftp://x.invalid> ![c](https://x.invalid/c.png)"


def send_hunt(api, command):
    hunt = {
        "hunted_as": "tests/test_shop.py::test_pay",
        "classname": f"tests.test_shop{MARKUP}",
        "name": f"test_pay{MARKUP}",
        "finding": "not_reproduced",
        "summary": MARKUP + LINKS,
        "notes": [MARKUP],
        "command": command,
        "origin": {"env": "local"},
    }
    answer = api.client.post(f"{api.path}/hunts", json=hunt)
    assert answer.status_code == 201, answer.text
    return answer.json()["case"]


@sqlite_only
def test_no_page_turns_it_into_markup_or_a_link_that_is_not_to_the_web(team):
    admin, api = team.person("admin"), ProjectApi(team.token("write", name=MARKUP))
    send_troubles(api, MARKUP, branch=MARKUP, variant=MARKUP)
    case, triage, text = send_hunt(api, MARKUP), Triage(api), MARKUP + LINKS
    triage.edit(case, title=MARKUP, assignee=MARKUP, reproduction=text, mechanism=text, hypothesis=text)
    triage.send("POST", f"/{case}/comments", {"text": text}, expect=201)
    triage.send("POST", f"/{case}/links", {"url": "https://x.invalid/\"'", "label": MARKUP}, expect=201)
    triage.send("POST", f"/{case}/links", {"url": "javascript:alert(1)"}, expect=422)

    pages = {path: Html(page) for path, page in crawl(admin, f"/projects/shop/cases/{case}").items()}

    assert {"/tokens", "/projects/shop/board", "/projects/shop/tests"} <= set(pages)
    assert f"token {MARKUP}" in pages[f"/projects/shop/cases/{case}"].text
    for path, page in pages.items():
        assert [tag for tag, found in page.elements if tag == "x-evil" or "x-evil" in found] == [], path
        assert {urlsplit(link).scheme for link in page.links} <= {"", "http", "https"}, path
        assert all(source.startswith("/static/") for source in page.values("src")), path


@pytest.mark.parametrize(
    ("written", "links"),
    [
        ("[a](https://x.invalid/a) <HTTP://x.invalid>", ["https://x.invalid/a", "HTTP://x.invalid"]),
        ("[a](vscode://x) [b](data:image/png;base64,AA) <ssh://x> <a@x.invalid> [c](//x.invalid)", []),
        ("[a][1]\n\n[1]: ms-settings:x", []),
    ],
)
def test_markdown_links_only_to_the_web(written, links):
    assert Html(markdown(written)).links == links


@sqlite_only
@pytest.mark.parametrize("hidden", ["\nid", "\x1b[201~id", "\u202edi"])
def test_a_hunts_command_is_not_offered_if_pasting_it_could_do_more_than_it_shows(api, hidden):
    send_troubles(api, MARKUP, runs=6)

    send_hunt(api, "pytest -k plain")
    page = api.client.get(f"{api.pages}/cases/{send_hunt(api, 'pytest -k sly' + hidden)}").text

    assert ("pytest -k plain" in page, "pytest -k sly" in page) == (True, False)


@sqlite_only
def test_a_suggested_command_keeps_a_tests_name_as_one_word(api):
    name = f"test_pay[{MARKUP}]"
    for outcome in ("pass", "fail"):
        case = f'<testcase classname="tests.test_shop" file="tests/test_shop.py" name={quoteattr(name)}>'
        body = "<failure/>" if outcome == "fail" else ""
        api.run(f'<testsuite name="pytest">{case}{body}</testcase></testsuite>'.encode())

    page = Html(api.client.get(f"{api.pages}/tests/{api.tests()[name]['id']}").text)

    command = page.text[page.text.index("flakeboard hunt --server") :].partition(" -- pytest")[0]
    assert shlex.split(command.replace("\\ ", ""))[-1] == f"tests/test_shop.py::{name}"
