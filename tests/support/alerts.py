"""A project that is running now, by a clock that tests move, and a receiver of its alerts on loopback."""

import json
import queue
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from flakeboard.domain.alerts.alert import Topic
from flakeboard.domain.alerts.destinations import BURST_PAUSE
from flakeboard.services.alerts.sender import warn_of_expiries
from flakeboard.services.alerts.sending import due_destinations, send_next
from tests.support.reports import report

ALERTS = [topic for topic in Topic if topic is not Topic.DIGEST]


@dataclass
class Message:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Inbox(ThreadingHTTPServer):
    """`answers` holds (status, headers, body) for the next messages; after those, each is accepted."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers = []
        self.arrivals = queue.Queue()
        self.answering = threading.Event()  # cleared, it keeps senders waiting
        self.answering.set()

    def take(self):
        return [self.arrivals.get() for _ in range(self.arrivals.qsize())]

    def handle_error(self, *_):
        """A sender that gives up hangs up."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, headers, said = self.server.answers.pop(0) if self.server.answers else (200, {}, b"ok")
        self.server.arrivals.put(Message(self.path, dict(self.headers), body))
        self.server.answering.wait()
        self.send_response(status)
        for name, value in {"Content-Length": len(said), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(said)

    def log_message(self, *_):
        pass


@contextmanager
def open_inbox(tls=None):
    with Inbox() as inbox:
        if tls:
            inbox.socket = tls.wrap_socket(inbox.socket, server_side=True)
        thread = threading.Thread(target=inbox.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield inbox
        finally:
            inbox.answering.set()
            inbox.shutdown()
            thread.join()


class Shop:
    def __init__(self, backend, api, inbox):
        self.backend, self.api, self.inbox = backend, api, inbox
        self.now = datetime(2026, 3, 3, 9, tzinfo=UTC)  # a Tuesday
        backend.now = lambda: self.now

    def wait(self, **span):
        self.now += timedelta(**span)

    def run(self, outcomes, age=timedelta(0), module="shop", **parameters):
        """Stores a run, and waits for its analysis."""
        self.wait(seconds=10)
        body = report({"test_steady": "pass"} | outcomes, f"tests.test_{module}", f"{module} is not ready")
        self.api.run(body, **{"started_at": (self.now - age).isoformat()} | parameters)
        return self.api.tests()

    def add(self, path="/hook", **fields):
        form = {"name": "CI", "format": "webhook", "url": self.inbox.url + path, "topics": ALERTS}
        return self.post("", **form | fields)

    def post(self, path, **form):
        return self.api.client.post(f"{self.api.pages}/alerts{path}", data=form)

    def page(self, path="/1"):
        return self.api.client.get(f"{self.api.pages}/alerts{path}").text

    def send(self):
        """One round of the sender. Returns what arrived."""
        warn_of_expiries(self.backend)
        for project, destination in due_destinations(self.backend):
            send_next(self.backend, project, destination.id)
        return self.inbox.take()

    def messages(self):
        warn_of_expiries(self.backend)
        self.now += BURST_PAUSE
        return self.send()

    def alerts(self):
        listed = (alert for message in self.messages() for alert in message.json["data"]["alerts"])
        return [(alert["type"], alert["title"]) for alert in listed]
