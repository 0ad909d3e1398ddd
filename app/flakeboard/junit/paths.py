"""Makes absolute paths equal on every machine, though no report says where the checkout was."""

import re
from urllib.parse import unquote

_HOME = r"(?:/home/[^/]+|/Users/[^/]+|/root)"
_CHECKOUT = re.compile(
    "|".join(
        (
            rf"(?:{_HOME}/work|/__w|/a|.*?/_work)/([^/]+)/\1(?=/)",  # GitHub Actions
            r".*?/(?:_work|work|a|__w)/\d+/s(?=/)",  # Azure
            r".*?/buildkite(?:-agent)?/builds/[^/]+/[^/]+/[^/]+",
            r".*?/jenkins[^/]*/(?:agent/)?workspace/[^/]+",
            r"/builds/[^/]+/[^/]+",  # GitLab
            r"/usr/src/[^/]+",
            rf"{_HOME}/(?:go/)?(?:src|source/repos|apps|lib)/[^/]+(?=/)",
            r"(?:/private)?/(?:var/(?:lib|folders/[^/]+/[^/]+/T)|tmp)/[^/]+(?=/)",
            rf"{_HOME}/[^/]+(?=/)",
            r"/[^/]+(?=/)",
        )
    )
)
# Folders that are found inside checkouts, and seldom above them.
_PROJECT_FOLDER = re.compile(
    r"(?:^|/)((?:[Tt]ests?|specs?|__tests__|e2e|cypress|features|src|libs?|packages|apps|crates)(?:/.*|$))",
    re.DOTALL,
)
_ABSOLUTE = re.compile(r"(?:file://)?(?:/?[A-Za-z]:)?(?=/)")
_LINE_SUFFIX = re.compile(r"(?::\d+){1,2}$")


def split_checkout(path: str) -> tuple[str, str]:
    """The likely checkout, which is empty for a relative path, and the rest."""
    path = _LINE_SUFFIX.sub("", path.replace("\\", "/"))
    absolute = _ABSOLUTE.match(path)
    if not absolute:
        return "", path.removeprefix("./")
    path = unquote(path[absolute.end() :])
    checkout = _CHECKOUT.match(path)
    end = checkout.end() if checkout else 0
    return path[:end] or "/", path[end:].lstrip("/")


def project_path(path: str) -> str | None:
    """An absolute path from its first folder such as `src` or `tests`, where it has one."""
    found = _PROJECT_FOLDER.search(split_checkout(path)[1])
    return found[1] if found else None


def portable_path(path: str) -> str:
    """The part of a path that is the same wherever the project is checked out."""
    checkout, rest = split_checkout(path)
    return (project_path(path) or rest.rpartition("/")[2]) if checkout else rest
