"""Ways to vary one piece of a formula, while its symbols stay as they are."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp

from frailty_sym.catalog.conventions import Convention
from frailty_sym.catalog.family import Family
from frailty_sym.catalog.formula import Outline, formula_for
from frailty_sym.catalog.law import Law
from frailty_sym.catalog.nodes import Deferred
from frailty_sym.catalog.quantities import Needs
from frailty_sym.catalog.registry import Role, families

Values = dict[str, Any]
Varied = Iterator[tuple[str, str, Outline]]  # Each mistake's name and explanation, and what it makes of the outline.

# The quantities that are read off L or its derivatives, besides those that need a time.
_TRANSFORMS = ("laplace", "log_laplace", "laplace_derivative", "log_laplace_derivative")


@dataclass(frozen=True)
class Mistake:
    name: str  # Stable, for programs.
    explanation: str
    expr: sp.Expr  # In the symbols of the case's formula.


def mistake(name: str, explanation: str, varied: Outline, right: Outline) -> Mistake:
    # Past the catalogue's cache, which these would crowd.
    expr = Deferred(lambda: formula_for.__wrapped__(varied).expr, formula_for(right).symbols.values())
    return Mistake(name, explanation, expr)


def with_formula(outline: Outline, formula: Callable[..., sp.Expr]) -> Outline:
    return outline._replace(quantity=replace(outline.quantity, formula=formula))


def with_argument(outline: Outline, name: str, change: Callable[[sp.Expr], sp.Expr]) -> Outline:
    right = outline.quantity.formula
    return with_formula(outline, lambda *model, **given: right(*model, **given | {name: change(given[name])}))


def with_result(outline: Outline, change: Callable[[sp.Expr], sp.Expr]) -> Outline:
    right = outline.quantity.formula
    return with_formula(outline, lambda *model, **given: change(right(*model, **given)))


def with_law(outline: Outline, change: Callable[[Any], Law]) -> Outline:
    right = outline.quantity.formula
    return with_formula(outline, lambda law, *curve, **given: right(change(law), *curve, **given))


def family_in(outline: Outline, role: Role) -> Family[Any] | None:
    return outline.frailty if role is Role.FRAILTY else outline.baseline


def target_of(family: Family[Any]) -> Family[Any]:
    return family.target if isinstance(family, Convention) else family


def kind(outline: Outline, role: Role) -> str:
    """The name of the catalogue's family, whatever the convention; empty for a user's own, or for none at all."""
    family = family_in(outline, role)
    return target_of(family).name if family and target_of(family) in families(role) else ""


def has_frailty(outline: Outline) -> bool:
    return outline.frailty is not None and kind(outline, Role.FRAILTY) != "none"


def averages_survival(outline: Outline) -> bool:
    quantity = outline.quantity
    if quantity.needs is Needs.FRAILTY:
        return has_frailty(outline) and quantity.name in _TRANSFORMS
    return has_frailty(outline) and quantity.name != "conditional_survival"


def with_cases(outline: Outline, role: Role, cases: Callable[[Values], Any]) -> Outline:
    family = family_in(outline, role)
    assert family is not None
    varied: Family[Any] = Family(family.name, family.summary, family.parameters, lambda **values: cases(values))
    return outline._replace(frailty=varied) if role is Role.FRAILTY else outline._replace(baseline=varied)


def with_parameters(
    outline: Outline, role: Role, change: Callable[..., Values], target: Family[Any] | None = None
) -> Outline:
    """`change` takes our parameters by name, whatever the convention, and gives those of the target."""
    family = family_in(outline, role)
    assert family is not None

    def cases(values: Values) -> Any:
        ours = family.ours(values) if isinstance(family, Convention) else values
        return (target or target_of(family)).cases(**change(**ours))

    return with_cases(outline, role, cases)
