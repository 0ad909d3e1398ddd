"""A hunt from the user's command to its report."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from random import Random

from flakeboard.domain.errors import NotFoundError
from flakeboard.domain.hunts import strategy
from flakeboard.domain.hunts.adapter import OutOfTimeError
from flakeboard.domain.hunts.choosers import chooser_for
from flakeboard.domain.hunts.experiment_runner import ExperimentRunner
from flakeboard.domain.hunts.pollution import PollutionExtent, find_extent
from flakeboard.domain.hunts.recipe import ALONE, EnvironmentChange, Recipe
from flakeboard.domain.hunts.report import HuntReport
from flakeboard.domain.hunts.result import Conclusion, HuntFinding
from flakeboard.domain.wording import plural
from flakeboard.runner.hunt import environments
from flakeboard.runner.hunt.adapter import HuntJob, ProcessAdapter
from flakeboard.runner.hunt.archive import LocalStore
from flakeboard.runner.hunt.choosing_adapter import ChoosingAdapter
from flakeboard.runner.hunt.collection import collect, may_be_node_id, names_pytest
from flakeboard.runner.hunt.command_adapter import CommandAdapter
from flakeboard.runner.hunt.javascript_adapter import JavaScriptAdapter, may_be_javascript
from flakeboard.runner.hunt.launcher import is_overloaded
from flakeboard.runner.hunt.pytest_adapter import PytestAdapter

LONGEST_INLINE_RECIPE = 1000  # characters; a longer one goes into a file


def open_adapter(job: HuntJob) -> ProcessAdapter:
    """Picks the command's adapter. Probing an unknown script costs a run, so it needs a test file's name."""
    if names_pytest(job) or may_be_node_id(job.test):
        found = collect(job)
        return PytestAdapter(job, found) if found else CommandAdapter(job)
    try:
        if chooser := chooser_for(job.command):
            return ChoosingAdapter.open(job, chooser)
        return (may_be_javascript(job) and JavaScriptAdapter.open(job)) or CommandAdapter(job)
    except NotFoundError as error:
        # A reporter may have names of its own, and without one any word may stand for the whole command.
        if "::" in job.test and not job.reports:
            raise
        adapter = CommandAdapter(job)
        adapter.note(f"The command was run as given. {error}")
        return adapter


def hunt(adapter: ProcessAdapter, store: LocalStore) -> HuntReport:
    runner = experiment_runner(adapter)
    was_overloaded = is_overloaded()  # asked before the hunt adds load of its own
    found = adapter.qualify(strategy.hunt(runner))
    if was_overloaded and found.finding is HuntFinding.FAILS_ALONE:
        adapter.note("The machine was overloaded when the hunt began, so load may be the cause even alone.")
    command = _command(adapter, found, store)
    failed = adapter.failures.get(found.recipe or ALONE)
    extent = find_extent(runner, found.culprits) if found.culprits else PollutionExtent()
    if found.polluter is None and (used := adapter.live_files()):
        remedy = " If that is spoilt, reset it and hunt again." if failed else ""
        adapter.note(f"The test uses state from outside the run: {', '.join(used)}.{remedy}")
    more = len(extent.pollutions) - 1
    return HuntReport(
        test=adapter.suite.test,
        finding=found.finding,
        summary=found.summary
        + (f" It also fails after {plural(more, 'other polluter')}." if more > 0 else ""),
        polluter=found.polluter,
        needs=found.needs,
        leaked=tuple(dict.fromkeys(name for each in extent.pollutions for name in each.leaked)),
        recipe=found.recipe,
        reproduced=found.reproduced,
        ruled_out=found.ruled_out,
        failure=failed.message if failed else None,
        command=command,
        experiments=runner.experiments,
        notes=(*runner.notes, *adapter.notes),
        seconds=round(adapter.elapsed(), 1),
        pollutions=tuple(extent.pollutions),
        victims=tuple(map(adapter.with_details, extent.victims)),
        cut_short=extent.cut_short,
        ran_alone=adapter.runs_alone,
    )


def experiment_runner(adapter: ProcessAdapter) -> ExperimentRunner:
    return ExperimentRunner(adapter, adapter.suite, adapter.job.clock.budget, Random())


def verify_command(job: HuntJob, test: str) -> str:
    return _own_command(job, test, "--verify", *job.destination)


def hunt_command(job: HuntJob, test: str) -> str:
    return _own_command(job, test, *job.destination)


def replay_command(job: HuntJob, test: str, recipe: Recipe, store: LocalStore) -> str:
    text = json.dumps(recipe.to_json())
    if len(text) > LONGEST_INLINE_RECIPE:
        with suppress(OSError):
            text = str(store.keep_recipe(test, text))
    return _own_command(job, test, "--replay", text)


def _own_command(job: HuntJob, test: str, *options: str) -> str:
    """The hunt's own command line, with other options."""
    kept = [word for pattern in job.reports for word in ("--report", pattern)]
    if job.timeout is not None:
        kept += ["--timeout", f"{job.timeout:g}"]
    program = ["flakeboard"] if shutil.which("flakeboard") else [sys.executable, "-m", "flakeboard"]
    return _quoted([*program, "hunt", test, *options, *kept, "--", *job.command])


def _command(adapter: ProcessAdapter, found: Conclusion, store: LocalStore) -> str | None:
    """A plain command where one run of it is enough. Otherwise a replay, which repeats until it fails."""
    recipe = found.recipe or found.lead
    if recipe is None:
        return None
    if (
        found.recipe
        and found.reproduced.failures == found.reproduced.runs
        and (plain := _plain(adapter, recipe))
    ):
        return plain
    return replay_command(adapter.job, adapter.suite.test, recipe, store)


def _plain(adapter: ProcessAdapter, recipe: Recipe) -> str | None:
    variables = [f"{name}={value}" for name, value in environments.variables(recipe).items()]
    if recipe.load or EnvironmentChange.CLEAN_HOME in recipe.environment or (variables and os.name == "nt"):
        return None
    try:
        words = adapter.plain_command(recipe)
    except OutOfTimeError:
        return None
    return _quoted(["env", *variables, *words] if variables else words) if words else None


def _quoted(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
