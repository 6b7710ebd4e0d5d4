"""Lays out the claimed and the true curve for templates/plot.html."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from frailty_sym.core.finding import Curves

Points = Sequence[tuple[float, float]]

_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 404, 12, 212
_LARGEST = 1e150


class Axis(NamedTuple):
    ticks: list[float]
    start: float
    end: float

    def at(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)

    def labels(self) -> list[tuple[float, str]]:
        digits = next((n for n in range(3, 17) if len({f"{t:.{n}g}" for t in self.ticks}) == len(self.ticks)), 17)
        return [(self.at(tick), f"{tick:.{digits + 2}g}".replace("-", "−")) for tick in self.ticks]


@dataclass(frozen=True)
class Plot:
    curves: Curves
    x: Axis
    y: Axis

    def path(self, points: Points) -> str:
        """The line breaks where there is no value."""
        steps, drawing = [], False
        for point in points:
            if drawable := _is_drawable(point):
                steps.append(f"{'L' if drawing else 'M'}{self.x.at(point[0])} {self.y.at(point[1])}")
            drawing = drawable
        return "".join(steps)

    @property
    def dots(self) -> list[tuple[float, float]]:
        """A claim that is one number, or that holds at whole numbers only."""
        points = list(filter(_is_drawable, self.curves.claimed))
        is_discrete = len(points) == 1 or (len(points) < 16 and all(x % 1 == 0 for x, _ in points))
        return [(self.x.at(x), self.y.at(y)) for x, y in points if is_discrete]


def _is_drawable(point: tuple[float, float]) -> bool:
    return all(abs(each) < _LARGEST for each in point)


def _ticks(values: Sequence[float]) -> list[float]:
    low, high = min(values), max(values)
    if high - low <= max(1e-9 * abs(high), 1 / _LARGEST):
        room = max(abs(high) / 10, 1 / _LARGEST) if high else 1
        low, high = low - room, high + room
    unit = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(unit * times for times in (1, 2, 5, 10, 20) if (high - low) / (unit * times) <= 5.001)
    return [step * count for count in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]


def plot(curves: Curves | None) -> Plot | None:
    true, claimed = (
        list(filter(_is_drawable, each)) for each in ((curves.true, curves.claimed) if curves else ((), ()))
    )
    if not (curves and len(true) > 1 and claimed):
        return None
    xs, ys = zip(*true, *claimed, strict=True)
    return Plot(curves, Axis(_ticks(xs), _LEFT, _RIGHT), Axis(_ticks(ys), _BOTTOM, _TOP))
