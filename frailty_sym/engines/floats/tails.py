"""From the smaller tail of a law to its hazard and cumulative hazard, with their errors."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from frailty_sym.engines.floats.functions import result
from frailty_sym.engines.floats.tracked import UNIT, Array, Tracked


class Tail(NamedTuple):
    """The upper or the lower tail, whichever is under about 2/3, is exp(log_density) times `ratio`."""

    upper: Array
    log_density: Array
    ratio: Array
    log_error: Array  # Of the log of the tail, and of the log density.
    ratio_error: Array  # Relative.

    def _log(self) -> tuple[Array, Array]:
        log_ratio = np.log(self.ratio)
        error = self.log_error + self.ratio_error + 2 * UNIT * (np.abs(log_ratio) + np.abs(self.log_density))
        value = self.log_density + log_ratio
        return value, np.where(error < 1e-3 * np.maximum(-value, 1), error, np.nan)

    def distribution(self) -> Tracked:
        log_tail, error = self._log()
        spread = np.exp(log_tail + error) * error
        return result(np.where(self.upper, -np.expm1(log_tail), np.exp(log_tail)), 2, spread, sign=1)

    def cumulative_hazard(self) -> Tracked:
        log_tail, error = self._log()
        tail = np.exp(log_tail)
        value = np.where(self.upper, -log_tail, -np.log1p(-tail))
        return result(value, 4, error * np.where(self.upper, 1, np.exp(log_tail + error) / (1 - tail)), sign=1)

    def hazard(self) -> Tracked:
        log_tail, error = self._log()
        survival = -np.expm1(log_tail)
        value = np.where(self.upper, 1 / self.ratio, np.exp(self.log_density) / survival)
        from_left = np.exp(self.log_density + error) * error / survival**2
        return result(value, 4, np.where(self.upper, value * self.ratio_error, from_left), sign=1)
