"""Serves the application in this process."""

import gc
import socket
from ipaddress import ip_address
from urllib.parse import urlsplit

import uvicorn

from flakeboard.domain.errors import InvalidError
from flakeboard.services.access.accounts import awaits_set_up, new_set_up_code
from flakeboard.services.alerts.sender import alerting_in_background
from flakeboard.services.analysis.scheduler import running_workers
from flakeboard.services.backend import Backend
from flakeboard.services.removal import retention_in_background
from flakeboard.settings import Settings
from flakeboard.web.app import create_app
from flakeboard.web.auth import AuthMode
from flakeboard.web.middleware.proxies import is_loopback

GRACE_SECONDS = 20  # for requests under way when the server is told to stop


def listen(host: str, port: int) -> socket.socket:
    """Take the address first, so that a port in use is found before any slow work. Port 0 is any free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InvalidError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Choose another with --port."
        ) from None
    # Inherited by each connection; without it an answer's second packet waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    """One that a browser on this machine can open."""
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = "::1" if ":" in host else "127.0.0.1"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_exposed(settings: Settings, bound_to: str) -> bool:
    """A proxy need not say that it is one, so a setting that speaks of one counts as well."""
    public_host = urlsplit(settings.public_url or "//localhost").hostname or ""
    return not is_loopback(bound_to) or not is_loopback(public_host) or bool(settings.trusted_proxies)


def set_up_link(backend: Backend, listener: socket.socket) -> str | None:
    """A new one, if the server needs credentials and has no admin to hand them out."""
    auth_mode = AuthMode(backend, exposed=is_exposed(backend.settings, listener.getsockname()[0]))
    if not (auth_mode.is_closed() and awaits_set_up(backend)):
        return None
    return f"{backend.settings.public_url or address_of(listener)}/setup?code={new_set_up_code(backend)}"


def serve(backend: Backend, listener: socket.socket) -> None:
    config = uvicorn.Config(
        create_app(backend, exposed=is_exposed(backend.settings, listener.getsockname()[0])),
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    gc.freeze()  # imported modules are never freed, so the collector can skip them
    with running_workers(backend), alerting_in_background(backend), retention_in_background(backend):
        uvicorn.Server(config).run(sockets=[listener])
