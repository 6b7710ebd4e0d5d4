"""Reads an input as float64, for simulations and plots."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp

from frailty_sym.core.errors import InputError
from frailty_sym.core.exact import nominal
from frailty_sym.core.parameter import Parameter
from frailty_sym.engines.floats.tracked import Array
from frailty_sym.model.inputs import is_array, read_input


def as_float(name: str, value: Any) -> Any:
    if isinstance(value, tuple):
        return [as_float(name, entry) for entry in value]
    number = nominal(value)
    if not (isinstance(number, float) or -1e300 <= number <= 1e300):
        raise InputError(f"{name} is too large for float64; keep it within 1e300")
    return float(number)


def read_number(parameter: Parameter, given: Any) -> float:
    value = read_input(parameter, given)
    if is_array(value) or isinstance(value, sp.Expr):
        raise InputError(f"{parameter.name} is an array or a symbol; give one number")
    return float(as_float(parameter.name, value))


def read_numbers(parameter: Parameter, given: Any) -> Array:
    """One number or a flat list of them, as an array."""
    if isinstance(given, str):
        given = read_input(replace(parameter, is_list=True), given)
    value = read_input(parameter, given)
    if not is_array(value):
        return np.array([read_number(parameter, value)])
    if value.ndim > 1 or not value.size:
        raise InputError(f"{parameter.name} has shape {value.shape}; give one number, or a flat list of them")
    return np.array([read_number(parameter, entry) for entry in value]) if value.dtype == object else value
