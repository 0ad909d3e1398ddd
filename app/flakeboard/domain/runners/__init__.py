"""One module for each test runner or build tool. Each defines `RUNNER`, and is found by being here."""

import pkgutil
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import PurePath

from flakeboard.domain.report import SUITE_ERROR, Report, TestCase
from flakeboard.domain.runners.base import Match, Runner


class _Unknown(Runner):
    retries_as_cases = True


UNKNOWN: Runner = _Unknown()
RUNNERS: Sequence[Runner] = [
    import_module(f"{__name__}.{module.name}").RUNNER
    for module in pkgutil.iter_modules(__path__)
    if module.name != "base"
]


def any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(filter(None, patterns)))


_BY_NAME = {runner.name: runner for runner in RUNNERS}
_COLLECTION_ERROR_NAME = any_of(runner.collection_error_name for runner in RUNNERS)
_COLLECTION_ERROR_CLASS = any_of(runner.collection_error_class for runner in RUNNERS)


def named(names: Iterable[str]) -> list[Runner]:
    """The runners behind `ParsedReports.producers`."""
    return [_BY_NAME.get(name, UNKNOWN) for name in sorted(set(names))]


def recognise(report: Report) -> Runner:
    if "flakeboard" in report.first_suite and "runner" in report.first_suite:
        return _BY_NAME.get(report.first_suite["runner"], UNKNOWN)  # the JavaScript probe keeps its names
    best = max(RUNNERS, key=lambda runner: runner.match(report))
    return UNKNOWN if best.match(report) is Match.NONE else best


def tools_behind(reports: Sequence[Report]) -> set[str]:
    """The names of those that keep other runners' reports in a place of their own."""
    tools = (runner for runner in RUNNERS if runner.report_path)
    return {tool.name for tool in tools if any(re.search(tool.report_path, each.name) for each in reports)}


def started_by(command: Sequence[str]) -> list[Runner]:
    """Those that the command names, perhaps behind a wrapper such as `npx` or `timeout`."""
    words = {_program(word) for word in command}
    return [runner for runner in RUNNERS if not words.isdisjoint(runner.programs + runner.tools)]


def _program(word: str) -> str:
    return PurePath(word).name.removesuffix(".exe").removesuffix(".bat").removesuffix(".cmd")


def is_collection_error(case: TestCase) -> bool:
    """Whether the case stands for tests that never ran, because they could not be loaded or set up."""
    if case.detail and case.detail.retries and not case.results:  # a set-up that passed on retry
        return bool(_COLLECTION_ERROR_NAME.search(case.name))
    if not case.results:
        return False
    if case.name == SUITE_ERROR and case.failures:
        return True
    if (known := case.runner.is_collection_error(case)) is not None:
        return known
    is_named_so = _COLLECTION_ERROR_NAME.search(case.name) or _COLLECTION_ERROR_CLASS.search(case.classname)
    return bool(case.failures and is_named_so)


def exit_codes(producers: Collection[str], failed: int) -> set[int]:
    """Those that these runners give for failed tests alone."""
    runners = named(producers) or [UNKNOWN]
    outermost = [runner for runner in runners if runner.report_path] or runners
    return {code for runner in outermost for code in runner.exit_codes(failed)}


def hidden_retries_advice(producers: Iterable[str]) -> list[str]:
    return [runner.retry_advice for runner in named(producers) if runner.retry_advice]


def cache_advice(producers: Iterable[str]) -> str:
    """How to get real runs. A tool around the runner, such as Nx, leaves no trace in a report."""
    known = [runner for runner in named(producers) if runner.cache]
    flags = [f"`{each.cache.flag}` for {each.title}" for each in known or RUNNERS if each.cache]
    reused = "" if known else ", or delete old reports from a reused workspace"
    return f"To defeat the cache, pass {', '.join(flags)}{reused}."


def cached_in_output(output: str) -> list[Runner]:
    """The tools that say in a command's output that they restored tests' results."""
    signs = ((runner, runner.cache.output_sign) for runner in RUNNERS if runner.cache)
    return [runner for runner, sign in signs if sign and re.search(sign, output, re.MULTILINE)]


def without_caches(command: Sequence[str], environ: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """The command and the variables with which every tool that we can reach runs all its tests."""
    variables: dict[str, str] = {}
    for runner in RUNNERS:
        if runner.cache:
            variables |= {
                name: value.format(environ.get(name, "")).strip()
                for name, value in runner.cache.variables.items()
            }
        start = next((n for n, word in enumerate(command) if _program(word) in runner.tools), None)
        if start is not None:
            command = [*command[:start], *runner.without_cache(command[start:])]
    return list(command), variables
