"""A small, real reverse proxy on loopback, which serves Flakeboard under a sub-path."""

import http.client
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.support.servers import serving

SUB_PATH = "/tools/flakeboard"
_ITS_OWN = ("host", "connection", "transfer-encoding", "content-length", "date", "x-forwarded-for")


class _Handler(BaseHTTPRequestHandler):
    def relay(self):
        proxy = self.server
        proxy.seen.append((self.path, self.headers.get("Referer", "")))
        if not (self.path.partition("?")[0] + "/").startswith(SUB_PATH + "/"):
            self.send_error(404)
            return
        path = "/" + self.path.removeprefix(SUB_PATH).removeprefix("/") if proxy.strips else self.path
        headers = {name: value for name, value in self.headers.items() if name.lower() not in _ITS_OWN}
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with closing(http.client.HTTPConnection(proxy.upstream)) as upstream:
            upstream.request(self.command, path, body, headers | {"X-Forwarded-For": self.client_address[0]})
            answer = upstream.getresponse()
            content = answer.read()
        self.send_response(answer.status)
        for name, value in answer.getheaders():
            if name.lower() not in _ITS_OWN:
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = relay  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def serving_behind_a_proxy(folder, database_url, *, strips=True):
    """Yields the proxy, with `.url`, `.set_up_link`, the server's `.log`, and `.seen` paths and referrers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False) as proxy:
        proxy.request_queue_size = 64
        proxy.server_bind()
        proxy.server_activate()
        proxy.url = f"http://127.0.0.1:{proxy.server_port}{SUB_PATH}"
        proxy.strips, proxy.seen = strips, []
        with serving(
            folder,
            FLAKEBOARD_DATABASE_URL=database_url,
            FLAKEBOARD_PUBLIC_URL=proxy.url,
            FLAKEBOARD_TRUSTED_PROXIES="127.0.0.1",
            FLAKEBOARD_LOG_LEVEL="debug",
        ) as server:
            proxy.upstream, proxy.log = urlsplit(server.url).netloc, server.log
            proxy.set_up_link = next(line for line in server.process.stdout if "/setup?" in line).split()[-1]
            threading.Thread(target=proxy.serve_forever, args=[0.02]).start()
            try:
                yield proxy
            finally:
                proxy.shutdown()
