"""A server that needs credentials, and the people and tokens that call it."""

import html
import re
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime

from starlette.testclient import TestClient

from flakeboard.domain.access.accounts import Role
from flakeboard.domain.access.tokens import Scope, confirmation_code, digest_of, new_token
from flakeboard.services.access import accounts, tokens
from tests.support.forking import FLAKEBOARD

PASSWORD = "kiln lantern orbit seven"
OTHER_PASSWORD = "meadow cable violet nine"


class Team:
    """Each caller is a client with cookies of its own, which follows no redirect."""

    def __init__(self, backend, app):
        self.backend = backend
        self.app = app
        self._now = datetime.now(UTC)
        backend.now = lambda: self._now

    def wait(self, span):
        self._now += span

    def outsider(self, address="192.0.2.1", url="http://flakeboard.test", **headers):
        return TestClient(self.app, url, client=(address, 1), headers=headers, follow_redirects=False)

    def invite(self, name, role="member"):
        return accounts.invite(self.backend, name, Role(role), None).code

    def person(self, role, name=None):
        client = self.outsider()
        joined = client.post(
            "/password", data={"code": self.invite(name or role, role), "password": PASSWORD}
        )
        assert joined.status_code == 303, joined.text
        return client

    def sign_in(self, name, password=PASSWORD, address="192.0.2.1"):
        client = self.outsider(address)
        return client, client.post("/sign-in", data={"name": name, "password": password})

    def bearing(self, token):
        return self.outsider(Authorization=f"Bearer {token}")

    def token(self, scope, project="shop", name="CI"):
        return self.bearing(tokens.create_token(self.backend, project, Scope(scope), name, None))

    def login(self, person, **asked):
        token = new_token()
        answer = approve(person, token, **asked)
        assert answer.status_code == 200, answer.text
        return self.bearing(token)


def approve(person, token, code=None, **asked):
    query = {"digest": digest_of(token), "machine": "laptop"} | asked
    return person.post(
        "/account/login", params=query, data={"code": code or confirmation_code(query["digest"])}
    )


@contextmanager
def logging_in(folder, environ):
    """Yields the page and the code that `flakeboard login` shows, and then waits for it to succeed."""
    command = [*FLAKEBOARD, "login", "--no-browser"]
    with subprocess.Popen(command, cwd=folder, env=environ, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield [process.stdout.readline().split()[-1] for _ in range(2)]
            assert process.wait() == 0
        finally:
            process.kill()


def is_signed_in(client):
    return client.get("/account").status_code == 200


def shown_secret(answer):
    return html.unescape(re.search(r'id="secret">([^<]+)<', answer.text)[1])


def code_in(link):
    return link.strip().partition("?code=")[2]
