import json

import pytest

from flakeboard.domain.parameters import parse_origin
from flakeboard.probe.reporting.ci import find_job
from flakeboard.probe.reporting.config import ConfigError
from flakeboard.probe.reporting.facts import detect
from flakeboard.probe.reporting.matrix import collision_warning
from tests.support.checkouts import checkout, commit, git, write

MERGE, HEAD = "a" * 40, "b" * 40
GITHUB = f"""GITHUB_ACTIONS=true GITHUB_SHA={MERGE} GITHUB_RUN_ID=7 GITHUB_RUN_ATTEMPT=2 GITHUB_JOB=test
    GITHUB_SERVER_URL=https://hub.example GITHUB_REPOSITORY=platform/shop"""
OF_GITHUB = (
    f"commit={MERGE} run=7 run_attempt=2 shard=test url=https://hub.example/platform/shop/actions/runs/7"
)
PULL = (
    "GITHUB_EVENT_NAME=pull_request GITHUB_REF=refs/pull/5/merge GITHUB_REF_NAME=5/merge GITHUB_HEAD_REF=fix"
)
QUEUE = "gh-readonly-queue/main/pr-5-abc"

JOBS = {
    "GitHub push": (
        f"{GITHUB} GITHUB_EVENT_NAME=push GITHUB_REF=refs/heads/a/b GITHUB_REF_NAME=a/b GITHUB_HEAD_REF=",
        f"{OF_GITHUB} branch=a/b trigger=push",
    ),
    "GitHub tag": (f"{GITHUB} GITHUB_REF=refs/tags/v1 GITHUB_REF_NAME=v1", OF_GITHUB),
    "GitHub pull request": (
        f"{GITHUB} {PULL}",
        f"{OF_GITHUB} branch=fix trigger=pull_request pull_request=5",
    ),
    "GitHub merge queue": (
        f"{GITHUB} GITHUB_EVENT_NAME=merge_group GITHUB_REF_NAME={QUEUE}",
        f"{OF_GITHUB} branch={QUEUE} trigger=merge_queue pull_request=5",
    ),
    "GitLab merge train": (
        f"""GITLAB_CI=true CI_COMMIT_SHA={MERGE} CI_MERGE_REQUEST_SOURCE_BRANCH_SHA={HEAD}
        CI_MERGE_REQUEST_IID=5 CI_MERGE_REQUEST_ID=900
        CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=fix CI_MERGE_REQUEST_EVENT_TYPE=merge_train
        CI_PIPELINE_ID=7 CI_JOB_RETRY_COUNT=0 CI_JOB_ID=9 CI_JOB_NAME=test
        CI_DEFAULT_BRANCH=main CI_JOB_URL=https://lab/9""",
        f"""commit={MERGE} head_commit={HEAD} pull_request=5 branch=fix trigger=merge_queue run=7
        run_attempt=1 shard=test default_branch=main url=https://lab/9""",
    ),
    "GitLab before it counted retries": ("GITLAB_CI=true CI_PIPELINE_ID=7 CI_JOB_ID=91", "run=7 job=91"),
    "GitLab tag": ("GITLAB_CI=true CI_COMMIT_TAG=v1 CI_COMMIT_REF_NAME=v1", ""),
    "GitLab nightly": (
        "GITLAB_CI=true CI_PIPELINE_SOURCE=schedule CI_COMMIT_BRANCH=main",
        "trigger=schedule branch=main",
    ),
    "Jenkins freestyle": (
        f"JENKINS_HOME=/j GIT_COMMIT={MERGE} GIT_BRANCH=origin/a/b JOB_NAME=shop BUILD_NUMBER=7",
        f"commit={MERGE} branch=a/b run=shop-7",
    ),
    "Jenkins pull request": (
        "JENKINS_URL=https://j BRANCH_NAME=PR-5 CHANGE_ID=5 CHANGE_BRANCH=fix BUILD_TAG=j-7 BUILD_URL=https://j/7",
        "branch=fix pull_request=5 trigger=pull_request run=j-7 url=https://j/7",
    ),
    "Jenkins for GitLab": (
        "JENKINS_HOME=/j GIT_BRANCH=origin/main gitlabSourceBranch=fix gitlabMergeRequestIid=5",
        "branch=fix pull_request=5 trigger=pull_request",
    ),
    "Jenkins for Gerrit": (
        "JENKINS_HOME=/j GIT_BRANCH=main GERRIT_CHANGE_NUMBER=5 GERRIT_EVENT_TYPE=patchset-created",
        "branch=main pull_request=5 trigger=pull_request",
    ),
    "Jenkins after Gerrit has merged": (
        "JENKINS_HOME=/j GIT_BRANCH=main GERRIT_CHANGE_NUMBER=5 GERRIT_EVENT_TYPE=change-merged",
        "branch=main",
    ),
    "CircleCI": (
        """CIRCLECI=true CIRCLE_BRANCH=fix CIRCLE_PULL_REQUEST=https://hub/pull/5 CIRCLE_WORKFLOW_ID=w
        CIRCLE_BUILD_NUM=900 CIRCLE_NODE_INDEX=0""",
        "branch=fix pull_request=5 trigger=pull_request run=w shard=0",
    ),
    "CircleCI with several pull requests": (
        "CIRCLECI=true CIRCLE_PULL_REQUEST=https://hub/5 CIRCLE_PULL_REQUESTS=https://hub/5,https://hub/6",
        "",
    ),
    "Buildkite": (
        """BUILDKITE=true BUILDKITE_COMMIT=HEAD BUILDKITE_PULL_REQUEST=false BUILDKITE_BRANCH=main
        BUILDKITE_SOURCE=webhook BUILDKITE_BUILD_ID=b BUILDKITE_RETRY_COUNT=1 BUILDKITE_BUILD_URL=https://kite/7
        BUILDKITE_JOB_ID=j""",
        "branch=main trigger=push run=b run_attempt=2 url=https://kite/7#j",
    ),
    "Buildkite tag": ("BUILDKITE=true BUILDKITE_TAG=v1 BUILDKITE_BRANCH=v1", ""),
    "Azure": (
        f"""TF_BUILD=True BUILD_SOURCEVERSION={MERGE} BUILD_SOURCEBRANCH=refs/pull/5/merge BUILD_BUILDID=7
        SYSTEM_PULLREQUEST_SOURCEBRANCH=refs/heads/a/b SYSTEM_PULLREQUEST_PULLREQUESTNUMBER=5
        SYSTEM_JOBATTEMPT=1 SYSTEM_PULLREQUEST_PULLREQUESTID=900
        SYSTEM_COLLECTIONURI=https://az/org/ SYSTEM_TEAMPROJECT=shop""",
        f"""commit={MERGE} branch=a/b pull_request=5 trigger=pull_request run=7 run_attempt=1
        url=https://az/org/shop/_build/results?buildId=7""",
    ),
    "another system": ("CI=1", ""),
}


def pairs(text):
    return dict(pair.split("=", 1) for pair in text.split())


@pytest.mark.parametrize("job", JOBS)
def test_each_system_is_read_by_its_own_rules(job):
    variables, expected = JOBS[job]
    assert find_job(pairs(variables)).parameters == pairs(expected)


@pytest.mark.parametrize("variables", ["", "CI=", "CI=false", "CI=0"])
def test_a_laptop_is_no_job(variables):
    assert find_job(pairs(variables)) is None


def pull_request(tmp_path, payload, **variables):
    write(tmp_path, {"event.json": payload if isinstance(payload, str) else json.dumps(payload)})
    return pairs(f"{GITHUB} {PULL}") | {"GITHUB_EVENT_PATH": str(tmp_path / "event.json")} | variables


@pytest.mark.parametrize(
    "payload", ["", "{}", "[]", '{"pull_request": null}', '{"pull_request": {"head": 1}}']
)
def test_an_odd_event_payload_only_hides_the_head_commit(tmp_path, payload):
    found = detect(tmp_path, pull_request(tmp_path, payload), {}).parameters
    assert (found["commit"], found["pull_request"], found.get("head_commit")) == (MERGE, "5", None)


def test_the_commit_is_what_was_checked_out_and_the_authors_is_kept_beside_it(tmp_path):
    repo = checkout(tmp_path / "shop")
    authors, merge = git(repo, "rev-parse", "HEAD"), commit(repo)
    environ = pull_request(tmp_path, {"pull_request": {"head": {"sha": authors}}}, GITHUB_SHA=merge)
    found = detect(repo, environ, {}).parameters
    assert (found["commit"], found["head_commit"]) == (merge, authors)

    git(repo, "checkout", "--quiet", authors)
    found = detect(repo, environ, {}).parameters
    assert (found["commit"], found.get("head_commit")) == (authors, None)


def test_a_forks_main_is_not_the_default_branch(tmp_path):
    environ = pull_request(tmp_path, {"repository": {"default_branch": "main"}}, GITHUB_HEAD_REF="main")
    assert detect(tmp_path, environ, {}).parameters["branch"] == "pull/5"


def test_a_jobs_untracked_products_do_not_make_it_dirty_but_a_patch_does(tmp_path):
    repo = checkout(tmp_path / "shop")
    write(repo, {"build.log": "made by the job"})
    assert [detect(repo, environ, {}).parameters["dirty"] for environ in ({"CI": "1"}, {})] == [
        "false",
        "true",
    ]
    write(repo, {"code.py": "patched"})
    assert detect(repo, {"CI": "1"}, {}).parameters["dirty"] == "true"


def test_a_commit_may_be_named_as_git_names_it(tmp_path):
    repo = checkout(tmp_path / "shop")
    assert detect(repo, {}, {"commit": "main"}).parameters == detect(repo, {}, {}).parameters
    with pytest.raises(ConfigError, match="'mian' is neither"):
        detect(repo, {}, {"commit": "mian"})


MATRICES = {
    "": None,
    "matrix:\n  os: [ubuntu-latest, macos-latest]\n  python-version:\n  - '3.12'  # db: none": None,
    "matrix:\n  os: [ubuntu-22.04, ubuntu-24.04]": "differ by os,",
    "matrix:\n  node: [20, 22]\n  db: [sqlite, postgres]\n  exclude:\n    - node: 20": "differ by db,",
    "matrix: ${{ fromJSON(needs.plan.outputs.legs) }}": "differ by an expression,",
}


@pytest.mark.parametrize("strategy", MATRICES)
def test_matrix_legs_that_the_variant_cannot_tell_apart_get_a_warning(tmp_path, strategy):
    indented = strategy.replace("\n", "\n      ")
    other = "  lint:\n    strategy:\n      matrix:\n        tool: [a, b]\n"
    workflow = (
        f"on: push\njobs:\n  test:\n    strategy:\n      {indented}\n    steps:\n    - run: make\n{other}"
    )
    write(tmp_path, {".github/workflows/ci.yml": workflow})
    environ = pairs(f"{GITHUB} GITHUB_WORKFLOW_REF=platform/shop/.github/workflows/ci.yml@refs/heads/main")
    warning = collision_warning(environ, tmp_path)
    assert MATRICES[strategy] in warning if MATRICES[strategy] else warning is None
    assert detect(tmp_path, environ, {"variant": "postgres"}).warnings == []


def test_a_revision_of_another_system_is_taken_as_it_is(tmp_path):
    assert detect(tmp_path, {}, {"commit": "r1042"}).parameters["commit"] == "r1042"


def test_a_job_on_the_base_branch_does_not_claim_to_hold_the_authors_commit(tmp_path):
    payload = {"pull_request": {"head": {"sha": HEAD}}}
    environ = pull_request(tmp_path, payload, GITHUB_EVENT_NAME="pull_request_target")
    assert "head_commit" not in detect(tmp_path, environ, {}).parameters


def test_long_names_stay_distinct_and_acceptable():
    jobs = [find_job({"GITLAB_CI": "true", "CI_JOB_NAME": "a\nlong name " * 30 + end}) for end in "12"]
    assert len({parse_origin({"env": "ci", **job.parameters}).shard for job in jobs}) == 2
