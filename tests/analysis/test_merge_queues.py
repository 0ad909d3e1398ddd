from flakeboard.domain.origin import Trigger
from tests.support.histories import Story


def push(story, number):
    return story.series("p", branch=f"work-{number}", trigger=Trigger.PULL_REQUEST, pull_request=number)


def queue(story, number, letters):
    """The branch's name alone tells of the queue and the pull request, as on GitHub."""
    for letter in letters:
        story.series(letter, branch=f"gh-readonly-queue/main/pr-{number}-{len(story.parts):040x}")
    return story


def test_a_change_that_passes_when_queued_again_proves_a_flake():
    subject = queue(push(Story().series("ppp"), 1), 1, "fp").subject
    assert subject.verdict == "flaky"
    assert "merge queue" in subject.reason


def test_the_authors_commit_tells_that_a_change_is_the_same():
    story = Story().series("ppp").series("fp", trigger=Trigger.MERGE_QUEUE, branch="queue", head_commit="a")
    assert story.subject.verdict == "flaky"


def test_a_change_that_had_to_be_altered_was_in_conflict():
    story = queue(push(Story().series("ppp"), 1), 1, "f")
    assert queue(push(story, 1), 1, "p").subject.verdict == "stable"


def test_a_change_thrown_out_behind_a_bad_one_proves_nothing():
    story = push(push(Story().series("ppp"), 1), 2)
    assert queue(queue(story, 1, "f"), 2, "fp").subject.verdict == "suspect"


def test_a_change_thrown_out_while_the_default_branch_was_broken_proves_nothing():
    story = queue(push(Story().series("pppff"), 1), 1, "f").series("p")
    assert queue(story, 1, "p").subject.verdict == "stable"


def test_a_failure_in_the_queue_weighs_most():
    in_queue = queue(push(Story().series("ppp"), 1), 1, "fp").subject.impact
    on_main = Story().series("ppp").series("fp", commit="a").subject.impact
    assert in_queue.red_runs == on_main.red_runs == 1
    assert in_queue.score > 4 * on_main.score
