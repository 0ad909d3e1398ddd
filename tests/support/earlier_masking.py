"""A simulated project whose signatures the first masking merged and split.

Run with the Python of release 0.1.0, this stores the project and writes the backup that the tests restore:

    python -m tests.support.earlier_masking
"""

import hashlib
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from starlette.testclient import TestClient

from flakeboard.domain.failures.signatures import MASKING_VERSION
from flakeboard.services.backend import open_backend
from flakeboard.services.backups import back_up_to
from flakeboard.settings import Settings
from flakeboard.web.app import create_app

BACKUP = Path(__file__).parents[1] / "fixtures" / "masking" / "0.1.0.backup"
START = datetime(2026, 3, 1, tzinfo=UTC)
TESTS = ("checkout", "test_fetch", "test_total", "test_login", "test_a", "test_b", "test_c")
PASSWORD = "tr0ub4dor-horse"


def failure(message, text="", kind=""):
    return f"<failure type={quoteattr(kind)} message={quoteattr(message)}>{escape(text)}</failure>"


def wrong_text(locator, line=5):
    message = "expect(locator).toHaveText(expected) failed"
    text = f"Error: {message}\n\nLocator:  locator('{locator}')\n\n    at /repo/shop.spec.js:{line}:36"
    return failure(message, text, "expect.toHaveText")


def wrong_total(source="assert total == 3"):
    return failure("assert 2 == 3", f"test_shop.py:4: in test_total\n    {source}\nE   assert 2 == 3")


FLAKES = {
    "checkout": wrong_text("#banner"),
    "test_fetch": failure("asyncio.exceptions.TimeoutError"),
    "test_total": wrong_total(),
    "test_login": failure(f"OSError: could not run login --password {PASSWORD}"),
}


def commit(number):
    return hashlib.sha1(b"%d" % number).hexdigest()


class Project:
    """Run `number` is that many hours after `START`."""

    def __init__(self, backend):
        self.backend = backend
        self.client = TestClient(create_app(backend), "http://localhost")

    def send(self, method, path, **more):
        return self.client.request(method, f"/api/v1/projects/shop{path}", **more).raise_for_status().json()

    def test(self, name):
        return next(test for test in self.send("GET", "/tests")["items"] if test["name"] == name)

    def run(self, number, failures, **origin):
        self.backend.now = lambda: START + timedelta(hours=number)
        cases = (
            f'<testcase classname="shop" name="{name}" time="{place}.{number}1">'
            f"{failures.get(name, '')}</testcase>"
            for place, name in enumerate(TESTS)
        )
        origin = {"env": "ci", "branch": "main", "commit": commit(number), "run": number} | origin
        origin |= {"ancestors": ",".join(map(commit, range(number - 1, -1, -1)))}
        return self.send(
            "POST", "/uploads", content=f"<testsuite>{''.join(cases)}</testsuite>", params=origin
        )

    def judge(self, number, name, how):
        """What the gate says of this failure on a pull request."""
        upload = self.run(number, {name: how}, branch=f"change-{number}", pull_request=number)
        return self.send("POST", f"/uploads/{upload['id']}/judgement?gate=true")["failures"][0]


def _fill(project):
    for number in range(1, 31):
        flakes = {name: how for place, (name, how) in enumerate(FLAKES.items()) if number % 7 == place + 1}
        project.run(number, flakes)
    project.judge(31, "checkout", wrong_text("#total"))
    terms = {"reason": "A race.", "owner": "web", "expires_at": (START + timedelta(days=9)).isoformat()}
    for name in ("checkout", "test_fetch", "test_login"):
        project.send("PUT", f"/tests/{project.test(name)['id']}/quarantine", json=terms)
    assert project.judge(32, "checkout", wrong_text("#tax"))["excused"]

    claim = dict.fromkeys(("reproduction", "mechanism", "hypothesis"), "The total is read too early.")
    claim |= {"stage": "verifying", "cause": "async_wait", "fix_commit": commit(33)}
    project.send("PATCH", f"/cases/{project.test('test_total')['case']}", json=claim)
    for number in (33, 34):
        project.run(number, {})
    project.test("checkout")  # waits for the analysis


if __name__ == "__main__":
    assert MASKING_VERSION == 1
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(database_url=f"sqlite:///{scratch}/shop.db")
        with open_backend(settings) as backend:
            _fill(Project(backend))
        back_up_to(settings, BACKUP)
