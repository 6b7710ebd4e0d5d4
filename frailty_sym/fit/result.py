"""A fit, and all that is reported of it. What costs further fits is worked out on first use."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from frailty_sym.catalog.registry import Role
from frailty_sym.core.errors import InputError, NotReachedError, quoted, unknown
from frailty_sym.core.exact import nominal, read_scalar
from frailty_sym.fit.columns import find_level
from frailty_sym.fit.entries import float_values, sizes_of
from frailty_sym.fit.estimate import estimate
from frailty_sym.fit.formulas import law_formulas
from frailty_sym.fit.marginal import Marginal, Schoenfeld, marginal, schoenfeld
from frailty_sym.fit.mixing import Integrated
from frailty_sym.fit.penalised import penalised
from frailty_sym.fit.problem import check_estimable
from frailty_sym.fit.sample import Sample
from frailty_sym.fit.step_model import StepModel
from frailty_sym.model.component import Component, bind, read_component
from frailty_sym.model.model import Model

Found = TypeVar("Found")

COMPARED = ("none", "gamma", "lognormal", "inverse_gaussian", "positive_stable", "pvf")
_METHODS = {"em": "em", "penalised": "penalised", "penalized": "penalised"}


class Cluster(NamedTuple):
    name: str
    observed: int
    expected: float  # At frailty 1.
    frailty: float
    sd: float | None  # Of the posterior, with the parameters taken as known.


class Compared(NamedTuple):
    frailty: str
    log_likelihood: float | None
    aic: float | None
    kendall_tau: float | None
    coefficients: dict[str, float]
    status: str


class Fit:
    """None stands for what this fit cannot give, and `notes` then says why."""

    def __init__(
        self, sample: Sample, frailty: Any, baseline: Any, method: str | None = None, level: Any = 0.95
    ) -> None:
        is_cox = isinstance(baseline, str) and baseline.strip().lower() == "cox"
        self._law = read_component(Role.FRAILTY, frailty)
        self._curve = None if is_cox else read_component(Role.BASELINE, baseline)
        if method is not None and method not in _METHODS:
            raise unknown("method", method, ("em", "penalised"))
        if method is not None and not is_cox:
            raise InputError(f"the method {method} is for the baseline cox; leave it out")
        if not 0.5 <= (share := nominal(read_scalar("level", level))) <= 0.9999:
            raise InputError(f"level is {quoted(level)}; it must be from 0.5 to 0.9999, such as 0.95")
        check_estimable(sample)
        self.sample, self.level = sample, float(share)
        self.method = _METHODS[method or "em"] if is_cox else "maximum likelihood"
        found = penalised(sample, self._law) if self.method == "penalised" else estimate(sample, self._law, self._curve)
        self.estimate, self.frailty, self.baseline = found, found.frailty, found.baseline
        self.converged, self.on_boundary = not found.problem, found.on_boundary
        self.log_likelihood = found.log_likelihood
        self.coefficients, self.standard_errors = (_part(own, "coefficients") for own in (found.values, found.errors))
        self.parameters = {role: _part(found.values, role) for role in ("frailty", "baseline")}
        self.parameter_errors = {role: _part(found.errors, role) for role in ("frailty", "baseline")}
        self.notes = [*self._warnings(), *found.notes, *sample.notes]

    @property
    def status(self) -> str:
        return "no convergence" if not self.converged else "on the boundary" if self.on_boundary else "converged"

    def require_convergence(self) -> None:
        if not self.converged:
            raise NotReachedError(self.notes[0])

    def _warnings(self) -> Iterable[str]:
        own, strength = self.parameters["frailty"], self.estimate.strength
        if not self.converged:
            yield f"the fit did not converge, so these are not estimates: {self.estimate.problem}"
        elif self.on_boundary:
            others = ", ".join(name for name in own if name != strength)
            moot = f", so {others} has no meaning" if others else ""
            yield f"the estimate is on the boundary: the best fit has no frailty{moot}"
        if own and list(own) != [strength]:
            yield "the boundary mixture is not known to hold for this law's free parameters, so the test has no p-value"
        if own and not strength:
            yield "a profile interval is given only for the catalogue's variance, sigma2 or stable index"
        if self.frailty.family.name == "discrete" and own:
            yield "a mixture's likelihood can have several peaks, and this is the one nearest to one starting point"
        if self.sample.observed.max() < 2 and own:
            yield "no cluster has two events, so the frailty is estimated from the shape of the hazards alone"

    def _or_note(self, what: str, work: Callable[[], Found]) -> Found | None:
        try:
            return work() if self.converged else None
        except NotReachedError as error:
            self.notes.append(f"there is no {what}: {error}")
            return None

    @cached_property
    def model(self) -> Model:
        """With every covariate at 0 or at its reference level; `hr` gives the others."""
        self.require_convergence()
        if self.baseline:
            return Model(self.frailty, self.baseline)
        return StepModel(self.frailty, self.estimate.times, self.estimate.cumulative, float(self.sample.stop.max()))

    def hr(self, /, **covariates: Any) -> float:
        """The conditional hazard ratio at these values. Any other covariate is at 0 or at its reference level."""
        total = 0.0
        for name, value in covariates.items():
            terms = [term for term in self.sample.terms if term.covariate == name]
            if not terms:
                raise unknown("covariate", name, dict.fromkeys(term.covariate for term in self.sample.terms))
            if terms[0].level is None:
                total += self.coefficients[name] * float(nominal(read_scalar(name, value)))
                continue
            effects = {str(terms[0].reference): 0.0} | {str(term.level): self.coefficients[term.name] for term in terms}
            total += effects[find_level(name, value, list(effects))]
        if not abs(total) < 700:
            raise InputError("that hazard ratio leaves the range of float64; centre the covariates")
        return math.exp(total)

    def at_strength(self, value: float) -> Component:
        """The fitted law, with another value of the parameter that `parameter_ci` is for."""
        return bind(Role.FRAILTY, self.frailty.family, {**self.frailty.values, self.estimate.strength: value})

    @cached_property
    def variance(self) -> float:
        """Of the frailty, once that is scaled to mean one."""
        return relative_variance(self.frailty)

    @cached_property
    def kendall_tau(self) -> float:
        return float(Model(self.frailty).kendall_tau())

    @cached_property
    def parameter_ci(self) -> tuple[float, float] | None:
        """The profile-likelihood interval of the law's variance, sigma2 or index, whichever it is written in."""
        interval = self.estimate.interval
        ends = self._or_note("profile interval", lambda: interval(self.level)) if interval else None
        if ends and self.is_open(ends):
            self.notes.append("the profile interval is shown as open, since no end was found within the search's reach")
        return ends

    def is_open(self, ends: tuple[float, float]) -> bool:
        """Whether a profile interval ran to the end of the search."""
        return math.isinf(ends[1]) or (self.estimate.strength == "index" and ends[0] == 0)

    @cached_property
    def variance_ci(self) -> tuple[float, float] | None:
        if self.parameter_ci is None or self.estimate.strength == "index":
            return None
        low, high = (end if math.isinf(end) else relative_variance(self.at_strength(end)) for end in self.parameter_ci)
        return low, high

    @property
    def aic(self) -> float | None:
        """Breslow's jumps are not counted."""
        return None if self.log_likelihood is None else 2 * (self.estimate.size - self.log_likelihood)

    @property
    def lrt_statistic(self) -> float | None:
        plain = self.estimate.without_frailty
        if self.log_likelihood is None or plain is None or not (self.converged and self.parameters["frailty"]):
            return None
        return 2 * (self.log_likelihood - plain)

    @property
    def lrt_pvalue(self) -> float | None:
        if self.lrt_statistic is None or list(self.parameters["frailty"]) != [self.estimate.strength]:
            return None
        return float(Model().lrt_pvalue(max(self.lrt_statistic, 0)))

    @cached_property
    def clusters(self) -> list[Cluster]:
        events, exposures, means = self.sample.observed, self.estimate.exposures, self.estimate.modes
        spreads = [None] * events.size
        if means is None:
            prior = Model(self.frailty)
            mixing = Integrated(law_formulas(self.frailty.family, sizes_of(self.frailty)), float_values(self.frailty))
            means = np.where(exposures > 0, mixing.weight(events, exposures), prior.frailty_mean())
            variances = np.where(exposures > 0, mixing.spread(events, exposures), prior.frailty_variance())
            spreads = np.sqrt(np.maximum(variances, 0)).tolist()
        columns = self.sample.clusters, events.astype(int).tolist(), exposures.tolist(), means.tolist(), spreads
        return [Cluster(*row) for row in zip(*columns, strict=True)]

    @cached_property
    def marginal(self) -> Marginal | None:
        return self._or_note("marginal analysis", lambda: marginal(self.sample)) if self.sample.terms else None

    @cached_property
    def schoenfeld(self) -> Schoenfeld | None:
        def check() -> Schoenfeld:
            # An infinite frailty is that of a cluster with no exposure, which is in no risk set.
            return schoenfeld(self.sample, np.nan_to_num([each.frailty for each in self.clusters], posinf=1))

        return self._or_note("Schoenfeld check", check) if self.sample.terms else None

    def compare(self, frailties: Iterable[Any] = COMPARED) -> list[Compared]:
        """The same data and baseline under each family, by the marginal likelihood."""
        rows = []
        for frailty in [frailties] if isinstance(frailties, str) else frailties:
            try:
                fit = Fit(self.sample, frailty, self._curve or "cox")
            except NotReachedError:
                fit = None
            if fit and fit.converged:
                rows.append(
                    Compared(str(frailty), fit.log_likelihood, fit.aic, fit.kendall_tau, fit.coefficients, fit.status)
                )
            else:
                rows.append(Compared(str(frailty), None, None, None, {}, "no convergence"))
        return rows


def relative_variance(frailty: Component) -> float:
    law = Model(frailty)
    variance = float(law.frailty_variance())
    return variance if math.isinf(variance) else variance / float(law.frailty_mean()) ** 2


def _part(values: dict[tuple[str, str], float], role: str) -> dict[str, float]:
    return {name: value for (own, name), value in values.items() if own == role}
