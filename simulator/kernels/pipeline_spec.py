"""An input pipeline as data, and the rewrite that turns intra-op parallelism off."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

StageKind = Literal[
    "range", "take", "repeat", "batch", "map", "prefetch", "max_intra_op_parallelism"
]


@dataclass(frozen=True, slots=True)
class Stage:
    """One tf.data transformation. `argument` is a map's expression, and a count otherwise."""

    kind: StageKind
    argument: int | str

    def to_dict(self) -> dict[str, int | str]:
        return {self.kind: self.argument}


Pipeline = tuple[Stage, ...]


def disable_intra_op_parallelism(pipeline: Pipeline) -> Pipeline:
    """Grappler's pass: a limit of 1 just before the sink, unless a limit is set anywhere."""
    if not pipeline or any(stage.kind == "max_intra_op_parallelism" for stage in pipeline):
        return pipeline
    return (*pipeline, Stage("max_intra_op_parallelism", 1))
