"""Makes a request look as it did before a reverse proxy passed it on."""

from ipaddress import IPv6Address, ip_address
from urllib.parse import urlsplit

from fastapi import Request
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import Scope

from flakeboard.settings import Settings

_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_remote_request(request: Request) -> bool:
    """Whether it came by a proxy or a foreign host name (DNS rebinding), which an open server refuses."""
    try:
        host = urlsplit("//" + request.headers.get("host", "")).hostname or ""
    except ValueError:
        return True
    return not is_loopback(host) or any(header in request.headers for header in _PROXY_HEADERS)


def is_from_trusted_proxy(scope: Scope, settings: Settings) -> bool:
    return bool(scope.get("client")) and _is_trusted(scope["client"][0], settings)


def sub_path(settings: Settings) -> str:
    return urlsplit(settings.public_url or "").path


def add_root_path(scope: Scope, root: str) -> None:
    """Adds the sub-path if the request lacks it, as after some proxies and in health checks."""
    scope["root_path"] = root
    if not (scope["path"] + "/").startswith(root + "/"):
        scope["path"] = root + scope["path"]


def restore_address(scope: Scope, settings: Settings, *, trusted: bool) -> None:
    """Restore the client, scheme and host. Forwarding headers count only if their sender is `trusted`."""
    scheme, host = "", ""
    if trusted:
        headers = Headers(scope=scope)
        scope["client"] = (_client(_listed(headers, "x-forwarded-for"), scope["client"][0], settings), 0)
        scheme, host = (next(iter(_listed(headers, f"x-forwarded-{part}")), "") for part in ("proto", "host"))
    if settings.public_url:
        scheme, host = urlsplit(settings.public_url)[:2]
    if scheme in ("http", "https"):
        scope["scheme"] = scheme
    if host:
        MutableHeaders(scope=scope)["host"] = host


def _client(hops: list[str], peer: str, settings: Settings) -> str:
    """The nearest hop that is not our own proxy. Earlier entries could be forged by it."""
    for hop in reversed(hops):
        try:
            peer = str(ip_address(_without_port(hop)))
        except ValueError:
            break
        if not _is_trusted(peer, settings):
            break
    return peer


def _without_port(hop: str) -> str:
    if hop.startswith("["):
        return hop[1:].partition("]")[0]
    return hop.partition(":")[0] if hop.count(":") == 1 else hop.partition("%")[0]


def _listed(headers: Headers, name: str) -> list[str]:
    return [part.strip() for line in headers.getlist(name) for part in line.split(",")]


def _is_trusted(address: str, settings: Settings) -> bool:
    try:
        parsed = ip_address(address)
    except ValueError:
        return False
    if isinstance(parsed, IPv6Address) and parsed.ipv4_mapped:
        parsed = parsed.ipv4_mapped
    return any(parsed in network for network in settings.trusted_proxies)
