"""GitHub's REST API, on github.com or an Enterprise host."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import IO, Any

from flakeboard.client.code_hosts.api import Api
from flakeboard.client.code_hosts.base import Artifact, CodeHost, Commit, PastRun, PullRequestComment
from flakeboard.domain.errors import InvalidError
from flakeboard.probe.reporting import ci, github

DEFAULT_URL = "https://api.github.com"
_NEWEST_TAGS = 500


class GitHub(CodeHost):
    token_variable = "GITHUB_TOKEN"
    to_read = "Check the name and the address, and that GITHUB_TOKEN may read the repository's Actions."
    to_write = "A fork's token is read-only. Otherwise, give the job the permission `pull-requests: write`."

    def __init__(self, repository: str, environ: Mapping[str, str], url: str | None = None) -> None:
        if not re.fullmatch(r"[\w-][\w.-]*/(?!\.+$)[\w.-]+", repository, re.ASCII):
            raise InvalidError(f"{repository!r} is not a repository's name. Write it as OWNER/REPO.")
        token = (environ.get("GITHUB_TOKEN") or environ.get("GH_TOKEN", "")).strip()
        credentials = {"Authorization": f"Bearer {token}"} if token else {}
        url = url or environ.get("GITHUB_API_URL") or DEFAULT_URL
        super().__init__(Api("GitHub", url, credentials), f"/repos/{repository}")
        self._repository = repository
        self._pull_requests: dict[str, list[Any]] = {}  # by OWNER:BRANCH

    def listings(self) -> list[Iterator[PastRun]]:
        # With any filter, the list would end at 1,000 runs.
        runs = self.api.items(f"{self.path}/actions/runs", "workflow_runs")
        return [
            (
                PastRun(
                    str(run["id"]),
                    str(run.get("run_attempt", 1)),
                    datetime.fromisoformat(run["created_at"]),
                    run,
                )
                for run in runs
                if run["status"] == "completed"
            )
        ]

    def artifacts(self, run: PastRun) -> Iterator[Artifact]:
        listed = list(self.api.items(f"{self.path}/actions/runs/{run.key}/artifacts", "artifacts"))
        is_wanted = not all(each["expired"] for each in listed)
        starts, origin = (self._starts(run), self._origin(run)) if is_wanted else ({1: run.at}, {})
        for each in listed:
            # An artifact names neither its job nor its attempt.
            made = (
                datetime.fromisoformat(each["created_at"]) if each.get("created_at") else max(starts.values())
            )
            attempt = max((number for number, start in starts.items() if start <= made), default=1)
            name = _stable_name(each["name"], run, attempt)
            when = {"run_attempt": str(attempt), "started_at": starts[attempt].isoformat()}
            parameters = {**origin, **when, "shard": name}
            yield Artifact(each["name"], name, parameters, each["size_in_bytes"], each["expired"], each)

    def download(self, artifact: Artifact, file: IO[bytes], most_bytes: int) -> None:
        self.api.download(f"{self.path}/actions/artifacts/{int(artifact.said['id'])}/zip", file, most_bytes)

    def commits(self, since: datetime) -> Iterator[Commit]:
        query = {"sha": self.default_branch, "since": f"{since:%Y-%m-%dT%H:%M:%SZ}"}
        for each in self.api.visible_items(f"{self.path}/commits", **query):
            yield Commit(each["sha"], [one["sha"] for one in each["parents"]], each["commit"]["message"])

    def comments(self, number: int) -> Iterator[PullRequestComment]:
        for each in self.api.items(f"{self.path}/issues/{number}/comments"):
            yield PullRequestComment(int(each["id"]), each["body"] or "", each["user"] or {})

    def is_own(self, comment: PullRequestComment) -> bool:
        """A job's token cannot look up its own user, so then any bot's comment counts."""
        if self.user:
            return bool(comment.author.get("login") == self.user["login"])
        return comment.author.get("type") == "Bot"

    def write_comment(self, number: int, body: str, existing: PullRequestComment | None) -> None:
        if existing:
            self.api.call("PATCH", f"{self.path}/issues/comments/{existing.id}", {"body": body})
        else:
            self.api.call("POST", f"{self.path}/issues/{number}/comments", {"body": body})

    def pull_request_from(self, owner: str, branch: str, at: datetime) -> int | None:
        """The one that was open then. A run lists neither a fork's pull request nor a closed one."""
        head = f"{owner}:{branch}"
        if head not in self._pull_requests:
            found = self.api.visible_items(f"{self.path}/pulls", state="all", head=head)
            self._pull_requests[head] = list(found)
        numbers = [
            int(each["number"])
            for each in self._pull_requests[head]
            if datetime.fromisoformat(each["created_at"]) <= at
            and (not each["closed_at"] or at <= datetime.fromisoformat(each["closed_at"]))
        ]
        return numbers[0] if len(numbers) == 1 else None

    def _starts(self, run: PastRun) -> dict[int, datetime]:
        latest = int(run.version)
        starts = {
            1: run.at,
            latest: datetime.fromisoformat(run.said.get("run_started_at") or run.said["created_at"]),
        }
        for attempt in range(2, latest):
            if said := self.api.find(f"{self.path}/actions/runs/{run.key}/attempts/{attempt}"):
                starts[attempt] = datetime.fromisoformat(said["run_started_at"])
        return starts

    def _origin(self, run: PastRun) -> dict[str, str]:
        """As a `workflow_run` job would file it, which is handed the same description of the run."""
        said = dict(run.said)
        name = (said.get("repository") or {}).get("full_name") or self._repository
        if said["event"].startswith("pull_request") and said["head_branch"]:
            source = (said.get("head_repository") or {}).get("full_name") or name
            if number := self.pull_request_from(source.partition("/")[0], said["head_branch"], run.at):
                said["pull_requests"] = [{"number": number}]
        elif said["head_branch"] != self.default_branch and said["head_branch"] in self._tags:
            said["head_branch"] = ""
        env = defaultdict(str, GITHUB_EVENT_NAME="workflow_run", GITHUB_REPOSITORY=name)
        payload = {"workflow_run": said, "repository": {"default_branch": self.default_branch}}
        origin = {
            **(ci.github_job(github.WorkflowEvent(env, payload)).followed_run or {}),
            "url": said["html_url"],
        }
        if "pull_request" in origin:
            origin["branch"] = said["head_branch"]  # so that a fork's "main" is filed as its own job files it
        if said["event"] == "pull_request" and "commit" in origin:
            origin["head_commit"] = origin["commit"]  # a merge of it was tested, whose hash is not told
        return origin

    @cached_property
    def _tags(self) -> set[str]:
        """Needed to tell tags from branches, since GitHub gives a run's tag as its branch."""
        return {each["name"] for each in islice(self.api.visible_items(f"{self.path}/tags"), _NEWEST_TAGS)}


def _stable_name(name: str, run: PastRun, attempt: int) -> str:
    """Strips run ids, commits and attempts from an artifact's name. Small numbers may be shards, and stay."""
    commit = r"(?=[0-9a-f]*\d)[0-9a-f]{7,64}"
    unique = rf"(?:{run.key}(?:[-_.]{attempt})?|{commit}|attempt[-_ ]?{attempt})"
    return re.sub(rf"[-_. ]?(?<![^\W_]){unique}(?![^\W_])", "", name).strip("-_. ")[:200] or "artifact"
