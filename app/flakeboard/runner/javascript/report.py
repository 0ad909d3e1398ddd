"""Turns a JavaScript session's journals into the probe's JUnit report, and lists its gate blockers."""

import re
import socket
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from flakeboard.domain.report import SUITE_ERROR
from flakeboard.domain.runners import named
from flakeboard.probe.observer.report import attributes_text, case_element, ending, escaped_text
from flakeboard.probe.observer.startup import BLOCKER
from flakeboard.probe.observer.surroundings import Surroundings
from flakeboard.runner.javascript.attempts import (
    JavaScriptAttempt,
    ObservationCondenser,
    ReportedNames,
    attempts_of,
    names_of,
)
from flakeboard.runner.javascript.journals import Event, Session, key_of

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MOST_TEXT = 50_000  # characters of a failure or of output; the server keeps less

_Case = tuple[ReportedNames, bytes]


class SessionReport:
    def __init__(self, folder: Path, *, crashed: bool) -> None:
        """With `crashed`, a test that was running when its process died has failed."""
        self._folder = folder
        self._session = session = Session(folder)
        self._title = named([session.runner])[0].title
        self._code: int | None = session.first("exit").get("code")
        # What a runner lets pass is no failure here either.
        self._has_failed = crashed if self._code is None else self._code != 0 and crashed
        self._crashes = list(self._blamed())
        self._attempts = attempts_of(session, self._crashes)
        self._failed = [each for each in {key_of(a.event): a for a in self._attempts}.values() if each.failed]
        self._errors = session.all("error") if self._has_failed else []
        is_explained = self._errors or session.all("blocker") or any(each.failed for each in self._attempts)
        if self._has_failed and self._attempts and not is_explained:
            text = f"{self._title} failed, and no failed test explains it"
            self._errors = [{"what": "an error outside its tests", "failure": {"text": text}}]

    def write(self, surroundings: Surroundings | None, seed: str | None) -> None:
        """Beside the folder. Without `surroundings` it holds outcomes and order alone."""
        session, start = self._session, self._session.first("session")
        if session.all("watching"):
            self._folder.with_suffix(".watching").touch()
            return
        if not start:
            return
        observations = surroundings and ObservationCondenser(session, surroundings)
        suite = {
            "flakeboard": 1,
            "runner": session.runner,
            "timestamp": datetime.fromtimestamp(start["started"] / 1000, UTC).isoformat(),
            "seed": seed or session.first("seed").get("seed"),
        }
        run = {
            "complete": self._is_complete,
            "exit_status": self._code,
            "running": next((each.full_name for each in self._attempts if each.event in self._crashes), None),
            "runtime": f"node{start['node'].partition('.')[0]}",
            "unseen": sorted(self._gaps(surroundings, observations)),
        }
        opening = f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites><testsuite{attributes_text(suite)}>'
        with self._folder.with_suffix(".xml").open("wb") as file:
            file.write(opening.encode())
            file.writelines(_in_suites([*self._cases(observations), *map(self._error_case, self._errors)]))
            file.write(ending(run))
        if why := self._blocker():
            self._folder.with_suffix(BLOCKER).write_text(why, "utf-8")

    @property
    def _is_complete(self) -> bool:
        return bool(self._session.all("finish")) and not self._session.all("stopped")

    def _blamed(self) -> Iterator[Event]:
        """Failures for the tests that were running at a crash, unless the runner ended their worker."""
        session = self._session
        ended_workers = self._code is not None and not (session.all("finish") or session.all("error"))
        message = f"{self._title} ended abruptly while this test was running"
        for span in session.unfinished() if self._has_failed else ():
            if not ended_workers or span.begin["journal"] == session.first("session").get("journal"):
                yield {**span.begin, "outcome": "failed", "failure": {"message": message, "text": message}}

    def _blocker(self) -> str | None:
        title = self._title
        if self._code is None or self._crashes:
            return f"{title} ended abruptly"
        if not self._code:
            return None
        if self._errors:
            return f"{title} also had {self._errors[0]['what']}"
        if not self._is_complete:
            return f"{title} stopped before its last test"
        if any(attempt.event.get("failedTwice") for attempt in self._failed):
            return "a teardown or a later part of the test failed too"
        if self._session.first("finish")["failed"] > len(self._failed):
            return f"{title} counts more failed tests than the probe saw"
        return self._session.first("blocker").get("why")

    def _gaps(self, surroundings: Surroundings | None, observations: ObservationCondenser | None) -> set[str]:
        if not (surroundings and observations):
            return {"off"}
        executed = [each.event for each in self._attempts if each.event["outcome"] != "skipped"]
        spans = [self._session.spans.get(event.get("span", "")) for event in executed]
        found = {
            "git": observations.condenser.committed is None,
            "ports": surroundings.listening is None,
            "library": any(spans) and not observations.has_counts,
            "concurrent": any(span and span.end and span.end.get("overlaps") for span in spans),
            f"runner:{self._title}": any(event["event"] == "result" for event in executed),
        }
        return {code for code, holds in found.items() if holds} | {
            each["code"] for each in self._session.all("gap")
        }

    def _cases(self, observations: ObservationCondenser | None) -> Iterator[_Case]:
        workers: dict[str, int] = {}
        for attempt in self._attempts:
            event = attempt.event
            record, assertions = observations.of(attempt) if observations else (None, None)
            attributes = {
                "classname": attempt.names.classname,
                "name": attempt.names.name,
                "file": attempt.names.file,
                "source": attempt.source,
                "nodeid": attempt.full_name,
                "occurrence": attempt.occurrence if attempt.occurrence > 1 else None,
                "time": f"{event['seconds']:.6f}" if "seconds" in event else None,
                "retry": attempt.retry,
                "worker": workers.setdefault(event.get("worker") or event["journal"], len(workers)),
                "assertions": None if event["outcome"] == "skipped" else assertions,
            }
            yield attempt.names, case_element(attributes, _children(attempt, record, self._session))

    def _error_case(self, error: Event) -> _Case:
        names = names_of(error.get("junit"), self._session)
        attributes = {"classname": names.classname, "name": names.name or SUITE_ERROR, "file": names.file}
        return names, case_element(attributes, _failure("error", error, self._session))


def _children(attempt: JavaScriptAttempt, record: str | None, session: Session) -> str:
    if attempt.event["outcome"] == "skipped":
        return "<skipped/>"
    result = _failure("failure", attempt.event, session) if attempt.failed else ""
    return result + (f"<observed>{escaped_text(record)}</observed>" if record else "")


def _failure(tag: str, event: Event, session: Session) -> str:
    failure = event["failure"]
    kind, message, text = (_plain(failure.get(name)) for name in ("type", "message", "text"))
    output = _plain(event.get("output"))
    output += "".join(f"\n[[ATTACHMENT|{path}]]\n" for path in event.get("attachments", ()))
    attributes = attributes_text({"type": kind or None, "message": session.as_attribute(message) or None})
    captured = f"<system-out>{escaped_text(output)}</system-out>" if output else ""
    return f"<{tag}{attributes}>{escaped_text(text)}</{tag}>{captured}"


def _plain(value: object) -> str:
    text = _COLOUR.sub("", str(value or ""))
    return (
        text if len(text) <= _MOST_TEXT else f"{text[: _MOST_TEXT // 2]}\n[...]\n{text[-_MOST_TEXT // 2 :]}"
    )


def _in_suites(cases: list[_Case]) -> Iterator[bytes]:
    """Cases stay in order of execution, so a suite is opened again whenever its turn comes."""
    host = socket.gethostname()
    for (suites, variant), run in groupby(cases, lambda case: (case[0].suites, case[0].variant)):
        hostname = host if variant is None else variant  # where Playwright's own report has the project
        for name in suites:
            yield f"\n<testsuite{attributes_text({'name': name, 'hostname': hostname})}>".encode()
        yield from (element for _, element in run)
        yield b"</testsuite>" * len(suites)
