"""Known mistakes, each as the formula that it would compute in place of the right one."""

from __future__ import annotations

from functools import lru_cache

import sympy as sp

from frailty_sym.audit.mistakes import approximations, conventions, effects, parameters, stand_ins
from frailty_sym.audit.mistakes.size import error_size
from frailty_sym.audit.mistakes.variants import Mistake, Varied, mistake, with_formula
from frailty_sym.catalog.curve import Curve
from frailty_sym.catalog.formula import Outline
from frailty_sym.catalog.law import Law
from frailty_sym.catalog.quantities.lifetime import rmst
from frailty_sym.core import locks
from frailty_sym.model.case import Case

__all__ = ["Mistake", "error_size", "mistakes_for"]


def _plain_gain(law: Law, curve: Curve, t: sp.Expr, hr: sp.Expr, discount: sp.Expr) -> sp.Expr:
    """Without the catalogue's spare forms for close curves, which are slow to build for every mistake."""
    return rmst(law, curve, t, hr, discount) - rmst(law, curve, t, sp.S.One, discount)


@lru_cache(maxsize=256)
def _listed(outline: Outline, with_effect: bool) -> tuple[Mistake, ...]:
    if outline.quantity.name == "rmst_gain" and not outline.endless:
        outline = with_formula(outline, _plain_gain)

    def built(varied: Varied) -> list[Mistake]:
        return [mistake(*each, outline) for each in varied]

    with locks.SYMPY:
        return (
            *(built(effects.varied(outline)) if with_effect else ()),
            *built(stand_ins.varied(outline)),
            *built(parameters.varied(outline)),
            *conventions.mistakes(outline),
            *built(approximations.varied(outline)),
        )


def mistakes_for(case: Case) -> list[Mistake]:
    """Those that could arise in this case. One that has no value at some inputs raises UndefinedError there."""
    return list(_listed(case.outline, "hr" in case.formula.symbols and case.values.get("hr") != 1))
