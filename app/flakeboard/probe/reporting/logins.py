"""The personal tokens that `flakeboard login` has fetched: one file a server, for its owner's eyes only."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import tempfile
from pathlib import Path
from urllib.parse import urlsplit


def kept_token(state: Path, url: str) -> str | None:
    try:
        token = json.loads(_file(state, url).read_bytes())["token"]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return token if isinstance(token, str) and re.fullmatch(r"[!-~]+", token) else None


def kept_servers(state: Path) -> list[str]:
    servers = set()
    for file in (state / "logins").glob("*.json"):
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            url = str(json.loads(file.read_bytes())["server"])
            if kept_token(state, url):
                servers.add(url)
    return sorted(servers)


def keep_token(state: Path, url: str, token: str) -> Path:
    file = _file(state, url)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=file.parent)  # mode 600 from its first moment
    with os.fdopen(descriptor, "w", encoding="utf-8") as opened:
        json.dump({"server": url, "token": token}, opened)
    os.replace(draft, file)
    return file


def forget_token(state: Path, url: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        _file(state, url).unlink()


def _file(state: Path, url: str) -> Path:
    """By the whole address: a checkout can name any server, and must not draw another's token to it."""
    parts = urlsplit(url)
    address = f"{parts.scheme}://{parts.netloc.lower()}{parts.path}"
    return state / "logins" / f"{hashlib.sha256(address.encode()).hexdigest()[:32]}.json"
