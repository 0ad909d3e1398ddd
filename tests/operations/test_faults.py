"""Real servers under real faults: nothing acknowledged is lost, and no upload is stored by half."""

import http.client
import resource
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlsplit

import httpx2
import psutil
import pytest

from flakeboard.store.tables.uploads import packs
from tests.support.databases import running_postgres, sqlite_only
from tests.support.reports import report
from tests.support.servers import serving, workers_of

NAMES = [f"test_{number}" for number in range(40)]
REPORT = report(dict.fromkeys(NAMES, "pass") | {"test_red": "fail"})


def send(server, number):
    return server.project().send(REPORT, run=f"r{number}", shard=number)


def whole_uploads(server):
    """The numbers of the stored uploads, having checked that each has all its attempts and its failure."""
    api = server.project()
    stored = {int(run["uploads"][0]["shard"]) for run in api.get("/runs", limit=1000)["items"]}
    tests = api.tests()
    assert {tests[name]["attempts"]["passed"] for name in NAMES} == {len(stored)}
    assert len(api.get(f"/tests/{tests['test_red']['id']}/failures", limit=1000)["items"]) == len(stored)
    return stored


@contextmanager
def half_sent(server, number):
    """An upload that the server has admitted, and whose body stops just before its end."""
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=120) as line:
        line.sendall(
            f"POST /api/v1/projects/shop/uploads?env=ci&shard={number} HTTP/1.1\r\nHost: localhost\r\n"
            f"Content-Length: {len(REPORT) + 1}\r\nExpect: 100-continue\r\n\r\n".encode()
        )
        assert line.recv(1000).startswith(b"HTTP/1.1 100")
        line.sendall(REPORT)  # well-formed so far, so only the length shows that more was to come
        yield line


def finish(line):
    line.sendall(b"\n")
    with closing(http.client.HTTPResponse(line)) as answer:
        answer.begin()
        return answer.status


def test_sixty_four_uploads_at_once_are_all_stored(server):
    start = threading.Barrier(64)

    def send_on_the_signal(number):
        start.wait()
        return send(server, number).status_code

    with ThreadPoolExecutor(64) as pool:
        assert list(pool.map(send_on_the_signal, range(64))) == [201] * 64
    assert whole_uploads(server) == set(range(64))


def test_a_kill_during_a_burst_loses_nothing_that_was_acknowledged(database_url, tmp_path):
    acknowledged = set()
    with serving(tmp_path, FLAKEBOARD_DATABASE_URL=database_url) as server:

        def send_until_killed(number):
            with suppress(httpx2.TransportError):
                send(server, number).raise_for_status()
                acknowledged.add(number)
                if len(acknowledged) >= 10:
                    server.process.kill()

        with ThreadPoolExecutor(16) as pool:
            list(pool.map(send_until_killed, range(100)))

    with serving(tmp_path, FLAKEBOARD_DATABASE_URL=database_url) as server:
        assert 10 <= len(acknowledged) < 100
        assert whole_uploads(server) >= acknowledged


def test_the_server_outlives_a_restart_of_postgres(tmp_path):
    with (
        running_postgres() as postgres,
        serving(tmp_path, FLAKEBOARD_DATABASE_URL=postgres.url("postgres")) as server,
    ):
        assert send(server, 1).status_code == 201
        postgres.stop()
        refused = [send(server, 2), server.client.get("/healthz"), server.client.get("/projects/shop/board")]
        postgres.start()

        assert [(answer.status_code, answer.headers["retry-after"]) for answer in refused] == [(503, "5")] * 3
        assert send(server, 3).status_code == 201
        assert whole_uploads(server) == {1, 3}


@sqlite_only
@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="only Linux limits a running process")
def test_a_full_disk_refuses_uploads_and_shows_until_there_is_room_again(unforked_server):
    server = unforked_server

    def limit_files(processes, size):
        for process in processes:
            process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def alarms():
        metrics = server.client.get("/metrics").text
        return server.client.get("/healthz").status_code, "flakeboard_disk_full 1.0" in metrics

    send(server, 1)
    whole_uploads(server)
    # As on a full disk, no file may grow: first the database's, then those of the temporary folder.
    for number, processes in enumerate([workers_of(server.process), [psutil.Process(server.process.pid)]], 2):
        limit_files(processes, 0)
        refused = send(server, 9)
        limit_files(processes, resource.RLIM_INFINITY)

        assert (refused.status_code, "disk space" in refused.json()["detail"]) == (503, True)
        assert alarms() == (503, True)
        assert send(server, number).status_code == 201
        assert alarms() == (200, False)
    assert whole_uploads(server) == {1, 2, 3}


def test_health_fails_while_postgres_is_frozen_and_requests_pile_up(tmp_path):
    with (
        running_postgres() as postgres,
        serving(tmp_path, FLAKEBOARD_DATABASE_URL=postgres.url("postgres")) as server,
        ThreadPoolExecutor(50) as pool,
    ):
        send(server, 1)
        with postgres.frozen():
            stuck = [pool.submit(server.client.get, "/projects/shop/runs") for _ in range(50)]
            answer = server.client.get("/healthz")
        wait(stuck)

        assert (answer.status_code, "did not answer" in answer.json()["detail"]) == (503, True)
        assert whole_uploads(server) == {1}


def test_a_client_that_hangs_up_mid_body_stores_nothing(database_url, tmp_path):
    with serving(tmp_path, FLAKEBOARD_DATABASE_URL=database_url) as server:
        with half_sent(server, 1):
            pass
        assert send(server, 2).status_code == 201

    with serving(tmp_path, FLAKEBOARD_DATABASE_URL=database_url) as server:
        assert whole_uploads(server) == {2}
    assert server.log.read_text() == ""


@sqlite_only
def test_a_flood_is_told_to_come_back_but_pages_and_other_projects_go_on(database_url, tmp_path):
    with serving(
        tmp_path, FLAKEBOARD_DATABASE_URL=database_url, FLAKEBOARD_MAX_WAITING_UPLOADS="2"
    ) as server:
        with half_sent(server, 1) as first, half_sent(server, 2) as second:
            refused = send(server, 3)
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "5")
            assert server.client.get("/").status_code == 200
            assert server.project("another").send(REPORT).status_code == 201
            assert [finish(first), finish(second)] == [201, 201]
        assert whole_uploads(server) == {1, 2}


def test_sigterm_lets_an_upload_finish_and_ends_cleanly(database_url, tmp_path):
    with serving(tmp_path, FLAKEBOARD_DATABASE_URL=database_url) as server, half_sent(server, 1) as line:
        server.process.terminate()
        assert finish(line) == 201
        assert (server.process.wait(), server.log.read_text()) == (0, "")


@sqlite_only
@pytest.mark.parametrize("replaced", [False, True], ids=["deleted", "replaced"])
def test_a_file_changed_under_the_server_stops_health_and_writes(server, tmp_path, replaced):
    file = tmp_path / "flakeboard.db"
    assert send(server, 1).status_code == 201

    if replaced:
        (tmp_path / "copy.db").write_bytes(file.read_bytes())
        (tmp_path / "copy.db").replace(file)
    else:
        file.unlink()

    for answer in (server.client.get("/healthz"), send(server, 2)):
        assert answer.status_code == 503
        assert "put the right file in place" in answer.json()["detail"]


def test_a_crash_in_the_analysis_shows_and_is_retried(server, backend):
    def set_format(version):
        with backend.database.write() as tx:
            (data,) = tx.execute(
                packs.select().with_only_columns(packs.c.data).where(packs.c.upload_id == 1)
            ).one()
            tx.execute(packs.update().where(packs.c.upload_id == 1).values(data=bytes([version]) + data[1:]))

    send(server, 1)
    set_format(99)
    assert send(server, 2).status_code == 201

    assert server.client.get("/api/v1/projects/shop/tests").status_code == 503
    assert "pack format 99" in server.client.get("/projects/shop/board").text
    assert 'flakeboard_analysis_failing{project="shop"} 1.0' in server.client.get("/metrics").text
    assert "Traceback" in server.log.read_text()
    set_format(1)
    assert whole_uploads(server) == {1, 2}
