"""Runs a tree as the user's program would: each operation rounds to float64."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import mpmath
import sympy as sp

from frailty_sym.core import limits
from frailty_sym.parse.formulas.operations import ARITHMETIC, COMPARISONS, OPERATIONS
from frailty_sym.parse.formulas.tree import Node

_SINGLE, _LIBRARY = mpmath.MPContext(), mpmath.MPContext()
_SINGLE_DIGITS = 25
_LIBRARY_DIGITS = 360  # Enough to hold 1 + x for any float x, so that log1p and its like lose nothing.
_WITH_ORDER = ("besselk", "besseli", "expint", "uppergamma", "lowergamma")
_MOST_STEPS = 10 * limits.FORMULA_SIZE


class _TooLongError(Exception):
    pass


def _is_long_series(op: str, args: list[Any]) -> bool:
    """mpmath would sum it in one loop, which nothing could stop."""
    large = [abs(each) > limits.FORMULA_EXPONENT for each in args]
    return any(large[:-1]) if op.startswith("hyp") else op in _WITH_ORDER and all(large)


def run(tree: Node, values: Mapping[str, float]) -> float | None:
    if any(node.op == "integral" for node in tree.walk()):
        return None
    try:
        with _SINGLE.workdps(_SINGLE_DIGITS), _LIBRARY.workdps(_LIBRARY_DIGITS):
            return float(_Run(values).value(tree, {}, False))
    except (_TooLongError, RecursionError):  # mpmath's incomplete gamma can call itself without end.
        return None
    except (ArithmeticError, TypeError, ValueError, NotImplementedError, mpmath.libmp.NoConvergence):
        return math.nan


class _Run:
    def __init__(self, values: Mapping[str, float]) -> None:
        self.values, self.steps = values, 0
        self.inputs: dict[Any, float] = {}

    def given(self, expr: Any) -> float:
        """What is declared is an input to the program, so it is rounded once."""
        if expr not in self.inputs:
            at = {each: sp.Float(self.values[each.name], 40) for each in expr.free_symbols}
            self.inputs[expr] = float(expr.xreplace(at).evalf(25))
        return self.inputs[expr]

    def value(self, node: Node, bound: dict[Any, Any], precise: bool) -> Any:
        self.steps += 1
        if self.steps > _MOST_STEPS:
            raise OverflowError
        op = node.op
        if op == "number":
            return _LIBRARY.mpf(node.value.numerator) / node.value.denominator if precise else float(node.value)
        if op == "given":
            return +_LIBRARY.pi if precise and node.value is sp.pi else self.given(node.value)
        if op == "bound":
            return bound[node.value]
        if op == "if":
            return self.value(node.args[1 if self.value(node.args[0], bound, precise) else 2], bound, precise)
        if op in ("sum", "product", "library"):
            return self.binder(node, bound, precise)
        args = [self.value(arg, bound, precise) for arg in node.args]
        if op in ARITHMETIC:
            return ARITHMETIC[op](*args)
        if op in COMPARISONS:
            return float(COMPARISONS[op](*args))
        if op in ("and", "or", "not"):
            return float(all(args) if op == "and" else any(args) if op == "or" else not args[0])
        if _is_long_series(op, args):
            raise _TooLongError
        if precise:
            return OPERATIONS[op].numeric(_LIBRARY, *args)
        return float(OPERATIONS[op].numeric(_SINGLE, *args))

    def binder(self, node: Node, bound: dict[Any, Any], precise: bool) -> float:
        body, args = node.args[0], [self.value(arg, bound, precise) for arg in node.args[1:]]
        if node.op == "library":
            return float(self.value(body, dict(zip(node.value, map(_LIBRARY.mpf, args), strict=True)), True))
        total = float(node.op == "product")
        for step in range(math.floor(args[1] - args[0]) + 1):
            term = self.value(body, bound | {node.value: args[0] + step}, precise)
            total = total + term if node.op == "sum" else total * term
        return total
