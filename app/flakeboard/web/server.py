"""Serves the application in this process."""

import socket

import uvicorn

from flakeboard.domain.errors import InvalidError
from flakeboard.services.analyst import analysing_in_background
from flakeboard.services.backend import Backend
from flakeboard.web.app import create_app
from flakeboard.web.security import is_loopback

GRACE_SECONDS = 20  # for requests under way when the server is told to stop


def listen(host: str, port: int) -> socket.socket:
    """Take the address first, so that a port in use is found before any slow work. Port 0 is any free one."""
    if not is_loopback(host):
        raise InvalidError(
            f"Flakeboard has no accounts, so anyone who could reach {host} could change its data. "
            "Serve on 127.0.0.1, and reach it from elsewhere through an SSH tunnel."
        )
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
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(backend: Backend, listener: socket.socket) -> None:
    config = uvicorn.Config(
        create_app(backend),
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    with analysing_in_background(backend):
        uvicorn.Server(config).run(sockets=[listener])
