"""The verdict on one expression: a counterexample, or else a proof, or else agreement at the points tried."""

from __future__ import annotations

import time
from fractions import Fraction
from typing import NamedTuple

import sympy as sp

from frailty_sym.audit.formulas.proof import proves
from frailty_sym.audit.formulas.search import (
    ORDINARY_POINTS,
    Kind,
    Outcome,
    Pair,
    Probe,
    Search,
    in_round_numbers,
    shown,
)
from frailty_sym.audit.formulas.setting import Setting
from frailty_sym.audit.formulas.space import Axis, describe
from frailty_sym.core.evidence import Evidence
from frailty_sym.core.finding import Verdict
from frailty_sym.core.worker import step
from frailty_sym.engines.balls.rounding import BITS_PER_DIGIT

# Shares of the time limit.
_FIRST_SEARCH, _PROOF, ONE_VALUE, _SEARCH, _ROUNDING = 0.015, 0.3, 0.1, 0.15, 0.05
_SLIGHT = 1e-4  # A relative gap.


class Judgement(NamedTuple):
    verdict: Verdict
    evidence: Evidence | None
    message: str
    remarks: tuple[str, ...] = ()
    counterexample: Probe | None = None
    digits: int | None = None


def judge_expression(setting: Setting, claimed: sp.Expr, seconds: float) -> Judgement:
    search, proved = Search(Pair(setting, claimed, ONE_VALUE * seconds)), False
    search.run(time.monotonic() + _FIRST_SEARCH * seconds, at_least=3)
    if not search.counterexample:
        # A closed form with no value anywhere may divide by a hidden 0. An integral may just be slow.
        if search.having(Outcome.AGREES) or claimed.has(sp.Integral):
            proved = step("proof", _PROOF * seconds, lambda: proves(setting, claimed), otherwise=False)
        if not proved:
            search.run(time.monotonic() + _SEARCH * seconds, at_least=ORDINARY_POINTS + 1 - len(search.probes))
            search.go_deeper()
    if search.counterexample:
        return _refuted(search, search.counterexample, _ROUNDING * seconds)
    if not (proved and claimed.has(sp.Integral)) and (holes := search.holes()):
        point = holes[0].point
        fault = "is not real" if search.pair.is_not_real(point) else "could not be given a finite real value"
        where = f" at {describe(point)}" if point else ""
        cure = "if it is not claimed there, narrow it with domain"
        return Judgement(Verdict.UNDECIDED, None, f"the formula {fault}{where}; {cure}")
    if proved:
        return Judgement(Verdict.CONSISTENT, Evidence.PROVED, "the difference simplifies to 0", _singular(search))
    agreeing = search.having(Outcome.AGREES)
    tried = len([kind for kind, _ in search.probes if kind is Kind.ORDINARY])
    enough = 2 * len(search.having(Outcome.AGREES, Kind.ORDINARY)) >= tried
    if not (enough and search.covered) or search.having(Outcome.UNKNOWN, Kind.BRANCH):
        found = f"only {len(agreeing)} of {len(search.probes)} points could be checked"
        if enough and not search.covered:
            found = f"it agrees at {len(agreeing)} points, but time ran out before each of its branches was tried"
        return Judgement(Verdict.UNDECIDED, None, f"{found}; allow more time, or narrow the claim with domain")
    digits = [_digits(probe) for probe in agreeing]
    span = f"{min(digits)} to {max(digits)}" if min(digits) < max(digits) else str(min(digits))
    message = f"no proof was found; it agrees to {span} digits at {len(agreeing)} points"
    return Judgement(Verdict.CONSISTENT, Evidence.SAMPLED, message, _singular(search), digits=min(digits))


def _digits(probe: Probe) -> int:
    sharp = [
        ball.rel_accuracy_bits() for ball in (probe.claimed, probe.true) if ball.is_finite() and not ball.contains(0)
    ]
    return min([probe.digits, *(int(bits / BITS_PER_DIGIT) for bits in sharp)])


def _refuted(search: Search, found: Probe, seconds: float) -> Judgement:
    found = in_round_numbers(search.pair, found, time.monotonic() + seconds)
    claimed, true = shown(found)
    where = f"at {describe(found.point)} " if found.point else ""
    message = f"{where}the formula gives {claimed}, and the true value is {true}"
    remarks = [remark for axis in search.pair.setting.axes if (remark := _by_order(search.pair, found, axis, seconds))]
    if not found.true.is_finite():
        remarks.append("if the formula is claimed only where the quantity is finite, say so with domain")
    elif abs(found.claimed - found.true) < _SLIGHT * abs(found.true):
        remarks.append(
            "the gap there is slight, as from a rounded constant or a cut-off for small values; "
            "if that is meant, add approximation = true and a tolerance"
        )
    return Judgement(Verdict.INCONSISTENT, found.evidence, message, tuple(remarks), found)


def _by_order(pair: Pair, found: Probe, axis: Axis, seconds: float) -> str:
    until = time.monotonic() + seconds
    orders = filter(axis.holds, (Fraction(axis.low) + k for k in range(5))) if axis.whole else ()
    outcomes = {
        str(order): pair.at({**found.point, axis.symbol: order}, found.digits).outcome
        for order in orders
        if time.monotonic() < until
    }
    right, wrong = ([n for n in outcomes if outcomes[n] is kind] for kind in (Outcome.AGREES, Outcome.DIFFERS))
    if not (right and wrong):
        return ""
    remark = (
        f"at that point it is right for {axis.name} = {', '.join(right)} and wrong for {axis.name} = {', '.join(wrong)}"
    )
    return remark + (f"; if it is claimed from 1 on, add domain.{axis.name} = [1, inf]" if wrong == ["0"] else "")


def _singular(search: Search) -> tuple[str, ...]:
    """What happens at single points, which does not count against a formula."""
    base = (search.having(Outcome.AGREES) or [search.probes[0][1]])[0].point

    def place(probe: Probe) -> str:
        return describe({symbol: x for symbol, x in probe.point.items() if x != base[symbol]})

    remarks = [
        "at {} exactly the formula gives {}, and the true value is {}".format(place(probe), *shown(probe))
        for probe in search.having(Outcome.DIFFERS)
    ]
    plain = (probe for probe in search.having(Outcome.NO_VALUE, Kind.SPECIAL, Kind.BRANCH) if probe.true.is_finite())
    places = [
        place(probe) for probe in plain if all(x == base[s] or x.denominator <= 2 for s, x in probe.point.items())
    ]
    if places and not search.pair.claimed.has(sp.Integral):
        listed = " or ".join(dict.fromkeys(places))
        remarks.append(f"as written it has no value at {listed}, where the quantity has one; code needs a branch there")
    return tuple(remarks)
