"""A hunt from the user's command to its account."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from random import Random

from flakeboard.domain.hunts import strategy
from flakeboard.domain.hunts.account import HuntAccount
from flakeboard.domain.hunts.bench import OutOfTimeError
from flakeboard.domain.hunts.lab import Lab
from flakeboard.domain.hunts.pollution import Extent, find_extent
from flakeboard.domain.hunts.recipe import ALONE, EnvironmentChange, Recipe
from flakeboard.domain.hunts.result import Conclusion, HuntFinding
from flakeboard.domain.wording import plural
from flakeboard.runner.hunt import environments
from flakeboard.runner.hunt.bench import Job, ProcessBench
from flakeboard.runner.hunt.command_bench import CommandBench
from flakeboard.runner.hunt.load import is_overloaded
from flakeboard.runner.hunt.pytest_bench import PytestBench
from flakeboard.runner.hunt.shelf import Shelf
from flakeboard.runner.hunt.survey import may_be_node_id, names_pytest, survey

LONGEST_INLINE_RECIPE = 1000  # characters; a longer one goes into a file


def open_bench(job: Job) -> ProcessBench:
    """Finding out whether a script runs pytest costs a run, which only a node id is worth."""
    found = survey(job) if names_pytest(job) or may_be_node_id(job.test) else None
    return PytestBench(job, found) if found else CommandBench(job)


def hunt(bench: ProcessBench, shelf: Shelf) -> HuntAccount:
    lab = open_lab(bench)
    was_overloaded = is_overloaded()  # asked before the hunt adds load of its own
    found = bench.qualify(strategy.hunt(lab))
    if was_overloaded and found.finding is HuntFinding.FAILS_ALONE:
        bench.note("The machine was overloaded when the hunt began, so load may be the cause even alone.")
    command = _command(bench, found, shelf)
    failed = bench.failures.get(found.recipe or ALONE)
    extent = find_extent(lab, found.culprits) if found.culprits else Extent()
    if found.polluter is None and (used := bench.live_files()):
        remedy = " If that is spoilt, reset it and hunt again." if failed else ""
        bench.note(f"The test uses state from outside the run: {', '.join(used)}.{remedy}")
    more = len(extent.pollutions) - 1
    return HuntAccount(
        test=bench.suite.test,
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
        experiments=lab.experiments,
        notes=(*lab.notes, *bench.notes),
        seconds=round(bench.elapsed(), 1),
        pollutions=tuple(extent.pollutions),
        victims=tuple(map(bench.with_details, extent.victims)),
        cut_short=extent.cut_short,
        ran_alone=bench.runs_alone,
    )


def open_lab(bench: ProcessBench) -> Lab:
    return Lab(bench, bench.suite, bench.job.clock.budget, Random())


def verify_command(job: Job, test: str) -> str:
    return _own_command(job, test, "--verify", *job.destination)


def _own_command(job: Job, test: str, *options: str) -> str:
    """The hunt's own command line, with other options."""
    kept = [word for pattern in job.reports for word in ("--report", pattern)]
    if job.timeout is not None:
        kept += ["--timeout", f"{job.timeout:g}"]
    program = ["flakeboard"] if shutil.which("flakeboard") else [sys.executable, "-m", "flakeboard"]
    return _quoted([*program, "hunt", test, *options, *kept, "--", *job.command])


def _command(bench: ProcessBench, found: Conclusion, shelf: Shelf) -> str | None:
    """A plain command where one run of it is enough. Otherwise a replay, which repeats until it fails."""
    recipe = found.recipe or found.lead
    if recipe is None:
        return None
    if (
        found.recipe
        and found.reproduced.failures == found.reproduced.runs
        and (plain := _plain(bench, recipe))
    ):
        return plain
    text = json.dumps(recipe.to_json())
    if len(text) > LONGEST_INLINE_RECIPE:
        with suppress(OSError):
            text = str(shelf.keep_recipe(bench.suite.test, text))
    return _own_command(bench.job, bench.suite.test, "--replay", text)


def _plain(bench: ProcessBench, recipe: Recipe) -> str | None:
    variables = [f"{name}={value}" for name, value in environments.variables(recipe).items()]
    if recipe.load or EnvironmentChange.CLEAN_HOME in recipe.environment or (variables and os.name == "nt"):
        return None
    try:
        words = bench.plain_command(recipe)
    except OutOfTimeError:
        return None
    return _quoted(["env", *variables, *words] if variables else words) if words else None


def _quoted(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
