"""One execution of the user's test command, and the reports that it gave."""

import contextlib
import os
import signal
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

import psutil

from flakeboard.client.gate import Blocker
from flakeboard.client.reports import Report, ReportWatch, read_here, runtime_of
from flakeboard.domain.cached import drop_cached
from flakeboard.domain.errors import FlakeboardError
from flakeboard.domain.hazards.observations import RunRecord, parse_run_record
from flakeboard.domain.parsed_reports import Outcome, ParsedReports
from flakeboard.domain.runners import RUNNERS, cache_advice, started_by, without_caches
from flakeboard.probe.observer.startup import BLOCKER, EXCUSED, QUESTION, REFUSED
from flakeboard.probe.reporting import facts, machine
from flakeboard.probe.reporting.config import SWITCH
from flakeboard.runner import blockers
from flakeboard.runner.injection import Injection, inject
from flakeboard.runner.javascript.preloading import JavaScriptSteering
from flakeboard.runner.process import Process
from flakeboard.runner.scripts import steps_of
from flakeboard.runner.signals import relaying
from flakeboard.runner.steps import CONTAINERS, CommandStep

# Directly, or as a shell in between reports them.
_CANCELLED = {code for number in (signal.SIGINT, signal.SIGTERM) for code in (-number, 128 + number)}
_POLL_SECONDS = 0.05  # for a session's question


@dataclass(frozen=True)
class ExecutionPlan:
    command: Sequence[str]
    report_patterns: Sequence[str] = ()
    observe: bool = True
    strip_repeats: bool = False
    gate: bool = False
    repeated: bool = False  # so no cache may answer for the tests


@dataclass(eq=False)
class UploadPart:
    """What goes into one upload. A command such as tox gives one for each runtime."""

    reports: list[Report]
    parsed: ParsedReports
    parameters: dict[str, str]
    sessions: Sequence[RunRecord | None] = ()  # where the probe wrote the reports
    excused: bool = False  # its session ended as if these failures had passed

    @property
    def has_failures(self) -> bool:
        return Outcome.FAILED in self.parsed.outcome


class ExecutionHooks(Protocol):
    @property
    def stopped_by(self) -> int | None:
        """A signal that came before signals were being passed on."""

    def excuses(self, session: UploadPart) -> bool:
        """Uploads a session that has run its last test, and says whether every failure is excused."""

    def stop(self, number: int) -> None:
        """For a signal that comes during `excuses`."""


@dataclass
class CommandExecution:
    code: int  # negative for a signal
    seed: str | None
    cancelled_by: int | None  # the signal, if somebody stopped the run
    parts: list[UploadPart] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    blocker: Blocker | None = None


@contextlib.contextmanager
def execute(plan: ExecutionPlan, seed: str | None, caller: ExecutionHooks) -> Iterator[CommandExecution]:
    """Runs the command to its end. The probe's reports last until the block ends.

    What the command leaves running is left running, as it would be without us.
    """
    watch = ReportWatch(plan.report_patterns)
    environ = {**os.environ, SWITCH: "0"}
    if plan.gate:
        environ.update(pair for runner in RUNNERS for pair in runner.report_variables)
    command = plan.command
    if plan.repeated:
        command, variables = without_caches(command, environ)
        environ |= variables
    # No Node would start in a container that is handed NODE_OPTIONS without the file that it names.
    last = steps_of(command, Path.cwd())[-1]
    javascript = JavaScriptSteering() if CONTAINERS.isdisjoint(last.wrappers) else None
    with inject(environ, seed=seed, observe=plan.observe, gate=plan.gate, javascript=javascript) as probe:
        started_at, meter = datetime.now(UTC), machine.LoadMeter(_cpu_seconds)
        shuffled = {"seed": seed} if seed else {}
        asked: dict[Path, UploadPart] = {}
        with relaying() as relay:
            relay.ending = relay.ending or caller.stopped_by
            process = Process(command, probe.env)
            relay.follow(process)
            while (code := process.wait(_POLL_SECONDS if plan.gate else None)) is None:
                for question in sorted(probe.folder.glob(f"reports/*{QUESTION}")):
                    so_far = facts.of_execution(started_at, meter.read(process.cpu_seconds()))
                    relay.on_ending = caller.stop
                    if not relay.ending and _may_be_excused(question, probe, watch):
                        asked |= _answer(question, plan, so_far | shuffled, caller)
                    relay.on_ending = None
                    with contextlib.suppress(OSError):  # it is gone if it was excused
                        question.rename(question.with_suffix(REFUSED))
        when = facts.of_execution(started_at, meter.read())
        cancelled_by = relay.ending or (signal.SIGINT if code == -signal.SIGINT else None)
        execution = CommandExecution(code, seed, cancelled_by, list(asked.values()))

        try:
            sessions = probe.reports(crashed=not cancelled_by and code not in _CANCELLED)
            fresh = watch.written()
            waiting = [each for each in sessions if not (each in asked or _is_named_otherwise(each, fresh))]
            execution.parts += _from_probe(plan, waiting, when | shuffled)
            up_to_date = _up_to_date(plan, watch, when) if code == 0 else []
            if plan.report_patterns and not fresh and not up_to_date:
                execution.problems.append(_no_fresh_report(plan, watch.stale))
            execution.parts += _from_files(plan, fresh, execution.parts, when) + up_to_date
        except (FlakeboardError, OSError) as error:
            execution.problems.append(str(error))
        if any(probe.folder.glob("reports/*.watching")):
            execution.problems.append("Runs in watch mode are not recorded: each tests other code.")
        if not execution.parts and not execution.problems:
            execution.problems.append(
                "The command gave no report, so there is nothing to upload. For a runner other than pytest, "
                "node:test, Jest, Vitest and Playwright, or one that the environment does not reach (as in a "
                "container), have it write JUnit XML and pass --report GLOB."
                + "".join(
                    f" For {each.title}: {each.setup}." for each in started_by(plan.command) if each.setup
                )
            )
        execution.blocker = _blocker(plan, execution, environ, probe.folder)
        yield execution


def _may_be_excused(question: Path, probe: Injection, watch: ReportWatch) -> bool:
    """Writes a JavaScript session's report and checks it for blockers, which the runner cannot do itself."""
    with contextlib.suppress(FlakeboardError, OSError):
        probe.write_report(question.with_suffix(""), crashed=True)
        is_blocked = question.with_suffix(BLOCKER).exists()
        return not (is_blocked or _is_named_otherwise(question.with_suffix(".xml"), watch.written()))
    return False


def _is_named_otherwise(session: Path, given: Sequence[Report]) -> bool:
    """Whether `--report` has a JavaScript session's tests under other names, which their history is under."""
    if not given or not session.with_suffix("").is_dir():
        return False

    def keys(reports: Sequence[Report]) -> set[str]:
        return {
            test.key
            for test in read_here(reports, strip_repeats=False).tests
            if not test.names.is_collection_error
        }

    with contextlib.suppress(FlakeboardError):
        own, each = keys([(session.name, session)]), [keys([report]) for report in given]
        every = set[str]().union(*each)
        return bool(own) and own.isdisjoint(every) and len(own) in map(len, [every, *each])
    return False


def _answer(
    question: Path, plan: ExecutionPlan, parameters: Mapping[str, str], caller: ExecutionHooks
) -> dict[Path, UploadPart]:
    """Returns the session's report if it has been uploaded. See probe/observer/excuser.py."""
    report, uploaded = question.with_suffix(".xml"), {}
    with contextlib.suppress(FlakeboardError, OSError):  # it is read again at the end, and reported then
        (part,) = _from_probe(plan, [report], parameters)
        if part.parsed.outcome.count(Outcome.FAILED) >= int(question.read_bytes()):
            uploaded[report] = part
            if caller.excuses(part):
                question.rename(report.with_suffix(EXCUSED))
                part.excused = True
    return uploaded


def _blocker(
    plan: ExecutionPlan, execution: CommandExecution, environ: Mapping[str, str], probe: Path
) -> Blocker | None:
    if execution.cancelled_by or execution.code < 0:
        return Blocker("a signal ended the run")
    if noted := sorted(probe.glob(f"reports/*{BLOCKER}")):
        return Blocker(noted[0].read_text(encoding="utf-8"), even_if_green=True)
    for part in execution.parts:
        if why := blockers.of_sessions(part.sessions):
            return Blocker(why, even_if_green=part.has_failures)
    if execution.problems:
        return Blocker("a report is missing or unreadable")
    files = next((part for part in execution.parts if not part.sessions and part.has_failures), None)
    if not (plan.gate and files):
        return None
    steps = steps_of(plan.command, Path.cwd())
    found = blockers.of_command(
        steps, files.parsed.producers, probed=any(part.sessions for part in execution.parts)
    )
    why = _left_out(files.parsed, steps[-1], environ)
    return found or (Blocker(why) if why else None)


def _left_out(parsed: ParsedReports, runner: CommandStep, environ: Mapping[str, str]) -> str | None:
    unwatched = blockers.of_settings(parsed.producers, runner.folder, runner.words)
    return unwatched or blockers.of_report(parsed, environ, runner.folder)


def _from_probe(
    plan: ExecutionPlan, sessions: Sequence[Path], parameters: Mapping[str, str]
) -> Iterator[UploadPart]:
    by_runtime: dict[str | None, list[tuple[Report, ParsedReports]]] = defaultdict(list)
    for number, path in enumerate(sessions, start=1):
        report = (f"{path.name.partition('-')[0]}-{number}.xml", path)
        parsed = read_here([report], plan.strip_repeats)
        record = parse_run_record(parsed.probe)
        by_runtime[record.runtime if record else None].append((report, parsed))
    for runtime, read in by_runtime.items():
        reports = [report for report, _ in read]
        parsed = read[0][1] if len(read) == 1 else read_here(reports, plan.strip_repeats)
        records = [parse_run_record(each.probe) for _, each in read]
        yield UploadPart(reports, parsed, {**facts.of_machine(runtime), **parameters}, records)


def _from_files(
    plan: ExecutionPlan,
    reports: list[Report],
    from_probe: Sequence[UploadPart],
    parameters: Mapping[str, str],
) -> list[UploadPart]:
    # The runner's own report would count each test a second time.
    known = {test.key for part in from_probe for test in part.parsed.tests}
    if known:
        keys = ({test.key for test in read_here([report], plan.strip_repeats).tests} for report in reports)
        reports = [report for report, its in zip(reports, keys, strict=True) if known.isdisjoint(its)]
    if not reports:
        return []
    where = facts.of_machine(runtime_of(reports))
    return [UploadPart(reports, read_here(reports, plan.strip_repeats), {**where, **parameters})]


def _up_to_date(plan: ExecutionPlan, watch: ReportWatch, parameters: Mapping[str, str]) -> list[UploadPart]:
    """Passes that a build tool did not need to run again. They are sent so as not to look stopped."""
    tools = (tool for step in steps_of(plan.command, Path.cwd()) for tool in started_by(step.words))
    if not watch.stale or not any(tool.cache and tool.cache.keeps_reports for tool in tools):
        return []
    reports = [report for report in watch.untouched() if _has_passed(report)]
    parts = _from_files(plan, reports, (), {**parameters, "cached": "true"})
    for part in parts:
        drop_cached(part.parsed, everything=True)
    return parts


def _has_passed(report: Report) -> bool:
    try:
        return not drop_cached(read_here([report], strip_repeats=False), everything=True).failed
    except FlakeboardError:  # a leftover must not spoil the reports of this run
        return False


def _no_fresh_report(plan: ExecutionPlan, stale: int) -> str:
    ignored = f" Ignored as stale: {stale:,} from before it started." if stale else ""
    if stale and plan.repeated:
        ignored += f" If a cache kept the tests from running, --repeat cannot defeat it. {cache_advice(())}"
    return f"The command wrote no report that matches {' or '.join(plan.report_patterns)}.{ignored}"


def _cpu_seconds() -> tuple[float, float] | None:
    if os.name == "nt":  # Windows does not say how much of the time was our children's
        return None
    times = psutil.cpu_times()
    busy = times.user + times.nice + times.system
    return machine.cpu_seconds() or (busy, busy + times.idle)
