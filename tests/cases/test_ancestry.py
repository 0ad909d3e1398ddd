from datetime import timedelta

import pytest

from flakeboard.domain.cases.verification.ancestry import CommitGraph, Fix
from flakeboard.domain.cases.verification.proof import FixLocation
from flakeboard.domain.history import Upload
from flakeboard.domain.origin import Env, Origin, Trigger
from tests.support.api import START
from tests.support.reports import sha

HOLDS, LACKS = True, False


def on(branch, commit, *ancestors, **facts):
    usual = {"env": Env.CI, "commit": commit and sha(commit), "ancestors": tuple(map(sha, ancestors))}
    return Origin(**usual | facts, branch=branch)


def main(commit, *ancestors, **facts):
    return on("main", commit, *ancestors, **facts)


def laptop(commit, *ancestors, branch="main"):
    return on(branch, commit, *ancestors, env=Env.LOCAL, host="laptop")


def pull(number, head, *ancestors, branch=None):
    """CI tests a merge of the head that it makes itself."""
    facts = {"head_commit": sha(head), "pull_request": number, "trigger": Trigger.PULL_REQUEST}
    return on(branch or f"branch-{number}", f"merge of {head}", *ancestors, **facts)


def uploads_of(origins):
    return [Upload(n, n, origin, START + timedelta(hours=n)) for n, origin in enumerate(origins)]


def check(story, commit=None, pull_request=None, claimed_after=100):
    uploads = uploads_of(origin for origin, _ in story)
    fix = Fix(commit, pull_request, START + timedelta(hours=claimed_after))
    for arrival in (uploads, uploads[::-1]):
        trace = CommitGraph(arrival, "main").trace(fix, FixLocation())
        assert [upload.id in trace.uploads for upload in uploads] == [holds for _, holds in story]
    return trace.location


STORIES = {
    "order on the default branch stands in for ancestors": [
        (main("a"), LACKS),
        (main("fix"), HOLDS),
        (main("b"), HOLDS),
        (main(None), HOLDS),
        (on("feature", "c"), LACKS),
    ],
    "an old commit is run again": [(main("a"), LACKS), (main("fix"), HOLDS), (main("a"), LACKS)],
    "an older commit's run starts late": [(main("fix", "b", "a"), HOLDS), (main("b", "a"), LACKS)],
    "a newer commit's run starts early": [(main("b", "fix"), HOLDS), (main("fix"), HOLDS)],
    "the fix was pushed with others and never run itself": [
        (main("a"), LACKS),
        (main("c", "b", "fix", "a"), HOLDS),
    ],
    "a shallow clone no longer reaches the fix": [(main("fix"), HOLDS), (main("z", "y"), HOLDS)],
    "branches hold it if they began after it or took it in": [
        (main("fix", "a"), HOLDS),
        (on("stale", "s1", "a"), LACKS),
        (on("fresh", "f1", "fix", "a"), HOLDS),
        (on("stale", "s2", "s1", "a"), LACKS),
        (on("stale", "s3", "s2", "fix"), HOLDS),
    ],
    "a merge commit brings it in": [
        (pull(7, "fix", "a"), HOLDS),
        (main("b", "a"), LACKS),
        (main("merge", "b", "fix", "a"), HOLDS),
        (main("b", "a"), LACKS),
    ],
    "a squash merge names the pull request that carried it": [
        (pull(7, "fix", "a"), HOLDS),
        (main("b", "a", merged_pull_requests=(6,)), LACKS),
        (main("squash", "b", merged_pull_requests=(7, 6)), HOLDS),
        (main("c"), HOLDS),
        (on("fresh", "f1", "squash"), HOLDS),
    ],
    "the push that merged it gives the pull request's number": [
        (pull(7, "fix"), HOLDS),
        (main("b", pull_request=6, trigger=Trigger.PUSH), LACKS),
        (main("squash", pull_request=7, trigger=Trigger.PUSH), HOLDS),
        (main("c"), HOLDS),
    ],
    "a squash merge has the tree of its branch": [
        (on("feature", "fix", tree="fixed"), HOLDS),
        (main("squash", tree="fixed"), HOLDS),
        (main("b"), HOLDS),
    ],
    "it is a revert, with the tree of an old commit": [
        (main("a", tree="good"), LACKS),
        (main("culprit", "a", tree="bad"), LACKS),
        (main("fix", "culprit", "a", tree="good"), HOLDS),
        (main("a", tree="good"), LACKS),
    ],
    "another pull request has it only in the merge that CI made": [
        (main("fix", "a"), HOLDS),
        (pull(8, "stale", "fix", "a"), HOLDS),
        (on("branch-8", "stale", "a"), LACKS),
    ],
    "its pull request is rebased": [
        (pull(7, "test only", "a"), LACKS),
        (pull(7, "fix", "test only", "a"), HOLDS),
        (pull(7, "fix rebased", "b", "a"), HOLDS),
        (pull(8, "other", "b", "a"), LACKS),
    ],
    "a fork's branch is called main": [(main("fix"), HOLDS), (pull(9, "theirs", branch="main"), LACKS)],
    "it is committed on a laptop before it is pushed": [
        (laptop("fix", "a"), HOLDS),
        (main("b", "a"), LACKS),
        (laptop("fix rebased", "b", "a"), HOLDS),
        (main("fix rebased", "b", "a"), HOLDS),
    ],
    "a laptop is behind": [
        (main("a"), LACKS),
        (main("fix", "a"), HOLDS),
        (laptop("a"), LACKS),
        (laptop("own", "a"), LACKS),
        (laptop("fix", "a"), HOLDS),
        (laptop("a"), LACKS),
    ],
    "there is no CI": [(laptop("a"), LACKS), (laptop("fix"), HOLDS), (laptop("b"), HOLDS)],
    "somebody bisects on a detached checkout": [
        (main("fix"), HOLDS),
        (laptop("ancient", branch=None), LACKS),
    ],
}


@pytest.mark.parametrize("length", [7, 40])
@pytest.mark.parametrize("story", STORIES)
def test_a_commit_is_followed_when(story, length):
    check(STORIES[story], commit=sha("fix")[:length])


def test_a_pull_request_stands_for_its_latest_push_at_the_claim():
    story = [
        (pull(7, "test only"), LACKS),
        (pull(7, "fix"), HOLDS),
        (pull(7, "review"), HOLDS),
        (main("b"), LACKS),
        (main("squash", merged_pull_requests=(7,)), HOLDS),
    ]

    location = check(story, pull_request=7, claimed_after=1)

    assert (location.seen_at, location.landed_at) == (
        START + timedelta(hours=1),
        START + timedelta(hours=4),
    )


def test_a_pull_request_may_be_claimed_before_it_has_run():
    check([(main("a"), LACKS), (pull(7, "fix"), HOLDS)], pull_request=7, claimed_after=0)


def test_a_pull_request_that_was_merged_with_its_commits_needs_no_mention():
    check([(pull(7, "fix", "a"), HOLDS), (main("merge", "fix", "a"), HOLDS)], pull_request=7)


def test_a_hash_that_fits_two_commits_is_not_guessed_at():
    twins = [(Origin(Env.CI, "abcdef1" + digit * 33, branch="main"), LACKS) for digit in "01"]

    assert check(twins, commit="abcdef1").ambiguous


def test_a_very_short_hash_fits_only_itself():
    assert check([(main("fix"), LACKS)], commit=sha("fix")[:4]).seen_at is None


def test_where_it_landed_is_remembered_after_those_runs_have_left_the_window():
    earlier = FixLocation(START - timedelta(days=41), START - timedelta(days=40), (7,))
    uploads = uploads_of([main("y"), on("feature", "z", "y"), on("stale", "s", "a")])

    trace = CommitGraph(uploads, "main").trace(Fix(sha("fix"), None, START), earlier)

    assert (trace.uploads, trace.location) == ({0, 1}, earlier)
