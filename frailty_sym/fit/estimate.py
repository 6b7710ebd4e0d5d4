"""The maximum of the marginal likelihood, with the boundary told apart from the interior."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.special import chdtri

from frailty_sym.core.errors import NotReachedError
from frailty_sym.fit.columns import Array
from frailty_sym.fit.coordinates import STRENGTHS
from frailty_sym.fit.maximise import Peak
from frailty_sym.fit.problem import Problem
from frailty_sym.fit.sample import Sample
from frailty_sym.model.component import Component

Key = tuple[str, str]  # "frailty", "baseline" or "coefficients", and a name.

_NO_GAIN, _NEAR_BOUNDARY = 1e-8, 1e-2


@dataclass(frozen=True)
class Estimate:
    frailty: Component
    baseline: Component | None
    values: dict[Key, float]  # Of all that was estimated.
    errors: dict[Key, float]  # Standard errors, where there are any.
    tolerances: dict[Key, float]  # How far the optimiser may have left each value from its best. An estimate.
    exposures: Array
    times: Array
    cumulative: Array  # Before the first of `times`, and then at each.
    problem: str = ""  # Why it did not converge.
    on_boundary: bool = False
    log_likelihood: float | None = None
    without_frailty: float | None = None
    size: int = 0  # The number of free parameters.
    strength: str = ""  # The free parameter that can switch the frailty off.
    interval: Callable[[float], tuple[float, float]] | None = None  # Its profile interval at a level.
    modes: Array = None  # The frailties, where they are not posterior means.
    notes: tuple[str, ...] = ()


def estimate(sample: Sample, frailty: Component, baseline: Component | None) -> Estimate:
    problem = Problem(sample, frailty, baseline)
    (plain, flat), peak, strength = problem.without_frailty, problem.solve(), problem.of_frailty.strength
    if not np.isfinite(peak.value):
        raise NotReachedError("the likelihood is 0 or cannot be evaluated at the first guess; check any fixed values")
    no_gain = peak.value < flat.value + _NO_GAIN + 1e-13 * abs(flat.value)
    on_boundary = bool(strength and no_gain and (peak.converged or abs(peak.point[0]) < _NEAR_BOUNDARY))
    if on_boundary:
        point = np.concatenate([[0], problem.of_frailty.start[1:], flat.point])
        guess = block_diag(np.eye(problem.own) / len(sample.clusters), flat.covariance)
        peak = Peak(point, flat.value, guess, np.append(np.zeros(problem.own), flat.step), flat.converged)
    of_frailty, of_baseline, beta = problem.split(peak.point)
    height = plain.height(flat.point) if on_boundary else problem.height(peak.point)
    parts = {"frailty": (problem.of_frailty, of_frailty), "baseline": (problem.of_baseline, of_baseline)}
    values = {(role, name): own.values(at)[name] for role, (own, at) in parts.items() for name in own.names}
    values |= {("coefficients", term.name): float(value) for term, value in zip(sample.terms, beta, strict=True)}
    jacobian = problem.jacobian(peak.point)
    errors = dict(zip(values, np.sqrt(np.abs(np.diag(jacobian @ peak.covariance @ jacobian.T))).tolist(), strict=True))
    slack = np.abs(jacobian) @ (10 * np.abs(peak.step) + 1e-7)

    def interval(level: float) -> tuple[float, float]:
        assert strength
        drop = float(chdtri(1, 1 - level)) / 2
        with np.errstate(over="ignore"):
            ends = [float(STRENGTHS[strength](end)) for end in problem.profile_ends(peak, drop)]
        return min(ends), max(ends)

    return Estimate(
        problem.of_frailty.bound(of_frailty),
        problem.of_baseline.bound(of_baseline) if baseline else None,
        values,
        {key: errors[key] for key in values if peak.converged and not (on_boundary and key[0] == "frailty")},
        dict(zip(values, slack.tolist(), strict=True)),
        height.exposures,
        problem.surface.rows.times,
        height.cumulative,
        "" if peak.converged else trouble(peak, problem.labels),
        on_boundary,
        peak.value,
        flat.value if flat.converged else None,
        peak.point.size,
        strength.name if strength else "",
        interval if strength and peak.converged and flat.converged else None,
    )


def trouble(peak: Peak, labels: list[str]) -> str:
    if not labels or not math.isfinite(peak.value):
        return "the likelihood could not be evaluated"
    worst = labels[int(np.argmax(np.diag(peak.covariance)))]
    return f"the likelihood is flat or still rising, most of all along {worst}, whose best value may be at a limit"
