"""Names are looked up in a table, and stand only for the test's own receiver."""

import socket

import pytest

from flakeboard.domain.alerts.destinations import SendResult
from flakeboard.integrations import outbound
from flakeboard.integrations.outbound import post
from tests.support.alerts import open_inbox
from tests.support.certificates import self_signed
from tests.support.forward_proxy import forward_proxy
from tests.support.receivers import nobody_listening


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


@pytest.fixture
def secure_inbox(tmp_path, looked_up, monkeypatch):
    """With a certificate for hooks.test."""
    tls = self_signed(tmp_path, "hooks.test")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))

    with open_inbox(tls) as inbox:
        yield inbox


def test_tls_is_checked_against_the_name_which_is_looked_up_once(secure_inbox, looked_up):
    port = secure_inbox.server_port
    looked_up.clear()

    assert send(f"https://hooks.test:{port}/a?b=c").status == 200
    assert "certificate" in send(f"https://other.test:{port}/").result

    arrived = [(each.headers["Host"], each.path) for each in secure_inbox.take()]
    assert arrived == [(f"hooks.test:{port}", "/a?b=c")]
    assert looked_up == ["hooks.test", "other.test"]


@pytest.fixture
def proxy(secure_inbox, monkeypatch):
    with forward_proxy(secure_inbox.server_port) as opened:
        monkeypatch.setenv("HTTPS_PROXY", f"http://ci:s%40fe@{opened.address}")
        yield opened


@pytest.fixture
def hook(secure_inbox):
    return f"https://hooks.test:{secure_inbox.server_port}/secret"


def test_the_proxy_is_given_the_name_and_its_own_password(proxy, secure_inbox, hook, monkeypatch):
    monkeypatch.setattr(outbound, "is_public", lambda _: True)

    assert send(hook, allow_private=False).status == 200

    assert proxy.asked == [(f"hooks.test:{secure_inbox.server_port}", "Basic Y2k6c0BmZQ==")]
    assert ["Proxy-Authorization" in each.headers for each in secure_inbox.take()] == [False]


def test_the_proxy_is_not_asked_for_a_private_name(proxy, hook):
    assert "Its address is private" in send(hook, allow_private=False).result
    assert proxy.asked == []


def test_nothing_is_sent_where_the_proxy_leads_to_another_host(proxy, secure_inbox, hook):
    assert "certificate" in send(hook.replace("hooks", "other")).result
    assert (len(proxy.asked), secure_inbox.take()) == (1, [])


def test_a_name_that_only_the_proxy_knows_must_be_vouched_for(proxy, hook, monkeypatch):
    def unknown(*_, **__):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    assert "cannot tell that it is public" in send(hook, allow_private=False).result
    assert proxy.asked == []

    assert send(hook, allow_private=True).status == 200
    monkeypatch.setattr(outbound, "KNOWN_TO_BE_PUBLIC", ("hooks.test",))
    assert send(hook, allow_private=False).status == 200


def test_no_proxy_names_the_hosts_that_are_reached_directly(proxy, hook, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "localhost,.test")

    assert (send(hook).status, proxy.asked) == (200, [])


def test_a_fault_of_the_proxy_is_told_as_such_and_is_not_the_receivers_answer(proxy, hook, monkeypatch):
    proxy.status = 410
    assert send(hook) == SendResult("The proxy in HTTPS_PROXY answered 410.")

    with nobody_listening() as url:
        monkeypatch.setenv("HTTPS_PROXY", url.removeprefix("http://"))
        assert send(hook) == SendResult("The proxy in HTTPS_PROXY could not be reached.")
        monkeypatch.setenv("HTTPS_PROXY", url.replace("http", "socks5"))
        assert "HTTPS_PROXY on the server is not an address" in send(hook).result


def test_plain_http_follows_neither_a_redirect_nor_a_proxy(inbox, monkeypatch):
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
