"""Loads the simulated month through the real ingest path."""

from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from io import BytesIO
from random import Random

from flakeboard.demo.schedule import DAYS, schedule
from flakeboard.demo.suite import make_suite, play
from flakeboard.domain.projects import Project
from flakeboard.services.analysis import catch_up
from flakeboard.services.backend import Backend
from flakeboard.services.ingest import ingest
from flakeboard.services.projects import create_project

PROJECT = "storefront"
SEED = 1


def load_demo(backend: Backend) -> Project:
    """The month ends last midnight, and is the same month whenever it is loaded."""
    start = datetime.combine(backend.now().date(), time.min, UTC) - timedelta(days=DAYS)
    chance = Random(SEED)
    project = create_project(_at(backend, start), PROJECT, simulated=True)
    suite = make_suite(chance)
    for run in schedule(start, chance):
        report = BytesIO(play(suite, run, chance))
        ingest(_at(backend, run.at + timedelta(minutes=3)), PROJECT, run.origin, [("junit.xml", report)])
    return catch_up(backend, project)


def _at(backend: Backend, moment: datetime) -> Backend:
    return replace(backend, now=lambda: moment)
