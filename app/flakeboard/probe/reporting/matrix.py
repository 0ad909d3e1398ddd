"""Whether the legs of a CI matrix would be taken for one another.

If two legs share a variant, a test that always fails in one and passes in the other looks flaky.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

_IN_THE_DEFAULT_VARIANT = re.compile(r"os|(python|py|node|go|java|jdk|ruby|dotnet)([-_]?version)?")
_REMEDY = (
    "Pass --variant if they run the same tests in different set-ups, or --shard if they split the tests."
)


def collision_warning(environ: Mapping[str, str], folder: Path) -> str | None:
    if environ.get("GITLAB_CI") and re.search(r": \[.+\]$", environ.get("CI_JOB_NAME", "")):
        return f"The legs of this job's matrix may share one variant. {_REMEDY}"
    if not environ.get("GITHUB_ACTIONS"):
        return None
    job = _github_job(environ, folder)
    if not job:
        return f"If this job has a matrix, its legs on one OS and runtime cannot be told apart. {_REMEDY}"
    unseen = _unseen_dimensions(_block(_block(job, "strategy"), "matrix"))
    if unseen:
        return (
            f"The legs of this job's matrix differ by {', '.join(unseen)}, which is not detected. {_REMEDY}"
        )
    return None


def _github_job(environ: Mapping[str, str], folder: Path) -> list[str]:
    """GitHub gives a job no variable for its matrix, so this reads the workflow's file."""
    named = re.search(r"\.github/workflows/[^@]+", environ.get("GITHUB_WORKFLOW_REF", ""))
    if not named:
        return []
    try:
        text = Path(environ.get("GITHUB_WORKSPACE") or folder, named[0]).read_text("utf-8", "replace")
    except OSError:
        return []
    lines = [re.sub(r"(^|\s)#.*", "", line) for line in text.splitlines()]
    return _block(_block([line for line in lines if line.strip()], "jobs"), environ.get("GITHUB_JOB", ""))


def _unseen_dimensions(matrix: list[str]) -> list[str]:
    keys = [key for key in map(_key, _outermost(matrix)) if key != "exclude"]
    systems = re.findall(r"ubuntu|windows|macos", " ".join(_block(matrix, "os")))
    repeated = ["os"] if len(set(systems)) < len(systems) else []
    return repeated + [key or "an expression" for key in keys if not _IN_THE_DEFAULT_VARIANT.fullmatch(key)]


def _block(lines: list[str], key: str) -> list[str]:
    """The lines that make up the value of one key of a YAML mapping."""
    heads = _outermost(lines)
    inside, block = False, []
    for line in lines:
        if line in heads:
            inside = _key(line) == key
            if inside and line.partition(":")[2].strip():
                block.append(line.partition(":")[2])
        elif inside:
            block.append(line)
    return block


def _outermost(lines: list[str]) -> list[str]:
    margin = min((len(line) - len(line.lstrip()) for line in lines), default=0)
    return [line for line in lines if line[margin] not in " -"]


def _key(line: str) -> str:
    match = re.match(r"""\s*["']?([\w.-]+)["']?\s*:""", line)
    return match[1] if match else ""
