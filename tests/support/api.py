"""One project's API, as a test talks to it."""

from datetime import UTC, datetime, timedelta

from tests.support.reports import report, sha

START = datetime(2026, 3, 2, 9, tzinfo=UTC)


class ProjectApi:
    """Works through a `TestClient`, or an `httpx2.Client` on a real server."""

    def __init__(self, client, name="shop"):
        self.client = client
        self.name = name
        self.path = f"/api/v1/projects/{name}"
        self.pages = f"/projects/{name}"
        self.runs_sent = 0

    def send(self, body, **parameters):
        return self.client.post(f"{self.path}/uploads", content=body, params={"env": "ci"} | parameters)

    def run(self, outcomes, **parameters):
        """Store the next run, ten minutes after the last: by default in CI, on one commit of main."""
        self.runs_sent += 1
        when = START + timedelta(minutes=10 * self.runs_sent)
        usual = {"commit": sha("first"), "branch": "main", "started_at": when.isoformat()}
        answer = self.send(
            outcomes if isinstance(outcomes, bytes) else report(outcomes), **usual | parameters
        )
        assert answer.status_code == 201, answer.text
        return answer.json()

    def get(self, path="", **parameters):
        answer = self.client.get(self.path + path, params=parameters)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def tests(self, **parameters):
        """By name. Like every API read, it waits for the analysis."""
        return {test["name"]: test for test in self.get("/tests", limit=1000, **parameters)["items"]}
