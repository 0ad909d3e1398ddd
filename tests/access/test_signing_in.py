import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from argon2 import PasswordHasher

from flakeboard.domain.access import accounts
from flakeboard.services.access import passwords
from flakeboard.services.backend import open_backend
from flakeboard.store.access.accounts import password_hash_of
from flakeboard.web.app import create_app
from tests.support.access import OTHER_PASSWORD, PASSWORD, Team, is_signed_in
from tests.support.databases import sqlite_only


def test_a_person_signs_in_and_out(team):
    team.person("viewer", "platform@example.invalid")

    browser, answer = team.sign_in(" Platform@example.invalid ")
    cookie = browser.cookies["flakeboard"]
    assert (answer.status_code, is_signed_in(browser)) == (303, True)

    browser.post("/sign-out")
    assert not is_signed_in(team.outsider(Cookie=f"flakeboard={cookie}"))


@sqlite_only
@pytest.mark.parametrize(
    ("url", "name", "more"),
    [
        ("http://flakeboard.test", "flakeboard", set()),
        ("https://flakeboard.test", "__Host-flakeboard", {"Secure"}),
    ],
)
def test_the_cookie_is_kept_from_scripts_other_sites_and_plain_http(team, url, name, more):
    team.person("viewer")

    answer = team.outsider(url=url).post("/sign-in", data={"name": "viewer", "password": PASSWORD})

    pair, *attributes = answer.headers["set-cookie"].split("; ")
    assert pair.partition("=")[0] == name
    assert set(attributes) == {"HttpOnly", "SameSite=lax", "Path=/", "Max-Age=2592000"} | more


@sqlite_only
def test_a_cookie_planted_before_signing_in_is_worth_nothing_after(team):
    team.person("viewer")
    planted = team.outsider(Cookie="flakeboard=planted")

    answer = planted.post("/sign-in", data={"name": "viewer", "password": PASSWORD})

    assert answer.cookies["flakeboard"] != "planted"
    assert not is_signed_in(team.outsider(Cookie="flakeboard=planted"))


def test_an_unknown_name_gets_the_same_answer_and_work_as_a_wrong_password(team, monkeypatch):
    team.person("viewer", "known"), team.invite("guest")
    work = []
    for step in ("hash", "verify"):
        real = getattr(PasswordHasher, step)
        monkeypatch.setattr(PasswordHasher, step, lambda *args, real=real: work.append(1) or real(*args))

    answers = {name: team.sign_in(name, OTHER_PASSWORD)[1] for name in ("known", "guest", "no\x00ne")}

    texts = {re.sub(f'value="{name}"|name="once" value="[^"]+"', "", a.text) for name, a in answers.items()}
    assert (len(texts), len({answer.status_code for answer in answers.values()})) == (1, 1)
    assert len(work) == 3


@sqlite_only
def test_a_sign_in_leads_back_to_the_wanted_page_and_never_elsewhere(team):
    team.person("viewer")
    asked = team.outsider().get("/projects/shop/tests?q=a%20b").headers["location"]
    assert asked == "/sign-in?next=%2Fprojects%2Fshop%2Ftests%3Fq%3Da%2520b"

    def led_to(wanted):
        form = {"name": "viewer", "password": PASSWORD, "next": wanted}
        return team.outsider().post("/sign-in", data=form).headers["location"]

    assert led_to("/projects/shop/tests?q=a%20b") == "/projects/shop/tests?q=a%20b"
    elsewhere = [
        "//a.invalid",
        "/\\a.invalid",
        "https://a.invalid",
        "/\t/a.invalid",
        "javascript:1",
        "/a\r\nb: c",
    ]
    assert {led_to(wanted) for wanted in elsewhere} == {"/"}


def test_a_sign_in_ends_after_two_idle_weeks_or_a_month(team):
    idle, busy = team.person("viewer"), team.person("member")

    team.wait(timedelta(days=13))
    assert is_signed_in(busy)
    team.wait(timedelta(days=13))
    assert (is_signed_in(idle), is_signed_in(busy)) == (False, True)
    team.wait(timedelta(days=4))
    assert not is_signed_in(busy)


def test_a_person_ends_their_own_sign_ins_and_nobody_elses(team):
    stranger, first = team.person("admin"), team.person("viewer")
    second, third = team.sign_in("viewer")[0], team.sign_in("viewer")[0]

    for sign_in in (1, 2):
        third.post(f"/account/sign-ins/{sign_in}/end")
    assert [is_signed_in(browser) for browser in (stranger, first, second)] == [True, False, True]
    third.post("/account/sign-ins/end-others")
    assert [is_signed_in(browser) for browser in (stranger, second, third)] == [True, False, True]


def test_a_new_password_needs_the_old_one_and_ends_everything_else(team):
    elsewhere = team.person("member")
    here, terminal = team.sign_in("member")[0], team.login(elsewhere)

    assert here.post("/account", data={"current": "wrong", "password": OTHER_PASSWORD}).status_code == 422
    assert here.post("/account", data={"current": PASSWORD, "password": OTHER_PASSWORD}).status_code == 303

    assert (is_signed_in(here), is_signed_in(elsewhere)) == (True, False)
    assert terminal.get("/api/v1/login").status_code == 401
    assert [team.sign_in("member", p)[1].status_code for p in (PASSWORD, OTHER_PASSWORD)] == [422, 303]


@sqlite_only
def test_signing_in_renews_a_hash_of_too_low_a_cost(team, monkeypatch):
    team.person("viewer")
    monkeypatch.setattr(passwords, "hasher", PasswordHasher(time_cost=2, memory_cost=16, parallelism=1))

    team.sign_in("viewer")

    with team.backend.database.read() as tx:
        assert "m=16,t=2" in password_hash_of(tx, "viewer")


def test_guessing_is_stopped_on_every_server_but_only_for_the_guesser(team):
    team.person("admin")
    assert {team.sign_in("admin", "guess")[1].status_code for _ in range(5)} == {422}

    with open_backend(team.backend.settings) as backend:
        _, stopped = Team(backend, create_app(backend)).sign_in("admin")

    assert stopped.status_code == 429
    assert 0 < int(stopped.headers["retry-after"]) <= 900
    assert team.sign_in("admin", address="192.0.2.2")[1].status_code == 303
    team.wait(accounts.WINDOW)
    assert team.sign_in("admin")[1].status_code == 303


def test_guesses_sent_at_once_gain_nothing(team):
    team.person("admin")

    with team.outsider() as guesser, ThreadPoolExecutor(12) as pool:
        form = {"name": "admin", "password": "guess"}
        statuses = list(pool.map(lambda _: guesser.post("/sign-in", data=form).status_code, range(12)))

    assert sorted(statuses) == [422] * 5 + [429] * 7


@sqlite_only
def test_another_site_cannot_act_with_a_persons_cookie_or_sign_them_in(team):
    admin = team.person("admin")

    for headers in ({"Sec-Fetch-Site": "same-site"}, {"Origin": "http://elsewhere.invalid"}):
        assert (
            admin.post("/people", data={"action": "invite", "name": "x"}, headers=headers).status_code == 403
        )
        assert admin.post("/sign-in", data={"name": "x", "password": "y"}, headers=headers).status_code == 403


@sqlite_only
def test_an_outsider_cannot_send_a_large_form(team):
    assert team.outsider().post("/sign-in", files={"name": b"x" * 100_000}).status_code == 413


@sqlite_only
def test_part_of_a_page_is_never_replaced_by_the_sign_in(team):
    answer = team.outsider().get("/projects/shop/tests", headers={"HX-Request": "true"})

    assert (answer.status_code, answer.headers["hx-refresh"]) == (401, "true")
