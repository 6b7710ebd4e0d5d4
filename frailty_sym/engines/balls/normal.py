"""The standard normal law's tails."""

from __future__ import annotations

from collections.abc import Callable

from flint import acb, arb, ctx

from frailty_sym.engines.balls.functions import NAN, Ball, around
from frailty_sym.engines.balls.log_concave import LogConcave

_NO_SHAPE = arb(0)


def mills_ratio(z: arb) -> arb:
    """(1 - Phi(z))/phi(z), for z >= 0."""
    half_square = z * z / 2
    if half_square > ctx.prec:
        return half_square.hypgeom_u(0.5, 0.5) / arb(2).sqrt()
    return (arb.pi() / 2).sqrt() * (z / arb(2).sqrt()).erfc() * half_square.exp()


class Normal(LogConcave):
    def log_density(self, p: arb, w: arb) -> arb:
        return -(w * w + (2 * arb.pi()).log()) / 2

    def score(self, p: arb, w: acb) -> acb:
        return w

    def tail(self, p: arb, w: arb) -> tuple[bool, arb]:
        return bool(w.mid() > 0), mills_ratio(abs(w))


NORMAL = Normal()


def hazard_on_box(z: acb) -> acb:
    if z.real > 1:
        # By Laplace's continued fraction, the excess over z is a mean of 1/(z + iy) over real y.
        most = 1 / z.real.lower()
        return z + acb(most.union(0), arb(0, (most / 2).abs_upper()))
    # Straight up from the real line, |phi| grows by exp(height^2/2).
    height, on_line = z.imag.abs_upper(), NORMAL.hazard(_NO_SHAPE, z.real)
    growth = (height * height / 2).exp()
    reach = on_line.abs_upper() * height * growth
    if not reach < 1:
        return acb(NAN)
    turn = (z.real.abs_upper() * height).min(2)
    return on_line + around(0, on_line.abs_upper() * (growth * (1 + turn) / (1 - reach) - 1), z)


FUNCTIONS: dict[str, Callable[..., Ball]] = {
    "normal_cumulative_hazard": lambda z: NORMAL.cumulative_hazard(_NO_SHAPE, z),
    "log_normal_cumulative_hazard": lambda z: NORMAL.log_cumulative_hazard(_NO_SHAPE, z),
    "normal_hazard": lambda z: NORMAL.hazard(_NO_SHAPE, z),
}
