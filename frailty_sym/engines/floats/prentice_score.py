"""The slope in q of the log density of Prentice's W, and its mean over the upper tail."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.polynomial.polynomial import polyval

from frailty_sym.engines.floats.functions import relative_error, result, special
from frailty_sym.engines.floats.incomplete_gamma import FALL_SERIES, LARGE_SHAPE, STIRLING_SERIES, prentice_tail
from frailty_sym.engines.floats.tracked import UNIT, Array, Tracked, columns, in_batches

_SERIES_REACH, _SERIES_TERMS = 0.1, 9
_TURN_SERIES = [(n + 1) / math.factorial(n + 3) for n in range(_SERIES_TERMS)]
_PEAK_SERIES = [-(4 * n + 2) * term for n, term in enumerate(STIRLING_SERIES)]
_DEPTH = 40  # The integrals stop where the log density has fallen by this much.
_RULES = leggauss(64), leggauss(48)
_POINTS_AT_ONCE = 1024


def _fall_and_turn(q: Array, w: Array) -> tuple[Array, Array]:
    """How far the log density is below its peak, and the slope of that in q."""
    y = q * w
    near, grown = np.abs(y) < _SERIES_REACH, np.expm1(y)
    fall, turn = (grown - y) / (y * y), ((y - 2) * grown + 2 * y) / (y * y * y)
    fall[near], turn[near] = polyval(y[near], FALL_SERIES[:_SERIES_TERMS]), polyval(y[near], _TURN_SERIES)
    return w * w * fall, w * w * w * turn


def _peak_slope(q: Array) -> Array:
    a = q**-2.0
    direct = -2 * (np.log(a) - special().digamma(a) - 1 / (2 * a)) * a / q
    return np.where(a < LARGE_SHAPE, direct, q * polyval(q**4, _PEAK_SERIES))


def _reach(q: Array, w: Array, fall: Array) -> Array:
    """The signed distance, away from the peak at 0, over which the density dies out."""
    side, low, high = np.where(w < 0, -1, 1), np.full(w.shape, -50.0), np.full(w.shape, 20.0)
    for _ in range(11):
        middle = (low + high) / 2
        short = _fall_and_turn(q, w + side * np.exp(middle))[0] < fall + _DEPTH
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return side * np.exp(high)


def _outer_turn(q: Array, w: Array) -> Array:
    """The mean turn over the tail that lies away from 0, by a finer rule and a coarser."""
    fall = _fall_and_turn(q, w)[0]
    reach, means = _reach(q, w, fall), []
    for nodes, weights in _RULES:
        # Squares crowd the nodes near w, where a long tail has its only sharp feature.
        roots = (1 + nodes) / 2
        falls, turns = _fall_and_turn(q[:, None], w[:, None] + reach[:, None] * roots**2)
        masses = np.exp(fall[:, None] - falls) * (roots * weights)
        means.append((masses * turns).sum(axis=1) / masses.sum(axis=1))
    return np.stack(means)


def _rounding(shape: Tracked, place: Tracked, turn: Array, peak: Array) -> Array:
    """The turn is between w^2 and w^3 exp(qw) in growth. Just past the series, its closed form loses three digits."""
    q, w = np.abs(shape.value), np.abs(place.value)
    moved = (3 + q * w) * relative_error(shape) + (3 / np.maximum(w, 1) + q) * place.error
    return (np.abs(turn) + np.abs(peak) + 1) * (moved + np.where(q * w < 2, 4000, 20) * UNIT)


def prentice_score(shape: Tracked, place: Tracked) -> Tracked:
    peak, turn = _peak_slope(shape.value), _fall_and_turn(*columns(shape.value, place.value))[1]
    return result(peak - turn, 2, _rounding(shape, place, turn, peak))


def prentice_tail_score(shape: Tracked, place: Tracked) -> Tracked:
    peak, (q, w) = _peak_slope(shape.value), columns(shape.value, place.value)
    turn, coarser = _outer_turn(q, w)
    # The score has mean 0, so the upper tail's part is minus the lower's.
    cumulative = prentice_tail(shape, place).cumulative_hazard()
    share = np.where(w < 0, -np.expm1(cumulative.value), 1)
    error = np.abs(share) * (np.abs(turn - coarser) + _rounding(shape, place, turn, peak))
    from_share = np.where(w < 0, (1 - share) * cumulative.error * np.abs(peak - turn), 0)
    return result(share * (peak - turn), 2, error, from_share)


FUNCTIONS: dict[str, Callable[..., Tracked]] = {
    "prentice_score": prentice_score,
    "prentice_tail_score": in_batches(prentice_tail_score, _POINTS_AT_ONCE),
}
