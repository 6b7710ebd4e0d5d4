"""One set of data, one frailty and one baseline, as a function of the optimiser's coordinates."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import brentq

from frailty_sym.core.errors import InputError, NotReachedError
from frailty_sym.fit.columns import Array
from frailty_sym.fit.coordinates import REACH, Coordinates, Times
from frailty_sym.fit.formulas import curve_formulas, law_formulas
from frailty_sym.fit.maximise import Peak, climb, maximise
from frailty_sym.fit.mixing import Integrated
from frailty_sym.fit.sample import Sample
from frailty_sym.fit.surfaces import Breslow, Height, Parametric
from frailty_sym.model.component import NO_FRAILTY, Component


class Problem:
    """A point holds the frailty's coordinates, the baseline's, and the coefficients per standard deviation."""

    def __init__(
        self, sample: Sample, frailty: Component, baseline: Component | None, like: Problem | None = None
    ) -> None:
        self.sample, self.baseline = sample, baseline
        time = float(np.sum(sample.stop - (0 if sample.start is None else sample.start)) / sample.event.sum()) or 1.0
        times = Times(time, float(sample.stop.min(initial=time, where=sample.event & (sample.stop > 0))))
        self.of_frailty, self.of_baseline = Coordinates(frailty, times), Coordinates(baseline or NO_FRAILTY, times)
        self.law = law_formulas(frailty.family, self.of_frailty.sizes)
        self.surface: Breslow | Parametric
        if like:
            self.surface = like.surface
        elif baseline:
            self.surface = Parametric(sample, curve_formulas(baseline.family, self.of_baseline.sizes))
        else:
            self.surface = Breslow(sample)
        self.spreads = sample.design.std(axis=0)
        self.own = self.of_frailty.start.size
        self.labels = [*self.of_frailty.labels, *self.of_baseline.labels, *(term.name for term in sample.terms)]
        self.reach = REACH[self.of_frailty.strength] if self.of_frailty.strength else math.inf
        self._starts = [np.append(start, np.zeros(self.spreads.size)) for start in self.of_baseline.starts]
        self._seen: tuple[bytes, Height] | None = None

    def split(self, point: Array) -> tuple[Array, Array, Array]:
        frailty, baseline, scaled = np.split(point, np.cumsum([self.own, self.of_baseline.start.size]))
        return frailty, baseline, scaled / self.spreads

    def jacobian(self, point: Array) -> Array:
        frailty, baseline, _ = self.split(point)
        blocks = self.of_frailty.jacobian(frailty), self.of_baseline.jacobian(baseline), np.diag(1 / self.spreads)
        return block_diag(*blocks)

    def height(self, point: Array) -> Height:
        if self._seen is None or self._seen[0] != point.tobytes():
            frailty, baseline, beta = self.split(point)
            with np.errstate(all="ignore"):
                mixing, values = (
                    Integrated(self.law, self.of_frailty.values(frailty)),
                    self.of_baseline.values(baseline),
                )
                found = self.surface.height(mixing, values, beta, self.of_frailty.names, self.of_baseline.names)
            self._seen = point.tobytes(), found
        return self._seen[1]

    def objective(self, point: Array) -> tuple[float, Array]:
        if self.own and abs(point[0]) > self.reach:
            return -math.inf, np.full(point.size, np.nan)
        height = self.height(point)
        with np.errstate(all="ignore"):
            value, gradient = float(height.by_cluster.sum()), height.slopes @ self.jacobian(point)
        return (value, gradient) if np.isfinite(value + gradient.sum()) else (-math.inf, np.full(point.size, np.nan))

    @cached_property
    def without_frailty(self) -> tuple[Problem, Peak]:
        sample, plain = self.sample, Problem(self.sample, NO_FRAILTY, self.baseline, self)
        design = (sample.design - sample.design.mean(axis=0)) / self.spreads
        guess = block_diag(np.eye(self.of_baseline.start.size), np.linalg.inv(design.T @ design / len(design)))
        return plain, _highest(maximise(plain.objective, start, guess / sample.event.sum()) for start in self._starts)

    def solve(self) -> Peak:
        plain = self.without_frailty[1]
        rest = plain.covariance if plain.converged else np.eye(plain.point.size) / self.sample.event.sum()
        guess = block_diag(np.eye(self.own) / len(self.sample.clusters), rest)
        starts = [plain.point] if plain.converged and len(self._starts) == 1 else [plain.point, *self._starts]
        return _highest(maximise(self.objective, np.append(self.of_frailty.start, each), guess) for each in starts)

    def profile_ends(self, peak: Peak, drop: float) -> tuple[float, float]:
        """The first coordinate's sizes at which the profile likelihood has fallen by `drop`; inf if out of reach."""
        best, plain = abs(float(peak.point[0])), self.without_frailty[1]
        rest = np.linalg.inv(np.linalg.inv(peak.covariance)[1:, 1:])
        known = {best: peak.point[1:]}

        def excess(strength: float) -> float:
            if strength == 0:
                return math.sqrt(max(peak.value - plain.value, 0)) - math.sqrt(drop)

            def others(point: Array) -> tuple[float, Array]:
                value, gradient = self.objective(np.append(strength, point))
                return value, gradient[1:]

            found = climb(others, known[min(known, key=lambda each: abs(each - strength))], rest, 1e-5)
            if not found.converged:
                raise NotReachedError("the profile likelihood did not converge")
            if found.value > peak.value + 1e-6:
                raise NotReachedError("the profile likelihood rises above the estimate's, which is only a local peak")
            known[strength] = found.point
            # The root of the fall is nearly straight, so few steps are needed.
            return math.sqrt(max(peak.value - found.value, 0)) - math.sqrt(drop)

        values = {best: -math.sqrt(drop)}

        def remembered(strength: float) -> float:
            return values[strength] if strength in values else values.setdefault(strength, excess(strength))

        low = brentq(remembered, 0, best, xtol=1e-8) if remembered(0) > 0 else 0.0
        inner, stride = best, min(2.2 * math.sqrt(peak.covariance[0, 0]), 0.5)
        while remembered(outer := min(inner + stride, self.reach)) < 0:
            if outer == self.reach:
                return low, math.inf
            inner, stride = outer, min(2 * stride, 2)
        return low, brentq(remembered, inner, outer, xtol=1e-8)


def _highest(peaks: Iterable[Peak]) -> Peak:
    return max(peaks, key=lambda peak: peak.value + 1e-7 * peak.converged)


def check_estimable(sample: Sample) -> None:
    if not sample.event.any():
        raise InputError("no row has an event, so nothing can be estimated; check the column of events")
    if len(sample.clusters) < 2:
        raise InputError("every row is in one cluster; check the column of clusters")
    for term, column in zip(sample.terms, sample.design.T, strict=True):
        if column.min() == column.max():
            raise InputError(f"{term.name} is the same in every row; leave it out")
        if not 1e-100 < np.abs(column).max() < 1e100:
            raise InputError(f"{term.name} is too large or too small to square; change its units")
    scaled = (sample.design - sample.design.mean(axis=0)) / sample.design.std(axis=0)
    products = scaled.T @ scaled / len(scaled)
    for count, term in enumerate(sample.terms, 1):
        if np.linalg.eigvalsh(products[:count, :count])[0] < 1e-10:
            raise InputError(f"{term.name} follows from the covariates before it; leave it out")
