"""`--comment`: keeps one comment on the job's pull request in step with the server's answer."""

import contextlib
import os
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from flakeboard.cli.ci.summary import MarkdownSummary
from flakeboard.cli.terminal import Terminal
from flakeboard.client.answers import parse_answer
from flakeboard.client.api import Client
from flakeboard.client.code_hosts.api import CodeHostError
from flakeboard.client.code_hosts.base import CodeHost, PullRequestComment
from flakeboard.client.code_hosts.github import GitHub
from flakeboard.client.code_hosts.gitlab import GitLab
from flakeboard.domain.errors import FlakeboardError, InvalidError
from flakeboard.probe.reporting.deadline import Deadline
from flakeboard.probe.reporting.github import WorkflowEvent
from flakeboard.probe.reporting.transport import ServerError
from flakeboard.wire.pull_requests import PullRequest

COMMENT_BYTES = 60_000  # GitHub takes 65,536 characters
PATIENCE = 10.0  # seconds of pauses, for a rate limit or a retry
_LOCK_POLL_SECONDS = 0.5
_MOST_WRITES = 5  # after that, the job that changes the answer next writes it


def keep_comment(client: Client, parameters: Mapping[str, str], terminal: Terminal) -> None:
    """`parameters` are those of a stored upload. Whatever goes wrong is a warning."""
    if "pull_request" not in parameters:
        if parameters.get("trigger") == "pull_request" or os.environ.get("CI_OPEN_MERGE_REQUESTS"):
            terminal.warn("No comment: this job does not name its pull request. Pass --pull-request.")
        return
    client.destination.deadline.restart()
    try:
        host = find_code_host(os.environ)
        host.api.patience = PATIENCE
        comment = _Commenter(client, host, int(parameters["pull_request"]))
        # A limit on the total time, since a slow trickle of bytes never trips a socket's time-out.
        seconds = client.destination.deadline.seconds
        terminal.say("Comment", Deadline(seconds).wait_for(comment.keep, seconds))
    except CodeHostError as error:
        remedy = f" {host.to_write}" if error.status in (401, 403, 404) else ""
        terminal.warn(f"The comment was not written. {error}{remedy}")
    except (FlakeboardError, ServerError, TimeoutError) as error:
        terminal.warn(f"The comment was not written. {error}")


def followed_pull_request(terminal: Terminal) -> dict[str, str]:
    """For a `workflow_run` job, whose event does not name the pull request of a fork."""
    if source := WorkflowEvent(defaultdict(str, os.environ)).followed_source():
        try:
            host = find_code_host(os.environ)
            host.api.patience = PATIENCE
            with host.api.reading_answers():
                owner, branch, at = *source[:2], datetime.fromisoformat(source[2])
                if isinstance(host, GitHub) and (number := host.pull_request_from(owner, branch, at)):
                    return {"pull_request": str(number)}
        except FlakeboardError as error:
            terminal.warn(f"The pull request was not looked up. {error}")
    return {}


def find_code_host(environ: Mapping[str, str]) -> CodeHost:
    host: CodeHost
    project = environ.get("CI_MERGE_REQUEST_PROJECT_ID") or environ.get("CI_PROJECT_ID")
    # GitLab can also build GitHub's pull requests, whose numbers are not those of its own merge requests.
    if environ.get("GITLAB_CI") and project and not environ.get("CI_EXTERNAL_PULL_REQUEST_IID"):
        host = GitLab(project, environ)
    elif repository := environ.get("GITHUB_REPOSITORY"):
        host = GitHub(repository, environ)
    else:
        raise InvalidError("Outside GitHub Actions and GitLab CI, set GITHUB_REPOSITORY and GITHUB_TOKEN.")
    if not host.api.credentials:
        raise InvalidError(f"This job has no {host.token_variable}.")
    return host


class _Commenter:
    """Jobs that end at once may write in any order. Each looks at the answer again after it has written."""

    def __init__(self, client: Client, host: CodeHost, number: int) -> None:
        self._client = client
        self._host = host
        self._number = number
        self._route = f"/pull-requests/{number}"
        self._marker = f"<!-- flakeboard project {client.destination.project.replace('--', '-+')} -->"

    def keep(self) -> str:
        """Says what it did."""
        did, written = "up to date", None
        with self._host.api.reading_answers():
            for _ in range(_MOST_WRITES):
                answer = self._answer()
                if (body := self._body(answer)) == written:
                    break
                comment = self._find()
                if comment is None and not answer.needs_comment:
                    return "none is needed"
                if comment is None and (comment := self._create(body)) is None:
                    did = "created"
                elif comment.body.strip() != body:
                    self._host.write_comment(self._number, body, comment)
                    did = did if did == "created" else "updated"
                written = body
        return f"{did}: {answer.answer} {self._client.link(answer.page)}"

    def _answer(self) -> PullRequest:
        try:
            return parse_answer(PullRequest, self._client.request("GET", self._route))
        except ValueError:
            raise ServerError(
                f"{self._client.destination.url} gave no answer for the pull request."
            ) from None

    def _body(self, answer: PullRequest) -> str:
        link = self._client.link
        found = [
            replace(section, entries=[replace(entry, link=link(entry.link)) for entry in section.entries])
            for section in answer.sections
        ]
        commit = f" As of {answer.commit[:7]}, over all jobs that have reported." if answer.commit else ""
        summary = MarkdownSummary(
            answer.headline, [answer.answer + commit, *answer.notes], found, [], link(answer.page)
        )
        return f"{self._marker}\n\n{summary.markdown(COMMENT_BYTES)}".strip()

    def _find(self) -> PullRequestComment | None:
        """Finds our comment by marker and author, since anybody can copy the marker."""
        marked = (each for each in self._host.comments(self._number) if each.body.startswith(self._marker))
        return next(filter(self._host.is_own, marked), None)

    def _create(self, body: str) -> PullRequestComment | None:
        """Returns the comment of another job, if that was first."""
        while not self._lock():
            self._client.destination.deadline.pause(_LOCK_POLL_SECONDS, time.sleep)
        try:
            if (comment := self._find()) is None:
                self._host.write_comment(self._number, body, None)
            return comment
        finally:
            with contextlib.suppress(ServerError):
                self._client.request("DELETE", f"{self._route}/comment-lock")

    def _lock(self) -> bool:
        try:
            self._client.request("POST", f"{self._route}/comment-lock", {})
        except ServerError as error:
            if error.status != 409:
                raise
            return False
        return True
