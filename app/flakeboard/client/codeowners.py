"""Sends CODEOWNERS as it is on the default branch, when the server lacks that copy."""

import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from flakeboard.client.api import Client
from flakeboard.domain.owners.copies import LARGEST_FILE, LONGEST_PATH, MOST_TEST_FILES, Revision, Syntax
from flakeboard.probe.reporting import git
from flakeboard.probe.reporting.transport import ServerError

PATIENCE_SECONDS = 5.0
_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_TEST_FILE = re.compile(
    r"(?i:test|spec|e2e|\.cy\.).*\.(?:py|[cm]?[jt]sx?|java|kt|scala|groovy|cs|fs|vb|php|rb|swift|cc|cpp|exs|dart)$"
    r"|(?:_test\.go|\.rs|\.feature|\.bats)$"
)


def send_codeowners(client: Client, folder: Path, parameters: Mapping[str, str]) -> str | None:
    """Returns the file's path if the server took it. Owners are optional, so a failure is ignored."""
    if git.resolve(folder, "HEAD") is None:
        return None
    try:
        held = client.request("GET", "/codeowners", timeout=PATIENCE_SECONDS)
        branch = parameters.get("default_branch") or held.get("default_branch")
        revision = _tip(folder, branch, parameters) if branch else None
        if revision is None or not _is_news(revision, held):
            return None
        path, copy = _read(folder, revision.commit)
        if path is None and not held.get("commit"):
            return None
        dated = {"commit": revision.commit, "committed_at": revision.committed_at.isoformat()}
        body = {**copy, **dated, "ancestors": revision.ancestors}
        kept = client.request("PUT", "/codeowners", body, timeout=PATIENCE_SECONDS)
        return path if kept["commit"] == revision.commit else None
    except (ServerError, git.GitError, AttributeError, KeyError, TypeError, ValueError):
        return None


def _tip(folder: Path, branch: str, parameters: Mapping[str, str]) -> Revision | None:
    """The branch's latest pushed commit. A laptop's own branch may be ahead of it."""
    if (
        parameters.get("env") == "ci"
        and parameters.get("branch") == branch
        and "pull_request" not in parameters
    ):
        name = parameters.get("commit", "HEAD")
    else:
        name = f"refs/remotes/origin/{branch}" if git.remote_url(folder) else f"refs/heads/{branch}"
    commit = git.resolve(folder, name)
    seconds = commit and git.committed_at(folder, commit)
    if not commit or not seconds:
        return None
    ancestors = filter(None, git.history(folder, commit).get("ancestors", "").split(","))
    return Revision(commit, datetime.fromtimestamp(seconds, UTC), tuple(ancestors))


def _is_news(revision: Revision, held: Mapping[str, Any]) -> bool:
    if not held.get("commit"):
        return True
    return revision.supersedes(Revision(held["commit"], datetime.fromisoformat(held["committed_at"])))


def _read(folder: Path, commit: str) -> tuple[str | None, dict[str, object]]:
    on_gitlab = "GITLAB_CI" in os.environ or "gitlab" in (git.remote_url(folder) or "")
    places = _PLACES[1:] if on_gitlab else _PLACES
    present = git.files_at(folder, commit, places)
    path = next((place for place in places if place in present), None)
    if path is None:
        return None, {"text": ""}
    text = git.text_at(folder, commit, path)
    files = [f for f in git.files_at(folder, commit) if len(f) <= LONGEST_PATH and _TEST_FILE.search(f)]
    by_place = {_PLACES[0]: Syntax.GITHUB, _PLACES[-1]: Syntax.GITLAB}
    return path, {
        "text": text if len(text) <= LARGEST_FILE else "",
        "syntax": Syntax.GITLAB if on_gitlab else by_place.get(path),
        "test_files": files[:MOST_TEST_FILES],
    }
