"""Pipelines written briefly."""

from simulator.kernels.pipeline_spec import Stage


def stages(text):
    """A pipeline from text such as "range 10; map x + 1; limit 2"."""
    pairs = (part.strip().split(" ", 1) for part in text.split(";"))
    return tuple(
        Stage(kind.replace("limit", "max_intra_op_parallelism"), a if kind == "map" else int(a))
        for kind, a in pairs
    )
