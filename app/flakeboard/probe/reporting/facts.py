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
from .ci import find_job
from .config import ConfigError
from .matrix import collision_warning

_SHORTEST_HASH = 7


@dataclass
class Facts:
    parameters: dict[str, str]
    system: str | None = None  # the CI system, if any
    here: bool = False  # whether the commit is the one in this checkout or job
    warnings: list[str] = field(default_factory=list)


def detect(
    folder: Path, environ: Mapping[str, str], given: Mapping[str, str], reports: Collection[Path] = ()
) -> Facts:
    """The code and the job of a run that happens here. The same circumstances give the same answer."""
    job = find_job(environ)
    found = {"env": "ci" if job else "local", **(job.parameters if job else {})}
    given = _with_full_commit(folder, given)
    # A job may check out something other than the commit that triggered it.
    checked_out = git.resolve(folder, "HEAD")
    current = checked_out or found.get("commit", "")
    commit = given.get("commit", current)
    here = commit == current or (len(commit) >= _SHORTEST_HASH and current.startswith(commit))

    if checked_out and here:
        # Nobody edits code in CI: an untracked file there is a product of the job, new in each run.
        found.update(git.working_tree(folder, reports, untracked=job is None))
        if "branch" not in found:
            found["branch"] = git.branch(folder) or ""
    if given.get("dirty", found.get("dirty")) != found.get("dirty"):
        found.pop("tree", None)
    said_commit, head = found.get("commit"), found.pop("head_commit", None)
    found.update(_lineage(folder, commit, found.get("default_branch")), commit=commit)
    # Some systems name only the author's commit, and then merge it before the tests.
    head = head or (said_commit if "pull_request" in found else None)
    if head and head != commit and (commit == said_commit or head in found.get("ancestors", "")):
        found["head_commit"] = head
    if "pull_request" in found and found.get("branch") == (found["default_branch"] or None):
        # A fork's "main" is not the project's.
        found["branch"] = f"pull/{found['pull_request']}"

    warning = None if {"variant", "shard"} & set(given) else collision_warning(environ, folder)
    return Facts(_known({**found, **given}), job.system if job else None, here, [warning] if warning else [])


def for_import(folder: Path, environ: Mapping[str, str], given: Mapping[str, str]) -> Facts:
    """For reports of past runs, of which today's checkout, job and machine say nothing."""
    given = _with_full_commit(folder, given)
    found = {"env": "ci" if find_job(environ) else "local", **_lineage(folder, given.get("commit", ""), None)}
    return Facts(_known({**found, **given}))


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
