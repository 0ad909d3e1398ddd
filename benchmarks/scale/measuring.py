"""Takes the times that several scenarios share. All are in seconds."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from statistics import median
from typing import NamedTuple

from benchmarks.scale.site import Site, Upload

PAGE_SAMPLES = 3
TABLES = ("/board", "/tests", "/runs")


class Waits(NamedTuple):
    """From the start of a run's last upload."""

    first: float  # until fresh verdicts, for the first run since the server started
    gate: float  # until the gate's answer: the median of the other runs
    verdicts: float  # likewise


def verdict_seconds(site: Site, runs: Sequence[Sequence[Upload]]) -> Waits:
    def waits(run: Sequence[Upload]) -> tuple[float, float]:
        for shard in run[:-1]:
            site.upload(shard)
        gate = site.gate(run[-1])
        return gate, gate + site.fresh_verdicts()

    (_, first), *later = map(waits, runs)
    return Waits(first, *map(median, zip(*later, strict=True)))


def page_seconds(site: Site) -> tuple[float, float]:
    """The page of the flake that failed most, and the slowest of the other pages."""
    flakes = site.read("/tests?verdict=flaky&limit=1000")["items"]
    worst = max(flakes, key=lambda test: test["attempts"]["failed"])
    [case] = site.read("/cases?limit=1")["items"]
    paths = f"/tests/{worst['id']}", f"/cases/{case['id']}", "", "/divergence", "/grid", *TABLES
    test_page, *others = (median(site.page(path) for _ in range(PAGE_SAMPLES)) for path in paths)
    return test_page, max(others)


def table_seconds(site: Site) -> Callable[[], float]:
    """Asks for the board and the tables in turn, once their templates are compiled."""
    for path in TABLES:
        site.page(path)
    paths = cycle(TABLES)
    return lambda: site.page(next(paths))


def while_sending(
    send: Callable[[Upload], object], uploads: Sequence[Upload], at_once: int, measure: Callable[[], float]
) -> list[float]:
    """Measures again and again, until all the uploads have been sent."""
    with ThreadPoolExecutor(at_once) as pool:
        work = [pool.submit(send, upload) for upload in uploads]
        seconds = [measure()]
        while not all(each.done() for each in work):
            seconds.append(measure())
    for each in work:
        each.result()
    return seconds
