import os
import socket
import subprocess

import pytest

from tests.support.servers import FLAKEBOARD, serving


def refusal(*arguments, **variables):
    command = [*FLAKEBOARD, "serve", *arguments]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


def test_with_no_configuration_it_serves_from_the_data_folder_and_says_so(tmp_path):
    with serving(tmp_path, HOME=str(tmp_path), XDG_DATA_HOME=str(tmp_path / "data")) as server:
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


@pytest.mark.parametrize("host", ["0.0.0.0", "::"])
def test_it_refuses_to_bind_beyond_loopback(host):
    assert "no accounts" in refusal("--host", host, "--port", "0")


def test_a_port_in_use_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refusal("--port", str(taken.getsockname()[1]))


def test_a_bad_setting_is_named():
    assert "FLAKEBOARD_MAX_FILES" in refusal("--port", "0", FLAKEBOARD_MAX_FILES="many")
