"""Judges a printed estimate, interval or log-likelihood by fitting the data again."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from statistics import NormalDist
from typing import Any, NamedTuple

from frailty_sym.audit.intervals import in_order, part_names
from frailty_sym.audit.numbers import BARE_ZEROS
from frailty_sym.core.errors import InputError, NotReachedError, quoted, unknown
from frailty_sym.core.evidence import Evidence
from frailty_sym.core.files import reading
from frailty_sym.core.finding import Finding, Verdict
from frailty_sym.core.interval import Interval
from frailty_sym.fit import clock
from frailty_sym.fit.result import Fit, relative_variance
from frailty_sym.fit.sample import read_sample
from frailty_sym.model.model import Model
from frailty_sym.parse import keys
from frailty_sym.parse.estimates import printed_parts
from frailty_sym.parse.printed import read_printed

_KEYS = ("quantity", "frailty", "baseline", "printed", *keys.OF_FITS)
_COLUMNS = ("time", "event", "cluster", "covariates", "start", "entry", "truncation")
_SETTINGS = (*_COLUMNS, "method", "level", "reference")
_OF_TERMS = ("coefficient", "hazard_ratio", "standard_error", "marginal_coefficient", "robust_error")
_OF_FIT = ("variance", "parameter", "kendall_tau", "log_likelihood", "aic", "lrt_statistic", "lrt_pvalue", "frailty")
_EXAMPLE = 'fit = {time = "time", event = "status", cluster = "id", covariates = "sex, age"}'
# Relative tolerances, each some ten times what the numerical methods are set to.
_OF_ERRORS, _OF_ENDS, _OF_LIKELIHOOD = 1e-5, 1e-6, 1e-11
_OPEN = "the profile interval has no end on one side, as far as it was searched"
_REMARK = (
    "This is held against our fit as the claim names it. Other programs may differ by Efron's ties, a loose "
    "tolerance, a lognormal frailty with mu=0, or another kind of standard error or interval."
)


class _Number(NamedTuple):
    value: float
    low: float
    high: float

    def mapped(self, function: Any) -> _Number:
        """Through a monotone function."""
        value, *ends = (float(function(each)) for each in self)
        return _Number(value, min(ends), max(ends))


def _about(value: float, tolerance: float) -> _Number:
    return (
        _Number(value, value - tolerance, value + tolerance) if math.isfinite(value) else _Number(value, value, value)
    )


def _needed(found: Any, fit: Fit, what: str) -> Any:
    if found is None:
        raise NotReachedError(f"this fit gives no {what}: {'; '.join(fit.notes) or 'no such thing is estimated'}")
    return found


def _settings(given: Any) -> tuple[tuple[str, str], ...]:
    """As text, with `reference.NAME` for each reference level."""
    try:
        own = keys.read_mapping("fit", given)
    except InputError:
        raise InputError(f"the claim must name the columns; write {_EXAMPLE}, or time = time; event = ...") from None
    if isinstance(levels := own.get("reference"), Mapping):
        del own["reference"]
        own |= {f"reference.{name}": level for name, level in levels.items()}
    for name in (name for name in own if name not in _SETTINGS and not str(name).startswith("reference.")):
        raise unknown("setting of the fit,", name, _SETTINGS)
    if "reference" in own:
        raise InputError("give a reference level as reference.NAME = LEVEL")
    for name in (name for name in _COLUMNS[:3] if name not in own):
        raise InputError(f"the fit names no column for {name}; write {_EXAMPLE}")
    return tuple(
        (name, ",".join(map(str, each)) if isinstance(each, list | tuple) else str(each)) for name, each in own.items()
    )


@lru_cache(maxsize=4)
def _fitted(path: Path, version: object, settings: tuple[tuple[str, str], ...], frailty: Any, baseline: Any) -> Fit:
    """A paper's table makes many claims of one fit."""
    own = dict(settings)
    columns: dict[str, Any] = {name: own[name] for name in _COLUMNS if name in own}
    reference = {name.partition(".")[2]: level for name, level in settings if name.startswith("reference.")}
    sample = read_sample(path, reference=reference, **columns)
    return Fit(sample, frailty, baseline, own.get("method"), own.get("level", "0.95"))


def _of_term(fit: Fit, quantity: str, term: str, with_ends: bool) -> list[_Number]:
    if term not in fit.coefficients:
        raise unknown("term", term, fit.coefficients)
    if quantity in ("marginal_coefficient", "robust_error"):
        cox = _needed(fit.marginal, fit, "marginal analysis")
        error = cox.robust_errors[term]
        value = _about(cox.coefficients[term], _OF_ERRORS * error)
    else:
        error = fit.standard_errors[term]
        value = _about(fit.coefficients[term], fit.estimate.tolerances["coefficients", term])
    if quantity.endswith("error"):
        return [_about(error, _OF_ERRORS * error)]
    reach = NormalDist().inv_cdf((1 + fit.level) / 2) * error
    slack = value.high - value.value + _OF_ERRORS * reach
    found = [value, *(_about(value.value + side * reach, slack) for side in (-1, 1) if with_ends)]
    return [each.mapped(math.exp) for each in found] if quantity == "hazard_ratio" else found


def _of_parameter(fit: Fit, role: str, name: str, with_ends: bool) -> list[_Number]:
    found = [_about(fit.estimate.values[role, name], fit.estimate.tolerances[role, name])]
    if with_ends and (role, name) == ("frailty", fit.estimate.strength):
        ends = _needed(fit.parameter_ci, fit, "profile interval")
        if fit.is_open(ends):
            raise NotReachedError(_OPEN)
        at_limit = (1,) if name == "index" else (0,)
        found += [_about(end, 0 if end in at_limit else _OF_ENDS * (end + math.sqrt(end))) for end in ends]
    return found


def _of_law(fit: Fit, quantity: str, with_ends: bool) -> list[_Number]:
    strength = fit.estimate.strength
    if list(fit.parameters["frailty"]) != [strength]:
        value = getattr(fit, quantity)
        slack = 10 * sum(each for (role, _), each in fit.estimate.tolerances.items() if role == "frailty")
        ends = _needed(fit.variance_ci, fit, "interval") if with_ends and quantity == "variance" else ()
        if math.inf in ends:
            raise NotReachedError(_OPEN)
        return [_about(value, (slack + 1e-12) * (1 + value)), *(_about(end, _OF_ERRORS * end) for end in ends)]

    def function(value: float) -> float:
        law = fit.at_strength(min(max(value, 0), 1 if strength == "index" else math.inf))
        return relative_variance(law) if quantity == "variance" else float(Model(law).kendall_tau())

    found, *ends = (each.mapped(function) for each in _of_parameter(fit, "frailty", strength, with_ends))
    return [found, *sorted(ends)]


def _numbers(fit: Fit, quantity: str, term: str, with_ends: bool) -> list[_Number]:
    """The estimate, and then the ends of its interval if they are wanted and it has any."""
    if quantity in _OF_TERMS:
        return _of_term(fit, quantity, term, with_ends)
    if quantity in ("variance", "kendall_tau"):
        return _of_law(fit, quantity, with_ends)
    if quantity == "parameter":
        free = {f"{role}.{name}": (role, name) for role, own in fit.parameters.items() for name in own}
        matches = [key for name, key in free.items() if term in (name, key[1])]
        if len(matches) != 1:
            raise unknown("term", term, free)
        return _of_parameter(fit, *matches[0], with_ends)
    if quantity == "frailty":
        frailties = {each.name: each.frailty for each in fit.clusters}
        if term not in frailties:
            raise InputError(f"no cluster is named {quoted(term)}; give one as term")
        return [_about(frailties[term], _OF_ERRORS * frailties[term])]
    value = _needed(getattr(fit, quantity), fit, quantity)
    slack = (
        0
        if fit.on_boundary and quantity.startswith("lrt")
        else 4 * _OF_LIKELIHOOD * (100 + abs(fit.log_likelihood or 0))
    )
    if quantity == "lrt_pvalue":
        return [_about(fit.lrt_statistic or 0, slack).mapped(lambda each: Model().lrt_pvalue(max(each, 0)))]
    return [_about(value, slack)]


def _finding(name: str, subject: str, text: Any, number: _Number) -> Finding:
    printed = read_printed(text)
    span = Interval(*(Fraction(end) if math.isfinite(end) else end for end in number[1:]))
    side, verdict, message = printed.side(span), Verdict.UNDECIDED, ""
    if side is None:
        message = "the optimiser's tolerance straddles the edge of the printed digits"
    elif side and printed.bare_zeros and not printed.coarse.side(span):
        message = BARE_ZEROS
    else:
        verdict = Verdict.INCONSISTENT if side else Verdict.CONSISTENT
    width, size = number.high - number.low, abs(number.value)
    known = max(1, math.floor(math.log10(size / width))) if width > 0 and size > 0 else 15
    computed = f"{number.value:.{min(known, max(printed.digits, 2) + 3)}g}"
    if verdict is Verdict.UNDECIDED:
        # With no evidence beside it, a computed value would be shown as the true one.
        return Finding(name, verdict, None, subject, printed.text, message=f"our estimate is {computed}; {message}")
    remarks = (_REMARK,) if verdict is Verdict.INCONSISTENT else ()
    return Finding(name, verdict, Evidence.ESTIMATED, subject, printed.text, computed, message, remarks=remarks)


def judge_fit(name: str, fields: Mapping[str, Any], seconds: float, folder: Path) -> list[Finding]:
    """One finding, or three for an estimate with its interval."""
    for key in (key for key in fields if key not in _KEYS):
        raise unknown("key in a claim about a fit,", key, _KEYS)
    for key in (key for key in _KEYS[:-1] if key not in fields):
        raise InputError(f"a claim about a fit needs {key}; it has data, fit, frailty, baseline, quantity and printed")
    quantity, term = str(fields["quantity"]), str(fields.get("term", ""))
    if quantity not in _OF_FIT + _OF_TERMS:
        raise unknown("quantity of a fit,", quantity, _OF_FIT + _OF_TERMS)
    if bool(term) != (quantity in (*_OF_TERMS, "parameter", "frailty")):
        raise InputError(
            f"{quantity} takes no term; drop it" if term else f'{quantity} needs a term, as in term = "sex"'
        )
    parts = in_order(three) if (three := printed_parts(fields["printed"])) else [fields["printed"]]
    read_printed(parts[0])
    file = (folder / str(fields["data"])).resolve()
    with reading(file) as path:
        version = path.stat().st_mtime_ns, path.stat().st_size
    with clock.within(seconds):
        fit = _fitted(file, version, _settings(fields["fit"]), str(fields["frailty"]), str(fields["baseline"]))
        fit.require_convergence()
        numbers = _numbers(fit, quantity, term, len(parts) > 1)
    if len(numbers) < len(parts):
        raise InputError(f"this fit gives no interval for {quantity}; claim the estimate alone")
    subject = (
        f"{quantity}{f' of {term}' if term else ''}, fitting {fields['frailty']}, {fields['baseline']} to {file.name}"
    )
    names = part_names(name) if len(parts) > 1 else [name]
    return [_finding(own, subject, text, number) for own, text, number in zip(names, parts, numbers, strict=True)]
