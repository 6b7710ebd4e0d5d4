"""Shares a list of tasks between this process and helpers that are started only if the work is long."""

from __future__ import annotations

import os
import pickle
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from frailty_sym.core.deadline import OverrunError, Worker

Result = TypeVar("Result")

# A container or a cluster's job may use only some of the machine's cores.
CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1

_WARM_SECONDS = 0.2
_SECONDS_WORTH_A_HELPER = 1.0


def _help(worker: Worker, function: Any, tasks: Sequence[Any], waiting: deque[int], done: dict[int, Any]) -> None:
    with suppress(IndexError, OverrunError, ValueError):  # No task is left, or the worker has been stopped.
        while True:
            index = waiting.pop()
            succeeded, outcome = pickle.loads(
                worker.ask(pickle.dumps((function, tasks[index], {})), threading.TIMEOUT_MAX)
            )
            if succeeded:
                done[index] = outcome


def shared_map(function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]], jobs: int) -> Iterator[Result]:
    """function(*task) for each, in order.

    All draw on one queue, and once it is empty this process does whatever the helpers have not
    finished. So a helper that fails costs only time, and the first error is raised here.
    """
    waiting, started = deque(reversed(range(len(tasks)))), time.monotonic()
    done: dict[int, Result] = {}
    workers: list[Worker] = []
    try:
        for index in range(len(tasks)):
            while index not in done:
                own = index
                with suppress(IndexError):
                    own = waiting.pop()
                try:
                    done[own] = function(*tasks[own])
                except Exception:
                    if own == index:
                        raise
                    waiting.clear()  # An earlier task may fail too, and that is the error to report.
                spent = time.monotonic() - started
                if not workers and spent > _WARM_SECONDS:
                    left = spent * len(waiting) / (index + 1)
                    with suppress(OverrunError):  # No process can be started.
                        for _ in range(min(jobs - 1, int(left / _SECONDS_WORTH_A_HELPER))):
                            workers.append(Worker())
                            arguments = (workers[-1], function, tasks, waiting, done)
                            threading.Thread(target=_help, args=arguments, daemon=True).start()
            yield done[index]
    finally:
        waiting.clear()
        for worker in workers:
            worker.stop()
