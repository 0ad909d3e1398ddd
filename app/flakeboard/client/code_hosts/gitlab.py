"""GitLab's REST API, on gitlab.com or a self-managed host."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import IO, Any
from urllib.parse import quote

from flakeboard.client.code_hosts.api import Api, CodeHostError
from flakeboard.client.code_hosts.base import Artifact, CodeHost, Commit, PastRun, PullRequestComment
from flakeboard.domain.errors import InvalidError
from flakeboard.probe.reporting import ci

DEFAULT_URL = "https://gitlab.com/api/v4"
_MERGE_REQUEST_REF = re.compile(r"refs/merge-requests/(\d+)/(head|merge|train)")
_FINISHED = ("success", "failed", "canceled")


class ReportWithheldError(CodeHostError):
    """An older GitLab keeps a job's JUnit report, but its API gives out only the archive."""


class GitLab(CodeHost):
    token_variable = "GITLAB_TOKEN"
    to_read = "Check the name and the address, and that GITLAB_TOKEN has the scope read_api."
    to_write = (
        "GITLAB_TOKEN must be an access token with the scope api. A job's own token cannot write notes."
    )

    def __init__(self, project: str, environ: Mapping[str, str], url: str | None = None) -> None:
        if not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)*", project, re.ASCII):
            raise InvalidError(f"{project!r} is not a project. Give its path, as in GROUP/NAME, or its id.")
        token = environ.get("GITLAB_TOKEN", "").strip()
        url = url or environ.get("CI_API_V4_URL") or DEFAULT_URL
        api = Api("GitLab", url, {"PRIVATE-TOKEN": token} if token else {})
        super().__init__(api, f"/projects/{quote(project, safe='')}")
        self._source_branches: dict[str, str] = {}  # by merge request

    def listings(self) -> list[Iterator[PastRun]]:
        return [self._pipelines(), self._pipelines(source="parent_pipeline")]  # children are listed apart

    def _pipelines(self, **query: str) -> Iterator[PastRun]:
        for each in self.api.items(f"{self.path}/pipelines", None, **query):
            version = f"{each['status']} {each.get('updated_at')}"
            yield PastRun(str(each["id"]), version, datetime.fromisoformat(each["created_at"]), each)

    def artifacts(self, run: PastRun) -> Iterator[Artifact]:
        jobs = self.api.items(f"{self.path}/pipelines/{run.key}/jobs", include_retried="true")
        attempts: Counter[str] = Counter()
        for job in sorted(jobs, key=lambda job: int(job["id"])):
            retries = attempts[job["name"]]
            attempts[job["name"]] += 1
            sizes = _sizes(job)
            if job["status"] not in _FINISHED or not (sizes or job.get("artifacts_expire_at")):
                continue
            # Past their date, the newest artifacts of a branch are kept. Erased ones are no longer listed.
            parameters = self._origin(run, job, retries) if sizes else {}
            setup = re.sub(r" \d+/\d+$", "", job["name"])
            yield Artifact(job["name"], setup, parameters, min(sizes.values(), default=0), not sizes, job)

    def download(self, artifact: Artifact, file: IO[bytes], most_bytes: int) -> None:
        path, kinds = f"{self.path}/jobs/{int(artifact.said['id'])}/artifacts", _sizes(artifact.said)
        if "junit" in kinds:
            try:
                return self.api.download(f"{path}?file_type=junit", file, most_bytes)
            except CodeHostError as error:
                if error.status not in (400, 404):
                    raise
        if "archive" not in kinds:
            raise ReportWithheldError(
                "This GitLab's API does not give out its report. List the report under artifacts:paths too."
            )
        return self.api.download(path, file, most_bytes)

    def commits(self, since: datetime) -> Iterator[Commit]:
        query = {"ref_name": self.default_branch, "since": since.isoformat()}
        for each in self.api.visible_items(f"{self.path}/repository/commits", **query):
            yield Commit(each["id"], each["parent_ids"], each["message"])

    def comments(self, number: int) -> Iterator[PullRequestComment]:
        for each in self.api.items(f"{self.path}/merge_requests/{number}/notes", sort="asc"):
            yield PullRequestComment(int(each["id"]), each["body"] or "", each.get("author") or {})

    def is_own(self, comment: PullRequestComment) -> bool:
        return not self.user or comment.author.get("id") == self.user["id"]

    def write_comment(self, number: int, body: str, existing: PullRequestComment | None) -> None:
        notes = f"{self.path}/merge_requests/{number}/notes"
        if existing:
            self.api.call("PUT", f"{notes}/{existing.id}", {"body": body})
        else:
            self.api.call("POST", notes, {"body": body})

    def _origin(self, run: PastRun, job: Mapping[str, Any], retries: int) -> dict[str, str]:
        """From the variables that the job had."""
        pipeline = run.said
        env = {
            "GITLAB_CI": "true",
            "CI_COMMIT_SHA": pipeline["sha"],
            "CI_COMMIT_REF_NAME": pipeline["ref"],
            "CI_COMMIT_TAG": pipeline["ref"] if job.get("tag") else "",
            "CI_DEFAULT_BRANCH": self.default_branch,
            "CI_PIPELINE_SOURCE": pipeline.get("source") or "",
            "CI_PIPELINE_ID": run.key,
            "CI_JOB_RETRY_COUNT": str(retries),
            "CI_JOB_NAME": job["name"],
            "CI_JOB_URL": job.get("web_url") or pipeline.get("web_url") or "",
        }
        parents = (job.get("commit") or {}).get("parent_ids") or []
        if proposed := _MERGE_REQUEST_REF.fullmatch(pipeline["ref"]):
            number, kind = proposed.groups()
            env |= {
                "CI_MERGE_REQUEST_IID": number,
                "CI_COMMIT_REF_NAME": self._source_branch(number),
                "CI_MERGE_REQUEST_EVENT_TYPE": "merge_train" if kind == "train" else "",
                "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": parents[1] if kind != "head" and parents[1:] else "",
            }
        found = ci.find_job(env)
        assert found is not None
        started_at = job.get("started_at") or run.at.isoformat()
        return found.parameters | {
            "job": str(job["id"]),
            "started_at": started_at,
            "ancestors": ",".join(parents),
        }

    def _source_branch(self, number: str) -> str:
        if number not in self._source_branches:
            said = self.api.find(f"{self.path}/merge_requests/{number}")
            self._source_branches[number] = said["source_branch"] if said else f"pull/{number}"
        return self._source_branches[number]


def _sizes(job: Mapping[str, Any]) -> dict[str, int]:
    """Of the artifacts that may hold a report, by kind."""
    sizes = {each["file_type"]: each.get("size") or 0 for each in job.get("artifacts") or ()}
    if archive := job.get("artifacts_file"):
        sizes.setdefault("archive", archive.get("size") or 0)
    return {kind: size for kind, size in sizes.items() if kind in ("archive", "junit")}
