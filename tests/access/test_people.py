import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest

from flakeboard.domain.access.accounts import Role
from flakeboard.domain.errors import ConflictError
from flakeboard.services.access.accounts import change_rights, list_accounts, new_set_up_code
from tests.support.access import OTHER_PASSWORD, PASSWORD, code_in, is_signed_in, shown_secret
from tests.support.databases import sqlite_only


def set_up(client, code, name="admin", password=PASSWORD):
    return client.post("/setup", data={"code": code, "name": name, "password": password}).status_code


def choose(client, code, password=OTHER_PASSWORD):
    return client.post("/password", data={"code": code, "password": password}).status_code


def link(admin, name, action="link", **more):
    return code_in(shown_secret(admin.post("/people", data={"action": action, "name": name} | more)))


def test_a_set_up_link_makes_one_admin_and_then_no_link_works(team):
    first, second = new_set_up_code(team.backend), new_set_up_code(team.backend)
    browser = team.outsider()

    assert [set_up(browser, code) for code in ("", "wrong", team.invite("guest"))] == [404] * 3
    assert choose(browser, first) == 404
    assert set_up(browser, first, password="short") == 422
    assert set_up(browser, first) == 303
    assert browser.get("/people").status_code == 200
    assert [set_up(team.outsider(), code, "another") for code in (first, second)] == [404, 404]


@sqlite_only
def test_a_set_up_link_expires(team):
    code = new_set_up_code(team.backend)
    team.wait(timedelta(days=1))

    assert set_up(team.outsider(), code) == 404


@sqlite_only
def test_the_first_account_closes_an_open_server(team, client):
    assert client.get("/people").url.path == "/setup"

    assert set_up(client, "") == 200
    assert client.get("/api/v1/projects").status_code == 200
    client.cookies.clear()
    assert client.get("/api/v1/projects").status_code == 401


@sqlite_only
def test_a_refused_invitation_keeps_its_role(team):
    form = {"action": "invite", "name": "two words", "role": "viewer"}

    refused = team.person("admin").post("/people", data=form)

    assert refused.status_code == 422
    assert 'value="viewer" selected' in refused.text


def test_an_invitation_survives_being_looked_at_and_works_once(team):
    code, guest = link(team.person("admin"), "Platform", "invite", role="viewer"), team.outsider()

    assert "platform" in guest.get("/password", params={"code": code}).text
    assert [choose(guest, code, password) for password in ("short", PASSWORD, PASSWORD)] == [422, 303, 404]
    assert "You are platform, a viewer." in guest.get("/account").text


def test_an_invitation_lasts_a_week_and_a_reset_a_day(team):
    admin, _ = team.person("admin"), team.person("member")
    codes = link(admin, "guest", "invite"), link(admin, "member")

    def statuses():
        return [team.outsider().get("/password", params={"code": code}).status_code for code in codes]

    team.wait(timedelta(days=1))
    assert statuses() == [200, 404]
    team.wait(timedelta(days=6))
    assert statuses() == [404, 404]


def test_a_reset_replaces_earlier_links_and_ends_old_sign_ins(team):
    admin, old = team.person("admin"), team.person("member")
    codes = link(admin, "member"), link(admin, "member")
    assert is_signed_in(old)

    assert [choose(team.outsider(), code) for code in codes] == [404, 303]

    assert not is_signed_in(old)
    assert team.sign_in("member", OTHER_PASSWORD)[1].status_code == 303


@sqlite_only
def test_inviting_a_name_again_changes_nothing(team):
    answer = team.person("admin").post(
        "/people", data={"action": "invite", "name": "ADMIN", "role": "viewer"}
    )

    assert (answer.status_code, [a.role for a in list_accounts(team.backend)]) == (409, [Role.ADMIN])


def test_a_disabled_person_is_out_at_once_until_enabled(team):
    admin, member = team.person("admin"), team.person("member")
    code = link(admin, "member")

    admin.post("/people", data={"action": "disable", "name": "member"})
    assert (is_signed_in(member), choose(member, code), team.sign_in("member")[1].status_code) == (
        False,
        404,
        422,
    )
    assert admin.post("/people", data={"action": "link", "name": "member"}).status_code == 409

    admin.post("/people", data={"action": "enable", "name": "member"})
    assert (is_signed_in(member), team.sign_in("member")[1].status_code) == (False, 303)


@sqlite_only
def test_a_former_admins_links_stop_working(team):
    staying, leaving = team.person("admin"), team.person("admin", "leaving")
    codes = link(leaving, "admin"), link(leaving, "spare", "invite", role="admin")

    staying.post("/people", data={"name": "leaving", "role": "member"})

    assert [choose(team.outsider(), code) for code in codes] == [404, 404]
    assert leaving.get("/people").status_code == 403


@pytest.mark.parametrize("change", [{"role": "member"}, {"action": "disable"}])
def test_the_last_admin_stays_even_if_another_is_invited(team, change):
    admin = team.person("admin")
    team.invite("not-yet", "admin")

    assert admin.post("/people", data={"name": "admin"} | change).status_code == 409
    assert admin.get("/people").status_code == 200


def test_admins_who_step_down_at_once_leave_one(team):
    names = [f"admin-{number}" for number in range(6)]
    for name in names:
        team.person("admin", name)
    together = threading.Barrier(len(names))

    def step_down(name):
        together.wait()
        with suppress(ConflictError):
            change_rights(team.backend, name, name, role=Role.MEMBER)

    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(step_down, names))

    assert [account.role for account in list_accounts(team.backend)].count(Role.ADMIN) == 1


@sqlite_only
def test_an_admin_is_told_which_links_end_with_their_password(team):
    admin = team.person("admin")
    code = link(admin, "guest", "invite")
    assert "the link from admin works until" in admin.get("/people").text
    assert "cannot join" not in admin.get("/people").text
    assert "also ends the links that you made for guest." in admin.get("/account").text

    changed = admin.post("/account", data={"current": PASSWORD, "password": OTHER_PASSWORD})

    assert "no longer work" in admin.get(changed.headers["location"]).text
    assert choose(team.outsider(), code) == 404
    assert "guest cannot join without a new invitation" in admin.get("/people").text
    link(admin, "guest")
    assert "Link no longer works" not in admin.get("/people").text
    team.wait(timedelta(days=7))
    assert "Link no longer works" in team.sign_in("admin", OTHER_PASSWORD)[0].get("/people").text
