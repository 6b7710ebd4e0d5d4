"""Holds a formula against the truth at points, and looks for one at which their balls are disjoint."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from typing import Any, NamedTuple

import sympy as sp

from frailty_sym.audit.formulas.setting import Setting
from frailty_sym.audit.formulas.space import Axis, Point, on_branches, ordinary, remote, rounder, switches
from frailty_sym.core.errors import InputError, NotReachedError
from frailty_sym.core.evidence import Evidence, weakest
from frailty_sym.core.value import without_trailing_zeros
from frailty_sym.engines.balls.functions import NAN, is_infinite
from frailty_sym.engines.balls.plain import Enclosure, enclose
from frailty_sym.engines.balls.rounding import BITS_PER_DIGIT

ROUGH_DIGITS, FINE_DIGITS, FINEST_DIGITS = 25, 80, 1000
ORDINARY_POINTS = 8
_LEAST_AGREEING_DIGITS = 15
# A ball with a guessed tail counts only against a gap this many times its radius.
_BEYOND_DOUBT = 10**10
_HAIR = Fraction(1, 10**40)
_NO_VALUE = Enclosure(NAN, Evidence.CERTIFIED)


class Outcome(Enum):
    AGREES = auto()
    DIFFERS = auto()
    NO_VALUE = auto()  # The truth has one, and the claim has none.
    OUTSIDE = auto()  # The quantity does not exist there.
    UNKNOWN = auto()


class Kind(Enum):
    ORDINARY = auto()
    BRANCH = auto()
    REMOTE = auto()
    SPECIAL = auto()
    DEEP = auto()


class Probe(NamedTuple):
    point: Point
    outcome: Outcome
    claimed: Any = NAN
    true: Any = NAN
    evidence: Evidence = Evidence.CERTIFIED
    digits: int = 0  # That were asked for.


def value_of(expr: sp.Expr, inputs: Point, digits: int, seconds: float) -> Enclosure:
    try:
        return enclose(expr, inputs, digits, seconds)
    except (NotReachedError, ZeroDivisionError):
        return _NO_VALUE


def is_sharp(ball: Any) -> bool:
    return bool(ball.is_finite() and ball.rel_accuracy_bits() > _LEAST_AGREEING_DIGITS * BITS_PER_DIGIT)


def agree(a: Any, b: Any) -> bool:
    if is_infinite(a) or is_infinite(b):
        return bool(is_infinite(a) and is_infinite(b) and (a > 0) == (b > 0))
    # A ball around 0 has no relative accuracy.
    return bool(a.overlaps(b) and all(is_sharp(x) or (a * b == 0 and abs(x) < 1e-40) for x in (a, b)))


def _outcome(claimed: Any, true: Any, guessed: bool, says_infinite: bool) -> Outcome:
    if agree(claimed, true):
        return Outcome.AGREES
    if is_infinite(true):
        return Outcome.DIFFERS if claimed.is_finite() and not guessed else Outcome.NO_VALUE
    if says_infinite and is_infinite(claimed):
        return Outcome.DIFFERS
    if not claimed.is_finite():
        return Outcome.NO_VALUE if is_sharp(true) else Outcome.UNKNOWN
    if claimed.overlaps(true) or (guessed and not abs(claimed - true) > _BEYOND_DOUBT * (claimed.rad() + true.rad())):
        return Outcome.UNKNOWN
    return Outcome.DIFFERS


@dataclass(frozen=True)
class Pair:
    setting: Setting
    claimed: sp.Expr
    seconds: float  # For one evaluation.

    def at(self, point: Point, digits: int = ROUGH_DIGITS) -> Probe:
        try:
            case = self.setting.case_at(point)
            true = value_of(case.formula.expr, case.inputs(), digits, self.seconds)
        except InputError:
            return Probe(point, Outcome.OUTSIDE)
        except NotReachedError:
            return Probe(point, Outcome.UNKNOWN)
        if not (true.ball.is_finite() or is_infinite(true.ball)):
            return Probe(point, Outcome.UNKNOWN)
        claimed = value_of(self.claimed, {**self.setting.fixed, **point}, digits, self.seconds)
        guessed = Evidence.ESTIMATED in (claimed.evidence, true.evidence)
        evidence = weakest(claimed.evidence, true.evidence, case.evidence)
        # An infinity that the formula does not write out is a singularity, such as log(0).
        says_infinite = self.claimed.has(sp.oo, -sp.oo) and not self.claimed.has(sp.Integral)
        outcome = _outcome(claimed.ball, true.ball, guessed, says_infinite)
        return Probe(point, outcome, claimed.ball, true.ball, evidence, digits)

    def is_not_real(self, point: Point) -> bool:
        """Whether the formula surely takes a log or a fractional power of a negative number there."""
        inputs = {**self.setting.fixed, **point}
        parts = [each.base for each in self.claimed.atoms(sp.Pow) if not each.exp.is_integer]
        parts += [each.args[-1] for each in self.claimed.atoms(sp.log, sp.loggamma, sp.besselk)]
        return any(
            value_of(part, inputs, ROUGH_DIGITS, self.seconds).ball < 0
            for part in parts
            if part.free_symbols <= inputs.keys()
        )


class Search:
    """Can be paused for a proof, and taken up again."""

    def __init__(self, pair: Pair) -> None:
        self.pair = pair
        self.counterexample: Probe | None = None
        self.probes: list[tuple[Kind, Probe]] = []
        self.covered = False  # Every ordinary point and every branch has been tried.
        self._plan = self._planned()

    def having(self, outcome: Outcome, *kinds: Kind) -> list[Probe]:
        return [probe for kind, probe in self.probes if probe.outcome is outcome and (not kinds or kind in kinds)]

    def _planned(self) -> Iterator[tuple[Kind, Point, int]]:
        setting, claimed = self.pair.setting, self.pair.claimed
        axes, points = setting.axes, ordinary(setting.axes, ORDINARY_POINTS)
        yield from ((Kind.ORDINARY, point, ROUGH_DIGITS) for point in points)
        base = next((probe.point for probe in self.having(Outcome.AGREES)), points[0])
        # A long constant can hide a difference in its last digit.
        longest = max((max(abs(each.p), each.q).bit_length() for each in claimed.atoms(sp.Rational)), default=0)
        fine = max(FINE_DIGITS, 40 + math.ceil(longest / BITS_PER_DIGIT))
        yield from ((Kind.BRANCH, point, fine) for point in on_branches(claimed, axes, base, setting.fixed))
        self.covered = True
        yield Kind.DEEP, base, fine
        digits = ROUGH_DIGITS if claimed.has(sp.Integral) else fine
        yield from ((Kind.SPECIAL, {**base, axis.symbol: x}, digits) for axis in axes for x in axis.special())
        yield from ((Kind.REMOTE, point, digits) for point in remote(axes, base))
        if not claimed.has(sp.Integral):
            yield from ((Kind.DEEP, point, fine) for point in points)

    def run(self, until: float, at_least: int = 0) -> None:
        for count in itertools.count():
            if self.counterexample or (count >= at_least and time.monotonic() > until):
                return
            if (step := next(self._plan, None)) is None:
                return
            self._try(*step)

    def go_deeper(self) -> None:
        """For a formula that resists proof: it may differ only far down."""
        for probe in self.having(Outcome.AGREES, Kind.DEEP)[:1]:
            if not self.counterexample and not self.pair.claimed.has(sp.Integral):
                self._try(Kind.DEEP, probe.point, FINEST_DIGITS, min(self.pair.seconds, 0.2))

    def _try(self, kind: Kind, point: Point, digits: int, seconds: float | None = None) -> None:
        # A far point is not worth a long wait.
        seconds = seconds or self.pair.seconds / (8 if kind in (Kind.REMOTE, Kind.SPECIAL) else 1)
        probe = Pair(self.pair.setting, self.pair.claimed, seconds).at(point, digits)
        self.probes.append((kind, probe))
        if probe.outcome is Outcome.DIFFERS and not self._is_isolated(probe):
            self.counterexample = probe

    def _beside(self, point: Point, axis: Axis, share: Fraction) -> list[Probe]:
        x = point[axis.symbol]
        places = (x + side * share * (abs(x) or 1) for side in (1, -1))
        return [self.pair.at({**point, axis.symbol: y}, FINE_DIGITS) for y in places if axis.holds(y)]

    def _is_isolated(self, probe: Probe) -> bool:
        """Whether the formula is right beside the point, and has no value of its own for just that point."""
        branching = set().union(*(gap.free_symbols for gap in switches(self.pair.claimed)))
        for axis in (axis for axis in self.pair.setting.axes if not axis.whole):
            if axis.symbol in branching:
                # Where the truth jumps, as a piecewise hazard does, the value from either side is a fair convention.
                beside = self._beside(probe.point, axis, _HAIR)
                gap = abs(probe.claimed - probe.true)
                if all(each.outcome is Outcome.AGREES for each in beside) and any(
                    gap.is_finite() and _BEYOND_DOUBT * abs(each.claimed - probe.claimed) < gap for each in beside
                ):
                    return True
            elif probe.point[axis.symbol] in axis.special():
                beside = self._beside(probe.point, axis, Fraction(1, 9973))
                # (-x)^shape is real only at a whole shape, and is not right beside it.
                if all(each.outcome is not Outcome.DIFFERS for each in beside) and not all(
                    each.outcome is Outcome.NO_VALUE and self.pair.is_not_real(each.point) for each in beside
                ):
                    return True
        return False

    def holes(self) -> list[Probe]:
        """Points that stand for an open part of the domain, at which the formula has no real value."""
        pair, closed = self.pair, not self.pair.claimed.has(sp.Integral)
        edges = [probe for probe in self.having(Outcome.NO_VALUE, Kind.BRANCH) if self._lacks_value_beside(probe.point)]
        # Far out, a ball may be lost to overflow.
        far = [
            probe
            for probe in self.having(Outcome.NO_VALUE, Kind.REMOTE)
            if pair.is_not_real(probe.point)
            or (closed and all(x == 0 or 1e-3 < abs(x) < 100 for x in probe.point.values()))
        ]
        return [*self.having(Outcome.NO_VALUE, Kind.ORDINARY), *edges, *far]

    def _lacks_value_beside(self, point: Point) -> bool:
        beside = {
            axis.symbol: moved
            for axis in self.pair.setting.axes
            if not axis.whole and axis.holds(moved := point[axis.symbol] + _HAIR * (abs(point[axis.symbol]) or 1))
        }
        return self.pair.at({**point, **beside}, FINE_DIGITS).outcome is Outcome.NO_VALUE


def in_round_numbers(pair: Pair, found: Probe, until: float) -> Probe:
    """A counterexample that is easier to check by hand, and whose gap is not much harder to see."""

    def gap(probe: Probe) -> Any:
        return abs(probe.claimed - probe.true) / (abs(probe.claimed) + abs(probe.true))

    least = gap(found) / 10**4
    for axis in pair.setting.axes:
        for x in rounder(axis, found.point[axis.symbol]):
            if time.monotonic() > until:
                return found
            probe = pair.at({**found.point, axis.symbol: x}, found.digits)
            as_sure = weakest(probe.evidence, found.evidence) is found.evidence
            as_plain = probe.true.is_finite() or not found.true.is_finite()
            if probe.outcome is Outcome.DIFFERS and as_sure and as_plain and not gap(probe) < least:
                found = probe
                break
    return found


def shown(probe: Probe) -> tuple[str, str]:
    """The claimed and the true value, to enough digits to tell them apart."""
    digits = 6
    if probe.true.is_finite() and (ratio := abs(probe.true / (probe.claimed - probe.true))).is_finite() and ratio > 1:
        digits = max(digits, math.ceil(float(ratio.log()) / math.log(10)) + 3)
    return _written(probe.claimed, digits), _written(probe.true, digits)


def _written(ball: Any, digits: int) -> str:
    if is_infinite(ball):
        return "inf" if ball > 0 else "-inf"
    if ball.contains(0):
        return "0" if ball.is_zero() else str(ball.str(3))
    return without_trailing_zeros(ball.str(digits, radius=False))
