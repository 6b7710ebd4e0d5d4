"""The process that `deadline.run_within` starts."""

from __future__ import annotations

import gc
import math
import os
import pickle
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import IO, NamedTuple, TypeVar

Result = TypeVar("Result")


class Step(NamedTuple):
    """Tells the parent how long to wait for the next message."""

    name: str
    seconds: float


_NO_STEP = Step("", math.inf)
_replies: IO[bytes] | None = None  # None outside a worker.
_skipped: list[str] = []


def send(pipe: IO[bytes], message: bytes | Step) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def step(name: str, seconds: float, work: Callable[[], Result], otherwise: Result) -> Result:
    """Work that the function under `run_within` can do without, with a limit of its own. Steps do not nest.

    Once a step has overrun, all of that name give `otherwise`. Outside a worker there is no limit.
    """
    if _replies is None:
        return work()
    if name in _skipped:
        return otherwise
    send(_replies, Step(name, seconds))
    try:
        return work()
    finally:
        send(_replies, _NO_STEP)


def _answer(request: bytes, replies: IO[bytes]) -> bytes:
    try:
        function, args, named, *_skipped[:] = pickle.loads(request)
        send(replies, _NO_STEP)
        return pickle.dumps((True, function(*args, **named)))
    except Exception as error:
        return pickle.dumps((False, error))


def main() -> None:
    global _replies
    # Ctrl-C then ends even a long call into C. That wakes the parent, whose wait it does not interrupt on Windows.
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # At its usual pace, the collector takes a fifth of the time of importing SymPy.
    gc.set_threshold(100_000)
    _replies = os.fdopen(os.dup(1), "wb")
    os.dup2(sys.stderr.fileno(), 1)
    with suppress(EOFError):
        while True:
            send(_replies, _answer(pickle.load(sys.stdin.buffer), _replies))
