"""Turns the text of an upload's parameters into an `Origin`, and tells a repeated upload from a new one."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, TypeVar
from urllib.parse import urlsplit

from flakeboard.domain.errors import InvalidError
from flakeboard.domain.failures.credentials import mask_credentials
from flakeboard.domain.origin import Env, Origin, Trigger

MAX_TEXT = 255
MAX_URL = 2000
MAX_ANCESTORS = 100
MAX_NUMBER = 2**31 - 1

CORRECTABLE = ("env", "branch", "commit", "variant")

# These describe the clone or the moment of sending, so they may differ when the same results are sent again.
_NOT_IDENTIFYING = ("ancestors", "merged_pull_requests", "default_branch", "load")

Choice = TypeVar("Choice", bound=StrEnum)
Value = TypeVar("Value")


def _text(value: str, most: int = MAX_TEXT) -> str:
    if len(value) > most:
        raise ValueError(f"at most {most} characters")
    if re.search(r"[\x00-\x1f\x7f]", value):
        raise ValueError("text without control characters")
    return value


def _choice(kind: type[Choice]) -> Callable[[str], Choice]:
    def parse(value: str) -> Choice:
        if value.lower() not in list(kind):
            raise ValueError("one of " + ", ".join(kind))
        return kind(value.lower())

    return parse


def _commit(value: str) -> str:
    # `HEAD` would make every upload the same code, and so every regression a flake.
    if value.upper() == "HEAD" or re.search(r"[\s,$]", value):
        raise ValueError("a commit's hash, as `git rev-parse HEAD` prints it")
    return _text(value).lower()


def _branch(value: str) -> str:
    return _text(value).removeprefix("refs/heads/")


def _flag(value: str) -> bool:
    meaning = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
    if value.lower() not in meaning:
        raise ValueError("true or false")
    return meaning[value.lower()]


def _number(value: str) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", value) or not 1 <= int(value) <= MAX_NUMBER:
        raise ValueError("a whole number from 1")
    return int(value)


def _share(value: str) -> float:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+(e-?[0-9]+)?", value) or float(value) > 1:
        raise ValueError("a number from 0 to 1")
    return float(value)


def _url(value: str) -> str:
    if not re.match(r"https?://[^/\s]", value, re.IGNORECASE):
        raise ValueError("a link that starts with http:// or https://")
    parts = urlsplit(_text(value, MAX_URL))
    return mask_credentials(parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl())


def _time(value: str) -> datetime:
    # An offset's `+` arrives as a space from anyone who did not encode it.
    mended = re.sub(r"(:\d\d(?:[.,]\d+)?) (\d\d(?::?\d\d)?)$", r"\1+\2", value)
    try:
        moment = datetime.fromisoformat(mended)
    except ValueError:
        moment = datetime(1, 1, 1, tzinfo=UTC)
    if not 1970 < moment.year < 9999:
        raise ValueError("a time in ISO 8601 after 1970, such as 2026-03-01T09:15:00Z")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _list(parse: Callable[[str], Any]) -> Callable[[str], tuple[Any, ...]]:
    return lambda value: tuple(parse(part) for part in value.replace(",", " ").split()[:MAX_ANCESTORS])


_PARSERS: Mapping[str, Callable[[str], Any]] = {
    "env": _choice(Env),
    "commit": _commit,
    "head_commit": _commit,
    "branch": _branch,
    "default_branch": _branch,
    "dirty": _flag,
    "tree": _text,
    "trigger": _choice(Trigger),
    "pull_request": _number,
    "ancestors": _list(_commit),
    "merged_pull_requests": _list(_number),
    "run": _text,
    "run_attempt": _number,
    "shard": _text,
    "job": _text,
    "variant": _text,
    "host": _text,
    "url": _url,
    "started_at": _time,
    "seed": _text,
    "load": _share,
    "imported": lambda value: _flag(value) or None,
}


def parse_origin(parameters: Mapping[str, str | None]) -> Origin:
    """An empty value is unknown, so that a CI script may pass variables that are not always set."""
    parsed = {name: _parsed(name, parameters.get(name), parse) for name, parse in _PARSERS.items()}
    values = {name: value for name, value in parsed.items() if value is not None}
    if "env" not in values:
        raise InvalidError("The parameter env is missing. Say where the tests ran: env=ci or env=local.")
    return Origin(**values)


def corrected(origin: Origin, changes: Mapping[str, str | None]) -> Origin:
    """What described only the wrong commit or branch becomes unknown with it."""
    values: dict[str, Any] = {name: _parsed(name, text, _PARSERS[name]) for name, text in changes.items()}
    if values.get("env", origin.env) is None:
        raise InvalidError("The side cannot be unknown. Say where the tests ran: env is ci or local.")
    new = replace(origin, **values)
    if new.commit != origin.commit:
        new = replace(new, head_commit=None, tree=None, ancestors=(), merged_pull_requests=())
    if new.branch != origin.branch and origin.branch is not None:
        trigger = None if origin.trigger in (Trigger.PULL_REQUEST, Trigger.MERGE_QUEUE) else origin.trigger
        new = replace(new, pull_request=None, trigger=trigger)
    return new


def parse_time(name: str, text: str) -> datetime | None:
    return _parsed(name, text, _time)


def _parsed(name: str, text: str | None, parse: Callable[[str], Value]) -> Value | None:
    given = (text or "").strip()
    try:
        return parse(given) if given else None
    except ValueError as error:
        shown = mask_credentials(given[:MAX_URL])[:80]
        raise InvalidError(f"The parameter {name} is {shown!r}, but must be {error}.") from None


def fingerprint(digest: str, origin: Origin) -> bytes:
    """Equal for the same reports with the same parameters.

    Unknown parameters are left out, so that adding one in a later release changes no stored fingerprint.
    """
    if origin.imported and origin.run:  # a later import may learn more of the same artifact, or less
        origin = Origin(
            origin.env, run=origin.run, run_attempt=origin.run_attempt, shard=origin.shard, imported=True
        )
    known = {k: v for k, v in asdict(origin).items() if v is not None and k not in _NOT_IDENTIFYING}
    if origin.started_at:
        known["started_at"] = origin.started_at.astimezone(UTC).isoformat()
    return hashlib.sha256(json.dumps([digest, known], sort_keys=True).encode()).digest()


def run_key(origin: Origin) -> bytes | None:
    """Equal for the shards of one run. A key that is used again for other code starts another run."""
    if origin.run is None:
        return None
    parts = [origin.env, origin.run, origin.run_attempt or 1, origin.commit]
    return hashlib.sha256(json.dumps(parts).encode()).digest()
