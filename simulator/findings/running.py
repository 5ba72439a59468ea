"""What a run on Ray rests on, what held it back, and what went wrong in it."""

from __future__ import annotations

from simulator.findings.finding import AboutName, Finding, Remark
from simulator.parsing.units import format_count


class RayTimes(Finding):
    nodes: int
    cores: int

    def __str__(self) -> str:
        return (
            f"These are Ray's times on {format_count(self.nodes, 'node')} with "
            f"{format_count(self.cores, 'core')}, not your cluster's. For those, add `--paced` or "
            "use the `predict` command."
        )


class PacedTimes(Finding):
    factor: float
    has_input: bool

    def __str__(self) -> str:
        held = "Transfers and updates took as long as on the config's links and cores"
        if self.factor == 1:
            return f"{held}, in real time."
        times = f"{self.factor:,.0f}" if self.factor >= 10 else f"{self.factor:g}"
        pipeline = f" The input pipeline seems {times} times as fast as it is." * self.has_input
        return (
            f"{held}. For this machine to keep up, the clock ran {times} times slower, and times "
            f"are scaled back.{pipeline}"
        )


class ScaledFigures(Finding):
    scale: float

    def __str__(self) -> str:
        return (
            f"Times, requests and moved bytes were measured at scale {self.scale:g}. Sent bytes, "
            "received bytes and the sum of the weights are for the full size."
        )


class NoFasterPs(Remark):
    text = "A ps with a slowdown below 1 ran at the machine's own speed."


class OneMap(Remark):
    text = "Load and times are for one map, with no training. Returning its value is not traffic."


class ScaledRun(Finding, code="scaled"):
    scale: float
    need: str | None
    is_paced: bool

    def __str__(self) -> str:
        why = f", because at full size {self.need}" if self.need else ""
        times = "The times are too." if self.is_paced else "The times are not."
        return (
            f"Tensors and lookups ran at scale {self.scale:g}{why}. The placement and the bytes "
            f"are for the full size. {times}"
        )


class WeightsNotFinite(Finding):
    total: float

    def __str__(self) -> str:
        return (
            f"The weights sum to {self.total}, so no sum is given; the load is still right. "
            "Check `workload.gradient`, or lower the learning rate."
        )


class SharedActors(Finding):
    tasks: int
    actors: int

    def __str__(self) -> str:
        return (
            f"{self.tasks:,} tasks shared {self.actors:,} actors, because cores or memory were "
            "short. Each task's load is still right, but tasks in one actor took turns."
        )


class PacingLate(Finding):
    share: float

    def __str__(self) -> str:
        return (
            f"The machine fell behind the paced clock, by {self.share:.1%} of a step for each "
            "transfer, so the times are too long. Run it again when the machine is less busy."
        )


class MachineCpu(Finding):
    node: str
    cores: int
    share: float

    def __str__(self) -> str:
        return f"The tasks kept the {self.cores} cores of {self.node} {self.share:.0%} busy."


class Waiting(Finding):
    task: str
    share: float

    def __str__(self) -> str:
        return (
            f"Tasks spent most of the step waiting. The busiest, {self.task}, worked for "
            f"{self.share:.0%} of it."
        )


class PsCpuInAMap(AboutName, code="ps_cpu"):
    text = "{name} was the busiest task."
