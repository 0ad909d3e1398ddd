"""The filters that templates use."""

import re
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import urlencode

from markdown_it import MarkdownIt
from markupsafe import Markup
from starlette.requests import Request

from flakeboard.domain.explanation import likely_cause
from flakeboard.domain.wording import plural
from flakeboard.services.views.histories import plotted_divergence
from flakeboard.web import paths
from flakeboard.web.charts import bars, durations, grid, history
from flakeboard.web.rendering import labels, units

CARD_NAME = 54  # characters: three lines of a card
# Where a word begins: after a separator, at a bracket, or at a capital within camelCase.
_WORD_START = re.compile(r"(?<=[_./\\:=, -])(?=\w)|(?=[\[(])|(?<=[a-z0-9])(?=[A-Z])")


def breakable(name: str) -> Markup:
    """The name, free to wrap between its words."""
    return Markup("<wbr>").join(word for word in _WORD_START.split(name) if word)


def distinguishing_end(name: str) -> str:
    """What fits on a card. A parametrised name keeps the end of its function and of its parameters."""
    if len(name) <= CARD_NAME:
        return name
    function, bracket, parameters = name.partition("[")
    if not function:
        return _end(name, CARD_NAME)
    parameters = bracket + _end(parameters, max(CARD_NAME // 2, CARD_NAME - len(function) - 1))
    return _end(function, CARD_NAME - len(parameters)) + parameters


def _end(text: str, room: int) -> str:
    """Cut at the start of a word, unless that would waste more than half of the room."""
    if len(text) <= room:
        return text
    earliest = len(text) - room + 1
    word = _WORD_START.search(text, earliest)
    return "…" + text[word.start() if word and word.start() < earliest + room // 2 else earliest :]


class _LinkingOnlyToTheWeb(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        return web_link(url) is not None  # the library lets through schemes that start other programs


# `js-default` escapes raw HTML. An image would be fetched from wherever its author chose.
_MARKDOWN = _LinkingOnlyToTheWeb("js-default", {"breaks": True}).disable("image")
_CODE_SPANS = MarkdownIt("zero").enable("backticks")


def markdown(text: str | None) -> Markup:
    tokens = _MARKDOWN.parse(text or "")
    for token in tokens:
        token.attrs.pop("style", None)  # a table's alignment, which the security policy would refuse
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def inline_code(text: str) -> Markup:
    """Set `code` in a sentence, and leave the underscores and stars of test names alone."""
    return Markup(_CODE_SPANS.renderInline(text))


def web_link(url: str | None) -> str | None:
    """An address from outside, if it is safe to link to."""
    return url if url and url.lower().startswith(("http://", "https://")) else None


def with_commit_links(sentence: str, commits: Iterable[str | None], runs_url: str) -> Markup:
    """Where the sentence names one of the commits, the name leads to its runs."""
    full = {commit[:7]: commit for commit in commits if commit}
    link = Markup('<a class="mono" href="{}?{}">{}</a>')
    return Markup().join(
        link.format(runs_url, urlencode({"commit": full[word]}), word) if word in full else word
        for word in re.split(r"(\w+)", sentence)
    )


def with_query(request: Request, **changes: object) -> str:
    """A link to the same page with some parameters changed. Any other change leads back to page 1."""
    kept = [
        (key, value) for key, value in request.query_params.multi_items() if key not in {*changes, "page"}
    ]
    return "?" + urlencode([pair for pair in (*kept, *changes.items()) if pair[1] not in (None, "")])


FILTERS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        inline_code,
        likely_cause,
        markdown,
        plotted_divergence,
        web_link,
        with_commit_links,
        with_query,
        labels.label,
        labels.mark_label,
        labels.test_label,
        labels.where,
        labels.why_not_counted,
        breakable,
        distinguishing_end,
        paths.attachment_url,
        units.ago,
        units.bounds,
        units.day,
        units.duration,
        units.number,
        units.percent,
        plural,
        units.timestamp,
        bars.daily_runs,
        bars.daily_time_lost,
        durations.durations,
        grid.cell_symbol,
        grid.grid_header,
        grid.grid_row,
        history.history,
        history.share_bar,
        history.mark_symbol,
        history.strip,
        history.trend,
    )
}
