"""A project's cases, as a test works on them through the API."""

from tests.support.reports import sha

FIX = sha("fix")
BRANCH_WITH_FIX = {"commit": sha("feature"), "ancestors": (FIX,), "branch": "feature"}
DIAGNOSIS = {
    "reproduction": "Run it 50 times on a busy machine.",
    "cause": "async_wait",
    "mechanism": "The poll gives up without a word.",
    "hypothesis": "A deadline that raises will end it.",
}
# Five failures in ten runs, apart. Ten clean runs then prove a fix.
OFTEN = "pfpfpfpfpf"
_OUTCOMES = {"p": "pass", "f": "fail", "s": "skip", "r": "retry"}


class Triage:
    def __init__(self, api):
        self.api = api

    def runs(self, marks, tests=("test_pay",), **parameters):
        """One run for each mark, in which all of `tests` have that outcome."""
        for mark in marks:
            self.api.run({"test_steady": "pass"} | dict.fromkeys(tests, _OUTCOMES[mark]), **parameters)

    def flake(self, test="test_pay"):
        self.runs(OFTEN, [test])
        return self.case_of(test)

    def case_of(self, test="test_pay"):
        return self.get(self.api.tests()[test]["case"])

    def get(self, case_id):
        return self.api.get(f"/cases/{case_id}")

    def listed(self, **parameters):
        return [case["id"] for case in self.api.get("/cases", **parameters)["items"]]

    def events(self, case_id):
        return self.api.get(f"/cases/{case_id}/events")["items"]

    def send(self, method, path, body=None, expect=200, **parameters):
        answer = self.api.client.request(method, f"{self.api.path}/cases{path}", json=body, params=parameters)
        assert answer.status_code == expect, answer.text
        return answer.json()

    def edit(self, case_id, expect=200, **fields):
        return self.send("PATCH", f"/{case_id}", fields, expect)

    def claim(self, case_id, **fix):
        return self.edit(case_id, stage="verifying", **DIAGNOSIS, **fix or {"fix_commit": FIX})
