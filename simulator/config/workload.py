"""How a job trains: the `workload` section."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from simulator.findings.config import ComputeIsScaled
from simulator.kernels.grammar import parse
from simulator.kernels.optimizer_spec import OptimizerSpec
from simulator.kernels.pipeline_spec import Pipeline, disable_intra_op_parallelism
from simulator.parsing.dtypes import ITEM_BYTES, is_float
from simulator.parsing.errors import InputError, quoted
from simulator.parsing.keys import (
    COUNT,
    DTYPE,
    POSITIVE_COUNT,
    SECONDS,
    TEXT,
    TRUTH,
    ValueKind,
    key,
    one_of,
    parse_text,
    to_config,
    within,
)
from simulator.parsing.limits import MAX_STEPS
from simulator.parsing.numbers import parse_integer, parse_number
from simulator.rules.base import Rules

Architecture = Literal["ps", "all_reduce", "hybrid"]
ARCHITECTURES: tuple[Architecture, ...] = ("ps", "all_reduce", "hybrid")


def _parse_expression(value: object) -> str:
    parse(text := parse_text(value))
    return text


def _parse_wire_dtype(value: object) -> str:
    if not is_float(dtype := DTYPE.parse(value)):
        raise InputError(f"{quoted(value)} cannot carry a gradient. Write float16 or bfloat16.")
    return str(dtype)


_SGD = OptimizerSpec()
EXPRESSION = replace(TEXT, parse=_parse_expression)
_FLOATS = one_of(list(filter(is_float, ITEM_BYTES))).accepts | str


@dataclass(frozen=True, slots=True)
class Workload:
    architecture: Architecture = key(
        one_of(ARCHITECTURES),
        "all_reduce: each worker holds everything. hybrid: only the tables are on the ps.",
        default="ps",
    )
    mode: Literal["sync", "async"] = key(
        one_of(["sync", "async"]),
        "sync: all wait for the mean gradient. async: nobody waits, the default under v2.",
        default="sync",
    )
    backup_workers: int = key(COUNT, "A sync step ends without this many workers.", default=0)
    steps_per_execution: int = key(
        POSITIVE_COUNT, "The steps in each function that the coordinator hands out.", default=1
    )
    shared_tensors: int = key(
        COUNT, "Small tensors, such as a learning rate, that every ps gets in each step.", default=0
    )
    schedule: Literal["phased", "overlapped"] = key(
        one_of(["phased", "overlapped"]),
        "Whether transfers overlap with compute.",
        default="overlapped",
        always_written=True,
    )
    steps: int = key(
        within(parse_integer, 1, MAX_STEPS),
        "Each worker's steps, after the warm-up.",
        default=20,
        always_written=True,
    )
    warmup: int = key(
        within(parse_integer, 0, MAX_STEPS),
        "Steps that run first and are not counted.",
        default=3,
        always_written=True,
    )
    timed_compute_s: float = key(
        SECONDS,
        "One accelerator's time for a step, such as 120 ms.",
        name="compute",
        default=0.0,
        always_written=True,
    )
    timed_batch_size: int | None = key(
        POSITIVE_COUNT, "The batch size that `compute` was timed at. Default: `batch_size`."
    )
    compute_cores: float = key(
        within(parse_number, 0, 100_000),
        "How many of its host's cores `compute` keeps busy; 0 on an accelerator.",
        default=0.0,
    )
    timed_on: str | None = key(TEXT, "The machine that `compute` was timed on.")
    batch_size: int | None = key(POSITIVE_COUNT, "Examples in one step of one accelerator.")
    jitter: float = key(
        within(parse_number, 0, 3),
        "The compute time's standard deviation over its mean.",
        default=0.0,
        always_written=True,
    )
    seed: int = key(COUNT, "The seed of the jitter and of the ids.", default=0, always_written=True)
    wire_dtype: str | None = key(
        ValueKind(_parse_wire_dtype, _FLOATS),
        "The type in which weights and gradients are sent. Default: their own.",
    )
    named_optimizer: OptimizerSpec | None = key(None, "Default sgd.", name="optimizer")
    gradient: str = key(
        EXPRESSION,
        "The map that a worker applies to the weights it pulled.",
        default="x",
        always_written=True,
    )
    input: Pipeline = key(None, "Each worker's input pipeline, drawn from once a step.", default=())
    disable_intra_op_parallelism: bool = key(
        TRUTH, "Limit the pipeline's maps to one thread, unless it sets a limit.", default=False
    )
    mode_is_stated: bool = field(default=False, compare=False)
    """If not, the mode follows a change of rules or architecture."""

    @classmethod
    def of(cls, given: Mapping[str, Any], rules: Rules) -> Workload:
        """From the fields that a config gives."""
        workload = cls(**given, mode_is_stated="mode" in given)
        workload = workload.timed_at(workload.timed_batch_size)
        return workload if "mode" in given else replace(workload, mode=workload._usual_mode(rules))

    def _usual_mode(self, rules: Rules) -> Literal["sync", "async"]:
        return rules.modes[0] if self.architecture == "ps" else "sync"

    def timed_at(self, batch_size: int | None) -> Workload:
        """A copy whose `compute` is that of this batch size, which is kept only if it differs."""
        differs = self.batch_size not in (None, batch_size)
        return replace(self, timed_batch_size=batch_size if differs else None)

    @property
    def compute_s(self) -> float:
        """One accelerator's time for a step of `batch_size` examples."""
        if self.timed_batch_size and self.batch_size:
            return self.timed_compute_s * self.batch_size / self.timed_batch_size
        return self.timed_compute_s

    @property
    def assumptions(self) -> tuple[ComputeIsScaled, ...]:
        if self.timed_batch_size and self.batch_size and self.timed_compute_s:
            return (ComputeIsScaled(self.timed_compute_s, self.timed_batch_size, self.batch_size),)
        return ()

    @property
    def is_async(self) -> bool:
        return self.mode == "async"

    @property
    def uses_ps(self) -> bool:
        """Whether any variable goes to a ps."""
        return self.architecture != "all_reduce"

    @property
    def replicates(self) -> bool:
        """Whether every worker holds a copy of the dense variables."""
        return self.architecture != "ps"

    @property
    def optimizer(self) -> OptimizerSpec:
        return self.named_optimizer or _SGD

    @property
    def pipeline(self) -> Pipeline:
        """`input` as it runs, after any rewrite."""
        if self.disable_intra_op_parallelism:
            return disable_intra_op_parallelism(self.input)
        return self.input

    def to_dict(self, rules: Rules) -> dict[str, Any]:
        # A captured config states it, so that `compute` follows an edit of `batch_size` there too.
        timed = self.timed_batch_size or (self.batch_size if self.timed_on else None)
        stated = replace(self, timed_batch_size=timed)
        return to_config(stated, mode=None if self.mode_is_stated else self._usual_mode(rules))
