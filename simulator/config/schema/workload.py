"""The `workload` section."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from simulator.config.scenario import Workload
from simulator.config.schema.section import Named, Section
from simulator.config.schema.values import (
    Count,
    Integer,
    NotNegative,
    PositiveCount,
    Seconds,
    Text,
    Truth,
    one_of,
    within,
)
from simulator.kernels.expression import parse
from simulator.kernels.optimizer_spec import DEFAULT_SETTINGS, OptimizerSpec
from simulator.kernels.pipeline_spec import Stage, check_pipeline
from simulator.parsing.errors import InputError
from simulator.parsing.limits import MAX_STEPS
from simulator.parsing.numbers import parse_integer, parse_number

_Decay = Annotated[float, within(parse_number, 0, below=1)]


def _parsable(expression: str) -> str:
    parse(expression)
    return expression


_Expression = Annotated[Text, AfterValidator(_parsable)]


class OptimizerEntry(Named):
    """Arguments have the names and defaults of tf.compat.v1.train."""

    takes: ClassVar = {name: list(settings) for name, settings in DEFAULT_SETTINGS.items()}

    name: Annotated[str, one_of(DEFAULT_SETTINGS)] = Field(description="such as sgd or adam.")
    learning_rate: NotNegative | None = None
    momentum: NotNegative | None = None
    use_nesterov: Truth | None = None
    initial_accumulator_value: NotNegative | None = None
    decay: Annotated[float, within(parse_number, 0, 1)] | None = None
    epsilon: NotNegative | None = None
    centered: Truth | None = None
    beta1: _Decay | None = None
    beta2: _Decay | None = None
    learning_rate_power: Annotated[float, within(parse_number, most=0)] | None = None
    l1_regularization_strength: NotNegative | None = None
    l2_regularization_strength: NotNegative | None = None
    l2_shrinkage_regularization_strength: NotNegative | None = None

    def build(self) -> OptimizerSpec:
        return OptimizerSpec(self.name, tuple(self.arguments().items()))


class StageEntry(Section):
    """One stage of the input pipeline: exactly one of these keys."""

    range: Integer | None = Field(None, description="The source: 0, 1, ... up to this count.")
    take: Integer | None = Field(None, description="Keep the first elements; -1 keeps all.")
    repeat: Integer | None = Field(None, description="Times to repeat; -1 or empty is for ever.")
    batch: Integer | None = Field(None, description="Elements in a batch.")
    map: _Expression | None = Field(None, description="An expression in x.")
    prefetch: Integer | None = Field(None, description="Elements to prepare in the background.")
    max_intra_op_parallelism: Integer | None = Field(
        None, description="The most threads that a map may use."
    )

    @model_validator(mode="before")
    @classmethod
    def _bare_repeat(cls, raw: Any) -> Any:
        is_bare = raw == "repeat" or (isinstance(raw, Mapping) and raw == {"repeat": None})
        return {"repeat": -1} if is_bare else raw

    @model_validator(mode="after")
    def _one_key(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise InputError("a stage is one key and its value. Start each with `- `.")
        return self

    def build(self) -> Stage:
        given: dict[Any, Any] = self.model_dump(exclude_none=True)
        return Stage(*given.popitem())


def _runnable(stages: list[StageEntry]) -> list[StageEntry]:
    if stages:
        check_pipeline(tuple(stage.build() for stage in stages))
    return stages


class WorkloadSection(Section):
    mode: Annotated[Literal["sync", "async"], one_of(["sync", "async"])] = Field(
        "sync", description="sync: all wait for the mean gradient. async: nobody waits."
    )
    schedule: Annotated[Literal["phased", "overlapped"], one_of(["phased", "overlapped"])] = Field(
        "phased", description="Whether transfers overlap with compute."
    )
    steps: Annotated[int, within(parse_integer, 1, MAX_STEPS)] = Field(
        20, description="Of each worker, counted after the warm-up."
    )
    warmup: Annotated[int, within(parse_integer, 0, MAX_STEPS)] = Field(
        3, description="Steps that run first and are not counted."
    )
    compute: Seconds = Field(0.0, description="A worker's accelerator time a step, like 120 ms.")
    batch_size: PositiveCount | None = Field(
        None, description="Of one worker; only turns steps into examples."
    )
    jitter: Annotated[float, within(parse_number, 0, 3)] = Field(
        0.0, description="The compute time's standard deviation over its mean."
    )
    seed: Count = Field(0, description="Of the jitter and the ids.")
    optimizer: OptimizerEntry | None = Field(None, description="Default sgd.")
    gradient: _Expression = Field(
        "x", description="The map that a worker applies to the weights it pulled."
    )
    input: Annotated[list[StageEntry], AfterValidator(_runnable)] = Field(
        [], description="Each worker's input pipeline, drawn from once a step."
    )
    disable_intra_op_parallelism: Truth = Field(
        False, description="Limit the pipeline's maps to one thread, unless it sets a limit."
    )

    def build(self) -> Workload:
        return Workload(
            mode=self.mode,
            schedule=self.schedule,
            steps=self.steps,
            warmup=self.warmup,
            compute_s=self.compute,
            batch_size=self.batch_size,
            jitter=self.jitter,
            seed=self.seed,
            named_optimizer=self.optimizer.build() if self.optimizer else None,
            gradient=self.gradient,
            input=tuple(stage.build() for stage in self.input),
            disable_intra_op_parallelism=self.disable_intra_op_parallelism,
        )
