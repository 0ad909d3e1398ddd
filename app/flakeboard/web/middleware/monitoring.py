"""Counts and logs each request."""

import logging
import time
from http import HTTPMethod

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from flakeboard.services.monitoring import Metrics

_POLLED = ("/healthz", "/metrics")

log = logging.getLogger(__name__)


class Monitoring:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app = app
        self.metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        began, status = time.perf_counter(), 500

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, send_and_note)
        finally:
            self._record(scope, status, time.perf_counter() - began)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # Labels come from a fixed set, or a stranger could grow the metrics without end.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        self.metrics.requests.labels(method, route, status).inc()
        self.metrics.request_seconds.labels(route).observe(seconds)
        caller = scope.get("state", {}).get("caller")
        # Never the query or a header: one-time links, cookies and tokens travel there.
        fields = {
            "method": method,
            "path": scope["path"][:300],
            "status": status,
            "ms": round(seconds * 1000),
        }
        level = logging.DEBUG if route in _POLLED and status == 200 else logging.INFO
        log.log(level, "Answered a request.", extra=fields | {"actor": caller and caller.actor})
