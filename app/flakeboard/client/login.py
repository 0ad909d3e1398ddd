"""Fetches a personal token. It is made here, and a person approves its digest in a browser."""

import socket
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import urlencode

from flakeboard.domain.access.tokens import MAX_TOKEN_NAME, Scope, confirmation_code, digest_of, new_token
from flakeboard.domain.errors import InvalidError
from flakeboard.probe.reporting.config import ServerConfig
from flakeboard.probe.reporting.deadline import DEFAULT_SECONDS, Deadline
from flakeboard.probe.reporting.transport import RefusedError, UnreachableError, exchange

PATIENCE_SECONDS = 600
_ASK_EVERY_SECONDS = 1
_ROUTE = "/api/v1/login"


@dataclass(frozen=True)
class PendingLogin:
    """A token that waits for approval."""

    destination: ServerConfig
    token: str
    page: str
    code: str


def request_login(destination: ServerConfig, triage: bool = False) -> PendingLogin | None:
    """None if the server is open. Raises `ServerError` before anyone is sent to a browser in vain."""
    token = new_token()
    destination, digest = replace(destination, token=token), digest_of(token)
    if _answer(destination) is not None:
        return None
    machine = socket.gethostname()[:MAX_TOKEN_NAME] or "A terminal"
    query = urlencode({"digest": digest, "machine": machine} | ({"triage": "true"} if triage else {}))
    return PendingLogin(
        destination, token, f"{destination.url}/account/login?{query}", confirmation_code(digest)
    )


def await_approval(
    application: PendingLogin, pause: Callable[[float], None] = time.sleep
) -> tuple[str, bool]:
    """The name of the account that approved, and whether the token may triage."""
    destination = replace(application.destination, deadline=Deadline(PATIENCE_SECONDS))
    while destination.deadline.left > 0:
        with suppress(UnreachableError):
            if answer := _answer(destination):
                return str(answer.get("account")), answer.get("scope") == Scope.WRITE
        destination.deadline.pause(_ASK_EVERY_SECONDS, pause)
    raise InvalidError(f"Nobody approved the login in {PATIENCE_SECONDS // 60} minutes. Run it again.")


def revoke(destination: ServerConfig) -> None:
    try:
        exchange(destination, "DELETE", _ROUTE)
    except RefusedError as error:
        if error.status != 401:  # 401 means that it is already revoked
            raise


def _answer(destination: ServerConfig) -> dict[str, object] | None:
    try:
        answer = exchange(destination, "GET", _ROUTE, timeout=DEFAULT_SECONDS)
    except RefusedError as error:
        if error.status == 401:
            return None
        raise
    if not isinstance(answer, dict):
        raise RefusedError(f"{destination.url} did not answer as Flakeboard does. Check the address.")
    return answer
