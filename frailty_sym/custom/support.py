"""The interval outside which a density is 0. Integrals stop at its ends, where the density may then be singular."""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp


class Support(NamedTuple):
    density: sp.Expr  # Holds inside the interval only.
    start: sp.Expr
    end: sp.Expr

    def spread_out(self, z: sp.Symbol) -> sp.Expr:
        """The density's values on the interval, as z runs over all positive numbers."""
        place = self.start + z if self.end is sp.oo else (self.start + self.end * z) / (1 + z)
        return self.density.xreplace({z: place})


def support_of(density: sp.Expr, z: sp.Symbol) -> Support:
    """All of z > 0, unless the density has one piece that is not 0 and plain bounds on z select it."""
    everywhere, folded = Support(density, sp.S.Zero, sp.oo), sp.piecewise_fold(density)
    if not (isinstance(folded, sp.Piecewise) and folded.args[-1].cond is sp.true):
        return everywhere
    if density.has(sp.Integral, sp.Sum, sp.Product):
        return everywhere  # Folding takes a condition out of the scope of its variable.
    live = [index for index, piece in enumerate(folded.args) if piece.expr != 0]
    if len(live) != 1:
        return everywhere
    *earlier, piece = folded.args[: live[0] + 1]
    condition = sp.to_nnf(sp.And(piece.cond, *(~each.cond for each in earlier)), simplify=False)
    starts, ends = [sp.S.Zero], [sp.oo]
    for bound in sp.And.make_args(condition):
        if not isinstance(bound, sp.Lt | sp.Le | sp.Gt | sp.Ge) or z not in bound.args:
            return everywhere
        other, limits = (bound.gts, ends) if bound.lts == z else (bound.lts, starts)
        if other.has(z) or not other.is_real:
            return everywhere
        limits.append(other)
    start = sp.Max(*starts)
    return Support(piece.expr, start, sp.Max(start, sp.Min(*ends)))
