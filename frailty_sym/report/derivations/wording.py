"""What the terminal and the pages both say of a derivation."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from frailty_sym.core.evidence import Evidence
from frailty_sym.core.finding import Verdict
from frailty_sym.derive.checking import Check, combined
from frailty_sym.derive.step import Step

Checks = Mapping[Step, Check]

MEANINGS = {
    Evidence.PROVED: "every step is proved symbolically and confirmed numerically",
    Evidence.CITED: "every step is confirmed numerically, and proved or covered by the theorem that it cites",
    Evidence.SAMPLED: "a step has no proof, and only agrees at each point tried",
}


def in_brackets(number: str, shown: str) -> str:
    """A number as it can stand for a letter."""
    return shown if number.replace(".", "").isdigit() else f"({shown})"


def in_short(check: Check) -> str:
    if check.verdict is Verdict.CONSISTENT:
        return f"{check.evidence}, {check.digits} digits"
    return f"{check.verdict.upper()}: {check.message}"


def closing(checks: Checks) -> str:
    overall = combined(checks.values())
    if overall.evidence is None:
        return in_short(overall)
    return f"{len(checks)} step{'s' * (len(checks) != 1)}, {overall.evidence}: {MEANINGS[overall.evidence]}."


def distinct(conditions: Iterable[Any]) -> list[Any]:
    """Of inequalities with the same sides, a strict one says all."""
    kept: dict[Any, Any] = {}
    for each in conditions:
        sides = (each.lts, each.gts) if hasattr(each, "lts") else each
        if sides not in kept or getattr(each, "rel_op", "") in ("<", ">"):
            kept[sides] = each
    return list(kept.values())
