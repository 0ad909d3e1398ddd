"""Figures, their targets, and the Markdown table that shows them."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    measure: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def target(self) -> str:
        bounds = (("≤", self.at_most), ("≥", self.at_least))
        return "".join(f"{sign} {bound:,g}{self.unit}" for sign, bound in bounds if bound is not None)

    @property
    def missed(self) -> bool:
        too_high = self.at_most is not None and self.value > self.at_most
        return too_high or (self.at_least is not None and self.value < self.at_least)

    def __str__(self) -> str:
        return f"{self.value:,.0f}{self.unit}" if self.value >= 100 else f"{self.value:.3g}{self.unit}"


def milliseconds(measure: str, seconds: float, at_most: float | None = None) -> Figure:
    return Figure(measure, seconds * 1000, " ms", at_most)


def heading(columns: Sequence[str]) -> str:
    return f"{_line('Measure', 'Target', *columns)}\n|---|---|{'--:|' * len(columns)}"


def section(title: str, columns: Sequence[Sequence[Figure]]) -> str:
    """Every column holds the same measures in the same order."""
    lines = [_line(f"**{title}**")]
    for figures in zip(*columns, strict=True):
        cells = (f"**{figure}, missed**" if figure.missed else str(figure) for figure in figures)
        lines.append(_line(figures[0].measure, figures[0].target, *cells))
    return "\n".join(lines)


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
