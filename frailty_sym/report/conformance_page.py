"""The HTML report of a conformance test: a map of the error along each input, and over pairs of inputs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from frailty_sym.core.finding import Verdict
from frailty_sym.reference.comparison import Comparison
from frailty_sym.report.conformance import Conformance, cells_of, outcome_of, place_of
from frailty_sym.report.page import render

HEADINGS = (
    "region",
    "rows",
    "failed",
    "worst digits",
    "typical digits",
    "worst ULPs",
    "typical ULPs",
    "worst ULPs/cond",
)
LEFT, RIGHT, TOP, BOTTOM = 66, 400, 14, 214
_MOST_INPUTS, _MOST_PAIRS, _MOST_FAILURES = 8, 4, 30
_TICKS = 5
_CELL = 4  # Of the marks within a square this wide, only the worst is drawn.
_FLOOR = -18


class Axis(NamedTuple):
    label: str
    shares: Sequence[float]  # Where each row lies along it, from 0 to 1.
    ticks: Sequence[tuple[float, str]]


class Mark(NamedTuple):
    x: float
    y: float
    kind: str
    tip: str


class Map(NamedTuple):
    across: Axis
    up: Axis
    marks: list[Mark]
    limit: float | None  # The height of the tolerance.


def _input_axis(name: str, comparisons: Sequence[Comparison]) -> Axis:
    """By rank, since a grid holds 0, 1e-17 and 1e6, and points that differ in the twelfth digit."""
    values = [float(each.row.inputs[name]) for each in comparisons]
    distinct = sorted(set(values))
    share = {value: (rank + 0.5) / len(distinct) for rank, value in enumerate(distinct)}
    ticks = dict.fromkeys(distinct[round(at * (len(distinct) - 1) / (_TICKS - 1))] for at in range(_TICKS))
    return Axis(name, [share[value] for value in values], [(share[value], f"{value:.3g}") for value in ticks])


def _height(error: float) -> float:
    return 1 - min(0, max(_FLOOR, math.log10(error) if error else _FLOOR)) / _FLOOR


def _kind(each: Comparison) -> str:
    if each.verdict is not Verdict.INCONSISTENT:
        return "passed" if each.verdict is Verdict.CONSISTENT else "unsure"
    return "absent" if each.problem else "wrong" if each.error > 1e-3 else "failed"


def _map(across: Axis, up: Axis, comparisons: Sequence[Comparison], limit: float | None = None) -> Map:
    cells = {}
    for x, y, each in sorted(
        zip(across.shares, up.shares, comparisons, strict=True), key=lambda at: at[2].scaled_error
    ):
        x, y = round(LEFT + x * (RIGHT - LEFT), 1), round(BOTTOM - y * (BOTTOM - TOP), 1)
        cells[x // _CELL, y // _CELL] = x, y, each
    drawn = sorted(cells.values(), key=lambda at: at[2].scaled_error)
    marks = [Mark(x, y, _kind(each), f"{place_of(each)}: {outcome_of(each)}") for x, y, each in drawn]
    return Map(across, up, marks, limit)


def page(found: Conformance) -> str:
    rows = found.comparisons
    axes = [axis for name in found.table.columns if len((axis := _input_axis(name, rows)).ticks) > 1][:_MOST_INPUTS]
    ticks = [(_height(10.0**power), f"1e{power}" if power else "≥ 1") for power in range(0, _FLOOR, -4)]
    errors = Axis("error / condition", [_height(each.scaled_error) for each in rows], ticks)
    worst = sorted(found.failures, key=lambda each: (bool(each.problem), -each.scaled_error))
    return render(
        "conformance.html",
        f"Conformance of {found.title}",
        found=found,
        headings=HEADINGS,
        cells_of=cells_of,
        along=[_map(axis, errors, rows, _height(found.tolerance)) for axis in axes],
        pairs=[_map(*pair, rows) for pair in list(combinations(axes, 2))[:_MOST_PAIRS]],
        failures=[(each.row.region, place_of(each), outcome_of(each)) for each in worst[:_MOST_FAILURES]],
        frame=(LEFT, RIGHT, TOP, BOTTOM),
    )
