"""The defaults and readings that a placement's figures rest on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from simulator.cluster.hardware import DEFAULT_CORES
from simulator.parsing.units import format_count
from simulator.placement.placement import Placement
from strategies.partitioners import Splitter


def assumptions_of(placement: Placement) -> Iterator[str]:
    scenario = placement.scenario
    yield from scenario.assumptions
    yield from scenario.model.assumptions
    if scenario.workload.named_optimizer is None:
        yield "The optimizer is SGD, which keeps no slots (workload.optimizer)."
    holders = [load.task for load in placement.loads if load.shards]
    if unknown := [task for task in holders if task.hardware.memory_bytes is None]:
        whose = "" if len(unknown) == len(holders) else f" for {format_count(len(unknown), 'task')}"
        yield f"No memory is declared{whose}, so the fit is not checked (hardware.default.memory)."
    yield from _about_prices(placement)
    yield from _about_lookups(placement)
    yield from _about_tasks(placement)
    yield from _about_variables(placement)


def _about_prices(placement: Placement) -> Iterator[str]:
    """What the bound and `balanced` take for a ps's speed."""
    cluster, transport = placement.scenario.cluster, placement.scenario.transport
    unrated = sum(task.host not in cluster.link_bytes_per_s for task in cluster.ps)
    if len(cluster.ps) < 2 or unrated == len(cluster.ps):
        return
    if unrated:
        yield f"No `network` is declared for {unrated:,} ps: the bound takes the fastest ps's."
    uses_cpu = transport.service_s(requests=1, wire_bytes=1, updated_bytes=1) > 0
    if uses_cpu and any(task.hardware.cores is None for task in cluster.ps):
        yield f"The bound counts {DEFAULT_CORES} cores for a ps that declares no `cores`."


def _about_lookups(placement: Placement) -> Iterator[str]:
    lookups = [each.lookup for each in placement.scenario.model.variables if each.lookup]
    if not lookups:
        return
    ids = sorted({lookup.ids for lookup in lookups})
    drawn = f"{ids[0]:,}" if len(ids) == 1 else f"{ids[0]:,} to {ids[-1]:,}"
    uniform = sum(lookup.zipf == 0 for lookup in lookups)
    yield f"Lookup traffic is the mean for {drawn} independent ids a table and worker-step" + (
        f"; ids are uniform in {format_count(uniform, 'table')} (lookup.zipf)." if uniform else "."
    )


def _about_tasks(placement: Placement) -> Iterator[str]:
    scenario = placement.scenario
    training = {task.job for task in scenario.workers}
    if idle := sorted({task.job for task in scenario.cluster.tasks} - training - {"ps"}):
        yield f"These jobs do not train: {', '.join(idle)}."
    if extra := sorted(training - {"worker"}):
        yield f"The {' and '.join(extra)} trains, and counts as a worker."
    tasks_on_host = Counter(task.host for task in (*scenario.cluster.ps, *scenario.workers))
    if shared := sum(count > 1 for count in tasks_on_host.values()):
        yield (
            f"Tasks share {format_count(shared, 'host')}. Traffic within a host is counted, "
            "but crosses no link."
        )


def _about_variables(placement: Placement) -> Iterator[str]:
    scenario = placement.scenario
    variables, default = scenario.model.variables, scenario.placement.partitioner
    if isinstance(default, Splitter) and (
        whole := sum(v.partitioner is None and 0 < len(v.shape) <= default.axis for v in variables)
    ):
        yield f"{format_count(whole, 'variable')} without an axis {default.axis} stay whole."
    if any("gpu" in pin.lower() for variable in variables for pin in variable.devices):
        yield "A pin to a GPU is taken as a pin to its task."
    if any(variable.dtype == "string" for variable in variables):
        yield "A string element is counted as 8 bytes."
    if placement.ps_loads and all(each.pin for each in placement.constraints):
        yield "Every variable is pinned, so the strategy changes nothing."
