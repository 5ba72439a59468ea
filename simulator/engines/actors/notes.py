"""What a run's figures rest on, and what the user should know of how it was run."""

from __future__ import annotations

import math
from collections.abc import Iterator

from simulator.engines.actors.assignment import Assignment
from simulator.engines.actors.budget import Need
from simulator.engines.step import Step
from simulator.parsing.notice import Notice
from simulator.parsing.units import format_count


def assumptions_of(step: Step, assignment: Assignment, scale: float) -> Iterator[str]:
    nodes = assignment.nodes
    yield (
        f"Times are those of Ray on {format_count(len(nodes), 'node')} with "
        f"{format_count(sum(node.cores for node in nodes), 'core')}. Declared link rates and "
        "latencies are not applied: `placesim predict` does that."
    )
    if scale < 1:
        yield (
            f"Times, requests and moved bytes are as measured at scale {scale:g}. Sent and "
            "received bytes and the sum of the weights are scaled back up to full size."
        )
    if any(task.slowdown < 1 for task in step.servers if task not in step.workers):
        yield "A ps with a slowdown below 1 ran at the machine's own speed."


def scale_warnings(need: Need, scale: float, was_asked: bool) -> Iterator[Notice]:
    if scale < 1:
        why = "" if was_asked else f", since at full size {need}"
        yield Notice(
            "scaled",
            f"Tensors and lookups ran at scale {scale:g}{why}. The placement is the full-size "
            "one, and bytes are scaled back up; times are not.",
        )


def run_warnings(assignment: Assignment, weights_sum: float) -> Iterator[Notice]:
    if not math.isfinite(weights_sum):
        yield Notice(
            "weights_not_finite",
            f"The weights sum to {weights_sum}, so no sum is given; the load is still right. "
            "Check `workload.gradient`, or lower the learning rate.",
        )
    if any(len(spec.tasks) > 1 for spec in assignment.actors):
        tasks = len({task for spec in assignment.actors for task in spec.tasks})
        yield Notice(
            "shared_actors",
            f"{tasks:,} tasks shared {len(assignment.actors):,} actors, since there are too "
            "few cores or too little memory for one each. Load is still counted for each task, but "
            "tasks in one actor take turns.",
        )
