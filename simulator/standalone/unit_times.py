"""How fast this machine does the few kinds of work that a cluster's CPU time is made of.

No socket may be opened, so a request is not timed itself. Its parts are: TensorFlow running a
small op, a system call that switches threads, waking an idle core, and copying bytes.
"""

from __future__ import annotations

import contextlib
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, TypeVar

from .graphs import local_session
from .program import np, tf

_T = TypeVar("_T")
_ROUNDS, _RUNS = 2, 9
_OPS, _SWITCHES, _NAPS, _NAP_S = 300, 100, 10, 2e-4
_COPIES, _COPIED_BYTES = 20, 60_000  # what a pipe holds at once
_PASSED_FLOATS = 1 << 23


def unit_times_s(earlier: dict[str, float] | None = None) -> dict[str, float]:
    """CPU seconds for one of each, or the `earlier` ones where those are lower.

    A virtual machine has slow spells of some seconds, so it is best timed at several moments.
    """
    session, chain = _in_new_thread(_chain_of_ops)
    with contextlib.closing(session):
        rounds = [
            _in_new_thread(lambda: _round(lambda: session.run(chain))) for _ in range(_ROUNDS)
        ]
    rounds += [earlier] if earlier else []
    return {name: float(f"{min(each[name] for each in rounds):.3g}") for name in rounds[0]}


def _in_new_thread(work: Callable[[], _T]) -> _T:
    """Which is outside the program's scopes and devices."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work).result()


def _round(run_ops: Callable[[], object]) -> dict[str, float]:
    times = {"op": _typical_s(run_ops) / _OPS, "wake": _typical_s(_nap) / _NAPS}
    if hasattr(os, "sched_setaffinity"):  # of this thread, and of those that it starts
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    values = np.ones(_PASSED_FLOATS, np.float32)
    times["pass"] = _typical_s(lambda: np.negative(values, values)) / values.nbytes
    times["switch"] = _relay_s(_SWITCHES, 1)
    times["copy"] = _relay_s(_COPIES, _COPIED_BYTES) / _COPIED_BYTES
    return times


def _typical_s(action: Callable[[], object]) -> float:
    runs = []
    for _ in range(_RUNS):
        start = time.thread_time()
        action()
        runs.append(time.thread_time() - start)
    return statistics.median(runs)


def _nap() -> None:
    for _ in range(_NAPS):
        time.sleep(_NAP_S)


def _chain_of_ops() -> tuple[Any, Any]:
    """A session that runs ops in the caller's thread, as they stand, and the last of many."""
    config = tf.compat.v1.ConfigProto(inter_op_parallelism_threads=-1)
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    session = local_session(config)
    with session.graph.as_default(), tf.device("/device:CPU:0"):
        value = tf.ones([16])
        for _ in range(_OPS):
            value = tf.raw_ops.Unique(x=value)[0]
    return session, value.op


def _relay_s(count: int, size_bytes: int) -> float:
    """One thread's time to send bytes through a pipe to another, and to get them back."""
    pipes, message = (*os.pipe(), *os.pipe()), bytes(size_bytes)
    their_end, to_them, own_end, to_self = pipes

    def receive(end: int) -> None:
        left = size_bytes
        while left:
            left -= len(os.read(end, left))

    def answer() -> None:
        for _ in range(_RUNS * count):
            receive(their_end)
            os.write(to_self, message)

    def ask() -> None:
        for _ in range(count):
            os.write(to_them, message)
            receive(own_end)

    with contextlib.ExitStack() as stack:
        for end in pipes:
            stack.callback(os.close, end)
        stack.enter_context(ThreadPoolExecutor(1)).submit(answer)
        return _typical_s(ask) / count
