"""Follows every number that links to a list, and counts what the list holds."""

import re
from dataclasses import dataclass
from html import unescape
from urllib.parse import urljoin, urlsplit

from flakeboard.web.rendering.units import duration
from tests.support.pages import Html

_LINK = re.compile(r'<a\b[^>]*?href="([^"]*)"[^>]*>(.*?)</a>', re.DOTALL)
_LIST = re.compile(r"/(runs|tests|board|skipped|digest|divergence|signatures/\d+)$")
_DURATION = re.compile(r"(?:<1|[\d.,]+) (?:ms|s|min|h|days)\b")
_COUNT = re.compile(r"(?<![\w.#-])\d[\d,]*(?![\w.%-])")
_BAR = re.compile(r"\d+ \w{3}: (?:a flake in \d+ of )?")  # a day's bar stands for all of its runs


@dataclass(frozen=True)
class Figure:
    address: str
    said: str


def linked_figures(client, address):
    answer = client.get(address)
    assert answer.status_code == 200, address
    for link, inner in _LINK.findall(answer.text):
        target = urljoin(address, unescape(link))
        is_name = re.search(r"commit=|branch=", target) or re.search("cut-start|<bdi", inner)
        is_message = "/signatures/" in target and not re.fullmatch(r"[\d,]+ tests?", inner)
        if _LIST.search(urlsplit(target).path) and not (is_name or is_message):
            words = _BAR.sub("", Html(inner).text)
            if number := _DURATION.search(words) or _COUNT.search(words):
                yield Figure(target, number[0])


def what_it_opens(client, figure):
    """The rows on all pages of the list or, where each row gives an amount, their sum."""
    parts, address, rows, amounts = urlsplit(figure.address), figure.address, 0, []
    while address:
        answer = client.get(address)
        assert answer.status_code == 200, address
        page = Html(answer.text)
        rows += _rows(parts, answer.text)
        amounts += map(float, page.values("value", "data"))
        following = [found["href"] for tag, found in page.elements if found.get("rel") == "next"]
        address = following and urljoin(address, following[0])
    if _DURATION.fullmatch(figure.said):
        return duration(round(sum(amounts), 3))
    return f"{sum(amounts) if amounts else rows:,.0f}"


def disagreements(client, addresses):
    """The figures that these pages link, and what those open that open something else."""
    figures = {figure for address in addresses for figure in linked_figures(client, address)}
    opened = {figure: what_it_opens(client, figure) for figure in figures}
    return figures, {figure: found for figure, found in opened.items() if found != figure.said}


def _rows(address, markup):
    if address.path.endswith("/digest"):
        return markup.partition(f'id="{address.fragment}"')[2].partition("</section>")[0].count("/cases/")
    if address.path.endswith("/board"):
        stages = re.findall(r'data-case="\d+" data-stage="(\w+)"', markup)
        if address.fragment:
            return stages.count(address.fragment)
        # The board's own counts leave out closed cases, which those of a cause include.
        return sum(stage != "closed" or "cause=" in address.query for stage in stages)
    if address.path.endswith("/divergence"):
        return len(re.findall(r'class="[^"]*\bdivergence"', markup))
    return markup.count('<th scope="row"')
