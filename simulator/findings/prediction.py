"""What a predicted step assumes."""

from __future__ import annotations

from collections.abc import Sequence

from simulator.findings.finding import Finding, Remark
from simulator.parsing.units import format_rate, format_seconds


class NoComputeTime(Remark):
    text = "`workload.compute` is 0, so a step is only its transfers and updates."


class DefaultLatency(Finding):
    tasks: Sequence[str]

    def __str__(self) -> str:
        return f"No `latency` is declared{_for(self.tasks)}, so 0 is assumed."


class DefaultCores(Finding):
    tasks: Sequence[str]
    cores: int

    def __str__(self) -> str:
        return f"No `cores` are declared{_for(self.tasks)}, so {self.cores} a host are assumed."


def _for(tasks: Sequence[str]) -> str:
    """Nothing if it is all of them."""
    more = f" and {len(tasks) - 1:,} more" if tasks[1:] else ""
    return f" for {tasks[0]}{more}" if tasks else ""


class InputKeepsUp(Remark):
    text = "The input pipeline is assumed to keep up. To time it, use the `run` command."


class WorkersStayInStep(Remark):
    text = (
        "Equal workers stay in step, since nothing in this config is random. Real async workers "
        "drift apart, which can make them faster. Set `workload.jitter`, or use `transport: grpc`."
    )


class IdealTransport(Remark):
    text = (
        "Under `transport: ideal`, links run at their full rate and CPU work is free. The likely "
        "range leaves out the model's error."
    )


class Unchecked(Finding):
    link_bytes_per_s: float | None = None
    tasks: int | None = None

    def __str__(self) -> str:
        limits = [
            self.link_bytes_per_s and f"links of {format_rate(self.link_bytes_per_s)}",
            self.tasks and f"{self.tasks} tasks",
        ]
        return (
            f"The model was checked only up to {' and '.join(each for each in limits if each)}, so "
            "the likely range is wider here. Time one real run, and the `calibrate` command "
            "fits your cluster."
        )


class ManyCores(Finding):
    cores: float
    checked_cores: int

    def __str__(self) -> str:
        return (
            f"A busy ps is taken to spread its work over {self.cores:g} cores, within the "
            f"transport's `update_cores` and `connection_cores`. Only {self.checked_cores} cores "
            "were measured, so the likely range is wider here."
        )


class RingAssumed(Finding, code="ring"):
    efficiency: float

    def __str__(self) -> str:
        return (
            "The all-reduce starts when the backward pass ends, and keeps its slowest link "
            f"{self.efficiency:.0%} busy, as TensorFlow's does over gRPC. NCCL and Horovod can be "
            "faster."
        )


class ComputesOnAccelerators(Remark):
    text = (
        "Workers that share a host are assumed to have accelerators of their own. If they compute "
        "on its cores, set `workload.compute_cores` to how many one step keeps busy."
    )


class Approximation(Finding):
    tick_s: float
    steps: tuple[int, int] | None
    may_drift: bool
    is_merged: bool

    def __str__(self) -> str:
        notes = []
        if self.tick_s:
            tick = format_seconds(self.tick_s)
            notes.append(f"links were shared out anew after up to {tick}, not at every event")
        if self.steps:
            notes.append(
                f"{self.steps[0]:,} of the {self.steps[1]:,} steps were simulated, and the rest go "
                "at their pace"
                + (", though async workers may yet drift apart and gain" if self.may_drift else "")
            )
        if self.is_merged:
            notes.append("neighbouring variables on a ps travel as one")
        return f"This job is large, so the answer is an approximation: {'; '.join(notes)}."
