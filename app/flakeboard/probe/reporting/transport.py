"""One HTTP exchange with a Flakeboard server, and what each way of failing means."""

from __future__ import annotations

import contextlib
import http.client
import ipaddress
import json
import math
import time
import urllib.request
from collections.abc import Mapping, Sequence
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlencode, urlsplit

from .config import ServerConfig

CONNECT_SECONDS = 5.0
_LONGEST_ANSWER = 50_000_000
_LONGEST_DETAIL = 2000
_TRY_LATER = (408, 425, 429)
_UNTRUSTED = " If its certificate is your own, set SSL_CERT_FILE to that of its authority."
_TOO_LARGE = "Raise the limit of the proxy in front of it, such as nginx's client_max_body_size."


class ServerError(Exception):
    """The request did not succeed. `status` is None if no answer came."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class RefusedError(ServerError):
    """The server said no, and would say so again."""


class InvalidRequestError(RefusedError):
    """What was sent is at fault, so no other token or address would help."""


class UnreachableError(ServerError):
    """No usable answer came. The same request may succeed later."""

    def __init__(self, message: str, status: int | None = None, retry_after: float | None = None) -> None:
        super().__init__(message, status)
        self.retry_after = retry_after


def exchange(
    destination: ServerConfig,
    method: str,
    path: str,
    query: Mapping[str, str | Sequence[str]] | None = None,
    body: bytes | None = None,
    content_type: str = "application/json",
    timeout: float = math.inf,
    silence: float = math.inf,
) -> Any:
    """Returns the answer's JSON, or None if it has no body.

    It ends at the destination's deadline, after `timeout` seconds, or once nothing has moved for `silence`.
    """
    address = destination.url + path + ("?" + urlencode(query, doseq=True, errors="replace") if query else "")
    headers = {"Accept": "application/json", "Content-Type": content_type, "User-Agent": "flakeboard"}
    if destination.token:
        headers["Authorization"] = f"Bearer {destination.token}"
    request = urllib.request.Request(address, body, headers, method=method)
    # A request that was given up on closes its socket a little later.
    silence = min(silence, min(timeout, destination.deadline.left) + 1)

    def ask() -> tuple[http.client.HTTPResponse, bytes]:
        with opener(destination.url).open(request, timeout=silence) as response:
            return response, response.read(_LONGEST_ANSWER)

    try:
        response, content = destination.deadline.wait_for(ask, timeout)
    except (OSError, http.client.HTTPException, ValueError) as error:
        cause = getattr(error, "reason", error)
        why = str(getattr(cause, "strerror", None) or cause)[:_LONGEST_DETAIL]
        remedy = _UNTRUSTED if getattr(cause, "verify_code", None) else ""
        raise UnreachableError(f"{destination.url} cannot be reached ({why}).{remedy}") from error
    return _understood(destination.url, response, content)


def _understood(url: str, response: http.client.HTTPResponse, content: bytes) -> Any:
    status = response.status
    try:
        answer = json.loads(content)
    except (ValueError, RecursionError):
        answer = None
    if status < 300:
        if content and answer is None:
            # A sign-in page of a hotel's network answers like this.
            raise UnreachableError(f"{url} answered, but not as Flakeboard does. Check the address.", status)
        return answer
    if status < 400:
        target = response.headers.get("Location", "another address").partition("?")[0]
        raise RefusedError(f"{url} redirects to {target}. Set the server's own address.", status)
    detail = answer.get("detail") if isinstance(answer, dict) else None
    detail = str(detail)[:_LONGEST_DETAIL] if detail else None
    plain = f"{url} answered {status} {response.reason}"
    if status >= 500 or status in _TRY_LATER:
        wait = seconds_until(response.headers.get("Retry-After", ""))
        raise UnreachableError(f"{plain}: {detail}" if detail else f"{plain}.", status, wait)
    remedy = _TOO_LARGE if status == 413 else "Check the address."
    # A 400 with no detail is not Flakeboard's: a proxy answers so to plain HTTP on its secure port.
    is_invalid = status == 413 or (status in (400, 422) and detail)
    raise (InvalidRequestError if is_invalid else RefusedError)(detail or f"{plain}. {remedy}", status)


def seconds_until(retry_after: str) -> float | None:
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except (TypeError, ValueError, OverflowError):
        return None


def opener(url: str) -> urllib.request.OpenerDirector:
    """Follows no redirect, which could carry the token elsewhere, and raises for no status."""
    director = urllib.request.OpenerDirector()
    director.add_handler(_Handler())
    director.add_handler(urllib.request.UnknownHandler())  # refuses a kind of proxy that urllib lacks
    if not _is_loopback(urlsplit(url).hostname or ""):
        director.add_handler(urllib.request.ProxyHandler())
    return director


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class _Connection(http.client.HTTPConnection):
    def connect(self) -> None:
        """A server that is out of reach is given up on much sooner than one that is working."""
        patience = self.timeout
        self.timeout = min(CONNECT_SECONDS, patience or CONNECT_SECONDS)
        super().connect()
        self.sock.settimeout(patience)

    def send(self, data: Any) -> None:
        if self.sock is None:
            self.connect()
        # A server that refuses an upload part-way hangs up, but its answer is still there to be read.
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            # In pieces, because a socket's time-out covers the whole of one call.
            for start in range(0, len(data), 1 << 16):
                super().send(data[start : start + (1 << 16)])


class _Handler(urllib.request.AbstractHTTPHandler):
    http_request = https_request = urllib.request.AbstractHTTPHandler.do_request_

    def http_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(_Connection, request)

    def https_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        # Defined here because a Python built without ssl has no HTTPSConnection.
        class Secure(_Connection, http.client.HTTPSConnection):
            pass

        return self.do_open(Secure, request)
