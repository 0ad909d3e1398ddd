"""What git knows of the code under test. Nothing here writes to the checkout or to its .git."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from .ci import workspace

ANCESTORS = 100  # as many as the server takes
_PATIENCE = 20  # seconds for one git command, after which its fact is unknown

# What running tests leaves behind, for repositories that do not ignore it.
_LEFTOVER = re.compile(
    rb"(^|/)(__pycache__|\.hypothesis|\.venv|\.[nt]ox|node_modules|htmlcov|[^/]+\.egg-info)/"
    rb"|(^|/)(\.coverage(\.[^/]*)?|coverage\.xml|[^/]+\.pyc)$"
)
_MERGED_PULL_REQUEST = re.compile(
    r"\AMerge pull request #([1-9]\d{0,8})\b"  # GitHub, merged
    r"|\A[^\n]*\(#([1-9]\d{0,8})\)$"  # GitHub, squashed
    r"|^See merge request \S*!([1-9]\d{0,8})$"  # GitLab
    r"|\AMerged PR ([1-9]\d{0,8}):"  # Azure
    r"|\AMerged in [^\n]*\(pull request #([1-9]\d{0,8})\)",  # Bitbucket
    re.MULTILINE,
)
_CASE = r"(?:[\w.-]+#|#)?[1-9]\d{0,8}(?![\w%]|[.-]\d)"
_FIXES = re.compile(rf"\bfixes\s+flakes?:?\s+({_CASE}(?:(?:,|,? and) +{_CASE})*)", re.IGNORECASE | re.ASCII)


class GitError(Exception):
    """Git is missing, too slow, or has no answer."""


def resolve(folder: Path, revision: str) -> str | None:
    if revision.startswith("-"):
        return None
    return _ask(folder, "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")


def branch(folder: Path) -> str | None:
    return _ref(folder, "HEAD", "refs/heads/")


def default_branch(folder: Path) -> str | None:
    return _ref(folder, "refs/remotes/origin/HEAD", "refs/remotes/origin/")


def root(folder: Path) -> str | None:
    return _ask(folder, "rev-parse", "--show-toplevel")


def is_refused_as_foreign(folder: Path) -> bool:
    """Whether git will not read the checkout because another user owns it."""
    try:
        _git(folder, "rev-parse", "--git-dir")
    except GitError as error:
        return b"safe.directory" in (getattr(error.__cause__, "stderr", None) or b"")
    return False


def is_ancestor(folder: Path, commit: str, of: str) -> bool:
    return _ask(folder, "merge-base", commit, of) == commit


def merge_base(folder: Path, revision: str) -> str | None:
    return _ask(folder, "merge-base", "HEAD", revision)


def changed_since(folder: Path, commit: str) -> list[str]:
    """Files that are new or differ, committed or not, from the repository's root. Raises `GitError`."""
    top = Path(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel").rstrip(b"\r\n")))
    changed = _git(top, "diff", "-z", "--name-only", "--no-renames", "--diff-filter=d", commit, "--")
    untracked = _git(top, "ls-files", "-z", "--others", "--exclude-standard")
    return [name.decode(errors="replace") for name in (changed + untracked).split(b"\0") if name]


def remote_url(folder: Path) -> str | None:
    return _ask(folder, "config", "--get", "remote.origin.url")


def files_at(folder: Path, commit: str, among: Collection[str] = ()) -> list[str]:
    """Paths from the repository's root. Raises `GitError`, because no answer is not the same as no files."""
    listing = _git(folder, "ls-tree", "-r", "-z", "--name-only", "--full-tree", commit, "--", *among)
    return [name.decode(errors="replace") for name in listing.split(b"\0") if name]


def text_at(folder: Path, commit: str, path: str) -> str:
    """Raises `GitError`."""
    return _git(folder, "cat-file", "blob", f"{commit}:{path}").decode(errors="replace")


def repository_name(folder: Path) -> str | None:
    """The remote's name for it where there is one, since clones are named at will."""
    place = remote_url(folder) or root(folder)
    return re.split(r"[/:\\]", re.sub(r"/?\.git$", "", place.rstrip("/")))[-1] if place else None


def committed_at(folder: Path, commit: str) -> int | None:
    seconds = _ask(folder, "log", "-1", "--format=%ct", commit, "--")
    return int(seconds) if seconds else None


def history(folder: Path, commit: str) -> dict[str, str]:
    """`ancestors`, `merged_pull_requests` and `fixes` of a commit, as far as the clone knows them."""
    form = "--format=%H:%ct:%P:%B"
    log = _ask(folder, "log", "-z", "--date-order", f"-{ANCESTORS + 1}", form, commit, "--")
    if not log:
        return {}
    entries = [entry.split(":", 3) for entry in log.split("\0") if entry]
    # A shallow clone's log stops short of the parents that its commit names.
    header = (_ask(folder, "cat-file", "commit", commit) or "").partition("\n\n")[0]
    parents = re.findall(r"^parent (\w+)$", header, re.MULTILINE)
    ancestors = list(dict.fromkeys([sha for sha, *_ in entries[1:]] + parents))[:ANCESTORS]
    merged = merged_pull_requests(message for *_, message in entries)
    found = {"ancestors": ",".join(ancestors), "merged_pull_requests": merged}
    return {**found, "fixes": fixes} if (fixes := _fixes(entries)) else found


def merged_pull_requests(messages: Iterable[str]) -> str:
    matches = map(_MERGED_PULL_REQUEST.search, messages)
    return ",".join(dict.fromkeys("".join(match.groups("")) for match in matches if match))


def _fixes(entries: list[list[str]]) -> str:
    """The newest commit that says "Fixes flake N", for each N. A merge only repeats what its commits say."""
    found: dict[str, str] = {}
    for sha, seconds, _, message in sorted(entries, key=lambda entry: " " in entry[2]):
        for listed in () if message.startswith('Revert "') else _FIXES.findall(message):
            for case in re.findall(_CASE, listed):
                found.setdefault(case.lstrip("#").replace("#", "/"), f"{sha}:{seconds or 0}")
    return ",".join(f"{case}:{commit}" for case, commit in list(found.items())[:ANCESTORS])


def working_tree(folder: Path, reports: Collection[Path], untracked: bool) -> dict[str, str]:
    """`dirty` and `tree`, leaving out the reports. `tree` is the id that committing everything would give."""
    try:
        top = Path(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel").rstrip(b"\r\n")))
        committed = _git(top, "rev-parse", "HEAD^{tree}").decode().strip()
        changed = _changed_paths(top, reports, untracked)
    except GitError:
        return {}
    try:
        tree = _tree_with(top, changed) if changed else committed
    except (GitError, OSError):
        return {"dirty": "true"}
    return {"dirty": "false" if tree == committed else "true", "tree": tree}


def _changed_paths(top: Path, reports: Collection[Path], untracked: bool) -> list[bytes]:
    mode = "all" if untracked else "no"
    status = _git(top, "status", "--porcelain", "-z", "--no-renames", f"--untracked-files={mode}")
    left_out = {os.path.realpath(report) for report in reports}
    changed = []
    for entry in filter(None, status.split(b"\0")):
        name = entry[3:]
        path = top / os.fsdecode(name)
        if os.path.realpath(path) in left_out:
            continue
        # A name that ends in a slash is another repository, cloned inside this one.
        if entry.startswith(b"??") and (name.endswith(b"/") or _LEFTOVER.search(name) or is_report(path)):
            continue
        changed.append(name)
    return changed


def is_report(path: Path) -> bool:
    """Whether this is the report of some other run or shard."""
    try:
        if path.suffix.lower() != ".xml" or not path.is_file():
            return False
        with path.open("rb") as file:
            return b"<testsuite" in file.read(1024)
    except OSError:
        return False


def _tree_with(top: Path, changed: list[bytes]) -> str:
    listing = _git(top, "ls-tree", "-r", "-z", "HEAD")
    submodules = {entry.partition(b"\t")[2] for entry in listing.split(b"\0") if entry.startswith(b"160000")}
    if submodules.intersection(changed):
        raise GitError("a tree's id says nothing of the files in a submodule")
    with tempfile.TemporaryDirectory(prefix="flakeboard-") as scratch:
        # With an index and an object store of its own, git has no reason to touch the real ones.
        private = {"GIT_INDEX_FILE": os.path.join(scratch, "index"), "GIT_OBJECT_DIRECTORY": scratch}
        quiet = (
            "-c",
            f"core.hooksPath={scratch}",
            "-c",
            f"lfs.storage={scratch}",
            "-c",
            "core.splitIndex=false",
        )
        update = (*quiet, "update-index", "-z", "--add", "--remove", "--replace", "--info-only")
        _git(top, *update, "--index-info", feed=listing, environ=private)
        _git(top, *update, "--stdin", feed=b"\0".join(changed) + b"\0", environ=private)
        return _git(top, *quiet, "write-tree", "--missing-ok", environ=private).decode().strip()


def _ref(folder: Path, name: str, prefix: str) -> str | None:
    target = _ask(folder, "symbolic-ref", "--quiet", name)
    return target.removeprefix(prefix) if target else None


def _ask(folder: Path, *arguments: str) -> str | None:
    try:
        return _git(folder, *arguments).decode(errors="replace").strip() or None
    except GitError:
        return None


def _git(folder: Path, *arguments: str, feed: bytes = b"", environ: Mapping[str, str] | None = None) -> bytes:
    settings = ["core.fsmonitor=", "log.showSignature=false"]
    # In a job's container, the workspace belongs to the user outside it. The job runs its code anyway.
    if trusted := workspace(os.environ):
        trusted = os.path.realpath(trusted)
        settings += [f"safe.directory={trusted}", f"safe.directory={trusted}/*"]
    try:
        return subprocess.run(
            ["git", *(word for setting in settings for word in ("-c", setting)), *arguments],
            cwd=folder,
            # Without this, `git status` rewrites the index.
            env={**os.environ, "GIT_OPTIONAL_LOCKS": "0", **(environ or {})},
            input=feed,
            capture_output=True,
            timeout=_PATIENCE,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError) as error:
        raise GitError(str(error)) from error
