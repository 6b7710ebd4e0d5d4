"""Speeds up a costly smooth function of one long array, by a table of short polynomials.

The function is sampled at Chebyshev points in each octave, and one matrix turns the samples into a polynomial for each
of the octave's cells. A float's leading bits are then the number of its cell, and the rest its place in that cell.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from frailty_sym.engines.floats.tracked import UNIT, Array

# For a function as smooth as 1/u^2, each of the two stages errs by a few units of rounding at most.
_SAMPLES, _TERMS, _CELL_BITS = 24, 5, 9
_TABLE_ERROR = 16 * UNIT

_FRACTION_BITS, _EXPONENT_BIAS = 52, 1023
_PLACE_BITS = _FRACTION_BITS - _CELL_BITS
_CELLS = 2**_CELL_BITS

_SPAN_MULTIPLE = 8  # Octaves, so that the blocks of one array share a table.
_MOST_OCTAVES = 256
_POINTS_AN_OCTAVE = 48  # With fewer, the table costs more than it saves.


@cache
def _to_coefficients() -> Array:
    """By power of the place, falling; then by sample, and by cell."""
    places = (1 + chebpts1(_TERMS)) / 2
    to_series = np.linalg.inv(chebvander(chebpts1(_SAMPLES), _SAMPLES - 1))
    heights = chebvander(2 * (places[:, None] + np.arange(_CELLS)) / _CELLS - 1, _SAMPLES - 1) @ to_series
    middle = heights[_TERMS // 2]
    coefficients = np.tensordot(np.linalg.inv(np.vander(places)), heights - middle, 1)
    coefficients[-1] += middle
    coefficients *= 2.0 ** (-_PLACE_BITS * np.arange(_TERMS)[::-1, None, None])
    return np.ascontiguousarray(coefficients.swapaxes(1, 2))


@lru_cache(maxsize=4)
def _table(function: Callable[..., Array], low: int, high: int, *settings: float) -> Array | None:
    points = np.ldexp((3 + chebpts1(_SAMPLES)) / 2, np.arange(low, high)[:, None])
    values = function(points.ravel(), *settings).reshape(points.shape)
    if not (values > 1e-200).all():
        return None  # Near underflow the coefficients would lose digits.
    middle = values[:, [_SAMPLES // 2]]
    coefficients = (values - middle) @ _to_coefficients()
    coefficients[-1] += middle
    return coefficients.reshape(_TERMS, -1)


def _look_up(table: Array, low: int, u: Array) -> Array:
    bits = u.view(np.int64)
    cell = bits & (2**_PLACE_BITS - 1)
    place = cell.astype(float)
    np.right_shift(bits, _PLACE_BITS, out=cell)
    cell -= (low + _EXPONENT_BIAS) * _CELLS
    # Every cell is in range. Wrapping is only the quickest of the modes.
    value, term = table[0].take(cell, mode="wrap"), np.empty(u.shape)
    for coefficients in table[1:]:
        value *= place
        value += coefficients.take(cell, mode="wrap", out=term)
    return value


def tabulated(function: Callable[..., Array], u: Array, *settings: Array) -> tuple[Array, float]:
    """function(u, *settings), and the relative error that a table adds. It must be positive."""
    if u.size < _SPAN_MULTIPLE * _POINTS_AN_OCTAVE or any(setting.ndim for setting in settings):
        return function(u, *settings), 0.0
    least, greatest = u.min(), u.max()
    if least == 0 and greatest > 0:
        value, error = tabulated(function, np.where(u == 0, greatest, u), *settings)
        value[u == 0] = function(least, *settings)
        return value, error
    if not 1e-290 < least <= greatest < 1e290:
        return function(u, *settings), 0.0
    first, last = ((math.frexp(end)[1] - 1) // _SPAN_MULTIPLE for end in (least, greatest))
    low, high = first * _SPAN_MULTIPLE, (last + 1) * _SPAN_MULTIPLE
    pays = high - low <= min(_MOST_OCTAVES, u.size / _POINTS_AN_OCTAVE)
    table = _table(function, low, high, *map(float, settings)) if pays else None
    return (function(u, *settings), 0.0) if table is None else (_look_up(table, low, u), _TABLE_ERROR)
