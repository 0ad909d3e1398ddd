"""Where requests would go. These are values alone: nothing is sent."""

import pytest

from flakeboard.cli.ci.comment import find_code_host
from flakeboard.client.code_hosts.api import is_same_origin, may_follow
from flakeboard.client.code_hosts.github import GitHub
from flakeboard.client.code_hosts.gitlab import GitLab

API = "https://git.example.com/api/v3"


def test_the_option_beats_the_variable_and_that_the_default():
    for service, variable, default in [
        (GitHub, "GITHUB_API_URL", "https://api.github.com"),
        (GitLab, "CI_API_V4_URL", "https://gitlab.com/api/v4"),
    ]:
        assert service("a/b", {variable: ""}).api.url == default
        assert service("a/b", {variable: API + "/"}).api.url == API
        assert service("a/b", {variable: default}, API).api.url == API


@pytest.mark.parametrize(
    ("target", "gets_the_token", "is_followed"),
    [
        ("https://GIT.example.com:443/other", True, True),
        ("https://git.example.com:8443/api/v3", False, True),
        ("https://storage.git.example.com/a", False, True),
        ("http://git.example.com/api/v3", False, False),
        ("file:///report.xml", False, False),
    ],
)
def test_redirects(target, gets_the_token, is_followed):
    assert (is_same_origin(target, API), may_follow(API, target)) == (gets_the_token, is_followed)


def test_a_comment_goes_to_the_project_that_holds_the_pull_request():
    job = {"GITLAB_CI": "true", "CI_PROJECT_ID": "2", "CI_MERGE_REQUEST_PROJECT_ID": "1", "GITLAB_TOKEN": "a"}
    mirror = {"CI_EXTERNAL_PULL_REQUEST_IID": "9", "GITHUB_REPOSITORY": "a/b", "GITHUB_TOKEN": "b"}
    assert [find_code_host(each).path for each in (job, job | mirror)] == ["/projects/1", "/repos/a/b"]
