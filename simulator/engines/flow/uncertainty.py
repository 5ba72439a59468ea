"""How sure a prediction is: chance, the model's measured error, and how far it is from any check.

Each is a spread of the logarithm of the rate that holds nine runs in ten, and independent spreads
add as squares. `benchmarks/ranges.py` counts the recorded runs that the range holds.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simulator.cluster.transport import GRPC, GRPC_BBR
from simulator.engines.flow.prediction import Errors
from simulator.engines.result import Timing
from simulator.findings.finding import Finding
from simulator.findings.prediction import ManyCores, Unchecked
from simulator.step.load import LoadTable
from simulator.step.step import SELF, Step

_MIN_ERROR = 0.04
_ERROR_IN_STEP, _ERROR_IN_STEP_UNDER_BBR = 0.09, 0.04
_ERROR_ADRIFT, _ERROR_OF_A_RING = 0.12, 0.17
_ERROR_OF_DRIFT = 0.5  # of what workers gain by being out of step
_MAX_DRIFT_OVER_HEADROOM = 2
_ERROR_OF_CPU_TIME, _ERROR_OF_TIMED_CPU = 0.35, 0.2
_ERROR_OF_A_SHARED_HOST = 0.3
_ERROR_UNCHECKED, _ERROR_OF_TWICE_THE_CORES = 0.3, 0.08  # judgements, by their nature
_MIN_SHARE_THAT_MATTERS = 0.25
_MAX_CHECKED_CORES = 2
_FASTEST_CHECKED_BYTES_PER_S = 1e9 / 8
_MAX_CHECKED_TASKS = 10


class Likely(NamedTuple):
    errors: Errors
    findings: tuple[Finding, ...] = ()


def likely_errors(table: LoadTable, timing: Timing, chance_rates: Sequence[float]) -> Likely:
    """The table is for each worker's steps in one second."""
    chance = np.log(np.quantile(chance_rates, [0.05, 0.95]) / timing.worker_steps_per_s)
    slower, faster = max(-float(chance[0]), 0), max(float(chance[1]), 0)
    if table.step.scenario.transport.is_ideal:
        return Likely(Errors(slower, faster))
    of_links, (in_step, further_apart) = _error_of_links(table), _drift_errors(table)
    beyond = [*filter(None, [_unchecked(table, timing), _many_cores(table)])]
    errors = Errors(
        math.hypot(slower, of_links, in_step),
        math.hypot(faster, of_links, further_apart),
        math.hypot(_MIN_ERROR, _error_of_cpu(table, timing), *(error for error, _ in beyond)),
    )
    return Likely(errors, tuple(finding for _, finding in beyond))


def _error_of_links(table: LoadTable) -> float:
    step = table.step
    if step.has_ring:
        return _ERROR_OF_A_RING * _link_share(table)
    in_step = _ERROR_IN_STEP_UNDER_BBR if _is_bbr(step) else _ERROR_IN_STEP
    return (in_step if step.quorum else _ERROR_ADRIFT) * _link_share(table)


def _error_of_cpu(table: LoadTable, timing: Timing) -> float:
    step = table.step
    on_one_core = _busiest_peer_s(step) * timing.worker_steps_per_s / len(step.workers)
    share = max(on_one_core, *(load.busy_s for load in table.cores)) + step.fixed_s / timing.step_s
    error = _ERROR_OF_TIMED_CPU if step.scenario.transport.timed_on else _ERROR_OF_CPU_TIME
    hosts = {step.tasks[holder].host for holder in step.holders if holder != SELF}
    shares_a_host = any(worker.host in hosts for worker in step.scenario.workers)
    of_hosts = _ERROR_OF_A_SHARED_HOST * (1 - timing.phases.compute_s / timing.step_s)
    return math.hypot(error * min(share, 1), of_hosts * shares_a_host)


def _is_bbr(step: Step) -> bool:
    return step.scenario.transport.name == GRPC_BBR.name


def _link_share(table: LoadTable) -> float:
    """How much of the step rests on links."""
    return min(max((load.send_s + load.receive_s for load in table.links), default=0), 1)


def _drift_errors(table: LoadTable) -> tuple[float, float]:
    """How much slower and faster a job may be, by how far out of step its workers run.

    Workers that are out of step use both directions of a link at once, and real runs of one job
    differ in that. CUBIC's queues can hold them in step altogether, as after each epoch of `fit`.
    There is no such doubt where enough workers queue to keep one direction full.
    """
    if table.step.quorum or not table.links:
        return 0.0, 0.0
    both_ways = max(load.send_s + load.receive_s for load in table.links)
    one_way = max(max(load.send_s, load.receive_s) for load in table.links)
    if both_ways <= 1 or one_way >= 1:
        return 0.0, 0.0
    drift = min(math.log(both_ways), _MAX_DRIFT_OVER_HEADROOM * -math.log(one_way))
    return drift * (_ERROR_OF_DRIFT if _is_bbr(table.step) else 1), drift * _ERROR_OF_DRIFT


def _busiest_peer_s(step: Step) -> float:
    """One core's time for a worker's transfers with one task. More cores may not shorten it."""
    core_s: defaultdict[int, float] = defaultdict(float)
    for op in step.templates[0].ops():
        core_s[op.peer] += op.kind.is_transfer * op.core_s
    return max(core_s.values())


def _unchecked(table: LoadTable, timing: Timing) -> tuple[float, Finding] | None:
    """The limits of the recorded runs that this job is past. Calibrating checks a link's rate."""
    step, efficiency = table.step, table.step.scenario.transport.efficiency
    rates = [load.resource.capacity or 0 for load in table.links if load.busy_s]
    is_faster = max(rates, default=0) / efficiency > _FASTEST_CHECKED_BYTES_PER_S * 1.001
    share, rate, tasks = _link_share(table), None, None
    if is_faster and efficiency == GRPC.efficiency and not _is_timed_on_idle_links(table):
        rate = _FASTEST_CHECKED_BYTES_PER_S
    if len(step.active_tasks) > _MAX_CHECKED_TASKS:
        # Where compute hides the transfers, it also hides most of any error in them.
        share, tasks = max(share, 1 - timing.phases.compute_s / timing.step_s), _MAX_CHECKED_TASKS
    return (_ERROR_UNCHECKED * share, Unchecked(rate, tasks)) if rate or tasks else None


def _is_timed_on_idle_links(table: LoadTable) -> bool:
    """Such jobs were checked, on unshaped links."""
    is_timed = bool(table.step.scenario.transport.timed_on)
    return is_timed and _link_share(table) < _MIN_SHARE_THAT_MATTERS


def _many_cores(table: LoadTable) -> tuple[float, Finding] | None:
    """For a ps that keeps more cores busy than any that was measured."""
    ps = map(table.cores_of, range(len(table.step.scenario.cluster.ps)))
    busy = [
        (load.busy_s * math.log2(cores / _MAX_CHECKED_CORES), cores)
        for load in ps
        if (cores := load.resource.capacity or 0) * load.busy_s > _MAX_CHECKED_CORES
        if cores > _MAX_CHECKED_CORES and load.busy_s > _MIN_SHARE_THAT_MATTERS
    ]
    if not busy:
        return None
    doublings, cores = max(busy)
    return _ERROR_OF_TWICE_THE_CORES * doublings, ManyCores(cores, _MAX_CHECKED_CORES)
