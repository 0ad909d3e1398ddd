"""Servers that never finish an answer, or answer nonsense."""

import contextlib
import json
import math
import os
import socket
import threading
from dataclasses import asdict
from datetime import UTC, datetime

import pytest

from flakeboard.client.api import Client
from flakeboard.client.delivery import UploadSender, UploadStatus
from flakeboard.probe.reporting.config import ConfigError, ServerConfig, destination_from
from flakeboard.probe.reporting.deadline import Deadline
from flakeboard.probe.reporting.sending import flush
from flakeboard.probe.reporting.transport import UnreachableError, exchange
from flakeboard.wire.quarantines import Judgement
from tests.support.checkouts import call, laptop, spooled, write
from tests.support.receivers import RECEIPT, refusal

REPORT = '<testsuite><testcase name="test_total"><failure/></testcase></testsuite>'
EXCUSED = asdict(Judgement(1, "/", 1, 1, 0, 0, {}, None, 0, [], []))


@contextlib.contextmanager
def dripping(start):
    """Sends `start`, and then a byte at a time for ever, so that no socket times out."""
    over = threading.Event()

    def drip():
        with contextlib.suppress(OSError), listener.accept()[0] as connection:
            connection.sendall(start)
            while not over.wait(0.05):
                connection.sendall(b"a")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=drip, daemon=True).start()
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}"
        finally:
            over.set()


@pytest.fixture
def deliver(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    write(tmp_path, {"junit.xml": REPORT})
    return lambda sender: sender.deliver(
        [("junit.xml", tmp_path / "junit.xml")], {"env": "ci"}, lambda _: None
    )


@pytest.mark.parametrize(
    ("scheme", "start"),
    [
        ("http", b"HTTP/1.1 200 OK\r\nX-Endless: "),
        ("http", b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n"),
        ("https", b"\x16\x03\x03\x3f\xff"),
    ],
    ids=["headers", "body", "handshake"],
)
def test_an_answer_that_drips_uses_up_the_deadline_for_every_request(receiver, scheme, start):
    deadline = Deadline(0.2)
    with dripping(start) as address, pytest.raises(UnreachableError, match="FLAKEBOARD_TIMEOUT"):
        exchange(ServerConfig(f"{scheme}://{address}", "shop", None, deadline), "GET", "/")
    with pytest.raises(UnreachableError, match="FLAKEBOARD_TIMEOUT"):
        Client(ServerConfig(receiver.url, "shop", None, deadline)).judgement(1, True, 60)


def test_the_command_spools_and_ends_and_its_gate_stays_shut(tmp_path):
    write(tmp_path, {"junit.xml": REPORT})
    with dripping(b"HTTP/1.1 200 OK\r\n\r\n") as address:
        environ = laptop(tmp_path, f"http://{address}", FLAKEBOARD_TIMEOUT="0.3")
        done = call(tmp_path, environ, "upload", "--gate", "--exit-code", "1", "junit.xml")
    assert (done.returncode, len(spooled(tmp_path))) == (1, 1)
    assert "FLAKEBOARD_TIMEOUT allows 0.3 s" in done.stderr


def test_pauses_count_and_each_further_run_has_the_whole_time(receiver, deliver):
    sender = UploadSender(ServerConfig(receiver.url, "shop", None, Deadline(1000)))
    slow = refusal(503, Retry_After=600)
    for answers, status in [
        ([slow], UploadStatus.STORED),
        ([slow], UploadStatus.STORED),
        ([slow] * 2, UploadStatus.SPOOLED),
    ]:
        receiver.answers = answers
        assert deliver(sender).status is status


@pytest.mark.parametrize(
    "answer",
    [
        (201, RECEIPT | {"attempts": 3}, {}),
        (201, RECEIPT | {"attempts": {}}, {}),
        (201, RECEIPT | {"id": None}, {}),
        (201, RECEIPT | {"warnings": [None]}, {}),
        (201, RECEIPT | {"tests": "many"}, {}),
        (200, b"[" * 100_000, {}),
        (400, b"<html>The plain HTTP request was sent to HTTPS port</html>", {}),
        refusal(503, "x" * 100_000, Retry_After="1 Jan 99999999999999999999 00:00:00"),
    ],
    ids=range(8),
)
def test_nonsense_loses_no_upload(receiver, deliver, answer):
    receiver.answers = [answer]
    delivery = deliver(UploadSender(ServerConfig(receiver.url, "shop"), retry=False))
    assert delivery.status is UploadStatus.SPOOLED
    assert len(delivery.problem) < 3000


@pytest.mark.parametrize(
    "change", [{"failed": None}, {"excused": True}, {"excused": 2}, {"upload": 2}, {"failures": [{}]}]
)
def test_nonsense_excuses_nothing(receiver, change):
    client = Client(ServerConfig(receiver.url, "shop"))
    receiver.judgement = (200, EXCUSED, {})
    assert client.judgement(1, True, 60).excused == 1
    receiver.judgement = (200, EXCUSED | change, {})
    with pytest.raises(UnreachableError, match="not with a judgement"):
        client.judgement(1, True, 60)


@pytest.mark.parametrize("seconds", ["0", "-1", "soon", "inf"])
def test_a_timeout_that_is_no_time_is_refused(tmp_path, seconds):
    with pytest.raises(ConfigError, match="FLAKEBOARD_TIMEOUT"):
        destination_from({}, tmp_path, {"FLAKEBOARD_TIMEOUT": seconds})


@pytest.mark.parametrize(
    ("written", "day"), [("2021-05-04", "2021-05-04"), ("1980-01-01", "2023-11-14"), (None, "2023-11-14")]
)
def test_a_spooled_upload_keeps_the_time_of_its_run(tmp_path, receiver, deliver, written, day):
    sender = UploadSender(ServerConfig(receiver.url, "shop"), retry=False)
    if written:
        os.utime(tmp_path / "junit.xml", (datetime.fromisoformat(f"{written}T12:00Z").timestamp(),) * 2)
    receiver.answers = [refusal(503)]
    deliver(sender)
    [entry] = sender.spool.entries()
    assert (entry.stat().st_mode & 0o777, entry.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    if not written:  # as release 0.1.0 spooled it
        head, body = entry.read_bytes().split(b"\n", 1)
        head = {name: value for name, value in json.loads(head).items() if name != "written"}
        entry.write_bytes(json.dumps(head).encode() + b"\n" + body)
    entry.rename(entry.with_name(f"{1_700_000_000 * 10**9:020d}{entry.name[20:]}"))

    flush(sender.destination, sender.spool, math.inf)
    ended = datetime.fromisoformat(receiver.uploads[-1].parameters["ended_at"])
    assert str(ended.astimezone(UTC).date()) == day
