"""What Python users build a frailty or a baseline with: `fs.Gamma` and its like, and `fs.convention`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from frailty_sym.catalog.registry import Role, families, find_family
from frailty_sym.core.errors import InputError, quoted
from frailty_sym.model.component import Component, bind


def convention(name: str, /, **given: Any) -> Component:
    """A frailty or a baseline as another program gives it: `convention("parfm.weibull", rho=1.5, lambda_=rates)`."""
    if not isinstance(name, str) or "." not in name:
        raise InputError(f"{quoted(name)} names no program; write it like parfm.weibull")
    from frailty_sym.catalog.conventions import role_of

    role = role_of(name, tuple(given))
    return bind(role, find_family(role, name, tuple(given)), given)


def constructor(class_name: str) -> Callable[..., Component] | None:
    """`Gamma` for the families named gamma, and so on. The parameters tell a frailty from a baseline of its name."""
    names = {
        role: family.name
        for role in Role
        for family in families(role)
        if family.name.replace("_", "") == class_name.lower() and class_name[0].isupper()
    }
    if not names:
        return None

    def construct(*unnamed: Any, **given: Any) -> Component:
        if unnamed:
            raise InputError(f"programs order their parameters differently, so {class_name} needs each one by name")
        errors = []
        for role, name in names.items():
            try:
                family = find_family(role, name, tuple(given))
            except InputError as error:
                errors.append(error)
            else:
                return bind(role, family, given)
        raise errors[0]

    construct.__name__ = construct.__qualname__ = class_name
    construct.__doc__ = "\n".join(
        f"{role} {family.signature}: {family.summary}"
        for role, name in names.items()
        for family in families(role)
        if family.name == name
    )
    return construct


def constructor_names() -> list[str]:
    names = (family.name for role in Role for family in families(role))
    spelled = (name.title().replace("_", "").replace("Lognormal", "LogNormal") for name in names if name != "none")
    return sorted(set(spelled))
