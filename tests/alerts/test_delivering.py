import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from flakeboard.services.alerts import sending
from flakeboard.services.backend import open_backend
from flakeboard.services.projects import get_project
from tests.support.access import shown_secret
from tests.support.api import ProjectApi
from tests.support.databases import sqlite_only
from tests.support.servers import serving

DOWN = (503, {}, b"")


def raise_one(shop, module="shop"):
    shop.run({f"test_{module}": "retry"}, module=module)


@sqlite_only
def test_a_message_verifies_with_its_secret_and_for_a_day_with_the_one_before(shop):
    shop.now = datetime.now(UTC)
    old = shown_secret(shop.add())
    new = shown_secret(shop.post("/1/secret"))
    raise_one(shop)

    (message,) = shop.messages()

    for secret in (old, new):
        assert Webhook(secret).verify(message.body, message.headers)["data"]["total"] == 1
    with pytest.raises(WebhookVerificationError):
        Webhook(new).verify(message.body.replace(b"shop", b"ship"), message.headers)
    shop.wait(days=1)
    shop.post("/1/test")
    assert " " not in shop.inbox.take()[0].headers["webhook-signature"]


@sqlite_only
def test_the_payload_is_as_published(shop):
    shop.add()
    test = shop.run({"test_pay": "retry"})["test_pay"]

    (message,) = shop.messages()

    site = "http://localhost/projects/shop"
    named = {"id": test["id"], "classname": "tests.test_shop", "name": "test_pay"}
    alert = {
        "type": "test.flaky",
        "timestamp": "2026-03-03T10:00:20Z",
        "title": "test_pay",
        "summary": f"{test['reason']} Latest failure: shop is not ready",
        "url": f"{site}/cases/1",
        "case": 1,
        "owners": [],
        "addressee": None,
        "test_count": 1,
        "tests": [named | {"url": f"{site}/tests/{test['id']}"}],
    }
    data = {
        "project": "shop",
        "url": f"{site}/board",
        "summary": "1 new flake",
        "total": 1,
        "alerts": [alert],
    }
    assert message.json == {"type": "alerts", "timestamp": "2026-03-03T10:01:20Z", "data": data}


def test_retry_after_holds_back_that_message_and_all_later_ones(shop):
    shop.add()
    shop.inbox.answers = [(429, {"Retry-After": "600"}, b"rate_limited")]
    raise_one(shop)
    (first,) = shop.messages()
    assert "429 Too Many Requests: rate_limited" in shop.page()
    assert "Retrying" in shop.page("")

    for module in ("cart", "find"):
        raise_one(shop, module)
        assert shop.messages() == []
    shop.wait(minutes=8)

    (again,), (rest,) = shop.send(), shop.send()
    assert (again.body, again.headers["webhook-id"]) == (first.body, first.headers["webhook-id"])
    assert again.headers["webhook-timestamp"] > first.headers["webhook-timestamp"]
    assert rest.json["data"]["total"] == 2


@sqlite_only
@pytest.mark.parametrize("gone", [(410, {}, b""), (404, {}, b"no_service")])
def test_gone_pauses_the_destination_until_it_is_resumed(shop, gone):
    shop.add()
    shop.inbox.answers = [gone]
    raise_one(shop)
    shop.messages()
    raise_one(shop, "cart")
    assert shop.messages() == []
    assert "Nothing is being sent" in shop.page()

    shop.post("/1/pause", paused="false")
    raise_one(shop, "find")
    assert shop.alerts() == [("test.flaky", "test_find")]


def test_a_second_server_leaves_a_message_alone_until_its_lease_ends(shop, backend):
    shop.add()
    raise_one(shop)
    shop.wait(minutes=1)
    project = get_project(backend, "shop")
    shop.inbox.answering.clear()

    with open_backend(backend.settings) as opened, ThreadPoolExecutor() as pool:
        second = replace(opened, now=backend.now)
        stuck = pool.submit(sending.send_next, backend, project, 1)
        first = shop.inbox.arrivals.get(timeout=60)
        sending.send_next(second, project, 1)
        shop.run({})  # nor does an upload wait for the receiver
        assert shop.inbox.take() == []

        shop.now += sending.LEASE
        taken_over = pool.submit(sending.send_next, second, project, 1)
        assert shop.inbox.arrivals.get(timeout=60).headers["webhook-id"] == first.headers["webhook-id"]
        shop.inbox.answering.set()
        stuck.result(), taken_over.result()

    shop.wait(hours=1)
    assert shop.send() == []


@sqlite_only
def test_a_server_that_starts_sends_what_another_left(shop, database_url, tmp_path):
    secret = shown_secret(shop.add())
    raise_one(shop)
    settings = {"FLAKEBOARD_DATABASE_URL": database_url, "FLAKEBOARD_ALLOW_PRIVATE_DESTINATIONS": "true"}

    with serving(tmp_path, **settings):
        message = shop.inbox.arrivals.get(timeout=120)

    assert Webhook(secret).verify(message.body, message.headers)["data"]["summary"] == "1 new flake"


def test_the_log_keeps_only_the_latest(shop, monkeypatch):
    monkeypatch.setattr(sending, "LOG_LENGTH", 2)
    shop.add()

    for _ in range(3):
        shop.post("/1/test")
    assert shop.page().count("Test message") == 2

    shop.wait(days=31)
    shop.send()
    assert "Nothing sent yet" in shop.page()


@sqlite_only
def test_a_test_message_reports_its_fate_and_is_not_tried_again(shop):
    shop.add(format="slack")
    shop.inbox.answers = [(404, {}, b"no_service")]

    assert "Not delivered.</strong> 404 Not Found: no_service" in shop.post("/1/test").text
    assert "Delivered.</strong> 200 OK" in shop.post("/1/test", digest="true").text
    shop.wait(hours=1)
    assert [m.json["text"] for m in shop.send()] == ["shop: a test message", "shop: the week in flaky tests"]


@sqlite_only
def test_no_log_or_later_page_holds_the_address_or_the_secret(shop, caplog):
    caplog.set_level(logging.DEBUG)
    secret = shown_secret(shop.add("/hunter_two"))
    shop.inbox.answers = [(404, {}, b"hunter_two"), (302, {"Location": f"{shop.inbox.url}/hunter_two/"}, b"")]
    raise_one(shop)
    shop.messages()

    seen = [shop.post("/1/test").text, shop.post("/1", name="").text, shop.page(""), caplog.text]

    assert "did not reach destination 1" in caplog.text
    assert [text for text in seen if "hunter_two" in text or secret in text] == []


@sqlite_only
def test_a_new_address_is_tried_at_once_and_an_empty_one_keeps_it(shop):
    shop.add()
    shop.inbox.answers = [DOWN]
    raise_one(shop)
    shop.messages()

    shop.post("/1", name="CI", url=f"{shop.inbox.url}/moved", topics=["test.flaky"])
    shop.post("/1", name="Renamed", topics=["test.flaky"])

    assert [message.path for message in shop.send()] == ["/moved"]
    assert "Renamed" in shop.page("")
    assert "Renamed" not in shop.post("/1/delete").text


@sqlite_only
@pytest.mark.parametrize("settings_overrides", [{}])
def test_a_private_address_cannot_be_added_without_the_setting(shop):
    answer = shop.add()

    assert answer.status_code >= 400
    assert "FLAKEBOARD_ALLOW_PRIVATE_DESTINATIONS" in answer.text


@sqlite_only
def test_a_destination_is_not_reached_through_another_project(shop):
    shop.add()
    ProjectApi(shop.api.client, "other").run({"test_a": "pass"})

    assert shop.api.client.post("/projects/other/alerts/1/test").status_code == 404
