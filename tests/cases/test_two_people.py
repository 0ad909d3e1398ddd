"""Two people edit, merge and undo at random through the forms, each from a page that may be out of date.

Every text is unique. Once saved, it must stay in a case until somebody who has read it writes over it.
"""

import html
import json
import re
from collections import Counter
from dataclasses import dataclass, field
from random import Random

import pytest

from tests.support.board import CasePages, asked_fields, hidden_fields, words
from tests.support.databases import sqlite_only

STEPS = 250
CASES = (1, 2, 3)
TEXTS = ("reproduction", "mechanism", "hypothesis", "title", "assignee")
FORMS = ("diagnose",) * 6 + ("move", "close", "rename", "assign", "refute", "ask", "answer", "comment")
RESTORED = (*TEXTS, "cause", "stage", "resolution", "reason", "decisions", "refuted", "tests")


def texts_in(value):
    return set(re.findall(r"text\d+x", str(value)))


def filled_in(markup):
    """What a browser would send if nothing were typed."""
    form = markup.rpartition("<form")[2]
    found = re.findall(r'<textarea name="(\w+)"[^>]*>([^<]*)', form)
    found += re.findall(r'<input type="text" name="(\w+)"[^>]*? value="([^"]*)"', form)
    for name, options in re.findall(r'<select name="(\w+)"(.*?)</select>', form, re.DOTALL):
        found.append((name, "".join(re.findall(r'value="([^"]*)" selected', options))))
    return hidden_fields(markup) | {name: html.unescape(value) for name, value in found}


@dataclass
class Tab:
    case: int
    action: str
    page: str
    chosen: dict = field(default_factory=dict)  # radio buttons, and the button that is pressed
    typed: dict = field(default_factory=dict)
    read: set = field(default_factory=set)  # the texts that the person has seen in this form


class Team:
    def __init__(self, pages, seed):
        self.pages, self.random = pages, Random(seed)
        self.tabs = {}
        self.owed, self.comments = set(), Counter()
        self.happened = Counter()
        self.cases = self.stored()

    def stored(self):
        items = self.pages.api.get("/cases")["items"]
        return {case["id"]: case for case in items}

    def events(self, case):
        return self.pages.api.get(f"/cases/{case}/events", limit=1000)["items"]

    def step(self):
        person = self.random.choice(("first", "second"))
        if self.random.random() < 0.2:
            self.regroup()
        elif person in self.tabs:
            self.send(person)
        else:
            self.tabs[person] = self.open_and_type()
        assert self.owed <= texts_in(self.cases)
        held = [
            test["id"] for case in self.cases.values() if not case["duplicate_of"] for test in case["tests"]
        ]
        assert len(held) == len(set(held)) == len(CASES)

    def open_and_type(self):
        # Mostly the same case, so that they get in each other's way.
        case, action = self.random.choice((1, 1, 1, *CASES)), self.random.choice(FORMS)
        stage = self.random.choice(("detected", "reproduced", "fixing"))
        tab = Tab(case, action, self.pages.page(f"/cases/{case}/{action}", stage=stage))
        tab.read = texts_in(words(tab.page) if action == "refute" else filled_in(tab.page))
        names = [name for name in asked_fields(tab.page) if name not in ("failing_run", "fix_commit")]
        if action == "diagnose":
            names = self.random.sample(names, self.random.randint(1, 2))
            tab.chosen = self.random.choice(({}, {"advance": "true"}))
        elif action == "close":
            names, tab.chosen = ["reason"], {"resolution": "accepted"}
        for name in names:
            self.happened["typed"] += 1
            text = f"text{self.happened['typed']}x"
            tab.typed[name] = {"cause": "network", "options": f"{text}\nNeither"}.get(name, text)
        return tab

    def send(self, person):
        tab, before = self.tabs.pop(person), self.cases
        address = f"{self.pages.api.pages}/cases/{tab.case}/{tab.action}"
        sent = filled_in(tab.page) | tab.typed | tab.chosen
        for _ in range(self.random.choice((1, 1, 2))):  # a double click
            answer = self.pages.api.client.post(address, data=sent, follow_redirects=False)
        self.cases = self.stored()
        if answer.status_code == 303:
            self.check_saved(tab, before[tab.case], self.cases[tab.case])
            return
        assert answer.status_code in (200, 409, 422), words(answer.text)
        assert self.cases == before
        assert texts_in(tab.typed) <= texts_in(filled_in(answer.text)), "what was typed is still in the form"
        self.happened["clash"] += "Saved now" in answer.text
        if answer.status_code != 422 and self.random.random() < 0.8:  # they send it again, as they are told
            tab.page = answer.text
            tab.read |= texts_in(words(answer.text))
            self.tabs[person] = tab

    def check_saved(self, tab, was, now):
        self.happened[tab.action] += 1
        if tab.action == "comment":
            self.comments[tab.case] += 1
        elif tab.action == "close" or "reason" in tab.typed:  # a reopened case has it on its timeline only
            assert texts_in(tab.typed) <= texts_in(self.events(tab.case))
        if tab.action not in ("comment", "close"):
            assert texts_in(tab.typed) <= texts_in(now)
            self.owed |= texts_in({name: text for name, text in tab.typed.items() if name != "reason"})
        for name in TEXTS:
            if name in tab.typed:
                assert texts_in(was[name]) <= tab.read, f"the {name} was written over unread"
                self.owed -= texts_in(was[name])
            elif tab.action == "refute" and name == "hypothesis":
                assert texts_in(was[name]) <= tab.read, "another hypothesis was refuted"
            elif not was["duplicate_of"]:
                assert now[name] == was[name], f"the {name} was left alone, and changed"

    def regroup(self):
        merged = [number for number, case in self.cases.items() if case["duplicate_of"]]
        if merged and (len(merged) == 2 or self.random.random() < 0.6):
            self.pages.fill(self.random.choice(merged), "unmerge")
            self.happened["late undo"] += 1
        else:
            before = self.cases
            duplicate, into = self.random.sample([each for each in CASES if each not in merged], 2)
            form = hidden_fields(self.pages.page(f"/cases/{duplicate}/merge", into=into))
            self.pages.post(duplicate, "merge", form | {"into": into})
            if self.random.random() < 0.4:
                self.pages.fill(duplicate, "unmerge")
                assert restorable(self.stored()) == restorable(before)
                self.happened["undo at once"] += 1
        self.cases = self.stored()


def restorable(cases):
    return {
        number: {
            name: sorted(map(json.dumps, case[name])) if isinstance(case[name], list) else case[name]
            for name in RESTORED
        }
        for number, case in cases.items()
    }


@sqlite_only
@pytest.mark.parametrize("seed", [1, 2])
def test_no_text_is_lost_or_doubled(api, seed):
    pages = CasePages(api)
    pages.flakes("test_pay", "test_ship", "test_tax")
    team = Team(pages, seed)

    for _ in range(STEPS):
        team.step()

    for case in CASES:
        assert sum(event["kind"] == "comment" for event in team.events(case)) == team.comments[case]
    assert all(team.happened[each] for each in ("clash", "late undo", "undo at once", "comment")), (
        team.happened
    )
