"""Loads the simulated month through the real ingest path."""

from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from io import BytesIO
from random import Random

from flakeboard.demo.javascript import play_javascript
from flakeboard.demo.owners import CODEOWNERS
from flakeboard.demo.schedule import DAYS, schedule
from flakeboard.demo.suite import make_suite, play
from flakeboard.demo.triage import STEPS, Step
from flakeboard.domain.owners.copies import Copy, Revision
from flakeboard.domain.projects import Project
from flakeboard.services.analysis.passes import catch_up
from flakeboard.services.backend import Backend
from flakeboard.services.cases.edits import CaseEditor
from flakeboard.services.ingest import ingest
from flakeboard.services.owners import offer_codeowners
from flakeboard.services.projects import create_project
from flakeboard.services.tests import list_tests
from flakeboard.store.tests import TestFilter, TestOrder

PROJECT = "storefront"
SEED = 1


def load_demo(backend: Backend) -> Project:
    """The month ends last midnight, and is the same month whenever it is loaded."""
    start = datetime.combine(backend.now().date(), time.min, UTC) - timedelta(days=DAYS)
    chance, front_end = Random(SEED), Random(SEED)
    project = create_project(_at(backend, start), PROJECT, simulated=True)
    offer_codeowners(backend, project, Revision("0" * 40, start), Copy(CODEOWNERS))
    suite = make_suite(chance)
    steps = list(STEPS)
    for run in schedule(start, chance):
        while steps and steps[0].before_merge <= run.merge:
            _take(steps.pop(0), _at(backend, run.at - timedelta(minutes=5)), project)
        played = {"pytest.xml": play(suite, run, chance), "node.xml": play_javascript(run, front_end)}
        reports = [(name, BytesIO(report)) for name, report in played.items()]
        ingest(_at(backend, run.at + timedelta(minutes=3)), PROJECT, run.origin, reports)
    return catch_up(backend, project)


def _take(step: Step, backend: Backend, project: Project) -> None:
    catch_up(backend, project)
    (test,) = list_tests(backend, project, TestFilter(search=step.test), TestOrder.ID, limit=1)
    editor = CaseEditor(backend, project, step.team)
    step.action(editor, test.case or editor.open(test.id)[0].id)


def _at(backend: Backend, moment: datetime) -> Backend:
    return replace(backend, now=lambda: moment)
