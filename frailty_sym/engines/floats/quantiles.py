"""What the quantiles of a discrete frailty, and of the ratio of two gamma frailties, need."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from frailty_sym.engines.floats.functions import relative_error, result, special
from frailty_sym.engines.floats.tracked import UNIT, UNKNOWN, Tracked


def gamma_ratio_cdf(shape: Tracked, s: Tracked) -> Tracked:
    inside, outside = np.tanh(s.value / 2) ** 2, np.cosh(s.value / 2) ** -2.0
    value = np.where(
        inside < 0.5, special().betainc(0.5, shape.value, inside), special().betaincc(shape.value, 0.5, outside)
    )
    value = np.where(np.minimum(inside, outside) > 1e-300, value, np.nan)[()]
    # It grows no faster than in proportion to either argument.
    return result(value, 64, value * (relative_error(shape) + relative_error(s)), sign=1)


def weighted_quantile(p: Tracked, *atoms: Tracked) -> Tracked:
    if any(atom.value.ndim for atom in atoms):
        return UNKNOWN
    values, weights = np.array([atom.value for atom in atoms]).reshape(-1, 2).T
    value_errors, weight_errors = np.array([atom.error for atom in atoms]).reshape(-1, 2).T
    order = values.argsort()
    masses = np.append(0, weights[order].cumsum())
    place = masses.searchsorted(p.value).clip(1, order.size)
    # At a step, only exact arithmetic can tell which side p is on.
    room = np.minimum(p.value - masses[place - 1], masses[place] - p.value)
    clear = room > p.error + weight_errors.sum() + order.size * UNIT * masses[-1]
    value = values[order[place - 1]]
    return result(value, 0, np.where(clear, value_errors.max(), np.nan), sign=1)


FUNCTIONS: dict[str, Callable[..., Tracked]] = {
    "weighted_quantile": weighted_quantile,
    "gamma_ratio_cdf": gamma_ratio_cdf,
}
