"""One execution of the user's test command, and the reports that it gave."""

import contextlib
import os
import signal
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import psutil

from flakeboard.client.reports import Report, ReportWatch, read_here, runtime_of
from flakeboard.domain.errors import FlakeboardError
from flakeboard.domain.hazards.observations import RunRecord, parse_run_record
from flakeboard.domain.reading import Reading
from flakeboard.domain.runners import RUNNERS, started_by
from flakeboard.probe.reporting import facts, machine
from flakeboard.probe.reporting.config import SWITCH
from flakeboard.runner import doubts
from flakeboard.runner.injection import inject
from flakeboard.runner.process import Process
from flakeboard.runner.signals import relaying

# Directly, or as a shell in between reports them.
_CANCELLED = {code for number in (signal.SIGINT, signal.SIGTERM) for code in (-number, 128 + number)}


@dataclass(frozen=True)
class Plan:
    command: Sequence[str]
    report_patterns: Sequence[str] = ()
    observe: bool = True
    strip_repeats: bool = False
    gate: bool = False


@dataclass(frozen=True)
class Part:
    """What goes into one upload. A command such as tox gives one for each runtime."""

    reports: list[Report]
    reading: Reading
    parameters: dict[str, str]
    sessions: Sequence[RunRecord | None] = ()  # of pytest, where the probe wrote the reports


@dataclass
class Execution:
    code: int  # negative for a signal
    seed: str | None
    cancelled_by: int | None  # the signal, if somebody stopped the run
    parts: list[Part] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    doubt: str | None = None  # why failed tests may not be all that is wrong


@contextlib.contextmanager
def execute(plan: Plan, seed: str | None, stopped_by: Callable[[], int | None]) -> Iterator[Execution]:
    """Runs the command to its end. The probe's reports last until the block ends.

    What the command leaves running is left running, as it would be without us. `stopped_by` gives a signal
    that came before signals were being passed on.
    """
    watch = ReportWatch(plan.report_patterns)
    plugins = doubts.witness_plugin() if plan.gate else None
    environ = {**os.environ, SWITCH: "0"}
    if plan.gate:
        environ.update(pair for runner in RUNNERS for pair in runner.report_variables)
    with inject(environ, seed=seed, observe=plan.observe, plugins=plugins) as probe:
        started_at, meter = datetime.now(UTC), machine.LoadMeter(_cpu_seconds)
        with relaying() as relay:
            relay.ending = relay.ending or stopped_by()
            process = Process(plan.command, probe.env)
            relay.follow(process)
            code = process.wait() or 0
        when = facts.of_execution(started_at, meter.read())
        execution = Execution(code, seed, relay.ending or (signal.SIGINT if code == -signal.SIGINT else None))

        try:
            sessions = probe.reports(crashed=not execution.cancelled_by and code not in _CANCELLED)
            execution.parts += _from_probe(plan, sessions, {**when, **({"seed": seed} if seed else {})})
            fresh = watch.written()
            if plan.report_patterns and not fresh:
                execution.problems.append(_no_fresh_report(plan, watch.stale))
            execution.parts += _from_files(plan, fresh, execution.parts, when)
        except (FlakeboardError, OSError) as error:
            execution.problems.append(str(error))
        if not execution.parts and not execution.problems:
            execution.problems.append(
                "The command gave no report, so there is nothing to upload. For a runner other than pytest, "
                "or a pytest that PYTHONPATH does not reach (as in a container), have it write JUnit XML "
                "and pass --report GLOB."
                + "".join(
                    f" For {each.title}: {each.setup}." for each in started_by(plan.command) if each.setup
                )
            )
        execution.doubt = _doubt(plan, execution, environ, doubts.witnessed(probe.folder))
        yield execution


def _doubt(plan: Plan, execution: Execution, environ: Mapping[str, str], witnessed: set[str]) -> str | None:
    if execution.cancelled_by or execution.code < 0:
        return "a signal ended the run"
    if execution.problems:
        return "a report is missing or unreadable"
    sessions = [record for part in execution.parts for record in part.sessions]
    found = [doubts.doubt_about_sessions(sessions, witnessed)]
    if plan.gate:
        found += [doubts.doubt_about_reading(part.reading, environ, Path.cwd()) for part in execution.parts]
        found.append(doubts.doubt_about_command(plan.command, len(sessions), Path.cwd()))
    return next(filter(None, found), None)


def _from_probe(plan: Plan, sessions: Sequence[Path], parameters: Mapping[str, str]) -> Iterator[Part]:
    by_runtime: dict[str | None, list[tuple[Report, Reading]]] = defaultdict(list)
    for number, path in enumerate(sessions, start=1):
        report = (f"pytest-{number}.xml", path)
        reading = read_here([report], plan.strip_repeats)
        record = parse_run_record(reading.probe)
        by_runtime[record.runtime if record else None].append((report, reading))
    for runtime, read in by_runtime.items():
        reports = [report for report, _ in read]
        reading = read[0][1] if len(read) == 1 else read_here(reports, plan.strip_repeats)
        records = [parse_run_record(each.probe) for _, each in read]
        yield Part(reports, reading, {**facts.of_machine(runtime), **parameters}, records)


def _from_files(
    plan: Plan, reports: list[Report], from_probe: Sequence[Part], parameters: Mapping[str, str]
) -> list[Part]:
    # pytest's own report would count each test a second time.
    known = {test.key for part in from_probe for test in part.reading.tests}
    if known:
        keys = ({test.key for test in read_here([report], plan.strip_repeats).tests} for report in reports)
        reports = [report for report, its in zip(reports, keys, strict=True) if known.isdisjoint(its)]
    if not reports:
        return []
    where = facts.of_machine(runtime_of(reports))
    return [Part(reports, read_here(reports, plan.strip_repeats), {**where, **parameters})]


def _no_fresh_report(plan: Plan, stale: int) -> str:
    ignored = f" Ignored as stale: {stale:,} from before it started." if stale else ""
    return f"The command wrote no report that matches {' or '.join(plan.report_patterns)}.{ignored}"


def _cpu_seconds() -> tuple[float, float] | None:
    if os.name == "nt":  # Windows does not say how much of the time was our children's
        return None
    times = psutil.cpu_times()
    busy = times.user + times.nice + times.system
    return machine.cpu_seconds() or (busy, busy + times.idle)
