"""Stops the work on one formula when its processor time is spent.

SymPy evaluates as it builds, and some short expressions take it hours. `build` avoids those that are known; this
refuses the rest with their cause, however much time the claim is allowed.
"""

from __future__ import annotations

import inspect
import sys
import time
from collections.abc import Callable
from itertools import count
from types import FrameType
from typing import TypeVar

import mpmath

from frailty_sym.core import limits, locks
from frailty_sym.parse.formulas.tree import UnreadableError

Result = TypeVar("Result")

_CALLS_BETWEEN_LOOKS = 101


class _Spent(BaseException):
    """Like KeyboardInterrupt, it passes through SymPy's handlers."""


def _may_stop(frame: FrameType) -> bool:
    """Not as a generator resumes or a method such as __exit__ begins, since those may be tidying up."""
    name = frame.f_code.co_name
    return not frame.f_code.co_flags & inspect.CO_GENERATOR and (name == "__new__" or not name.startswith("__"))


def bounded(work: Callable[[], Result]) -> Result:
    end, calls, outer = time.thread_time() + limits.FORMULA_SECONDS, count(), sys.gettrace()

    def on_call(frame: FrameType, event: str, argument: object) -> None:
        if next(calls) % _CALLS_BETWEEN_LOOKS == 0 and time.thread_time() > end and _may_stop(frame):
            raise _Spent

    with locks.SYMPY, mpmath.workprec(mpmath.mp.prec):
        sys.settrace(on_call)
        try:
            return work()
        except _Spent:
            cure = "use symbols in place of large constants, or audit it in parts"
            raise UnreadableError(f"the formula takes over {limits.FORMULA_SECONDS} s to read; {cure}") from None
        finally:
            sys.settrace(outer)
