"""A frailty's or a baseline's values, with each entry of a list apart."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import sympy as sp

from frailty_sym.core.errors import InputError
from frailty_sym.core.exact import Scalar, nominal
from frailty_sym.model.component import Component
from frailty_sym.model.inputs import is_array, spread

Values = Mapping[str, float]
Sizes = tuple[tuple[str, int], ...]  # The length of each list.


def sizes_of(component: Component) -> Sizes:
    return tuple((name, len(value)) for name, value in component.values.items() if isinstance(value, tuple))


def exact_values(component: Component) -> dict[str, Scalar]:
    values = spread(component.values)
    for name in (name for name, value in values.items() if is_array(value) or isinstance(value, sp.Expr)):
        raise InputError(f"{name} of the {component.role} must be one number here")
    return values


def float_values(component: Component) -> dict[str, float]:
    values: dict[str, Any] = {name: nominal(value) for name, value in exact_values(component).items()}
    for name in (name for name, value in values.items() if value and not 1e-300 < abs(value) < 1e300):
        raise InputError(f"{name} of the {component.role} is outside the range of float64; change the units")
    return {name: float(value) for name, value in values.items()}
