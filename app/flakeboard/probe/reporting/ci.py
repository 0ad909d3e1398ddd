"""What each CI system says of the current job, as upload parameters."""

from __future__ import annotations

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from urllib.parse import quote

from . import github

# Set by systems that have no rules below, and that may not set CI.
_OTHER_SYSTEMS = ("TEAMCITY_VERSION", "CODEBUILD_BUILD_ID", "BITBUCKET_BUILD_NUMBER", "bamboo_buildKey")
_CI_UNDER_TOX = "__TOX_ENVIRONMENT_VARIABLE_ORIGINAL_CI"
_MERGE_QUEUE_BRANCH = re.compile(r"gh-readonly-queue/(?:.+/pr-(\d+)-)?")
_WORKSPACES = (
    *("GITHUB_WORKSPACE", "CI_PROJECT_DIR", "CIRCLE_WORKING_DIRECTORY", "BUILDKITE_BUILD_CHECKOUT_PATH"),
    *("BUILD_SOURCESDIRECTORY", "WORKSPACE"),
)
_LONGEST_NAME = 240
_SHAPES = {
    "commit": "[0-9a-fA-F]{7,64}",  # Buildkite may say HEAD
    "head_commit": "[0-9a-fA-F]{7,64}",
    "pull_request": "[1-9][0-9]{0,8}",  # Buildkite says false, and Jenkins allows any text
    "run_attempt": "[1-9][0-9]{0,8}",
    "url": "https?://.+",
}


@dataclass(frozen=True)
class Job:
    system: str
    parameters: dict[str, str]
    subject: dict[str, str] | None = None  # the code that its event is about, if `parameters` name another
    followed_run: dict[str, str] | None = None  # the parameters of an earlier run that it reports on
    builds_branches: bool = False  # its pull request is merely one that is open from its branch


def find_job(environ: Mapping[str, str]) -> Job | None:
    """None outside CI."""
    env = defaultdict(str, environ)
    if is_on(env["GITHUB_ACTIONS"]):
        return github_job(github.WorkflowEvent(env))
    for system, signs, read in _SYSTEMS:
        if any(is_on(env[sign]) for sign in signs):
            return Job(system, _normalised(read(env)), builds_branches=read is _circleci)
    if any(is_on(env[sign]) for sign in ("CI", _CI_UNDER_TOX, *_OTHER_SYSTEMS)):
        return Job("CI", {})
    return None


def github_job(event: github.WorkflowEvent) -> Job:
    subject, followed = (said and _normalised(said) for said in (event.subject(), event.followed_run()))
    return Job("GitHub Actions", _normalised(event.own()), subject, followed)


def workspace(environ: Mapping[str, str]) -> str | None:
    """The folder that CI has made for this job's checkout."""
    folder = next(filter(None, map(environ.get, _WORKSPACES)), None)
    return folder if folder and find_job(environ) else None


def is_on(value: str) -> bool:
    return value.lower() not in ("", "0", "false", "no", "off")


def _normalised(said: dict[str, str]) -> dict[str, str]:
    """Drops what is empty or malformed, and applies the rules that hold for every system."""
    plain = {name: " ".join(value.split()) for name, value in said.items()}
    found = {name: value for name, value in plain.items() if re.fullmatch(_SHAPES.get(name, ".+"), value)}
    found.update({name: _shortened(found[name]) for name in ("branch", "run", "shard") if name in found})
    found.update({name: found[name].lower() for name in ("commit", "head_commit") if name in found})
    queued = _MERGE_QUEUE_BRANCH.match(found.get("branch", ""))
    if queued:
        found["trigger"] = "merge_queue"
        if queued[1]:
            found["pull_request"] = queued[1]
    elif "pull_request" in found and found.get("trigger") != "merge_queue":
        found["trigger"] = "pull_request"
    return found


def _shortened(name: str) -> str:
    """The server would refuse the whole upload for one long name. The hash keeps two such names apart."""
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[: _LONGEST_NAME - 9]} {zlib.crc32(name.encode(errors='replace')):08x}"


def _gitlab(env: Mapping[str, str]) -> dict[str, str]:
    triggers = {"push": "push", "schedule": "schedule", "merge_request_event": "pull_request"}
    in_train = env["CI_MERGE_REQUEST_EVENT_TYPE"] == "merge_train"
    branch = (
        env["CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"] or env["CI_COMMIT_BRANCH"] or env["CI_COMMIT_REF_NAME"]
    )
    return {
        "commit": env["CI_COMMIT_SHA"],
        "head_commit": env["CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"],
        "branch": "" if env["CI_COMMIT_TAG"] else branch,
        "default_branch": env["CI_DEFAULT_BRANCH"],
        "trigger": "merge_queue" if in_train else triggers.get(env["CI_PIPELINE_SOURCE"], ""),
        "pull_request": env["CI_MERGE_REQUEST_IID"] or env["CI_EXTERNAL_PULL_REQUEST_IID"],
        "run": env["CI_PIPELINE_ID"],
        "run_attempt": _from_one(env["CI_JOB_RETRY_COUNT"]),
        "job": "" if env["CI_JOB_RETRY_COUNT"] else env["CI_JOB_ID"],  # GitLab counts retries from 19.3 on
        "shard": env["CI_JOB_NAME"] or env["CI_NODE_INDEX"],  # a parallel job's name ends in its index
        "url": env["CI_JOB_URL"] or env["CI_PIPELINE_URL"],
    }


def _jenkins(env: Mapping[str, str]) -> dict[str, str]:
    tracked = re.sub(r"^(refs/remotes/[^/]+|refs/heads|origin)/", "", env["GIT_BRANCH"])
    # Multibranch jobs, then the plugins for GitHub's pull requests, GitLab and Gerrit.
    source = env["CHANGE_BRANCH"] or env["ghprbSourceBranch"] or env["gitlabSourceBranch"]
    in_review = "" if env["GERRIT_EVENT_TYPE"] == "change-merged" else env["GERRIT_CHANGE_NUMBER"]
    branch = source or env["BRANCH_NAME"] or env["GIT_LOCAL_BRANCH"] or tracked
    return {
        "commit": env["GIT_COMMIT"],
        "branch": "" if env["TAG_NAME"] else branch,
        "default_branch": branch if is_on(env["BRANCH_IS_PRIMARY"]) else "",
        "pull_request": env["CHANGE_ID"] or env["ghprbPullId"] or env["gitlabMergeRequestIid"] or in_review,
        "run": env["BUILD_TAG"] or (env["BUILD_NUMBER"] and f"{env['JOB_NAME']}-{env['BUILD_NUMBER']}"),
        "shard": env["STAGE_NAME"],
        "url": env["BUILD_URL"],
    }


def _circleci(env: Mapping[str, str]) -> dict[str, str]:
    # Of several pull requests, CIRCLE_PULL_REQUEST names one at random.
    link = "" if "," in env["CIRCLE_PULL_REQUESTS"] else env["CIRCLE_PULL_REQUEST"]
    return {
        "commit": env["CIRCLE_SHA1"],
        "branch": env["CIRCLE_BRANCH"],
        "pull_request": env["CIRCLE_PR_NUMBER"] or _captured(r"/(\d+)/?$", link),
        "run": env["CIRCLE_WORKFLOW_ID"] or env["CIRCLE_PIPELINE_ID"],  # a re-run is a new workflow
        "shard": f"{env['CIRCLE_JOB']} {env['CIRCLE_NODE_INDEX']}".strip(),
        "url": env["CIRCLE_BUILD_URL"],
    }


def _buildkite(env: Mapping[str, str]) -> dict[str, str]:
    link, job = env["BUILDKITE_BUILD_URL"], env["BUILDKITE_JOB_ID"]
    step = env["BUILDKITE_STEP_KEY"] or env["BUILDKITE_LABEL"]
    return {
        "commit": env["BUILDKITE_COMMIT"],
        "branch": "" if env["BUILDKITE_TAG"] else env["BUILDKITE_BRANCH"],
        "default_branch": env["BUILDKITE_PIPELINE_DEFAULT_BRANCH"],
        "trigger": {"webhook": "push", "schedule": "schedule"}.get(env["BUILDKITE_SOURCE"], ""),
        "pull_request": env["BUILDKITE_PULL_REQUEST"],
        "run": env["BUILDKITE_BUILD_ID"],
        "run_attempt": _from_one(env["BUILDKITE_RETRY_COUNT"]),
        "shard": f"{step} {env['BUILDKITE_PARALLEL_JOB']}".strip(),
        "url": f"{link}#{job}" if job else link,
    }


def _azure(env: Mapping[str, str]) -> dict[str, str]:
    triggers = {"IndividualCI": "push", "BatchedCI": "push", "Schedule": "schedule"}
    site, project, run = (
        env["SYSTEM_COLLECTIONURI"].rstrip("/"),
        env["SYSTEM_TEAMPROJECT"],
        env["BUILD_BUILDID"],
    )
    return {
        "commit": env["BUILD_SOURCEVERSION"],
        "head_commit": env["SYSTEM_PULLREQUEST_SOURCECOMMITID"],
        "branch": _branch_of(env["SYSTEM_PULLREQUEST_SOURCEBRANCH"] or env["BUILD_SOURCEBRANCH"]),
        "trigger": triggers.get(env["BUILD_REASON"], ""),
        "pull_request": env["SYSTEM_PULLREQUEST_PULLREQUESTNUMBER"]
        or env["SYSTEM_PULLREQUEST_PULLREQUESTID"],
        "run": run,
        "run_attempt": env["SYSTEM_JOBATTEMPT"],
        "shard": env["SYSTEM_JOBDISPLAYNAME"] or env["SYSTEM_JOBNAME"],
        "url": project and run and f"{site}/{quote(project)}/_build/results?buildId={run}",
    }


_SYSTEMS: tuple[tuple[str, tuple[str, ...], Callable[[Mapping[str, str]], dict[str, str]]], ...] = (
    ("GitLab", ("GITLAB_CI",), _gitlab),
    ("CircleCI", ("CIRCLECI",), _circleci),
    ("Buildkite", ("BUILDKITE",), _buildkite),
    ("Azure Pipelines", ("TF_BUILD",), _azure),
    ("Jenkins", ("JENKINS_URL", "JENKINS_HOME"), _jenkins),
)


def _branch_of(ref: str) -> str:
    name = ref.removeprefix("refs/heads/")
    return "" if name.startswith("refs/") else name


def _captured(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return match[1] if match else ""


def _from_one(retries: str) -> str:
    return str(int(retries) + 1) if retries.isdecimal() else ""
