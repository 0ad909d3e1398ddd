"""A flake, its quarantine and the gate's judgements, as a test works on them through the API."""

from datetime import UTC, datetime, timedelta

from tests.support.reports import report

OTHER_WAY = "ZeroDivisionError: division by zero"
# Three failures in thirty runs, apart.
SELDOM = "pppfpppppp" * 3
_OUTCOMES = {"p": "pass", "f": "fail", "r": "retry"}


def in_days(days):
    return (datetime.now(UTC) + timedelta(days=days)).isoformat()


def terms(**changes):
    return {"reason": "Times out under load.", "owner": "platform", "expires_at": in_days(7)} | changes


def failing_attempts(count, name="test_pay"):
    said = 'message="TimeoutError: no answer after 500 ms"'
    children = f"<failure {said}/>" + f"<rerunFailure {said}/>" * (count - 1)
    case = f'<testcase classname="tests.test_shop" name="{name}">{children}</testcase>'
    return f'<testsuite name="unit">{case}</testsuite>'.encode()


class Keeper:
    def __init__(self, api):
        self.api = api

    def runs(self, marks, name="test_pay", **parameters):
        for mark in marks:
            self.api.run({name: _OUTCOMES[mark], "test_steady": "pass"}, **parameters)

    def path(self, name="test_pay"):
        return f"/tests/{self.api.tests()[name]['id']}/quarantine"

    def send(self, method, path, body=None, expect=200, **parameters):
        answer = self.api.client.request(method, self.api.path + path, json=body, params=parameters)
        assert answer.status_code == expect, answer.text
        return answer.json() if answer.content else None

    def put(self, name="test_pay", expect=201, **changes):
        return self.send("PUT", self.path(name), terms(**changes), expect)

    def quarantined(self, marks="pfppfp", **changes):
        self.runs(marks)
        return self.put(**changes)

    def judge(self, outcomes, gate=True, **parameters):
        upload = self.api.run(outcomes, **parameters)["id"]
        return self.send("POST", f"/uploads/{upload}/judgement", gate=gate)

    def fail(self, name="test_pay", message=None, **parameters):
        """The judgement of one more failure."""
        body = report(
            {name: "fail", "test_steady": "pass"}, **({} if message is None else {"message": message})
        )
        (failure,) = self.judge(body, **parameters)["failures"]
        return failure

    def events(self, case):
        events = self.api.get(f"/cases/{case}/events")["items"]
        return [event["text"] for event in events if event["kind"].startswith("quarantine")]
