"""Slips that happen to a right value on its way into print."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction

from frailty_sym.core.exact import nominal, write_scalar
from frailty_sym.core.finding import Cause
from frailty_sym.model.case import Case
from frailty_sym.parse.printed import Printed

_HALF = Fraction(1, 2)
_NUMBERS = {2: "", 10: " (a misplaced decimal point)", 100: " (a percentage for a proportion, or the reverse)"}
_TIME_UNITS = {12: " (months and years)", 1000: " (a rate per 1,000, or a separator of thousands)"}
_IN_TIME = ("rmst", "rmst_gain", "mean", "quantile", "hazard", "density", "qalys", "constant_hr_rmst")
_FACTORS = ("hr", "variance", "sigma2", "theta", "shape", "rate", "scale", "t", "h0")
_NOISE = Fraction(1, 10**14)
_EPSILON = tuple(map(Fraction, ("2e-16", "2.2e-16", "2.22e-16")))
FLOAT_NOISE = Cause("float64-noise", "More digits were printed than float64 arithmetic keeps.")


def roundings(printed: Printed, true: Fraction) -> Iterator[Cause]:
    if printed.relation or isinstance(printed.shown, float) or printed.shown * true < 0:
        return
    if abs(printed.shown - true) < _NOISE * abs(true):
        yield FLOAT_NOISE
    if true < printed.shown and printed.shown in _EPSILON:
        yield Cause("machine-epsilon", "R prints any smaller p-value as <2.2e-16, and the < was left out.")
    size, shown = abs(true) / printed.unit, abs(printed.shown) / printed.unit
    if math.floor(size) == shown:
        yield Cause("truncation", "The value was cut off after the last digit shown, not rounded.")
    # Rounding a digit at a time carries from further down than one intermediate step can.
    stepwise = math.floor(size * 1000 + _HALF)
    for _ in range(3):
        stepwise = (stepwise + 5) // 10
    tenths = math.floor(size * 10 + _HALF)
    if shown == stepwise or abs(tenths - 10 * shown) == 5:
        yield Cause("double-rounding", "The value was rounded to more digits first, and then rounded again.")


def rescalings(case: Case) -> Iterator[tuple[Cause, float]]:
    """Each missing sign or factor, with what it multiplies the true value by."""
    yield Cause("sign", "The sign is wrong."), -1.0
    numbers = _NUMBERS | (_TIME_UNITS if case.quantity.name in _IN_TIME else {})
    factors = [(str(number), f"{number}{aside}", float(number)) for number, aside in numbers.items()]
    for name in _FACTORS:
        value = nominal(case.values.get(name, Fraction(1)))
        if isinstance(value, Fraction) and value != 1 and 1e-100 < abs(value) < 1e100:
            factors.append((name, f"{name} = {write_scalar(value)}", float(value)))
    for name, text, factor in factors:
        yield Cause(f"missing-factor-{name}", f"A factor of {text} is missing."), 1 / factor
        yield Cause(f"extra-factor-{name}", f"There is an extra factor of {text}."), factor
