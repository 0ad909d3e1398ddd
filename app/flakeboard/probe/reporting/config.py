"""Where uploads go: options first, then FLAKEBOARD_* variables, then the project's own table."""

from __future__ import annotations

import importlib
import json
import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from . import git, logins
from .deadline import DEFAULT_SECONDS, Deadline

DEFAULT_URL = "http://127.0.0.1:8750"
SWITCH = "FLAKEBOARD_AUTOMATIC"  # 0 turns the pytest plugin's own reporting off
_KEYS = {"url": str, "project": str, "automatic": bool}
_NOT_IN_A_PROJECT_NAME = re.compile(r"[^A-Za-z0-9._-]+")


class ConfigError(Exception):
    """A setting is wrong. The message names it and the remedy."""


@dataclass(frozen=True)
class ServerConfig:
    url: str
    project: str
    token: str | None = field(default=None, repr=False)
    deadline: Deadline = field(default_factory=Deadline, repr=False, compare=False)


def find_destination(
    folder: Path, environ: Mapping[str, str], url: str | None = None, project: str | None = None
) -> ServerConfig:
    return destination_from(find_table(folder) or {}, folder, environ, url, project)


def destination_from(
    table: Mapping[str, Any],
    folder: Path,
    environ: Mapping[str, str],
    url: str | None = None,
    project: str | None = None,
) -> ServerConfig:
    """An empty variable counts as unset, which is how a fork's job sees a secret."""
    url = url or environ.get("FLAKEBOARD_URL") or table.get("url") or DEFAULT_URL
    project = project or environ.get("FLAKEBOARD_PROJECT") or table.get("project") or _default_project(folder)
    if _NOT_IN_A_PROJECT_NAME.search(project) or not project.strip("."):
        raise ConfigError(f"{project!r} cannot name a project. Use letters, digits, '.', '_' and '-'.")
    token = environ.get("FLAKEBOARD_TOKEN", "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise ConfigError("FLAKEBOARD_TOKEN holds characters that no token has. Copy it again.")
    url = _checked_url(url)
    seconds = environ.get("FLAKEBOARD_TIMEOUT", "").strip() or str(DEFAULT_SECONDS)
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", seconds) or not float(seconds):
        raise ConfigError(f"FLAKEBOARD_TIMEOUT is {seconds!r}, but must be a number of seconds above 0.")
    kept = token or logins.kept_token(state_folder(environ), url)
    return ServerConfig(url, project, kept, Deadline(float(seconds)))


def find_table(folder: Path) -> dict[str, Any] | None:
    """The nearest `[tool.flakeboard]`, or its twin in package.json, from `folder` up to its repository."""
    for candidate in (folder, *folder.parents):
        table = _read_table(candidate / "pyproject.toml")
        table = _read_table(candidate / "package.json") if table is None else table
        if table is not None or os.path.exists(candidate / ".git"):
            return table
    return None


def state_folder(environ: Mapping[str, str]) -> Path:
    if os.path.isabs(environ.get("XDG_STATE_HOME", "")):
        return Path(environ["XDG_STATE_HOME"], "flakeboard")
    usual = {"win32": "AppData/Local", "darwin": "Library/Application Support"}.get(
        sys.platform, ".local/state"
    )
    return Path(environ.get("LOCALAPPDATA") or Path(os.path.expanduser("~"), usual), "flakeboard")


def _read_table(path: Path) -> dict[str, Any] | None:
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return None
    if "flakeboard" not in text:
        return None
    is_json = path.suffix == ".json"
    table = _in_package(path, text) if is_json else _in_pyproject(path, text)
    name = '"flakeboard"' if is_json else "[tool.flakeboard]"
    if table is None:
        return None
    if not isinstance(table, dict):
        raise ConfigError(f"{name} in {path} must be {'an object' if is_json else 'a table'}.")
    for key, value in table.items():
        if key == "token":
            raise ConfigError(f"{path} is no place for a token. Remove it and set FLAKEBOARD_TOKEN.")
        if key not in _KEYS:
            raise ConfigError(f"{name} in {path} has no key {key!r}. It takes {', '.join(_KEYS)}.")
        if not isinstance(value, _KEYS[key]):
            wanted = "true or false" if _KEYS[key] is bool else "a string"
            raise ConfigError(f"{key} in {name} of {path} must be {wanted}.")
    return table


def _in_pyproject(path: Path, text: str) -> object:
    # Before Python 3.11, pytest itself depends on tomli.
    toml = importlib.import_module("tomllib" if sys.version_info >= (3, 11) else "tomli")
    try:
        return toml.loads(text).get("tool", {}).get("flakeboard")
    except toml.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from None


def _in_package(path: Path, text: str) -> object:
    try:
        package = json.loads(text)
    except ValueError as error:
        raise ConfigError(f"{path} is not valid JSON: {error}") from None
    return package.get("flakeboard") if isinstance(package, dict) else None


def _default_project(folder: Path) -> str:
    name = git.repository_name(folder) or folder.name
    return _NOT_IN_A_PROJECT_NAME.sub("-", name).strip("-.") or "default"


def _checked_url(url: str) -> str:
    url = url.strip().rstrip("/")
    if "@" in url:
        raise ConfigError("The server's address must hold no credentials. Put a token in FLAKEBOARD_TOKEN.")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[^!-~]|[?#]", url):
        raise ConfigError(f"{url!r} is not a server's address. Write one like {DEFAULT_URL}.")
    return url
