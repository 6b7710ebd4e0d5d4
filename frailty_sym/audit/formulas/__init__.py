"""Judges a formula as a paper, a script or a workbook gives it. See docs/judging-formulas.md."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from frailty_sym.audit.formulas.judge import judge
from frailty_sym.audit.formulas.setting import is_own
from frailty_sym.core.deadline import OverrunError, run_within
from frailty_sym.core.finding import Finding, Verdict

_GRACE_SECONDS = 2.0  # For the imports that only some claims need.


def judge_formula(name: str, fields: Mapping[str, Any], seconds: float, folder: Path, with_curves: bool) -> Finding:
    """`fields` is the record less its id and note. A relative path to a workbook starts at `folder`.

    Each search keeps to its share of the time. But SymPy can take for ever just to build an expression, so all of
    the work is done where it can be stopped.
    """
    if any(map(is_own, fields.values())):
        return judge(name, fields, seconds, folder, with_curves)  # Such a family cannot be sent to another process.
    try:
        return run_within(2 * seconds + _GRACE_SECONDS, judge, name, fields, seconds, folder.absolute(), with_curves)
    except OverrunError as error:
        text, language = (str(fields.get(key, "")) for key in ("formula", "language"))
        return Finding(name, Verdict.UNDECIDED, claimed=text, message=str(error), language=language)
