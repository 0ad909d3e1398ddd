"""What a GitHub Actions job says of itself, in its variables and in its event's payload."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

_TRIGGERS = {
    "push": "push",
    "pull_request": "pull_request",
    "pull_request_target": "pull_request",
    "pull_request_review": "pull_request",
    "pull_request_review_comment": "pull_request",
    "merge_group": "merge_queue",
    "schedule": "schedule",
}
# Runs of these events are listed under the default branch's newest commit, whatever they test.
_LISTED_UNDER_THE_DEFAULT_BRANCH = (
    "issue_comment",
    "repository_dispatch",
    "workflow_run",
    "check_run",
    "check_suite",
    "status",
)


class WorkflowEvent:
    """The payload may be missing, empty or of another shape. What it lacks is the empty text."""

    def __init__(self, env: Mapping[str, str], payload: Any = None) -> None:
        self._env = env
        self._kind = env["GITHUB_EVENT_NAME"]
        self._payload = payload
        if payload is None:
            with suppress(OSError, ValueError), open(env["GITHUB_EVENT_PATH"], encoding="utf-8") as file:
                self._payload = json.load(file)

    def own(self) -> dict[str, str]:
        """The job, and the code that it checks out unless it is told otherwise."""
        env, ref = self._env, self._env["GITHUB_REF"]
        on_branch = env["GITHUB_REF_TYPE"] != "tag" and not ref.startswith(("refs/tags/", "refs/pull/"))
        found = {
            "commit": env["GITHUB_SHA"],
            "branch": (env["GITHUB_REF_NAME"] or ref.removeprefix("refs/heads/")) if on_branch else "",
            "default_branch": self._text("repository.default_branch"),
            "shard": env["GITHUB_JOB"],
            **self._run(env["GITHUB_RUN_ID"], env["GITHUB_RUN_ATTEMPT"]),
        }
        if self._kind == "pull_request_target" or (
            self._value("pull_request.merged") is True and found["branch"]
        ):
            return found  # the base branch
        pull_request = {name: value for name, value in self._pull_request().items() if value}
        return {**found, **pull_request, "trigger": _TRIGGERS.get(self._kind, "")}

    def subject(self) -> dict[str, str] | None:
        """The code that the event is about, where that is not the job's own."""
        if self._kind == "pull_request_target":
            return {**self._pull_request(), "trigger": "pull_request"}
        if self._kind == "issue_comment" and self._value("issue.pull_request") is not None:
            return {"pull_request": self._text("issue.number"), "trigger": "pull_request"}
        return self._followed_code() if self._kind == "workflow_run" else None

    def followed_run(self) -> dict[str, str] | None:
        """The run whose reports a `workflow_run` job is there to upload."""
        if self._kind != "workflow_run":
            return None
        return {
            "default_branch": self._text("repository.default_branch"),
            **self._run(self._text("workflow_run.id"), self._text("workflow_run.run_attempt")),
            **self._followed_code(),
        }

    def followed_source(self) -> tuple[str, str, str] | None:
        """Whose branch the followed run of a pull request tested, which one, and when."""
        if self._kind != "workflow_run" or self._text("workflow_run.event") != "pull_request":
            return None
        owner = self._text("workflow_run.head_repository.full_name").partition("/")[0]
        return owner, self._text("workflow_run.head_branch"), self._text("workflow_run.created_at")

    def _pull_request(self) -> dict[str, str]:
        numbered = re.match(r"refs/pull/(\d+)/", self._env["GITHUB_REF"])
        return {
            "pull_request": numbered[1] if numbered else self._text("pull_request.number"),
            "head_commit": self._text("pull_request.head.sha"),
            "branch": self._env["GITHUB_HEAD_REF"] or self._text("pull_request.head.ref"),
        }

    def _followed_code(self) -> dict[str, str]:
        kind, commit = self._text("workflow_run.event"), self._text("workflow_run.head_sha")
        if not commit or kind in _LISTED_UNDER_THE_DEFAULT_BRANCH:
            # With neither a commit nor a branch, it would count as the default branch's.
            return {"branch": f"run/{self._text('workflow_run.id') or self._env['GITHUB_RUN_ID']}"}
        branch, trigger = self._text("workflow_run.head_branch"), _TRIGGERS.get(kind, "")
        source = self._text("workflow_run.head_repository.full_name")
        if source not in ("", self._env["GITHUB_REPOSITORY"]):
            trigger = "pull_request"
            if branch == self._text("repository.default_branch"):
                branch = f"{source.partition('/')[0]}:{branch}"
        # The list holds every open pull request from that branch, even after a push, and none from a fork.
        listed = self._value("workflow_run.pull_requests")
        is_named = trigger == "pull_request" and isinstance(listed, list) and len(listed) == 1
        number = self._text("workflow_run.pull_requests.0.number") if is_named else ""
        return {"commit": commit, "branch": branch, "trigger": trigger, "pull_request": number}

    def _run(self, run: str, attempt: str) -> dict[str, str]:
        server, repository = self._env["GITHUB_SERVER_URL"], self._env["GITHUB_REPOSITORY"]
        link = repository and run and f"{server}/{repository}/actions/runs/{run}"
        return {"run": run, "run_attempt": attempt, "url": link}

    def _text(self, path: str) -> str:
        value = self._value(path)
        return str(value) if isinstance(value, (str, int)) else ""

    def _value(self, path: str) -> Any:
        value = self._payload
        try:
            for key in path.split("."):
                value = value[int(key) if key.isdecimal() else key]
        except (LookupError, TypeError):
            return None
        return value
