"""The parameters of an upload: what was given, completed by what CI, git and the machine say.

Parameters are text throughout, as they go into the query. One that is unknown is absent.
"""

from __future__ import annotations

import re
import uuid
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from . import git, machine
from .ci import Job, find_job
from .config import ConfigError
from .matrix import collision_warning

_SHORTEST_HASH = 7
_FOREIGN = (
    "git will not read this checkout, which belongs to another user, so its history is not known. "
    'If you trust it, first run this at its root: git config --global --add safe.directory "$PWD"'
)
_BASE_BRANCH = (
    "This job is about a pull request, but has the base branch checked out, so the reports count as that "
    "branch's. If they tested the pull request, pass its commit as --commit."
)
_OTHER_BRANCH = "The job was started on {}, but tested other code. Name its branch with --branch."


@dataclass
class Facts:
    parameters: dict[str, str]
    system: str | None = None  # the CI system, if any
    here: bool = False  # whether the commit is the one in this checkout or job
    warnings: list[str] = field(default_factory=list)


def detect(
    folder: Path,
    environ: Mapping[str, str],
    given: Mapping[str, str],
    reports: Collection[Path] = (),
    *,
    ran_here: bool = True,
) -> Facts:
    """The code and the job of a run. The same circumstances give the same answer.

    Without `ran_here` the reports were found ready, and may have been downloaded from another job.
    """
    job = find_job(environ)
    given = _with_full_commit(folder, given)
    followed = job.followed_run if job and not ran_here else None
    said_commit = followed.get("commit", "") if followed else ""
    if job and followed and _is_same(given.get("commit", said_commit), said_commit):
        facts = Facts({"env": "ci", **followed, "commit": said_commit}, job.system)
    else:
        facts, said_commit = _of_checkout(folder, job, given, reports, ran_here)
        warning = None if {"variant", "shard"} & set(given) else collision_warning(environ, folder)
        facts.warnings += [warning] if warning else []

    found = facts.parameters
    found.update(
        _lineage(folder, found["commit"], given.get("default_branch") or found.get("default_branch"))
    )
    if job and job.builds_branches and found.get("branch") in _default_names(found):
        _forget(found, "pull_request", "trigger")
    if "pull_request" in found or found.get("trigger") in ("pull_request", "merge_queue"):
        _mark_as_unmerged(found, said_commit)
    elif "ancestors" in found and said_commit not in ("", found["commit"]) and "branch" not in given:
        _correct_branch(folder, facts, said_commit)
    facts.parameters = _known({**found, **given})
    return facts


def _of_checkout(
    folder: Path, job: Job | None, given: Mapping[str, str], reports: Collection[Path], ran_here: bool
) -> tuple[Facts, str]:
    """Also returns the commit that CI names: a job may check out another."""
    found = {"env": "ci" if job else "local", **(job.parameters if job else {})}
    checked_out = git.resolve(folder, "HEAD")
    # A job whose event is about other code has two commits, and only a checkout tells which was tested.
    current = checked_out or ("" if job and job.subject else found.get("commit", ""))
    commit = given.get("commit", current)
    here = _is_same(commit, current)
    facts = Facts(found, job.system if job else None, here)
    if checked_out and here:
        # Nobody edits code in CI: an untracked file there is a product of the job, new in each run.
        found.update(git.working_tree(folder, reports, untracked=job is None))
    elif not checked_out and git.is_refused_as_foreign(folder):
        facts.warnings.append(_FOREIGN)
    if given.get("dirty", found.get("dirty")) != found.get("dirty"):
        _forget(found, "tree")

    if job and job.subject:
        if not _is_same(commit, found.get("commit", "")) or found.get("dirty") == "true":
            _forget(found, "commit", "head_commit", "branch", "trigger", "pull_request")
            found.update(job.subject)
        elif not ran_here and "commit" not in given:
            facts.warnings.append(_BASE_BRANCH)
    if checked_out and here and "branch" not in found:
        found["branch"] = git.branch(folder) or ""
    said_commit, found["commit"] = found.get("commit", ""), commit
    return facts, said_commit


def _mark_as_unmerged(found: dict[str, str], said_commit: str) -> None:
    commit, number = found["commit"], found.get("pull_request")
    # Some systems name only the author's commit, and then merge it before the tests.
    head = found.pop("head_commit", None) or said_commit
    if commit and head not in ("", commit) and (commit == said_commit or head in found.get("ancestors", "")):
        found["head_commit"] = head
    if found.get("branch") == (found["default_branch"] or None):
        # A fork's "main" is not the project's.
        found["branch"] = f"pull/{number or commit[:_SHORTEST_HASH]}"
    # A trial merge has the message that the real one will have.
    merged = found.get("merged_pull_requests", "").split(",")
    found["merged_pull_requests"] = ",".join(each for each in merged if each != number)


def _correct_branch(folder: Path, facts: Facts, said_commit: str) -> None:
    """CI's branch is that of CI's commit, and another commit of this repository was tested."""
    found = facts.parameters
    named = found.get("branch", "")
    # A job may merge before it tests, but a descendant of the default branch is any branch at all.
    built_on_it = said_commit in found["ancestors"] and named not in _default_names(found)
    tips = said_commit, f"refs/remotes/origin/{named}"
    if facts.here and (checked_out := git.branch(folder)):
        found["branch"] = checked_out
    elif named and not built_on_it and not any(git.is_ancestor(folder, found["commit"], tip) for tip in tips):
        del found["branch"]
        facts.warnings.append(_OTHER_BRANCH.format(named))


def _default_names(found: Mapping[str, str]) -> tuple[str, ...]:
    return (found["default_branch"],) if found["default_branch"] else ("main", "master")


def _is_same(given: str, commit: str) -> bool:
    return given == commit or (len(given) >= _SHORTEST_HASH and commit.startswith(given))


def _forget(found: dict[str, str], *names: str) -> None:
    for name in names:
        found.pop(name, None)


def for_import(folder: Path, environ: Mapping[str, str], given: Mapping[str, str]) -> Facts:
    """For reports of past runs, of which today's checkout, job and machine say nothing."""
    given = _with_full_commit(folder, given)
    found = {"env": "ci" if find_job(environ) else "local", **_lineage(folder, given.get("commit", ""), None)}
    return Facts(_known({**found, **given}))


def of_past_job(said: Mapping[str, str]) -> dict[str, str]:
    """For an artifact. `said` is what its CI system tells of the job and of the commit's history."""
    found = {"env": "ci", "imported": "true", "commit": "", "default_branch": "", **said}
    if found.get("trigger") in ("pull_request", "merge_queue"):
        _mark_as_unmerged(found, found["commit"])
    return _known({**found, "head_commit": said.get("head_commit", "")})


def of_machine(runtime: str | None) -> dict[str, str]:
    return _known({"host": machine.host(), "variant": machine.variant(runtime)})


def of_execution(started_at: datetime, load: float | None) -> dict[str, str]:
    """The time sets one execution apart from the next, even if their reports are the same to the byte."""
    return _known(
        {"started_at": started_at.astimezone().isoformat(), "load": "" if load is None else str(load)}
    )


def own_run_key() -> str:
    return uuid.uuid4().hex[:12]


def _lineage(folder: Path, commit: str, default_branch: str | None) -> dict[str, str]:
    history = git.history(folder, commit) if commit else {}
    return {**history, "default_branch": default_branch or git.default_branch(folder) or ""}


def _with_full_commit(folder: Path, given: Mapping[str, str]) -> dict[str, str]:
    known = _known(given)
    if "commit" in known:
        revision = known["commit"]
        commit = git.resolve(folder, revision)
        # Outside git, a revision may be another system's and look like anything.
        if not commit and not re.fullmatch(r"[0-9a-fA-F]+", revision) and git.resolve(folder, "HEAD"):
            raise ConfigError(f"{revision!r} is neither a commit's hash nor a name that git knows here.")
        known["commit"] = commit or revision.lower()
    return known


def _known(parameters: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in parameters.items() if value}
