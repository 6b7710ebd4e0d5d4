"""What text and LaTeX share: the order in which factors are read, and the name of a bound variable."""

from __future__ import annotations

from collections.abc import Mapping

import sympy as sp

ROOT_TWO_PI = sp.Symbol("√(2π)")


def bound_name(variable: sp.Dummy, letters: Mapping[str, str]) -> str:
    """Primed if a parameter has that letter. z is the frailty either way."""
    return str(variable.name) + "'" * (variable.name != "z" and variable.name in letters.values())


def fraction_of(expr: sp.Expr) -> tuple[bool, list[sp.Expr], list[sp.Expr]]:
    """Whether a product is negative, and its factors above and below the line, in reading order."""
    if {sp.sqrt(2), 1 / sp.sqrt(sp.pi)} <= set(expr.args):
        # SymPy takes the normal density's constant apart.
        expr = expr * sp.sqrt(2 * sp.pi) / ROOT_TWO_PI
    number, rest = expr.as_coeff_Mul()
    top, bottom = abs(number).as_numer_denom()
    above, below = [top] * (top != 1), [bottom] * (bottom != 1)
    for factor in sorted(rest.as_ordered_factors(), key=_reading_order):
        if factor.is_Pow and factor.exp.is_Rational and factor.exp < 0:
            below.append(sp.Pow(factor.base, -factor.exp, evaluate=factor.exp == -1))
        else:
            above.append(factor)
    return bool(number < 0), above, below


def _reading_order(factor: sp.Expr) -> tuple[int, bool]:
    """Constants, letters, powers, functions and then integrals; among letters, time and u come last."""
    base = factor.base if factor.is_Pow else factor
    if base.is_Atom:
        return 1 - base.is_number, bool(base.is_Dummy or (base.is_Symbol and base.name in ("t", "u", "H0")))
    return 4 if isinstance(base, sp.Integral | sp.Sum) else 3 if isinstance(base, sp.Function) else 2, False
