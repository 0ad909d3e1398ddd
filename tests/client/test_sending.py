import os
import socket
import threading

import pytest

from flakeboard.probe.reporting import spool
from flakeboard.probe.reporting.config import ServerConfig
from flakeboard.probe.reporting.sending import BACK_OFF, flush, send
from flakeboard.probe.reporting.spool import Spool
from flakeboard.probe.reporting.transport import RefusedError, UnreachableError, exchange
from flakeboard.probe.reporting.upload import PendingUpload
from tests.support.alerts import open_inbox
from tests.support.certificates import self_signed
from tests.support.receivers import receiving, refusal


def upload(body=b"report", project="shop"):
    return PendingUpload(project, {"env": "ci"}, "application/xml", body)


def to(receiver):
    return ServerConfig(receiver.url, "shop", "secret")


def filled(tmp_path, url, *uploads):
    waiting = Spool(tmp_path, url)
    for each in uploads:
        waiting.keep(each)
    return waiting


def bodies(waiting):
    return [spool.load(entry).body for entry in waiting.entries()]


def test_retries_wait_longer_each_time_and_as_long_as_the_server_asks(receiver):
    receiver.answers = [refusal(502), refusal(429), refusal(503, Retry_After=7)]
    waits = []
    assert send(to(receiver), upload(), BACK_OFF, waits.append)["id"] == 1
    assert waits[0] < waits[1] < 7 < waits[2]
    assert [sent.headers["Authorization"] for sent in receiver.uploads] == ["Bearer secret"] * 4


@pytest.mark.parametrize(
    ("answer", "error"), [(refusal(422), RefusedError), (refusal(503, Retry_After=3600), UnreachableError)]
)
def test_no_retry_is_made_that_cannot_help(receiver, answer, error):
    receiver.answers = [answer]
    with pytest.raises(error, match=r"No\."):
        send(to(receiver), upload(), BACK_OFF, pytest.fail)


@pytest.mark.parametrize("body", [b"<html>Sign in to this network</html>", {"ok": True}, b""])
def test_a_success_that_is_no_receipt_does_not_count(receiver, body):
    receiver.answers = [(200, body, {})]
    with pytest.raises(UnreachableError, match="Check the address"):
        send(to(receiver), upload())


def test_a_proxys_limit_on_size_is_not_blamed_on_the_address(receiver):
    receiver.answers = [(413, b"<html>Request Entity Too Large</html>", {})]
    with pytest.raises(RefusedError, match="limit of the proxy"):
        send(to(receiver), upload())


def test_an_untrusted_certificate_is_told_with_a_remedy_that_works(tmp_path, monkeypatch):
    with open_inbox(self_signed(tmp_path, "localhost")) as inbox:
        destination = ServerConfig(f"https://localhost:{inbox.server_port}", "shop", None)
        with pytest.raises(UnreachableError, match="set SSL_CERT_FILE"):
            send(destination, upload())
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        with pytest.raises(UnreachableError, match="answered, but"):
            send(destination, upload())


def test_a_redirect_is_reported_and_not_followed(receiver):
    with receiving() as other:
        receiver.answers = [refusal(307, Location=other.url)]
        with pytest.raises(RefusedError, match=f"redirects to {other.url}"):
            send(to(receiver), upload())
        assert other.uploads == []


def test_a_proxy_is_used_for_other_hosts_and_never_for_this_one(receiver, monkeypatch):
    with receiving() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        send(ServerConfig("http://flakes.example", "shop"), upload(b"far"))
        send(to(receiver), upload(b"near"))
        assert [sent.body for sent in proxy.uploads] == [b"far"]


@pytest.mark.parametrize("proxy", ["socks5://127.0.0.1:{}", "http:/127.0.0.1:{}"])
def test_a_proxy_that_cannot_be_used_loses_nothing(tmp_path, receiver, monkeypatch, proxy):
    monkeypatch.setenv("http_proxy", proxy.format(receiver.server_port))
    monkeypatch.setenv("no_proxy", "")
    waiting = filled(tmp_path, "http://flakes.example", upload())
    assert flush(ServerConfig("http://flakes.example", "shop"), waiting, 60).waiting == 1


def test_a_silent_server_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(UnreachableError, match="timed out"):
        exchange(
            ServerConfig(f"http://127.0.0.1:{silent.getsockname()[1]}", "shop"), "GET", "/", timeout=0.05
        )


def test_a_refusal_is_heard_even_if_the_server_hangs_up_part_way():
    def refuse():
        with listener.accept()[0] as connection:
            connection.recv(1024)
            connection.sendall(b'HTTP/1.1 413 Too Large\r\nContent-Length: 22\r\n\r\n{"detail": "Too big."}')

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=refuse)
        thread.start()
        with pytest.raises(RefusedError, match="Too big"):
            send(
                ServerConfig(f"http://127.0.0.1:{listener.getsockname()[1]}", "shop"),
                upload(bytes(20_000_000)),
            )
        thread.join()


def test_the_spool_is_sent_oldest_first_and_only_to_its_own_server(tmp_path, receiver):
    other = filled(tmp_path, "https://other.example", upload(b"private"))
    waiting = filled(tmp_path, receiver.url, upload(b"1"), upload(b"2"), upload(b"1"))
    assert flush(to(receiver), waiting, 60).sent == 2
    assert ([sent.body for sent in receiver.uploads], bodies(waiting)) == ([b"1", b"2"], [])
    assert bodies(other) == [b"private"]


@pytest.mark.parametrize(
    ("status", "left"), [(422, []), (500, [b"1"]), (403, [b"1", b"2"]), (503, [b"1", b"2", b"3"])]
)
def test_a_spooled_upload_is_dropped_only_if_it_can_never_be_stored(tmp_path, receiver, status, left):
    waiting = filled(tmp_path, receiver.url, upload(b"1"), upload(b"2"), upload(b"3", "other"))
    receiver.answers = [refusal(status)]
    flushed = flush(to(receiver), waiting, 60)
    assert (bodies(waiting), flushed.waiting, len(flushed.warnings)) == (left, len(left), status == 422)


@pytest.mark.parametrize("kept", [0, 20, -1])
def test_a_damaged_entry_does_not_block_the_rest(tmp_path, receiver, kept):
    waiting = filled(tmp_path, receiver.url, upload(b"11"), upload(b"2"))
    first = waiting.entries()[0]
    first.write_bytes(first.read_bytes()[:kept])
    assert "damaged" in flush(to(receiver), waiting, 60).warnings[0]
    assert ([sent.body for sent in receiver.uploads], bodies(waiting)) == ([b"2"], [])


@pytest.mark.parametrize("bound", ["count", "size", "age"])
def test_the_spool_lets_go_of_its_oldest_and_says_so(tmp_path, monkeypatch, bound):
    waiting = filled(tmp_path, "https://flakes.example", upload(b"1"), upload(b"2"))
    if bound == "count":
        monkeypatch.setattr(spool, "MOST_UPLOADS", 2)
    elif bound == "size":
        monkeypatch.setattr(spool, "MOST_BYTES", 2 * waiting.entries()[0].stat().st_size)
    else:
        os.utime(waiting.entries()[0], (0, 0))
    assert waiting.keep(upload(b"3")) == 1
    assert bodies(waiting) == [b"2", b"3"]
