"""The server's one way out. It follows no redirect, and never logs or repeats an address."""

import logging
import re
import socket
import ssl
from collections.abc import Mapping
from contextlib import aclosing, suppress
from http.client import responses
from ipaddress import ip_address
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import anyio
import httpx2

from flakeboard import __version__
from flakeboard.domain.alerts.addresses import PRIVATE, check_url, is_public
from flakeboard.domain.alerts.destinations import SendResult
from flakeboard.domain.errors import InvalidError

_UNUSABLE = "HTTPS_PROXY on the server is not an address such as http://proxy.example.com:3128."

DEADLINE_SECONDS = 15.0  # for everything, so that an answer that drips is cut off too
CONNECT_SECONDS = 5.0  # for each of a name's addresses
KNOWN_TO_BE_PUBLIC = ("hooks.slack.com",)  # behind a proxy, a server often cannot look outside names up
_ERROR_CODE = re.compile(rb"[a-z_]{1,60}")  # Slack explains itself with one, such as `no_service`
_LONGEST_ANSWER = 100


def proxy_for(url: httpx2.URL) -> httpx2.Proxy | None:
    """Only for `https`: plain `http` is allowed only with private destinations, which are near."""
    named = getproxies_environment().get("https")
    if not named or url.scheme != "https" or proxy_bypass_environment(url.netloc.decode()):
        return None
    try:
        address = httpx2.URL(named if "://" in named else f"http://{named}")
    except httpx2.InvalidURL:
        raise InvalidError(_UNUSABLE) from None  # without its text, which may hold a password
    if address.scheme not in ("http", "https") or not address.host:
        raise InvalidError(_UNUSABLE)
    return httpx2.Proxy(address)


# At debug level it logs hosts and the headers of answers.
logging.getLogger("httpcore2").setLevel(logging.INFO)


def post(
    url: str,
    body: bytes,
    headers: Mapping[str, str],
    *,
    allow_private: bool,
    seconds: float = DEADLINE_SECONDS,
) -> SendResult:
    """Call it on a thread with no event loop."""

    async def in_time() -> SendResult:
        with anyio.fail_after(seconds):
            return await _post(httpx2.URL(url), body, headers, allow_private)

    try:
        check_url(url, allow_private=allow_private)
        return anyio.run(in_time)
    except InvalidError as refusal:
        return SendResult(f"Not sent. {refusal}")
    except (TimeoutError, httpx2.TimeoutException):
        return SendResult("No answer came in time.")
    except (socket.gaierror, UnicodeError, httpx2.InvalidURL):
        return SendResult("Its host name could not be looked up.")
    except (httpx2.HTTPError, OSError) as error:
        if _is_about_tls(error):
            return SendResult("No secure connection could be made. Check its certificate.")
        return SendResult("The connection was refused or broke off.")


async def _post(url: httpx2.URL, body: bytes, headers: Mapping[str, str], allow_private: bool) -> SendResult:
    host = url.raw_host.decode()
    own = {"Host": url.netloc.decode(), "User-Agent": f"flakeboard/{__version__}"}

    async def send(transport: httpx2.AsyncHTTPTransport, to: str) -> SendResult:
        request = httpx2.Request(
            "POST",
            url.copy_with(host=to),
            headers={**headers, **own, "Content-Type": "application/json"},
            content=body,
            extensions={"sni_hostname": host, "timeout": {"connect": CONNECT_SECONDS}},
        )
        return await _answer(await transport.handle_async_request(request), url)

    proxy = proxy_for(url)
    # A bare transport: a client would log the URL.
    async with httpx2.AsyncHTTPTransport(proxy=proxy) as transport:
        if proxy:
            # By name, which is what proxies allow by. If its look-up leads elsewhere, TLS fails.
            if not allow_private and host not in KNOWN_TO_BE_PUBLIC:
                await _check_before_proxy(host)
            try:
                return await send(transport, host)
            except httpx2.ProxyError as error:
                return SendResult(f"The proxy in HTTPS_PROXY answered {str(error)[:3]}.")
            except httpx2.ConnectError as error:
                if _is_about_tls(error):
                    raise
                return SendResult("The proxy in HTTPS_PROXY could not be reached.")
        # To the very addresses that were checked: a second look-up could be answered differently.
        *others, last = await _addresses(host, allow_private=allow_private)
        for address in others:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return await send(transport, address)
        return await send(transport, last)


async def _addresses(host: str, *, allow_private: bool) -> list[str]:
    found = await anyio.to_thread.run_sync(
        socket.getaddrinfo, host, None, 0, socket.SOCK_STREAM, abandon_on_cancel=True
    )
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not allow_private and not all(is_public(ip_address(address)) for address in addresses):
        raise InvalidError(PRIVATE)
    return addresses


async def _check_before_proxy(host: str) -> None:
    try:
        await _addresses(host, allow_private=False)
    except socket.gaierror:
        raise InvalidError(
            "This server cannot look its host name up, and so cannot tell that it is public. To leave that "
            "to the proxy, set FLAKEBOARD_ALLOW_PRIVATE_DESTINATIONS=true on the server."
        ) from None


async def _answer(response: httpx2.Response, url: httpx2.URL) -> SendResult:
    status = response.status_code
    result = f"{status} {responses.get(status, '')}".strip()
    code = None
    async with aclosing(response):
        if 300 <= status < 400:
            result += ". Redirects are not followed: give the final address."
        elif status >= 400 and (code := await _error_code(response)) and code not in str(url):
            result += f": {code}"
    return SendResult(result, status, response.headers.get("Retry-After"), code)


async def _error_code(response: httpx2.Response) -> str | None:
    said = b""
    with anyio.move_on_after(1), suppress(httpx2.HTTPError):
        async for chunk in response.aiter_raw():
            said += chunk
            if len(said) > _LONGEST_ANSWER:
                break
    return said.decode() if _ERROR_CODE.fullmatch(said) else None


def _is_about_tls(error: BaseException | None) -> bool:
    return error is not None and (
        isinstance(error, ssl.SSLError) or _is_about_tls(error.__cause__ or error.__context__)
    )
