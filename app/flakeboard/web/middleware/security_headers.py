"""The headers that every answer carries, a crash's included."""

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_ALWAYS = {
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class SecurityHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_ALWAYS)
                headers.setdefault("Content-Security-Policy", _POLICY)  # an attachment brings its sandbox
                # A one-time link must not reach a proxy's log again with each style sheet of its page.
                holds_code = b"code=" in scope["query_string"]
                headers["Referrer-Policy"] = "strict-origin" if holds_code else "same-origin"
                if not scope["path"].startswith(scope.get("root_path", "") + "/static/"):
                    headers.setdefault(
                        "Cache-Control", "no-store"
                    )  # no shared cache, and no page via Back after sign-out
            await send(message)

        await self.app(scope, receive, send_with_headers)
