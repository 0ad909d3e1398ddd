"""Names are looked up in a table, and stand only for the test's own receiver."""

import shutil
import socket
import ssl
import subprocess

import pytest

from flakeboard.integrations.outbound import post
from tests.support.alerts import open_inbox
from tests.support.receivers import nobody_listening
from tests.support.requirements import lacking


@pytest.fixture
def looked_up(monkeypatch):
    names = []

    def look_up(host, port, *_, **__):
        names.append(host)
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", port or 0))]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return names


def send(url, **options):
    return post(url, b"{}", {}, **{"allow_private": True} | options)


def test_a_name_that_stands_for_a_private_address_is_refused(inbox, looked_up):
    answer = send(f"https://hooks.test:{inbox.server_port}/", allow_private=False)

    assert "Its address is private" in answer.result


def test_tls_is_checked_against_the_name_which_is_looked_up_once(tmp_path, looked_up, monkeypatch):
    if not shutil.which("openssl"):
        lacking("openssl", "Run `apt-get install openssl`.")
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert"
    naming = "-subj /CN=hooks.test -addext subjectAltName=DNS:hooks.test"
    subprocess.run(f"{making} {naming}".split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))

    with open_inbox(tls) as inbox:
        port = inbox.server_port
        looked_up.clear()
        assert send(f"https://hooks.test:{port}/a?b=c").status == 200
        assert "certificate" in send(f"https://other.test:{port}/").result

    assert [(each.headers["Host"], each.path) for each in inbox.take()] == [(f"hooks.test:{port}", "/a?b=c")]
    assert looked_up == ["hooks.test", "other.test"]


def test_neither_a_redirect_nor_a_proxy_is_followed(inbox, monkeypatch):
    with open_inbox() as elsewhere:
        monkeypatch.setenv("HTTP_PROXY", elsewhere.url)
        monkeypatch.setenv("NO_PROXY", "")
        inbox.answers = [(307, {"Location": elsewhere.url}, b"")]

        assert "Redirects are not followed" in send(inbox.url).result
        assert elsewhere.take() == []


def test_a_silent_receiver_is_given_up_on(inbox):
    inbox.answering.clear()

    assert send(inbox.url, seconds=0.2).result == "No answer came in time."


def test_a_long_answer_is_not_kept(inbox):
    inbox.answers = [(500, {}, b"a" * 20_000_000)]

    assert send(inbox.url).result == "500 Internal Server Error"


def test_a_refused_connection_is_told_without_the_address():
    with nobody_listening() as url:
        assert send(url).result == "The connection was refused or broke off."
