import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest

from flakeboard.domain.alerts.addresses import check_url, is_public
from flakeboard.domain.alerts.alert import Alert, NamedTest, Topic
from flakeboard.domain.alerts.destinations import (
    Delivery,
    SendResult,
    State,
    after_attempt,
    burst_is_over,
    next_digest,
)
from flakeboard.domain.errors import InvalidError
from flakeboard.integrations.links import Links
from flakeboard.integrations.slack import SlackMessages

NOW = datetime(2026, 3, 2, 9, tzinfo=UTC)  # a Monday
PUBLIC = "8.8.8.8 172.32.0.1 2606:4700::1 64:ff9b::808:808"
PRIVATE = """
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 169.254.169.254 168.63.129.16 172.16.0.1 192.0.0.192
    192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 fe80::1
    fec0::1 fd00:ec2::254 ff0e::1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1
"""


def test_only_public_addresses_are_public():
    assert [each for each in (PUBLIC + PRIVATE).split() if is_public(ip_address(each))] == PUBLIC.split()


@pytest.mark.parametrize(
    ("url", "why"),
    [
        ("https://localhost./secret", "private"),
        ("https://[::1]/secret", "private"),
        ("https://10.0.0.1/secret", "private"),
        ("http://hooks.test/secret", "must begin with https"),
        ("https://me:secret@hooks.test/", "no user name"),
        ("ftp://hooks.test/secret", "not a web address"),
        ("https://hooks.test:99999/secret", "not a web address"),
        ("https://hooks.test/secret\r\nHost: x", "not a web address"),
        ("https://hooks.test\\secret", "not a web address"),
        ("https:///secret", "not a web address"),
    ],
)
def test_an_address_is_refused_without_being_repeated(url, why):
    with pytest.raises(InvalidError, match=why) as refusal:
        check_url(url, allow_private=False)

    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("attempts", "retry_after", "least", "most"),
    [
        (1, None, 15, 30),
        (3, "soon", 60, 120),
        (500, "1", 1800, 3600),
        (1, "900", 900, 900),
        (1, "Mon, 02 Mar 2026 11:00:00 GMT", 7200, 7200),
        (1, "9" * 400, 86400, 86400),
    ],
    ids=lambda value: str(value)[:12],
)
def test_retries_back_off_with_jitter_and_wait_as_asked(attempts, retry_after, least, most):
    delivery = Delivery(1, 1, "msg", "", "", NOW, attempts=attempts)

    tried = (after_attempt(delivery, SendResult("", 503, retry_after), NOW, jitter) for jitter in (0, 1))

    assert [(each.next_attempt_at - NOW).total_seconds() for each in tried] == [least, most]


@pytest.mark.parametrize(
    ("status", "days", "state"),
    [
        (204, 0, "delivered"),
        (302, 0, "pending"),
        (400, 0, "failed"),
        (None, 2, "pending"),
        (None, 3, "failed"),
    ],
)
def test_a_message_ends_when_it_is_taken_refused_or_old(status, days, state):
    delivery = Delivery(1, 1, "msg", "", "", NOW - timedelta(days=days), attempts=1)

    assert after_attempt(delivery, SendResult("", status), NOW, 0).state is State(state)


def test_a_burst_that_never_pauses_still_ends():
    assert [burst_is_over(NOW - timedelta(minutes=m), NOW, NOW) for m in (4, 5)] == [False, True]


def test_the_next_digest_is_on_the_coming_monday():
    eight = NOW.replace(hour=8)

    assert [next_digest(eight - timedelta(seconds=1)), next_digest(eight)] == [
        eight,
        eight + timedelta(days=7),
    ]


@pytest.mark.parametrize(
    "name", ["<!channel> <@U1> @here <https://a.test|b>", "&<" * 5000, "", "\n" * 9], ids=lambda n: n[:4]
)
def test_slack_is_sent_no_command_and_nothing_past_its_limits(name):
    alert = Alert(Topic.FLAKY, NOW, name, name, (NamedTest(1, name, name),), 3, ("@channel",), 1, name)
    alerts = [replace(alert, case=number) for number in range(1, 500)]

    message = SlackMessages(Links("https://flakeboard.test", "shop"), ()).alerts(alerts)

    texts = [block["text"] for block in message["blocks"]]
    whole = json.dumps(message, ensure_ascii=False)
    assert not any(ping in whole for ping in ("<!", "<@", "@here", "@channel", "<https://a.test"))
    assert len(texts) <= 50
    assert all(0 < len(text["text"]) <= 3000 for text in texts)
    assert len(whole) < 13_000
    assert "And 491 new flakes." in whole
