"""What `compare` and `size` recommend, and why."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from simulator.finding import Finding
from simulator.parsing.errors import quoted
from simulator.parsing.units import (
    format_bytes,
    format_bytes_up,
    format_count,
    format_money,
    format_seconds,
    format_speed,
)


def _about(prediction: float) -> float:
    """The model's error leaves meaning in two digits."""
    return float(f"{prediction:.2g}")


def _figure(per_s: float) -> str:
    """A third digit tells rates apart where they are set side by side."""
    return format_speed(float(f"{per_s:.3g}"))


def _or_flags(flags: Sequence[str]) -> str:
    return f", or `{' '.join(flags)}`" if flags else ""


def no_link_rate() -> str:
    return (
        "A link rate is not declared, so no step time is predicted, and rows are ranked by the "
        "busiest ps's traffic. Add `--set hardware.default.network=10Gbit/s`, with your own rate."
    )


def not_placed(label: str, reason: str) -> str:
    return f"{label} cannot be placed: {reason}"


def no_price(task: str) -> str:
    return f"No cost is given, since {task} has no `price`. Give one to every ps and worker."


def jobs_without_price(jobs: Sequence[str]) -> str:
    return f"The cost leaves out the tasks that have no `price`: {', '.join(jobs)}."


def local_worker(label: str, task: str, num_tasks: int, share: float, most_lead: int) -> str:
    who = f"{task} shares a host with a ps and does"
    if num_tasks > 1:
        who = f"{num_tasks:,} workers share a host with a ps and do"
    return (
        f"With {label}, {who} {share:.0%} of all the steps, so that row is mostly the speed of one "
        f"machine. In the ranking, such a worker counts for at most {most_lead} times the median "
        "worker's steps."
    )


def gain_in_speed(step_s: float, speedup: float, baseline: str) -> str:
    times = f"{speedup:.2f}" if speedup < 1.5 else f"{speedup:.1f}"
    return (
        f"a predicted step of {format_seconds(_about(step_s))}, {times} times as fast as {baseline}"
    )


def gain_in_traffic(traffic_bytes: int, baseline_bytes: int, baseline: str) -> str:
    return (
        f"the busiest ps carries {format_bytes(traffic_bytes)} a step, against "
        f"{format_bytes(baseline_bytes)} with {baseline}"
    )


def gain_in_memory(peak_bytes: int, baseline_bytes: int, baseline: str) -> str:
    return (
        f"it is as fast, and its fullest ps holds {format_bytes(peak_bytes)}, against "
        f"{format_bytes(baseline_bytes)} with {baseline}"
    )


def too_few_shards(
    name: str, num_others: int, num_shards: int, num_ps: int, num_idle: int, gain: Finding
) -> str:
    effect = f"leaves {num_idle:,} of {num_ps:,} ps idle"
    effect = effect if num_idle else f"cannot spread it over {num_ps:,} ps"
    whom = f"it and {format_count(num_others, 'more variable')}" if num_others else "it"
    return (
        f"The partitioner of {quoted(name)} makes only {format_count(num_shards, 'shard')}, which "
        f"{effect} under any strategy. Give {whom} {num_ps:,} shards (`num_shards: ps`): "
        f"{gain.message}."
    )


def one_machine_beats_plans(
    alone_per_s: float, cluster_per_s: float, unit: str, model_bytes: int
) -> str:
    return (
        f"One machine would be faster than any of these: alone it does {_figure(alone_per_s)} "
        f"{unit}/s against {_figure(cluster_per_s)}, if the model's {format_bytes(model_bytes)} "
        "fit there."
    )


def nothing_fits(label: str, excess_bytes: int, has_ps: bool) -> str:
    more_ps = ", or find how many ps would do with `placesim size`" if has_ps else ""
    return (
        f"Nothing fits: the nearest, {label}, is {format_bytes_up(excess_bytes)} over on its "
        f"fullest {'ps' if has_ps else 'worker'}. Add memory{more_ps}."
    )


def keep_setting(label: str, reason: Finding) -> str:
    return f"Keep {label}: {reason.message}."


def nothing_to_place() -> str:
    return "every worker holds the whole model, so there is nothing to place"


def no_ps_to_choose() -> str:
    return "the cluster has no ps, so no strategy has a choice"


def nothing_can_move() -> str:
    return "every variable is pinned, so no strategy can move one"


def nothing_gains(all_fit: bool, is_predicted: bool, noise: float) -> str:
    gain = "is predicted to be faster" if is_predicted else "lowers the busiest ps's traffic"
    return f"no other strategy{'' if all_fit else ' that fits'} {gain} by more than {noise:.0%}"


def use_setting(strategy: str, partitioner: str, max_shards: int | None, reason: Finding) -> str:
    spelled = f"{{name: {partitioner}, max_shards: {max_shards}}}" if max_shards else partitioner
    return f"Use {strategy} with `partitioner: {spelled}`: {reason.message}."


def current_setting_fails(fault: str) -> str:
    faults = {
        "not_placed": "cannot be placed",
        "out_of_memory": "does not fit in memory",
        "grpc_limit": "sends a message over gRPC's limit",
    }
    return f"the current setting {faults[fault]}"


def keep_plan(noise: float) -> str:
    return f"Keep it: planning afresh with `balanced` gains less than {noise:.0%}."


def cannot_replan(reason: str) -> str:
    return f"No other plan could be tried: {reason}"


def add_a_ps() -> str:
    return "The cluster has no ps, so no strategy has a choice. Try some with `placesim size`."


def no_placement_to_change() -> str:
    return "See whether ps would be faster with `placesim compare --architectures ps,hybrid`."


def architecture_ahead(
    name: str,
    per_s: float,
    unit: str,
    others: Mapping[str, float],
    close: Sequence[str],
    cheapest: str | None,
) -> str:
    rest = " and ".join(f"{_figure(rate)} for {other}" for other, rate in others.items())
    verdict = f"{name} is about as fast as {' and '.join(close)}"
    verdict = verdict if close else f"{name} is the fastest"
    cost = f" For each example, {cheapest} costs the least." if cheapest else ""
    return f"Of the architectures, {verdict}: {_figure(per_s)} {unit}/s, against {rest}.{cost}"


def architecture_memory(name: str, peak_bytes: int, excess_bytes: int) -> str:
    if name != "all_reduce":
        return f"Under {name}, a task is {format_bytes_up(excess_bytes)} over its memory."
    over = f", which is {format_bytes_up(excess_bytes)} over its memory" if excess_bytes else ""
    return f"Under all_reduce, every worker must hold {format_bytes(peak_bytes)}{over}."


def hybrid_row_is_an_estimate() -> str:
    return "The hybrid row is an estimate, since stock TensorFlow has no such strategy."


def steps_are_not_the_same_progress(modes_differ: bool) -> str:
    which = "Only the ps row is async" if modes_differ else "All of these rows are sync"
    return (
        f"{which}, and sync and async steps are not the same progress in training: async "
        "gradients are stale, and a sync step is one update with a larger batch."
    )


def no_size_fits(label: str, excess_bytes: int, more_ps: bool, flags: Sequence[str]) -> str:
    return (
        f"No size fits: the nearest, {label}, is {format_bytes_up(excess_bytes)} over on its "
        f"fullest {'ps' if more_ps else 'worker'}. "
        f"Add memory{' or ps' * more_ps}{_or_flags(flags)}."
    )


def do_not_distribute(alone_per_s: float, cluster_per_s: float, unit: str, model_bytes: int) -> str:
    return (
        f"Do not distribute at these sizes: one machine would be faster. Alone it does "
        f"{_figure(alone_per_s)} {unit}/s, and the best-ranked cluster does "
        f"{_figure(cluster_per_s)}. It must hold the model's {format_bytes(model_bytes)}."
    )


def use_size(label: str, step_s: float | None, if_at_all: bool) -> str:
    step = f": a predicted step of {format_seconds(_about(step_s))}" if step_s else ""
    return f"{'If you must distribute, take' if if_at_all else 'Use'} {label}{step}."


def memory_to_request(
    job: str, request_bytes: int, peak_bytes: int, runtime_bytes: int, headroom: float
) -> str:
    return (
        f"Request {format_bytes_up(request_bytes)} for each {job}: a peak of "
        f"{format_bytes(peak_bytes)}, {format_bytes(runtime_bytes)} for the runtime, and "
        f"{headroom:.0%} headroom."
    )


def cost_of_size(per_hour: float, per_billion: float | None) -> str:
    work = ""
    if per_billion:
        work = f", and about {format_money(_about(per_billion))} for a billion examples"
    return f"It costs {format_money(per_hour)} an hour{work}."


def meets_goal(goal: str | None, target_s: float | None) -> str:
    condition = f"meets {format_seconds(target_s)}" if target_s else "fits"
    start = "For the work done, it" if goal == "cheapest" else "It"
    return f"{start} is the {goal or 'smallest'} size tried that {condition}."


def more_may_help(counts: Sequence[str]) -> str:
    return f"More {' or '.join(counts)} may still help."


def no_larger_size_gains(all_fit: bool, is_predicted: bool, noise: float) -> str:
    gain = "gains" if is_predicted else "lowers the busiest ps's traffic by"
    return f"No larger size {'tried' if all_fit else 'that fits'} {gain} more than {noise:.0%}."


def target_missed(
    target_s: float,
    label: str,
    step_s: float,
    compute_s: float,
    more_ps: bool,
    flags: Sequence[str],
) -> str:
    fix = f"Try {'more ps, ' * more_ps}faster links{_or_flags(flags)}."
    if compute_s >= target_s:
        fix = f"Compute alone takes {format_seconds(compute_s)}."
    return (
        f"No size tried meets {format_seconds(target_s)}: the fastest, {label}, takes "
        f"{format_seconds(step_s)}. {fix}"
    )


def placement_limits_size(
    num_ps: int, imbalance: float, has_pins: bool, flags: Sequence[str]
) -> str:
    return (
        f"It is the placement that holds back larger sizes: of {num_ps:,} ps, the busiest carries "
        f"{imbalance:.2f} times its even share. "
        + ("Remove the pins." if has_pins else f"Try `{' '.join(flags)}`.")
    )


def runtime_not_declared(idle_bytes: int) -> str:
    return (
        f"The memory to request counts {format_bytes(idle_bytes)} for the runtime, which an idle "
        "TensorFlow server takes (hardware.default.reserved). Saving a checkpoint may take more."
    )


def new_tasks_inherit() -> str:
    return (
        "A task that the config lacks gets a host of its own, and its job's hardware, or else that "
        "of the job's weakest task."
    )
