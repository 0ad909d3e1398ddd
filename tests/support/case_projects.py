"""A simulated project in memory, with the real analysis and the real upkeep of cases."""

import json
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta

import numpy as np

from flakeboard.domain.analysis.project import analyse
from flakeboard.domain.cases import editing, merging
from flakeboard.domain.cases.automation import update_cases
from flakeboard.domain.cases.case import Authorship, Stage
from flakeboard.domain.cases.context import CaseContext
from flakeboard.domain.cases.grouping import resources_worked_on
from flakeboard.domain.cases.members import CaseFinding, FindingKind, Member
from flakeboard.domain.failures.signatures import NO_DETAILS
from flakeboard.domain.findings import Cause
from flakeboard.domain.hazards.observations import VERSION
from flakeboard.domain.hazards.search import find_hazards, with_hazards
from flakeboard.domain.history import NO_ID, UNKNOWN_COUNT, Attempts, History, Upload
from flakeboard.domain.names import TestName
from flakeboard.domain.origin import Env, Origin
from flakeboard.domain.parsed_reports import Outcome
from flakeboard.domain.renames.joins import Joins
from tests.support.api import START
from tests.support.cases import DIAGNOSIS, FIX, OFTEN
from tests.support.reports import sha

OLD = sha("old")
TEN = "p" * 10
LAPTOP = {"env": Env.LOCAL, "host": "laptop"}
WINDOW = timedelta(days=30)
_ATTEMPTS = {
    "p": [Outcome.PASSED],
    "f": [Outcome.FAILED],
    "s": [Outcome.SKIPPED],
    "r": [Outcome.FAILED, Outcome.PASSED],
    "-": [],
}


class SimulatedProject:
    """With `eager`, a pass follows every run. Otherwise there is one whenever a case is looked at."""

    def __init__(self, *, eager=False):
        self.eager = eager
        self.now = START
        self.uploads, self.attempts = [], {}
        self.tests, self.signatures, self.observations = {}, {NO_DETAILS: 1}, {}
        self.allowed, self.successors = [], {}
        self.stored, self.events = {}, defaultdict(list)

    def runs(self, marks, *, says="timed out", assertions=None, wrote=None, outage=None, others=5, **origin):
        """`marks` is a string of p, f, s, r (retried) and - (absent), or one for each test, in order."""
        seconds = origin.pop("seconds", 0.25)
        by_test = {"test_pay": marks} if isinstance(marks, str) else marks
        signature = self.signatures.setdefault(says, len(self.signatures) + 1)
        observed = None if wrote is None else json.dumps({"v": VERSION, "written": wrote})
        observation = observed and self.observations.setdefault(observed, len(self.observations) + 1)
        for column in zip(*by_test.values(), strict=True):
            rows = [
                (self.test_id(name), outcome, retry)
                for name, mark in [
                    *zip(by_test, column, strict=True),
                    *((f"steady_{n}", "p") for n in range(others)),
                ]
                for retry, outcome in enumerate(_ATTEMPTS[mark])
            ]
            test, outcome, retry = np.array(rows).T
            attempts = Attempts(
                test.astype(np.int32),
                outcome.astype(np.uint8),
                np.full(len(rows), seconds, np.float32),
                retry.astype(np.uint8),
                signature=np.where(outcome == Outcome.FAILED, signature, NO_ID).astype(np.int32),
            )
            own = np.isin(test, [self.test_id(name) for name in by_test])
            if assertions is not None:
                attempts = replace(
                    attempts, assertions=np.where(own, assertions, UNKNOWN_COUNT).astype(np.int32)
                )
            if observation:
                attempts = replace(attempts, observation=np.where(own, observation, NO_ID).astype(np.int32))
            self._store(attempts, outage, origin)

    def _store(self, attempts, outage, given):
        self.wait(minutes=10)
        number = len(self.uploads) + 1
        usual = {"env": Env.CI, "commit": OLD, "branch": "main", "started_at": self.now}
        run, in_order = given.pop("part_of", number), given.pop("in_order", True)
        self.uploads.append(
            Upload(number, run, Origin(**usual | given), self.now, in_order=in_order, marked_outage=outage)
        )
        self.attempts[number] = attempts
        if self.eager:
            self.keep_up()

    def wait(self, **length):
        self.now += timedelta(**length)

    def test_id(self, name):
        return self.tests.setdefault(name, len(self.tests) + 1)

    def rename(self, old, new):
        self.successors[self.test_id(old)] = self.test_id(new)

    def survey(self):
        joins = Joins(self.successors)
        end = max(upload.at for upload in self.uploads)
        uploads = [upload for upload in self.uploads if upload.at >= end - WINDOW]
        history = History(
            uploads,
            {upload.id: joins.apply(self.attempts[upload.id]) for upload in uploads},
            {test: TestName("unit", "tests.test_shop", name) for name, test in self.tests.items()},
            {signature: text for text, signature in self.signatures.items()},
            "main",
            self.successors,
            observations={number: text for text, number in self.observations.items()},
        )
        analysis = analyse(history)
        worked_on = resources_worked_on(self.stored.values())
        analysis = with_hazards(analysis, find_hazards(analysis.timeline, self.allowed, worked_on))
        return CaseContext(history, analysis, self.now, self.allowed)

    def keep_up(self):
        unmerged = [case for case in self.stored.values() if case.duplicate_of is None]
        changes = update_cases(unmerged, len(self.stored) + 1, self.survey())
        self.save(*changes)
        return changes

    def save(self, *changes):
        for change in changes:
            self.stored[change.case.id] = change.case
            self.events[change.case.id] += change.events

    @property
    def by(self):
        return Authorship(self.now, "platform")

    def case(self, case_id=1):
        self.keep_up()
        return self.stored[case_id]

    def grouping(self):
        """The names of each case's tests."""
        self.keep_up()
        unmerged = (case for case in self.stored.values() if case.duplicate_of is None)
        return sorted(sorted(member.name.name for member in case.members) for case in unmerged)

    def history(self, case_id=1):
        return [event.kind.value for event in self.events[case_id]]

    def edit(self, case_id=1, **changes):
        self.save(editing.edit(self.case(case_id), changes, self.by))
        return self.case(case_id)

    def open_by_hand(self, kind=FindingKind.FLAKY, side=None, **measures):
        name = TestName("unit", "tests.test_shop", "test_pay")
        member = Member(self.test_id("test_pay"), name, CaseFinding(kind, side, **measures))
        self.save(merging.opened(1, [member], "Opened by hand.", self.by))

    def claim(self, case_id=1, **fix):
        diagnosis = DIAGNOSIS | {"cause": Cause.ASYNC_WAIT}
        return self.edit(case_id, stage=Stage.VERIFYING, **diagnosis, **fix or {"fix_commit": FIX})

    def claimed_flake(self, **origin):
        """A flake whose fix ten clean runs would prove."""
        self.runs(OFTEN, **origin)
        return self.claim()
