"""The API for destinations, and what is stored of their addresses and secrets."""

import gzip
import html
import io
import re

import pytest
from standardwebhooks import Webhook

from flakeboard.services.alerts.sender import warn_of_missing_keys
from flakeboard.services.backend import open_backend
from flakeboard.services.backups import back_up, restore
from flakeboard.settings import Settings, SettingsError, load_settings
from tests.support.board import words
from tests.support.databases import sqlite_only

KEY, OTHER_KEY = "k" * 32, "o" * 32


def call(shop, method, path="", expect=200, **body):
    answer = shop.api.client.request(method, f"{shop.api.path}/destinations{path}", json=body or None)
    assert answer.status_code == expect, answer.text
    return answer.json() if answer.content else None


def add(shop):
    return call(shop, "POST", expect=201, name="CI", format="webhook", url=f"{shop.inbox.url}/unguessable")


def restart(shop, key):
    keys = {"encryption_key": key} if key else {}
    url = shop.backend.settings.database_url
    with open_backend(Settings(database_url=url, allow_private_destinations=True, **keys)) as opened:
        shop.backend.settings = opened.settings


def backup(shop):
    file = io.BytesIO()
    back_up(shop.backend.settings, file)
    return file.getvalue()


def is_stored(shop, *texts):
    stored = gzip.decompress(backup(shop)).decode()
    return any(text in stored for text in texts)


def signs_with(shop, secret):
    assert call(shop, "POST", "/1/test")["state"] == "delivered"
    [message] = shop.inbox.take()
    return Webhook(secret).sign(
        message.headers["webhook-id"], shop.now, message.body.decode()
    ) in message.headers["webhook-signature"].split(" ")


def test_a_destination_is_managed_through_the_api(shop):
    secret = add(shop)["secret"]
    assert signs_with(shop, secret)

    changed = call(shop, "PATCH", "/1", owners=["Search"], paused=True)
    assert (changed["name"], changed["owners"], changed["paused"]) == ("CI", ["@search"], True)
    assert (changed["host"], len(changed["topics"])) == ("127.0.0.1", 7)
    assert call(shop, "GET")["items"] == [changed]
    assert "unguessable" not in str(changed)
    assert secret not in str(changed)

    call(shop, "PATCH", "/1", 422, paused=False, topics=[])
    call(shop, "PATCH", "/1", 422, adress="")
    assert call(shop, "GET", "/1") == changed
    assert not call(shop, "PATCH", "/1", paused=False)["paused"]

    assert signs_with(shop, call(shop, "POST", "/1/secret")["secret"])
    assert [each["attempts"] for each in call(shop, "GET", "/1/deliveries")["items"]] == [1, 1]
    call(shop, "DELETE", "/1", 204)
    call(shop, "GET", "/1", 404)


def test_an_older_tab_saves_only_what_was_changed_in_it(shop):
    add(shop)
    call(shop, "PATCH", "/1", topics=["test.flaky", "case.reopened"])
    seen = html.unescape(re.search(r'name="seen" value="([^"]*)"', shop.page())[1])
    call(shop, "PATCH", "/1", name="Theirs", topics=["test.flaky", "case.reopened", "test.broken"])

    shop.post("/1", seen=seen, name="CI", topics=["test.flaky"])
    clash = shop.post("/1", seen=seen, name="Mine", topics=["test.flaky"])

    assert "Saved now Theirs Yours Mine" in words(clash.text)
    saved = call(shop, "GET", "/1")
    assert (saved["name"], saved["topics"]) == ("Theirs", ["test.broken", "test.flaky"])


def test_a_key_encrypts_what_was_stored_before_it_and_can_be_changed(shop):
    first, second = add(shop)["secret"], call(shop, "POST", "/1/secret")["secret"]
    assert is_stored(shop, first)

    for key in (KEY, f"{OTHER_KEY}, {KEY}", OTHER_KEY):
        restart(shop, key)
        assert not is_stored(shop, "unguessable", first, second)
        assert signs_with(shop, first)
        assert signs_with(shop, second)


@sqlite_only
def test_a_restore_encrypts_a_backup_that_was_made_with_no_key(shop):
    secret, made = add(shop)["secret"], backup(shop)
    restart(shop, KEY)

    restore(shop.backend.settings, io.BytesIO(made), replace=True)

    assert not is_stored(shop, "unguessable", secret)
    assert signs_with(shop, secret)


@sqlite_only
@pytest.mark.parametrize("key", [None, OTHER_KEY], ids=["missing", "wrong"])
def test_without_its_key_an_alert_waits_and_nothing_is_lost(shop, key, caplog):
    restart(shop, KEY)
    secret = add(shop)["secret"]
    assert not is_stored(shop, "unguessable", secret)
    restart(shop, key)

    warn_of_missing_keys(shop.backend)
    assert "FLAKEBOARD_ENCRYPTION_KEY" in caplog.text
    shop.run({"test_pay": "retry"})
    assert shop.messages() == []
    assert "Key missing" in shop.page("")
    assert "Nothing can be sent" in shop.page()
    assert not call(shop, "PATCH", "/1", name="Renamed")["readable"]

    restart(shop, KEY)
    assert shop.alerts() == [("test.flaky", "test_pay")]


@sqlite_only
def test_a_destination_whose_key_is_lost_takes_a_new_address_and_secret(shop):
    restart(shop, KEY)
    add(shop)
    restart(shop, OTHER_KEY)

    assert not call(shop, "PATCH", "/1", url=f"{shop.inbox.url}/new")["readable"]
    secret = call(shop, "POST", "/1/secret")["secret"]

    assert signs_with(shop, secret)
    assert not is_stored(shop, "/new", secret)


def test_a_short_key_is_refused_without_being_repeated(monkeypatch):
    monkeypatch.setenv("FLAKEBOARD_ENCRYPTION_KEY", "hunter2")

    with pytest.raises(SettingsError, match="FLAKEBOARD_ENCRYPTION_KEY: A key needs") as refusal:
        load_settings()
    assert "hunter2" not in str(refusal.value)
