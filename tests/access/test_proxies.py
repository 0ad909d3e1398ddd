import re

import httpx2
import pytest

from flakeboard.services.access.accounts import change_rights, list_accounts, new_set_up_code
from flakeboard.settings import SettingsError, load_settings
from tests.support.access import PASSWORD, code_in, is_signed_in, shown_secret
from tests.support.api import ProjectApi
from tests.support.cases import Triage
from tests.support.databases import sqlite_only
from tests.support.reverse_proxy import SUB_PATH, serving_behind_a_proxy

PROXY, STRANGER = "192.0.2.200", "198.51.100.7"


@pytest.fixture
def settings_overrides():
    return {"trusted_proxies": "192.0.2.192/26", "sso_header": "X-Forwarded-Email"}


def vouched(team, name="Platform@example.invalid", address=PROXY, **headers):
    return team.outsider(address, **{"X-Forwarded-Email": name}, **headers)


def test_the_proxys_word_signs_in_a_new_viewer(team):
    page = vouched(team, Authorization="Bearer the.proxys.own").get("/account").text

    assert "You are platform@example.invalid, a viewer, by single sign-on." in page
    assert "/sign-out" not in page


@sqlite_only
def test_the_header_counts_for_nothing_from_any_other_address(team):
    assert not is_signed_in(vouched(team, address=STRANGER, **{"X-Forwarded-For": PROXY}))
    assert not is_signed_in(vouched(team, address="127.0.0.1"))
    assert not is_signed_in(vouched(team, name=""))
    assert list_accounts(team.backend) == []


@sqlite_only
@pytest.mark.parametrize("names", [["admin", "viewer"], ["admin, viewer"]])
def test_a_header_that_the_proxy_added_to_is_refused(team, names):
    answer = team.outsider(PROXY).get("/account", headers=[("X-Forwarded-Email", name) for name in names])

    assert (answer.status_code, list_accounts(team.backend)) == (403, [])


@sqlite_only
def test_a_token_is_not_raised_by_a_header_sent_with_it(team):
    team.person("admin")
    bearer = team.token("upload").headers["authorization"]

    assert vouched(team, "admin", Authorization=bearer).get("/people").status_code == 403


@sqlite_only
def test_single_sign_on_respects_a_role_given_beforehand_and_disabling(team):
    team.invite("release", "admin")
    assert vouched(team, "release").get("/people").status_code == 200

    assert is_signed_in(vouched(team, "left"))
    change_rights(team.backend, "left", None, disabled=True)
    assert vouched(team, "left").get("/account").status_code == 403


@sqlite_only
def test_the_set_up_link_makes_a_vouched_for_person_the_admin(team):
    person = vouched(team)

    assert person.post("/setup", data={"code": "wrong"}).status_code == 404
    assert person.post("/setup", data={"code": new_set_up_code(team.backend)}).status_code == 303
    assert person.get("/people").status_code == 200


@sqlite_only
@pytest.mark.parametrize(
    ("peer", "forwarded_for", "client"),
    [
        (STRANGER, "203.0.113.9", STRANGER),
        (PROXY, "203.0.113.9", "203.0.113.9"),
        (f"::ffff:{PROXY}", "203.0.113.9:4711", "203.0.113.9"),
        (PROXY, "10.9.9.9, 203.0.113.9, 192.0.2.201", "203.0.113.9"),
        (PROXY, "[2001:db8::1]:443", "2001:db8::1"),
        (PROXY, "203.0.113.9, <b>", PROXY),
    ],
)
def test_the_client_is_the_nearest_hop_that_is_not_a_trusted_proxy(team, peer, forwarded_for, client):
    browser = team.outsider(peer, **{"X-Forwarded-For": forwarded_for})
    browser.post("/password", data={"code": team.invite("guest"), "password": PASSWORD})

    assert f"From {client}," in browser.get("/account").text


@sqlite_only
def test_only_a_trusted_proxy_says_what_address_people_use(team):
    forwarded = {"X-Forwarded-Host": "ci.example.invalid", "X-Forwarded-Proto": "https"}
    team.invite("release", "admin")
    form = {"action": "invite", "name": "guest"}

    proxied = vouched(team, "release", Origin="https://ci.example.invalid", **forwarded).post(
        "/people", data=form
    )
    direct = team.person("admin").post("/people", data=form | {"name": "other"}, headers=forwarded)

    assert shown_secret(proxied).startswith("https://ci.example.invalid/password?")
    assert shown_secret(direct).startswith("http://flakeboard.test/password?")


@sqlite_only
@pytest.mark.parametrize("settings_overrides", [{"public_url": "https://CI.example.invalid:443/fb/"}])
def test_the_public_address_decides_cookies_and_redirects_but_not_health_checks(team):
    inside = team.outsider("127.0.0.1", "http://localhost:8750", Origin="https://ci.example.invalid")

    joined = inside.post("/password", data={"code": team.invite("guest"), "password": PASSWORD})

    assert joined.headers["location"] == "/fb/"
    assert re.fullmatch(r"__Secure-flakeboard=\w+; .*Path=/fb; .*Secure", joined.headers["set-cookie"])
    assert [inside.get(path).status_code for path in ("/healthz", "/fb/healthz")] == [200, 200]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("FLAKEBOARD_AUTH", "off"),
        ("FLAKEBOARD_SSO_HEADER", "X-Forwarded-Email"),
        ("FLAKEBOARD_SSO_ROLE", "admin"),
        ("FLAKEBOARD_TRUSTED_PROXIES", "0.0.0.0/0"),
        ("FLAKEBOARD_TRUSTED_PROXIES", "nginx"),
        ("FLAKEBOARD_PUBLIC_URL", "ci.example.invalid"),
        ("FLAKEBOARD_PUBLIC_URL", "https://user:secret@ci.example.invalid"),
        ("FLAKEBOARD_PUBLIC_URL", "https://ci.example.invalid/projects"),
    ],
)
def test_a_setting_that_would_be_unsafe_or_unusable_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)

    with pytest.raises(SettingsError, match=name):
        load_settings()


@sqlite_only
@pytest.mark.parametrize("strips", [True, False], ids=["stripped", "kept"])
def test_behind_a_real_proxy_no_link_leaves_the_sub_path(database_url, tmp_path, strips):
    with (
        serving_behind_a_proxy(tmp_path, database_url, strips=strips) as proxy,
        httpx2.Client(base_url=proxy.url, follow_redirects=True, trust_env=False, timeout=120) as admin,
    ):
        assert admin.get(proxy.url).url.path == f"{SUB_PATH}/sign-in"
        admin.post("/setup", data={"code": code_in(proxy.set_up_link), "name": "admin", "password": PASSWORD})
        Triage(ProjectApi(admin)).flake()

        waiting, kinds_seen = [f"{SUB_PATH}/"], set()
        while waiting:
            path = waiting.pop()
            if (kind := re.sub(r"\d+|\?.*", "", path)) not in kinds_seen:
                kinds_seen.add(kind)
                assert path.startswith(f"{SUB_PATH}/")
                answer = admin.get(path.removeprefix(SUB_PATH))
                assert answer.status_code == 200, path
                targets = re.findall(r'(?:action|hx-post)="(/[^"]*)', answer.text)
                assert all(target.startswith(f"{SUB_PATH}/") for target in targets), path
                waiting += re.findall(r'(?:href|src|hx-get)="(/[^"#&]*)', answer.text)

    assert {f"{SUB_PATH}/projects/shop/cases/", f"{SUB_PATH}/static/css/access.css"} <= kinds_seen
