"""What is measured, and the target of each figure."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.scale.histories import Histories, History
from benchmarks.scale.measuring import (
    PAGE_SAMPLES,
    page_seconds,
    table_seconds,
    verdict_seconds,
    while_sending,
)
from benchmarks.scale.simulation import Project, as_report
from benchmarks.scale.site import COMMAND, Site, Upload, uploads_of
from benchmarks.scale.table import Figure, milliseconds
from benchmarks.scale.yardsticks import parse_seconds, start_seconds

RUNS = 6  # the first after a start, and one of each kind that a commit has
MOST_MEGABYTES = 500
_CASE = '<testcase classname="tests.generated.test_table" name="test_row_of_the_table[{:06}]" time="0.{:03}"'
_PASSES, _FAILS = " />", '><failure message="assert 1 == 2" /></testcase>'
_COLD = "… first after a start"

NewSite = Callable[[History | None], AbstractContextManager[Site]]


def upload(histories: Histories, new_site: NewSite) -> Iterator[Figure]:
    """10,000 tests, 100 runs"""
    history, flakebox = histories.usual(100), histories.flakebox.copy()
    uploads, parses, records, verdicts = defaultdict(list), defaultdict(list), defaultdict(list), []
    runs = history.next_runs(12)
    with new_site(history) as site:
        verdict_seconds(site, runs[:2])
        # In turns, so that whatever else the machine does weighs on all alike.
        for [sent] in runs[2:]:
            kind = "probe" if b"<observed>" in sent.report else sent.parameters.get("trigger")
            kind = kind if kind in ("probe", "pull_request") else "plain"
            parses[kind].append(parse_seconds(sent.report))
            uploads[kind].append(site.upload(sent))
            verdicts.append(uploads[kind][-1] + site.fresh_verdicts())
            records[kind].append(flakebox.record(sent))
    plain = median(uploads["plain"])
    yield milliseconds("Upload", plain)
    yield Figure("… against a bare parse", plain / median(parses["plain"]), "×", at_most=5)
    yield Figure("… faster than `flakebox record`", median(records["plain"]) / plain, "×", at_least=4)
    yield milliseconds("… with retries", median(uploads["pull_request"]))
    yield milliseconds("… from the probe", median(uploads["probe"]))
    yield Figure(
        "Verdicts, faster than `flakebox report`", flakebox.report() / median(verdicts), "×", at_least=8
    )
    with TemporaryDirectory(prefix="flakeboard-bench-") as folder:
        bare = start_seconds(["-c", "pass"], Path(folder))
        helped = start_seconds([COMMAND, "upload", "--help"], Path(folder))
    yield Figure("Client's start, against Python's", helped / bare, "×", at_most=8)


def growth(histories: Histories, new_site: NewSite) -> Iterator[Figure]:
    """10,000 tests, 1,000 runs"""
    short, long, large = histories.usual(100), histories.usual(1000), histories.usual(100, tests=100_000)
    with new_site(short) as site:
        base = verdict_seconds(site, short.next_runs(2 * RUNS - 1)).verdicts
    with new_site(long) as site:
        cold, gate, warm = verdict_seconds(site, long.next_runs(2 * RUNS - 1))
        yield Figure("Verdicts", warm, " s", at_most=3)
        yield Figure("… against 100 runs", warm / base, "×", at_most=1.5)
        yield Figure(_COLD, cold, " s")
        yield Figure("Gate", gate, " s")
        yield from _page_figures(site)
        results = (long.runs + 2 * RUNS - 1) * long.project.tests
        yield Figure("Disk a result", site.bytes_on_disk() / results, " B", at_most=15)
        yield Figure("Memory", site.peak_megabytes(), " MB", MOST_MEGABYTES)
    with new_site(large) as site:
        tenfold = verdict_seconds(site, large.next_runs(RUNS)).verdicts
    yield Figure("Verdicts at 100 runs, tenfold tests", tenfold / base, "×", at_most=10)


def busy(histories: Histories, new_site: NewSite) -> Iterator[Figure]:
    """The same, under load"""
    history, small = histories.usual(1000), Project(tests=100, flakes=2)
    jobs, commands = histories.scaled(40, 2), histories.scaled(48, 2)
    sent = [each for [each] in history.next_runs(1 + jobs + commands)]
    numbers = count()
    with new_site(history) as site:
        neighbour = replace(site, project="small")

        def small_job() -> float:
            return neighbour.job(*uploads_of(small, next(numbers)))

        site.job(sent[0])
        usual = median(small_job() for _ in range(15))
        worst = max(while_sending(site.job, sent[1 : 1 + jobs], jobs, small_job))
        pages = while_sending(site.run_command, sent[1 + jobs :], 16, table_seconds(site))
    yield milliseconds("Small project's worst wait", worst)
    yield Figure("… against its usual", worst / usual, "×", at_most=15)
    yield milliseconds("Pages in a flood, p95", float(np.percentile(pages, 95)), 100)


def shards(histories: Histories, new_site: NewSite) -> Iterator[Figure]:
    """The same, in 16 shards"""
    history = histories.usual(1000, shards=16)
    with new_site(history) as site:
        cold, gate, warm = verdict_seconds(site, history.next_runs(RUNS))
        yield Figure("Verdicts", warm, " s", at_most=0.5)
        yield Figure(_COLD, cold, " s")
        yield Figure("Gate", gate, " s")
        yield from _page_figures(site)


def monorepo(histories: Histories, new_site: NewSite) -> Iterator[Figure]:
    """12,000 tests, 8 shards, 300 runs daily for 30 days"""
    history = histories.usual(9000, tests=12_000, shards=8, runs_a_day=300)
    with new_site(history) as site:
        cold, gate, warm = verdict_seconds(site, history.next_runs(RUNS))
        project = site.read("")
        days = (project["ci_runs"] + project["local_runs"]) / history.project.runs_a_day
        yield Figure("Days analysed", days, "", at_least=30)
        yield Figure("Verdicts", warm, " s", at_most=2)
        yield Figure(_COLD, cold, " s")
        yield Figure("Gate", gate, " s")
        yield from _page_figures(site)
        yield Figure("Memory", site.peak_megabytes(), " MB", at_most=1000)


def wide(histories: Histories, new_site: NewSite) -> Iterator[Figure]:
    """One case of 10,000 tests"""
    (narrower, _), (claim, later) = (_claim(histories.wide(tests), new_site) for tests in (1000, 10_000))
    yield Figure("Claiming its fix", claim, " s")
    yield Figure("… against 1,000 tests", claim / narrower, "×", at_most=12)
    yield Figure("Verdicts afterwards", later, " s", at_most=10)


def folded(histories: Histories, new_site: NewSite) -> Iterator[Figure]:
    """5,000 folded cases"""
    history = histories.folded(5000)
    with new_site(history) as site:
        site.read(f"/cases/{len(history.project.flakes) * 9 // 10}")  # or they were not opened one by one
        _, gate, verdicts = verdict_seconds(site, history.next_runs(RUNS))
        yield Figure("Verdicts", verdicts, " s", at_most=3)
        yield Figure("Gate", gate, " s")
        yield milliseconds("Board", median(site.page("/board") for _ in range(PAGE_SAMPLES)), 300)
        later = replace(history, runs=history.runs + 40 * history.project.runs_a_day).next_runs(RUNS)
        yield Figure(
            "Verdicts, once the failures have left the window", verdict_seconds(site, later).verdicts, " s"
        )


def red(histories: Histories, new_site: NewSite) -> Iterator[Figure]:
    """A first run of 100,000 failures"""
    with new_site(None) as site:
        yield Figure("Upload", site.upload(_tiny_cases(histories.scaled(100_000), _FAILS)), " s")
        yield Figure("Analysis", site.fresh_verdicts(), " s", at_most=10)


def huge(histories: Histories, new_site: NewSite) -> Iterator[Figure]:
    """A million new tests in 100 MB"""
    fitting = (100_000_000 - len(as_report(""))) // len(_CASE.format(0, 0) + _PASSES)
    with new_site(None) as site:
        yield Figure("Upload", site.upload(_tiny_cases(histories.scaled(fitting), _PASSES)), " s")
        yield Figure("Memory", site.peak_megabytes(), " MB", MOST_MEGABYTES)


SCENARIOS = {
    each.__name__: each for each in (upload, growth, busy, shards, monorepo, wide, folded, red, huge)
}


def _claim(history: History, new_site: NewSite) -> tuple[float, float]:
    """The claim with the pass that it causes, and then an upload plus fresh verdicts."""
    project = history.project
    with new_site(history) as site:
        site.upload(*uploads_of(project, history.runs))
        case = max(site.read("/cases?kind=flaky")["items"], key=lambda case: len(case["tests"]))
        if len(case["tests"]) < len(project.flakes):
            raise RuntimeError(f"The case has only {len(case['tests'])} of {len(project.flakes)} tests.")
        claim = site.claim(case["id"], project.fix(project.flakes, history.runs + 1)) + site.fresh_verdicts()
        with_the_fix = [uploads_of(project, history.runs + 5 + more) for more in range(3)]
        return claim, verdict_seconds(site, with_the_fix).verdicts


def _tiny_cases(number: int, ending: str) -> Upload:
    return Upload(
        {"env": "ci"}, as_report("".join(_CASE.format(row, row % 1000) + ending for row in range(number)))
    )


def _page_figures(site: Site) -> Iterator[Figure]:
    test_page, slowest = page_seconds(site)
    yield milliseconds("Test page", test_page, 300)
    yield milliseconds("Slowest other page", slowest)
