"""How a program did in each region of a table."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from frailty_sym.core.finding import Verdict
from frailty_sym.reference.comparison import Comparison
from frailty_sym.reference.regions import Region


@dataclass(frozen=True)
class Summary:
    """Digits and ULPs are of the rows that gave a number, and are None if none did. Typical is the median."""

    region: str
    rows: int
    failed: int
    undecided: int
    worst_digits: float | None
    typical_digits: float | None
    worst_ulps: float | None
    typical_ulps: float | None
    worst_ulps_over_condition: float | None
    worst: Comparison  # By verdict, then by the error over the condition number. A missing result comes last.


def _badness(each: Comparison) -> tuple[bool, bool, bool, float]:
    return each.verdict is Verdict.INCONSISTENT, each.verdict is Verdict.UNDECIDED, not each.problem, each.scaled_error


def _summary(region: str, own: Sequence[Comparison], most_digits: int) -> Summary:
    def digits(error: float) -> float:
        return min(max(0.0, -math.log10(error)), most_digits) if error else most_digits

    given = [each for each in own if not each.problem]
    errors, ulps = [each.error for each in given], [each.ulps for each in given]
    return Summary(
        region,
        rows=len(own),
        failed=sum(each.verdict is Verdict.INCONSISTENT for each in own),
        undecided=sum(each.verdict is Verdict.UNDECIDED for each in own),
        worst_digits=digits(max(errors)) if given else None,
        typical_digits=digits(statistics.median(errors)) if given else None,
        worst_ulps=max(ulps, default=None),
        typical_ulps=statistics.median(ulps) if given else None,
        worst_ulps_over_condition=max((each.ulps / max(1, each.row.condition) for each in given), default=None),
        worst=max(own, key=_badness),
    )


def by_region(comparisons: Iterable[Comparison], most_digits: int) -> dict[str, Summary]:
    groups: dict[str, list[Comparison]] = {str(region): [] for region in Region}
    for each in comparisons:
        groups.setdefault(each.row.region, []).append(each)
    return {name: _summary(name, own, most_digits) for name, own in groups.items() if own}
