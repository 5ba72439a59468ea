"""The `workload` section."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from simulator.config.schema.section import Named, Section, section_for
from simulator.config.workload import EXPRESSION, Workload
from simulator.kernels.optimizer_spec import APIS, DEFAULT_SETTINGS, OptimizerSpec
from simulator.kernels.pipeline_spec import Stage, check_pipeline
from simulator.parsing.errors import InputError
from simulator.parsing.keys import INTEGER, NOT_NEGATIVE, TRUTH, one_of, within
from simulator.parsing.numbers import parse_number

_Decay = Annotated[float, within(parse_number, 0, below=1)]
_NotNegative = Annotated[float, NOT_NEGATIVE]
_Truth = Annotated[bool, TRUTH]
_Integer = Annotated[int, INTEGER]


class OptimizerEntry(Named):
    """Arguments have the names and defaults of tf.compat.v1.train."""

    takes: ClassVar = {name: ["api", *settings] for name, settings in DEFAULT_SETTINGS.items()}

    name: Annotated[str, one_of(DEFAULT_SETTINGS)] = Field(description="such as sgd or adam.")
    api: Annotated[str, one_of(APIS)] | None = Field(
        None, description="legacy: tf.compat.v1.train and optimizers.legacy. keras: the newer ones."
    )
    learning_rate: _NotNegative | None = None
    momentum: _NotNegative | None = None
    use_nesterov: _Truth | None = None
    initial_accumulator_value: _NotNegative | None = None
    decay: Annotated[float, within(parse_number, 0, 1)] | None = None
    epsilon: _NotNegative | None = None
    centered: _Truth | None = None
    beta1: _Decay | None = None
    beta2: _Decay | None = None
    learning_rate_power: Annotated[float, within(parse_number, most=0)] | None = None
    l1_regularization_strength: _NotNegative | None = None
    l2_regularization_strength: _NotNegative | None = None
    l2_shrinkage_regularization_strength: _NotNegative | None = None

    def build(self) -> OptimizerSpec:
        settings = self.arguments()
        api = settings.pop("api", "legacy")
        return OptimizerSpec(self.name, tuple(settings.items()), api)


class StageEntry(Section):
    """One stage of the input pipeline: exactly one of these keys."""

    range: _Integer | None = Field(None, description="The source: 0, 1, ... up to this count.")
    take: _Integer | None = Field(None, description="Keep the first elements; -1 keeps all.")
    repeat: _Integer | None = Field(None, description="Times to repeat; -1 or empty is for ever.")
    batch: _Integer | None = Field(None, description="Elements in a batch.")
    map: Annotated[str, EXPRESSION] | None = Field(None, description="An expression in x.")
    prefetch: _Integer | None = Field(None, description="Elements to prepare in the background.")
    max_intra_op_parallelism: _Integer | None = Field(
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


WorkloadSection = section_for(
    Workload,
    "WorkloadSection",
    optimizer=OptimizerEntry,
    input=Annotated[list[StageEntry], AfterValidator(_runnable)],
)
