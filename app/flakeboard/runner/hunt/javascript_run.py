"""One execution of a JavaScript suite under the probe's steering, and what its journals say."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import click

from flakeboard.domain import runners
from flakeboard.domain.failures.parsing import message_of
from flakeboard.domain.hunts.recipe import Recipe
from flakeboard.domain.names import TestName
from flakeboard.domain.parsed_reports import Failure, Outcome
from flakeboard.runner.hunt.adapter import HuntJob
from flakeboard.runner.hunt.launcher import launch
from flakeboard.runner.injection import Injection, inject
from flakeboard.runner.javascript.attempts import JavaScriptAttempt, ReportedNames, attempts_of
from flakeboard.runner.javascript.journals import Event, Session
from flakeboard.runner.javascript.preloading import JavaScriptSteering

READ_SECONDS = 2.0  # between two readings of the journals while the command runs


@dataclass(frozen=True)
class Executed:
    test: str
    names: TestName
    outcome: Outcome
    seconds: float
    failure: str
    session: int  # a script may start several runners


@dataclass
class JournalSummary:
    attempts: list[Executed] = field(default_factory=list)  # in order of time
    unfinished: list[str] = field(default_factory=list)  # tests that have begun and not ended
    errors: list[str] = field(default_factory=list)  # of files and suites
    runners: list[str] = field(default_factory=list)
    is_watching: bool = False
    quiet_seconds: float = 0.0


@dataclass(frozen=True)
class JavaScriptExecution:
    journal: JournalSummary
    code: int | None  # None if it was stopped
    output: str
    seconds: float


def run_javascript(
    job: HuntJob,
    steering: JavaScriptSteering,
    recipe: Recipe,
    should_stop: Callable[[JournalSummary, float], bool],
    observe: Callable[[list[Path]], None] | None = None,
) -> JavaScriptExecution:
    """`should_stop` is told how long the command has run. `observe` is given the probe's reports."""
    # With an empty HOME, npm would look for an update of itself in every run.
    environ = {"npm_config_update_notifier": "false", **job.environ}
    with inject(environ, observe=observe is not None, javascript=steering) as probe:
        reader, began = _JournalReader(probe), time.monotonic()

        def is_stuck() -> bool:
            journal = reader.latest()
            job.user.waiting(sum(each.outcome is not Outcome.SKIPPED for each in journal.attempts))
            return journal.is_watching or should_stop(journal, time.monotonic() - began)

        command, _ = runners.without_caches(job.command, job.environ)
        ended = launch(command, probe.env, recipe, job.clock, is_stuck)
        seconds = time.monotonic() - began
        # What a stuck test does on being interrupted is no outcome of its own.
        journal = reader.journal if ended.code is None else _read(probe)
        if observe:
            observe(probe.reports())
    return JavaScriptExecution(journal, ended.code, ended.output, seconds)


class _JournalReader:
    def __init__(self, probe: Injection) -> None:
        self._probe = probe
        self._size = 0
        self._read_at = self._grew_at = time.monotonic()
        self.journal = JournalSummary()

    def latest(self) -> JournalSummary:
        """Reading takes longer the more tests have run, so the pause between two readings grows with it."""
        now = time.monotonic()
        if now - self._read_at >= READ_SECONDS:
            size = sum(path.stat().st_size for path in self._probe.folder.glob("reports/*/*.jsonl"))
            if size != self._size:
                self._size, self._grew_at, self.journal = size, now, _read(self._probe)
            self._read_at = now + 10 * (time.monotonic() - now)
            self.journal = replace(self.journal, quiet_seconds=now - self._grew_at)
        return self.journal


def _read(probe: Injection) -> JournalSummary:
    journal = JournalSummary()
    folders = sorted(probe.folder.glob("reports/*/"), key=lambda folder: folder.name.partition("-")[2])
    for place, session in enumerate(map(Session, folders)):
        journal.runners.append(session.runner)
        journal.attempts += _executed(attempts_of(session, ()), session.runner, place)
        journal.unfinished += (
            JavaScriptAttempt(span.begin, ReportedNames((), "", "")).full_name
            for span in session.unfinished()
        )
        journal.errors += (_message(error) for error in session.all("error") if "junit" in error)
        journal.is_watching |= bool(session.all("watching"))
    return journal


def _executed(attempts: Iterable[JavaScriptAttempt], runner: str, session: int) -> Iterable[Executed]:
    stable_name = runners.named([runner])[0].stable_name
    for attempt in attempts:
        yield Executed(
            attempt.full_name,
            TestName("", attempt.names.classname, stable_name(attempt.names.name)),
            Outcome[attempt.event["outcome"].upper()],
            attempt.event.get("seconds", 0.0),
            _message(attempt.event) if attempt.failed else "",
            session,
        )


def _message(event: Event) -> str:
    failure = event.get("failure") or {}
    parts = (click.unstyle(str(failure.get(name) or "")) for name in ("type", "message", "text", "output"))
    return message_of(Failure(*parts))
