"""What a run on Ray rests on, what held it back, and what went wrong in it."""

from __future__ import annotations

from simulator.parsing.units import format_count


def ray_times(nodes: int, cores: int) -> str:
    return (
        f"Times are those of Ray on {format_count(nodes, 'node')} with "
        f"{format_count(cores, 'core')}. Declared link rates and latencies are not applied: "
        "`--paced` and `placesim predict` do that."
    )


def paced_times(factor: float, has_input: bool) -> str:
    held = "Transfers and updates were held to the declared links and cores"
    if factor == 1:
        return f"{held}, in real time."
    times = f"{factor:,.0f}" if factor >= 10 else f"{factor:g}"
    pipeline = f" The input pipeline seems {times} times as fast as it is." * has_input
    return (
        f"{held}. For this machine to keep up, the clock ran {times} times slower, and times "
        f"are scaled back.{pipeline}"
    )


def scaled_figures(scale: float) -> str:
    return (
        f"Times, requests and moved bytes are as measured at scale {scale:g}. Sent and received "
        "bytes and the sum of the weights are scaled back up to full size."
    )


def no_faster_ps() -> str:
    return "A ps with a slowdown below 1 ran at the machine's own speed."


def one_map() -> str:
    return "Load and times are for one map, with no training. Returning its value is not traffic."


def scaled(scale: float, need: str | None, is_paced: bool) -> str:
    why = f", since at full size {need}" if need else ""
    times = "transfers were held for their full size" if is_paced else "times are not"
    return (
        f"Tensors and lookups ran at scale {scale:g}{why}. The placement is the full-size one, and "
        f"bytes are scaled back up; {times}."
    )


def weights_not_finite(total: float) -> str:
    return (
        f"The weights sum to {total}, so no sum is given; the load is still right. "
        "Check `workload.gradient`, or lower the learning rate."
    )


def shared_actors(tasks: int, actors: int) -> str:
    return (
        f"{tasks:,} tasks shared {actors:,} actors, since there are too few cores or too little "
        "memory for one each. Load is still counted for each task, but tasks in one actor take "
        "turns."
    )


def pacing_late(share: float) -> str:
    return (
        f"The machine fell behind the paced clock, by {share:.1%} of a step for each transfer, so "
        "the times are too long. Run it again when the machine is less busy."
    )


def machine_cpu(node: str, cores: int, share: float) -> str:
    return f"The tasks kept the {cores} cores of {node} {share:.0%} busy."


def waiting(task: str, share: float) -> str:
    return f"No one thing took most of a step: the busiest, {task}, worked for {share:.0%}."


def ps_cpu_in_a_map(task: str) -> str:
    return f"{task} had the most to do."
