import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest

from flakeboard.domain.parsed_reports import Limits
from flakeboard.settings import Settings
from flakeboard.web.server import is_exposed
from tests.support.access import PASSWORD, code_in
from tests.support.forking import FLAKEBOARD
from tests.support.servers import serving


def refusal(*arguments, **variables):
    command = [*FLAKEBOARD, "serve", *arguments]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


def test_with_no_configuration_it_serves_from_the_data_folder_and_says_so(tmp_path):
    with serving(
        tmp_path, program=FLAKEBOARD, HOME=str(tmp_path), XDG_DATA_HOME=str(tmp_path / "data")
    ) as server:
        assert server.client.get("/healthz").json() == {"status": "ok"}
        assert "/api/v1/projects/{project}/uploads" in server.client.get("/openapi.json").json()["paths"]
        (file,) = tmp_path.rglob("flakeboard.db")
        assert str(file) in server.process.stdout.readline()
    assert (server.process.returncode, server.log.read_text()) == (0, "")


def test_an_acknowledged_upload_survives_a_kill(empty_database_url, tmp_path):
    with serving(tmp_path, FLAKEBOARD_DATABASE_URL=empty_database_url) as server:
        server.project().run({"test_pay": "retry"})
        server.process.kill()

    with serving(tmp_path, FLAKEBOARD_DATABASE_URL=empty_database_url) as server:
        assert server.project().tests()["test_pay"]["verdict"] == "flaky"


WITH_ENDLESS_UPLOADS = """
import threading
from flakeboard.cli import main
from flakeboard.web import server
from flakeboard.web.api import uploads

server.GRACE_SECONDS = 0
uploads.ingest = lambda *_, **__: (print("storing", flush=True), threading.Event().wait())
main()
"""


def test_stopping_does_not_wait_for_a_request_that_outlasts_its_grace(tmp_path):
    program = [sys.executable, "-c", WITH_ENDLESS_UPLOADS]
    with (
        serving(tmp_path, program=program, FLAKEBOARD_DATABASE_URL=f"sqlite:///{tmp_path}/a.db") as server,
        ThreadPoolExecutor() as pool,
    ):
        answer = pool.submit(
            server.client.post, "/api/v1/projects/shop/uploads?env=ci", content="<testsuite/>"
        )
        assert "storing\n" in server.process.stdout
        server.process.terminate()
        try:
            assert server.process.wait(120) == 0
        finally:
            server.process.kill()
        assert answer.exception() or answer.result().is_server_error  # so that the client sends it again


@pytest.mark.parametrize(
    ("bound_to", "settings", "exposed"),
    [
        ("127.0.0.1", {}, False),
        ("::1", {"public_url": "http://localhost:8000/flakeboard"}, False),
        ("0.0.0.0", {}, True),
        ("::", {}, True),
        ("192.0.2.1", {}, True),
        ("127.0.0.1", {"public_url": "https://ci.example.invalid"}, True),
        ("127.0.0.1", {"trusted_proxies": "127.0.0.1"}, True),
    ],
)
def test_it_needs_credentials_wherever_others_could_reach_it(bound_to, settings, exposed):
    assert is_exposed(Settings(**settings), bound_to) == exposed


def test_it_prints_a_set_up_link_until_it_has_an_admin(tmp_path):
    variables = {"FLAKEBOARD_AUTH": "required", "FLAKEBOARD_DATABASE_URL": f"sqlite:///{tmp_path}/team.db"}
    with serving(tmp_path, **variables) as server:
        link = next(line for line in server.process.stdout if f"{server.url}/setup?code=" in line)
        assert server.client.get("/api/v1/projects").status_code == 401
        form = {"code": code_in(link), "name": "admin", "password": PASSWORD}
        assert server.client.post("/setup", data=form).status_code == 303

    with serving(tmp_path, **variables) as server:
        assert server.client.get("/healthz").status_code == 200
        server.process.terminate()
        assert "setup" not in server.process.stdout.read()


def test_a_port_in_use_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refusal("--port", str(taken.getsockname()[1]))


def test_a_bad_setting_is_named():
    assert "FLAKEBOARD_MAX_FILES" in refusal("--port", "0", FLAKEBOARD_MAX_FILES="many")


def test_a_client_reads_reports_within_the_limits_that_a_server_has_by_default():
    assert {name: getattr(Settings(), f"max_{name}") for name in asdict(Limits())} == asdict(Limits())
