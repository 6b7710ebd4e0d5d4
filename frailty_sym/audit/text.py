"""An expression within a message."""

import sympy as sp


def plain(expr: sp.Expr) -> str:
    return str(expr).replace("**", "^")
