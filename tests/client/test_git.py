import shutil

import pytest

from flakeboard.probe.reporting import git as facts
from tests.support.checkouts import checkout, commit, git, snapshot, write


@pytest.fixture
def repo(tmp_path):
    return checkout(tmp_path / "shop", {"code.py": "1", "lib/more.py": "2", ".gitignore": "build/\n"})


def tree_of(repo, *reports):
    return facts.working_tree(repo, reports, untracked=True)


def folder_becomes_file(repo):
    shutil.rmtree(repo / "lib")
    write(repo, {"lib": "3"})


def file_becomes_folder(repo):
    (repo / "code.py").unlink()
    write(repo, {"code.py/inner.py": "3"})


CHANGES = {
    "edit": lambda repo: write(repo, {"code.py": "changed"}),
    "new file": lambda repo: write(repo, {'new/a "é"\n.py': "3"}),
    "deletion": lambda repo: (repo / "lib/more.py").unlink(),
    "staged rename": lambda repo: git(repo, "mv", "code.py", "moved.py"),
    "mode": lambda repo: (repo / "code.py").chmod(0o755),
    "dangling link": lambda repo: (repo / "link").symlink_to("nowhere"),
    "folder becomes file": folder_becomes_file,
    "file becomes folder": file_becomes_folder,
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_dirty_tree_has_the_id_that_committing_it_gives(repo, change):
    CHANGES[change](repo)
    before = tree_of(repo)
    commit(repo)
    assert before == {"dirty": "true", "tree": git(repo, "rev-parse", "HEAD^{tree}")}
    assert tree_of(repo) == {**before, "dirty": "false"}


def test_looking_changes_nothing_in_the_checkout_or_its_git_folder(repo):
    git(repo, "config", "core.splitIndex", "true")
    write(repo, {".git/hooks/post-index-change": "#!/bin/sh\ntouch hooked\n", "code.py": "2", "new.py": "3"})
    (repo / ".git/hooks/post-index-change").chmod(0o755)
    (repo / "lib/more.py").touch()
    before = snapshot(repo)
    assert "tree" in tree_of(repo / "lib")
    assert snapshot(repo) == before


def test_reports_and_what_tests_leave_behind_do_not_make_a_tree_dirty(repo):
    commit(repo, {"tracked.xml": "old"})
    left = ["out/results.zip", "tracked.xml", "lib/__pycache__/more.pyc", ".coverage", ".venv/a", "build/x"]
    write(repo, {**dict.fromkeys(left, "new"), "other-shard.xml": "<testsuites/>"})
    assert tree_of(repo, repo / "out/results.zip", repo / "tracked.xml")["dirty"] == "false"


def test_a_staged_change_that_was_undone_is_clean(repo):
    write(repo, {"code.py": "changed"})
    git(repo, "add", "code.py")
    write(repo, {"code.py": "1"})
    assert tree_of(repo)["dirty"] == "false"


def test_a_changed_submodule_is_dirty_with_no_tree(repo):
    checkout(repo / "vendor")
    commit(repo)
    write(repo, {"vendor/code.py": "changed"})
    assert tree_of(repo) == {"dirty": "true"}


def test_nothing_is_known_before_the_first_commit(tmp_path):
    git(tmp_path, "init", "--quiet")
    assert (tree_of(tmp_path), facts.resolve(tmp_path, "HEAD"), facts.history(tmp_path, "HEAD")) == (
        {},
        None,
        {},
    )


def test_history_is_newest_first_and_names_merged_pull_requests(repo):
    messages = [
        "Merge pull request #11 from platform/retry",
        "Wait for the gateway (#12)\n\nUnlike (#98)",
        "Mention #99",
        "Merge branch 'x'\n\nSee merge request platform/shop!13",
        "Merged PR 14: Free the port",
    ]
    commits = [git(repo, "rev-parse", "HEAD")] + [commit(repo, message=message) for message in messages]
    assert facts.history(repo, commits[-1]) == {
        "ancestors": ",".join(reversed(commits[:-1])),
        "merged_pull_requests": "14,13,12,11",
    }


def test_a_shallow_clone_still_knows_its_parent_its_name_and_its_default_branch(repo, tmp_path):
    parent = git(repo, "rev-parse", "HEAD")
    head = commit(repo)
    git(tmp_path, "clone", "--quiet", "--depth=1", repo.as_uri(), "work")
    clone = tmp_path / "work"
    assert facts.history(clone, head)["ancestors"] == parent
    assert (facts.repository_name(clone), facts.default_branch(clone)) == ("shop", "main")
