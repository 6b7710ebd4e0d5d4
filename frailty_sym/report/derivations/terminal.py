"""Derivations as text for a terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping, Sequence

import sympy as sp

from frailty_sym.catalog.textbook import generic_form
from frailty_sym.core.evidence import Evidence
from frailty_sym.core.finding import Verdict
from frailty_sym.derive.arithmetic import Arithmetic
from frailty_sym.derive.checking import Check, combined
from frailty_sym.derive.hermite import HermiteSum
from frailty_sym.derive.step import Derivation, Step
from frailty_sym.derive.topics import Explanation
from frailty_sym.report.plain import printable
from frailty_sym.report.typesetting.notation import Notation
from frailty_sym.report.typesetting.prose import retold
from frailty_sym.report.typesetting.text import Printer, wrapped

Checks = Mapping[Step, Check]

_TIE = "␣"  # A space within a formula, at which a sentence is not broken.

MEANINGS = {
    Evidence.PROVED: "every step is proved symbolically and confirmed numerically",
    Evidence.CITED: "every step is confirmed numerically, and proved or covered by the theorem that it cites",
    Evidence.SAMPLED: "a step has no proof, and only agrees at each point tried",
}


def in_brackets(number: str, shown: str) -> str:
    """A number as it can stand for a letter."""
    return shown if number.replace(".", "").isdigit() else f"({shown})"


def _prose(text: str, width: int, indent: str = "") -> list[str]:
    wrapped_lines = textwrap.wrap(
        printable(text), width, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )
    return [line.replace(_TIE, " ") for line in wrapped_lines]


def _formula(lead: str, text: str, width: int) -> Iterator[str]:
    for index, line in enumerate(wrapped(printable(text), width - len(lead) - 2)):
        yield (" " * (len(lead) + 2) if index else lead) + line


def _verdict(check: Check) -> str:
    if check.verdict is Verdict.CONSISTENT:
        return f"{check.evidence}, {check.digits} digits"
    return f"{check.verdict.upper()}: {check.message}"


def _name(name: sp.Basic, notation: Notation) -> str:
    return printable(retold(name.name, notation) if name.is_Symbol else Printer(notation.plain)(name))


def _chain(derivation: Derivation, checks: Checks, notation: Notation, width: int) -> Iterator[str]:
    show = Printer(notation.plain)
    yield from _prose(retold(derivation.premise, notation, _TIE), width, "   ")
    yield f"   {_name(derivation.name, notation)}"
    if derivation.start != derivation.name:
        yield from _formula("   = ", show(derivation.start), width)
    for step in derivation.steps:
        notes = [retold(step.why, notation, _TIE).format(*(show(each).replace(" ", _TIE) for each in step.shown))]
        notes += [f"This needs {', '.join(map(show, step.conditions))}."] if step.conditions else []
        notes += [f"It cites {step.cites}."] if step.cites else []
        *first, last = _prose(" ".join(notes), width - 10)
        verdict = f"[{_verdict(checks[step])}]"
        fits = len(last) + len(verdict) < width - 10
        closing_lines = [f"{last} {printable(verdict)}"] if fits else [last, *_prose(verdict, width - 10)]
        yield from (f"        │ {line}" for line in (*first, *closing_lines))
        if step.after != step.before:
            yield from _formula("   = ", show(step.after), width)


def _chains(derivations: Sequence[Derivation], checks: Checks, notation: Notation, width: int) -> Iterator[str]:
    used = {each.symbol.name for derivation in derivations for each in derivation.scope.variables}
    letters = (f"{letter} = {name}" for name, letter in notation.plain.items() if letter != name and name in used)
    if key := ", ".join(letters):
        yield from _prose(f"with {key}", width)
    for number, derivation in enumerate(derivations, 1):
        yield ""
        yield from _prose(f"{number}. {retold(derivation.title, notation)}", width)
        yield from _chain(derivation, checks, notation, width)


def closing(checks: Checks) -> str:
    overall = combined(checks.values())
    if overall.evidence is None:
        return _verdict(overall)
    return f"{len(checks)} step{'s' * (len(checks) != 1)}, {overall.evidence}: {MEANINGS[overall.evidence]}."


def _arithmetic(work: Arithmetic, notation: Notation, width: int) -> Iterator[str]:
    show = Printer(notation.plain)
    filled = Printer({name: in_brackets(text, text) for name, text in work.numbers.items()}, times=" × ")
    *inner, whole = work.parts
    for part in inner:
        first, second = ("≈" if rounded else "=" for rounded in (part.takes_rounded, part.is_rounded))
        yield from _formula("   ", f"{show(part.formula)} {first} {filled(part.filled)} {second} {part.value}", width)
    yield f"   {_name(work.name, notation)}"
    yield from _formula("   ≈ " if whole.takes_rounded else "   = ", filled(whole.filled), width)


def lines(
    explanation: Explanation, checks: Checks, notation: Notation, work: Arithmetic | None, width: int
) -> Iterator[str]:
    show = Printer(notation.plain)
    yield from _prose(explanation.subject, width)
    yield from _chains(explanation.derivations, checks, notation, width)
    if explanation.case:
        yield ""
        yield from _prose(f"At the numbers given, {explanation.case}", width)
    if explanation.formula is not None:
        yield from _formula("   = ", show(explanation.formula), width)
    if work:
        yield from _arithmetic(work, notation, width)
    if explanation.value:
        sign = "≈" if work and work.parts[-1].takes_rounded else "="
        yield f"   {sign} {explanation.value}   [{explanation.value.evidence}]"
    if explanation.unmet:
        unmet = ", ".join(map(show, explanation.unmet))
        yield from _prose(f"The steps above assume {unmet}, which these numbers do not meet.", width, "   ")
    yield ""
    yield from _prose(closing(checks), width)


def hermite_lines(found: HermiteSum, checks: Checks, notation: Notation, width: int) -> Iterator[str]:
    points, show = len(found.rule.nodes), Printer(notation.plain)
    yield from _prose(f"The {points}-point Gauss-Hermite sum for {found.case}", width)
    yield from _chains([found.transform], checks, notation, width)
    yield ""
    yield "2. The sum, which is exact only for polynomials of degree below 2n"
    yield from _formula("   ≈ ", f"Σ wᵢ {show(generic_form(found.term))}", width)
    yield "     over the roots yᵢ of the Hermite polynomial Heₙ, with wᵢ = n!/Heₙ′(yᵢ)²"
    yield ""
    yield f"   {'yᵢ':>18}  {'wᵢ':>19}"
    for node, weight in zip(found.rule.nodes, found.rule.weights, strict=True):
        yield f"   {float(node.middle):18.12f}  {float(weight.middle):19.12e}"
    yield ""
    for name, value in (("sum", found.total), ("true value", found.true), ("error", found.error)):
        yield f"   {name:<11} {value!s:<28} [{value.evidence}]"
    yield ""
    yield from _prose(closing(checks), width)
