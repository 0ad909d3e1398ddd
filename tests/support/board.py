"""Working on cases through their pages: over plain HTTP, and in a browser by mouse or by keyboard."""

import html
import re
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.support.cases import OFTEN, Triage
from tests.support.reports import sha
from tests.support.servers import serving

MOST_TABS = 80


def words(markup):
    """What a reader sees, on one line."""
    inline = re.sub(r"</?(?:wbr|a|span|strong|code|bdi)\b[^>]*>", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", inline)).split())


def hidden_fields(markup):
    """Those of the page's last form."""
    found = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', markup.rpartition("<form")[2])
    return {name: html.unescape(value) for name, value in found}


def asked_fields(markup):
    return re.findall(r'<(?:textarea|select|input type="text") name="(\w+)"', markup.rpartition("<form")[2])


class CasePages(Triage):
    """A project's cases, as somebody without script works on them."""

    def flakes(self, *tests):
        """One case for each test, in that order. Each fails in its own way, so that none share a case."""
        for mark in OFTEN:
            self.own_failures(dict.fromkeys(tests, "fail" if mark == "f" else "pass"))
        known = self.api.tests()
        return [known[test]["case"] for test in tests]

    def own_failures(self, outcomes, **parameters):
        """One run, in which each failure names its test."""
        failures = {t: f'<failure message="{t} went wrong"/>' for t in outcomes if outcomes[t] == "fail"}
        cases = (f'<testcase classname="shop" name="{t}">{failures.get(t, "")}</testcase>' for t in outcomes)
        steady = (f'<testcase classname="shop" name="test_steady_{n}"/>' for n in range(20))
        self.api.run(
            f'<testsuite name="unit">{"".join([*cases, *steady])}</testsuite>'.encode(), **parameters
        )

    def break_test(self, test):
        self.runs("ppp", [test])
        for number in range(5):
            self.runs("f", [test], commit=sha(f"broken {number}"))
        assert self.api.tests()[test]["verdict"] == "broken"

    def page(self, path, **parameters):
        answer = self.api.client.get(self.api.pages + path, params=parameters)
        assert answer.status_code == 200, words(answer.text)
        return answer.text

    def columns(self, **parameters):
        """The ids of the cards in each column that has any."""
        cards = re.findall(r'data-case="(\d+)" data-stage="(\w+)"', self.page("/board", **parameters))
        return {stage: [int(case) for case, at in cards if at == stage] for _, stage in cards}

    def post(self, cases, action, fields, expect=303):
        address = f"{self.api.pages}/cases/{cases}/{action}"
        answer = self.api.client.post(address, data=fields, follow_redirects=False)
        assert answer.status_code == expect, words(answer.text)
        return answer

    def fill(self, cases, action, expect=303, **fields):
        """Loads a form and sends it."""
        return self.post(cases, action, hidden_fields(self.page(f"/cases/{cases}/{action}")) | fields, expect)


@contextmanager
def shared_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with serving(folder, FLAKEBOARD_DATABASE_URL=f"sqlite:///{folder / 'flakeboard.db'}") as server:
        yield server


class Person:
    """Somebody at a browser, with a project of their own."""

    def __init__(self, page, server, test_name):
        self.page = page
        self.cases = CasePages(server.project(sha(test_name)[:12]))
        self.home = server.url + self.cases.api.pages
        self.dialog = page.locator("#form-dialog")

    def visit(self, path):
        self.page.goto(self.home + path)

    def card(self, case_id, stage=None):
        return self.page.locator(f"#{stage} #case-{case_id}" if stage else f"#case-{case_id}")

    def sees_stage(self, stage):
        expect(self.page.locator(".stepper [aria-current]")).to_have_text(stage)

    def sees_focus_on(self, case_id):
        expect(self.card(case_id).get_by_role("link")).to_be_focused()


class ByMouse(Person):
    def open_case(self, case_id):
        self.card(case_id).click()
        self.page.wait_for_url(f"**/cases/{case_id}")

    def choose(self, text, key):
        """One of the things in the case page's menu."""
        self.page.get_by_text("More", exact=True).click()
        self.page.locator(".menu-items").get_by_role("link", name=text).click()
        expect(self.dialog).to_be_visible()

    def write(self, form, label, text):
        field = form.get_by_label(label, exact=True)
        field.click()
        field.fill(text)

    def select(self, form, label, option):
        form.get_by_label(label, exact=True).select_option(label=option)

    def tick(self, form, label):
        form.get_by_text(label, exact=True).click()

    def send(self, form, button):
        form.get_by_role("button", name=button, exact=True).click()


class ByKeyboard(Person):
    """Never points at anything: a control that Tab cannot reach fails the test."""

    def open_case(self, case_id):
        self.page.keyboard.press("j")
        self.sees_focus_on(case_id)
        self.page.keyboard.press("Enter")
        self.page.wait_for_url(f"**/cases/{case_id}")

    def choose(self, text, key):
        self.page.keyboard.press(key)
        expect(self.dialog).to_be_visible()

    def write(self, form, label, text):
        self._tab_to(form.get_by_label(label, exact=True))
        self.page.keyboard.insert_text(text)

    def select(self, form, label, option):
        self._tab_to(form.get_by_label(label, exact=True))
        self.page.keyboard.type(option.split()[0])

    def tick(self, form, label):
        self._tab_to(form.get_by_role("radio").first)
        self.page.keyboard.press("Space")
        wanted = form.get_by_role("radio", name=label)
        for _ in range(form.get_by_role("radio").count()):
            if not wanted.is_checked():
                self.page.keyboard.press("ArrowDown")

    def send(self, form, button):
        self._tab_to(form.get_by_role("button", name=button, exact=True))
        self.page.keyboard.press("Enter")

    def _tab_to(self, control):
        for _ in range(MOST_TABS):
            if control.evaluate("element => element === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reached {control}")
