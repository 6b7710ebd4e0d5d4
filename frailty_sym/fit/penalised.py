"""The penalised partial likelihood, as coxph has it: each log frailty is at its posterior mode."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from scipy.optimize import brentq

from frailty_sym.catalog.frailties.gamma import GAMMA
from frailty_sym.catalog.frailties.lognormal import LOGNORMAL
from frailty_sym.catalog.registry import Role
from frailty_sym.core import locks
from frailty_sym.core.errors import InputError, NotReachedError
from frailty_sym.fit.columns import Array
from frailty_sym.fit.entries import float_values
from frailty_sym.fit.estimate import Estimate, estimate, trouble
from frailty_sym.fit.formulas import LawFormulas, law_formulas
from frailty_sym.fit.maximise import Peak
from frailty_sym.fit.mixing import Known, Mixing
from frailty_sym.fit.risk_sets import RiskSets, best_coefficients
from frailty_sym.fit.sample import Sample
from frailty_sym.fit.surfaces import Breslow, Height
from frailty_sym.model.component import Component, bind

_BY_SIGMA2, _, _WITH_MU = LOGNORMAL
# With more clusters than this, coxph keeps only the diagonal of the frailties' information.
_MOST_DENSE = 5
_LEAST, _MOST, _TOLERANCE = 1e-6, 1e3, 1e-9


@cache
def _penalty(law: LawFormulas) -> Any:
    """The log density of log Z, up to a constant, and its first two derivatives."""
    with locks.SYMPY:
        b, z = sp.Dummy("b", real=True), sp.Dummy("z", positive=True)
        varying = (z * law.cases[-1][0].density(z)).as_independent(z, as_Add=False)[1]
        log = sp.expand_log(sp.log(varying), force=True).subs(z, sp.exp(b))
        return sp.lambdify([b, *law.symbols.values()], [log.diff(b, order) for order in range(3)], "numpy")


class _Modes(Mixing):
    def __init__(self, frailty: Component) -> None:
        law, values = law_formulas(frailty.family, ()), float_values(frailty)
        self._function, self._values = _penalty(law), [values[name] for name in law.symbols]

    def penalty(self, logs: Array) -> Any:
        return self._function(logs, *self._values)

    def logs(self, events: Array, exposure: Array) -> Array:
        logs = np.zeros(events.size)
        for _ in range(100):
            (_, first, second), fitted = self.penalty(logs), exposure * np.exp(logs)
            step = np.clip((events - fitted + first) / (fitted - second), -1, 1)
            logs += step
            if not np.abs(step).max() > 1e-9:
                return logs
        return logs * np.nan

    def term(self, events: Array, exposure: Array) -> Array:
        logs = self.logs(events, exposure)
        return events * logs - exposure * np.exp(logs) + self.penalty(logs)[0] - self.penalty(0.0)[0]

    def weight(self, events: Array, exposure: Array) -> Array:
        return np.exp(self.logs(events, exposure))


class _Solution(NamedTuple):
    beta: Array
    peak: Peak
    height: Height
    frailties: Array
    covariance: Array  # Of the coefficients.
    trace: float  # Of the log frailties' covariance.


def _solve(surface: Breslow, frailty: Component) -> _Solution:
    sample, count = surface.rows.sample, surface.rows.none.size
    mixing = _Modes(frailty) if any(frailty.values.values()) else Known(np.ones(count))
    beta, peak = best_coefficients(surface, mixing)
    if not peak.converged:
        raise NotReachedError(f"the fit did not converge: {trouble(peak, [term.name for term in sample.terms])}")
    height = surface.height(mixing, {}, beta, (), ())
    frailties = mixing.weight(sample.observed, height.exposures)
    sets = RiskSets(surface, beta, frailties)
    if not isinstance(mixing, _Modes):
        return _Solution(beta, peak, height, frailties, np.linalg.inv(sets.information()), 0.0)
    stiffness, between = np.zeros(count) - mixing.penalty(np.log(frailties))[2], sets.with_frailties()
    if count > _MOST_DENSE:
        diagonal = sets.of_frailties() + stiffness
        shares, trace = between / diagonal[:, None], np.sum(1 / diagonal)
    else:
        own = RiskSets(surface, beta, frailties, np.eye(count)[sample.cluster]).information()
        inverse = np.linalg.inv(own + np.diag(stiffness))
        shares, trace = inverse @ between, np.trace(inverse)
    covariance = np.linalg.inv(sets.information() - between.T @ shares)
    return _Solution(beta, peak, height, frailties, covariance, float(trace + np.sum(shares @ covariance * shares)))


def _centred(sigma2: Any) -> Component:
    return bind(Role.FRAILTY, _WITH_MU, {"sigma2": sigma2, "mu": 0})


def _restricted(surface: Breslow) -> float:
    """The sigma2 that equals the mean of the log frailties' squares and variances, which is REML's equation."""

    @cache
    def excess(sigma2: float) -> float:
        found = _solve(surface, _centred(sigma2))
        logs = np.log(found.frailties)
        return float(((logs @ logs + found.trace) / (logs.size * sigma2) - 1) / sigma2)

    low = high = 1.0
    while excess(high) > 0:
        low, high = high, 4 * high
        if high > _MOST:
            raise NotReachedError("the fit did not converge: sigma2 grows without limit")
    while excess(low) <= 0:
        low, high = low / 4, low
        if low < _LEAST:
            return 0.0
    return float(brentq(excess, low, high, xtol=_TOLERANCE))


def penalised(sample: Sample, frailty: Component) -> Estimate:
    if frailty.family not in (GAMMA, _BY_SIGMA2, _WITH_MU) or frailty.values.get("mu", 0) != 0:
        raise InputError("the penalised likelihood is for gamma, and lognormal by sigma2 with mu 0; use the method em")
    if sample.conditional:
        raise InputError("the penalised likelihood cannot condition on entry; use the method em")
    surface, notes = Breslow(sample), ["as in coxph, the standard errors take the frailty's variance as known"]
    if frailty.family is GAMMA:
        # coxph chooses the variance by the marginal likelihood, which for gamma it can recover.
        found = estimate(sample, frailty, None)
        if found.problem:
            return found
    else:
        free = "sigma2" not in frailty.values
        sigma2 = _restricted(surface) if free else frailty.values["sigma2"]
        values = {("frailty", "sigma2"): sigma2} if free else {}
        found = Estimate(
            _centred(sigma2), None, values, {}, dict.fromkeys(values, 1e-6), None, surface.rows.times, None
        )
        found = replace(found, on_boundary=free and sigma2 == 0, strength="sigma2" * free)
        notes.append("sigma2 is by REML, which gives no marginal likelihood, interval or test; the method em does")
    best, keys = _solve(surface, found.frailty), [("coefficients", term.name) for term in sample.terms]
    errors = np.sqrt(np.diag(best.covariance))
    return replace(
        found,
        values=found.values | dict(zip(keys, best.beta.tolist(), strict=True)),
        errors=found.errors | dict(zip(keys, errors.tolist(), strict=True)),
        tolerances=found.tolerances | dict(zip(keys, (1e-5 * errors).tolist(), strict=True)),
        exposures=best.height.exposures,
        cumulative=best.height.cumulative,
        modes=best.frailties,
        notes=tuple(notes),
    )
