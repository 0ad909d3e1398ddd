"""Flakeboard in this process, and as a real one."""

import os
import re
import subprocess
import time
from contextlib import contextmanager

import httpx2
import psutil
import pytest
from starlette.testclient import TestClient

from flakeboard.services.backend import Backend, open_backend
from flakeboard.settings import Settings
from flakeboard.web.app import create_app
from tests.support.api import ProjectApi
from tests.support.forking import FLAKEBOARD, Forked

_routes = []


def app_on(backend, **options):
    """A new app with shared routes, which hold no state and take FastAPI 0.3 s to prepare."""
    if not _routes:
        _routes.extend(create_app(backend).routes)  # of an app that no test gets to change
    app = create_app(backend, **options)
    app.router.routes = list(_routes)
    return app


@pytest.fixture
def settings_overrides():
    """Parametrise or override this to change the settings of `backend`."""
    return {}


@pytest.fixture
def backend(database_kind, settings_overrides, request):
    """Nothing analyses in the background: an API read does it, or `catch_up`.

    A test that also asks for `database_url` has that database, and its engine, to itself.
    """
    if "database_url" in request.fixturenames:
        url = request.getfixturevalue("database_url")
        with open_backend(Settings(database_url=url, **settings_overrides)) as opened:
            yield opened
    else:
        reused = request.getfixturevalue(f"reused_{database_kind}")
        reused.reset()
        yield Backend(Settings(database_url=reused.url, **settings_overrides), reused.database)


@pytest.fixture
def client(backend):
    with TestClient(app_on(backend), base_url="http://localhost") as opened:
        yield opened


@pytest.fixture
def api(client):
    return ProjectApi(client)


def until(condition):
    """Its first true value. For what another process does without a sign that could be waited on."""
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def workers_of(process):
    """They are the children of its fork server."""
    return [each for child in psutil.Process(process.pid).children() for each in child.children()]


class Server:
    """A `flakeboard serve` or `flakeboard demo` process on a free loopback port."""

    def __init__(self, process, log):
        self.process = process
        self.log = log
        # Printed once it listens. A connection then waits in the socket's queue until it is served.
        self.greeting = process.stdout.readline()
        found = re.search(r"http://[\d.]+:\d+", self.greeting)
        assert found, f"The server said {self.greeting!r} and logged:\n{log.read_text()}"
        self.url = found[0]
        self.client = httpx2.Client(base_url=self.url, timeout=120, trust_env=False)

    def project(self, name="shop"):
        return ProjectApi(self.client, name)


@contextmanager
def serving(folder, command="serve", program=None, **variables):
    """A fork, unless given a `program` to start afresh."""
    log, arguments = folder / "server.log", [command, "--port", "0"]
    options = {"env": os.environ | variables, "cwd": folder}
    with (
        log.open("a") as sink,
        subprocess.Popen([*program, *arguments], stdout=subprocess.PIPE, stderr=sink, text=True, **options)
        if program
        else Forked(arguments, stderr=sink, **options) as process,
    ):
        try:
            server = Server(process, log)
            with server.client:
                yield server
        finally:
            process.terminate()


@pytest.fixture
def server(database_url, tmp_path):
    with serving(tmp_path, FLAKEBOARD_DATABASE_URL=database_url) as started:
        yield started


@pytest.fixture
def unforked_server(database_url, tmp_path):
    """Started as a user starts it, so that its workers are its own children."""
    with serving(tmp_path, program=FLAKEBOARD, FLAKEBOARD_DATABASE_URL=database_url) as started:
        yield started
