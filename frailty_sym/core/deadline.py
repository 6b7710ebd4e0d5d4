"""Runs a function under a time limit, in a worker process that is killed if it overruns.

SymPy cannot be interrupted from another thread, signals exist only on the main thread of Unix, and multiprocessing
runs the user's script again. So one plain subprocess serves every call, over pipes.
"""

from __future__ import annotations

import atexit
import math
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, TypeVar

from frailty_sym.core import locks
from frailty_sym.core.errors import NotReachedError
from frailty_sym.core.worker import Step, send

Result = TypeVar("Result")

_STARTING_SECONDS = 60.0
# Kills the worker when its own input closes, as that does however the parent ends. A thread of the worker could not,
# since one long call into C holds the interpreter's lock. On Windows, any such signal is TerminateProcess.
_GUARD = "import os, sys\ntry: sys.stdin.buffer.read()\nfinally: os.kill(int(sys.argv[1]), 9)"


class OverrunError(NotReachedError):
    """The function gave no answer: its time ran out, or its process died."""

    step = ""  # If it was only a step's own time that ran out.
    seconds_left = 0.0


def _listen(pipe: IO[bytes], inbox: SimpleQueue[bytes | Step]) -> None:
    """Passes on each message, and an empty one once the worker has gone."""
    with pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            inbox.put(pickle.load(pipe))
    inbox.put(b"")


def _python(*arguments: str, **options: Any) -> Any:
    try:
        return subprocess.Popen(
            [sys.executable or "", *arguments], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, **options
        )
    except OSError as error:
        raise OverrunError(f"a second Python process is needed, and could not be started: {error}") from None


class Worker:
    def __init__(self) -> None:
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        # -P keeps the current directory from shadowing a library.
        self.process = _python(
            "-P", "-c", "from frailty_sym.core.worker import main; main()",
            stdout=subprocess.PIPE, env={**os.environ, "PYTHONPATH": path},
        )  # fmt: skip
        self.guard = _python("-I", "-S", "-c", _GUARD, str(self.process.pid), stdout=subprocess.DEVNULL)
        self.inbox: SimpleQueue[bytes | Step] = SimpleQueue()
        threading.Thread(target=_listen, args=(self.process.stdout, self.inbox), daemon=True).start()

    def ask(self, request: bytes, seconds: float) -> bytes:
        with suppress(OSError):  # The listener then tells of the worker's end.
            send(self.process.stdin, request)
        step, end = Step("", math.inf), math.inf
        try:
            # The first message says that the imports are done, so they do not count against the limit.
            message = self.inbox.get(timeout=_STARTING_SECONDS)
            end = time.monotonic() + seconds
            while isinstance(message, Step):
                step, wait = message, min(message.seconds, end - time.monotonic(), threading.TIMEOUT_MAX)
                message = self.inbox.get(timeout=max(wait, 0))
        except Empty:
            error = OverrunError(f"no answer came within {seconds:g} s; allow more time")
            error.step, error.seconds_left = step.name, end - time.monotonic()
            raise error from None
        if not message:
            raise OverrunError("the worker process ended without an answer; it may have run out of memory")
        return message

    def stop(self) -> None:
        for process in (self.guard, self.process):
            process.kill()
            process.wait()
            with suppress(OSError):
                process.stdin.close()


# By the owner's process id, since a forked child must not share its parent's pipes.
_workers: dict[int, Worker] = {}
_turns: dict[int, threading.Lock] = {}


@atexit.register
def stop_worker() -> None:
    if worker := _workers.pop(os.getpid(), None):
        worker.stop()


def _ask(request: bytes, seconds: float) -> bytes:
    owner = os.getpid()
    with _turns.setdefault(owner, threading.Lock()):
        if owner in _workers and _workers[owner].process.poll() is not None:
            stop_worker()  # Ctrl-C ends an idle one too.
        if owner not in _workers:
            _workers[owner] = Worker()
        try:
            return _workers[owner].ask(request, seconds)
        except BaseException:
            stop_worker()
            raise


def run_within(seconds: float, function: Callable[..., Result], /, *args: Any, **named: Any) -> Result:
    """function(*args, **named), or OverrunError. What the function raises is raised here.

    The function must be importable by name from a module other than `__main__`, and its arguments and result must
    pickle. Unpickling evaluates SymPy expressions that were built with evaluate=False. Threads take turns.
    If one of the function's steps overruns (see `worker.step`), it is called again without that step.
    """
    skipped: list[str] = []
    while True:
        with locks.SYMPY:
            request = pickle.dumps((function, args, named, *skipped))
        try:
            reply = _ask(request, seconds)
            break
        except OverrunError as error:
            if not (error.step and error.seconds_left > 0):
                raise
            skipped, seconds = [*skipped, error.step], error.seconds_left
    with locks.SYMPY:
        succeeded, outcome = pickle.loads(reply)
    if not succeeded:
        raise outcome
    result: Result = outcome
    return result
