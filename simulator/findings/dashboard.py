"""What would make a variable heavier on its ps than the config says."""

from __future__ import annotations

from simulator.findings.finding import Finding, Remark


class SkewedIds(Finding):
    share: float
    predicted_share: float

    def __str__(self) -> str:
        return (
            f"{self.share:.0%} of its ids fall on this ps, not {self.predicted_share:.0%}: skew, "
            "or a padding id. Give its `lookup` a `sample`."
        )


class MoreIds(Finding):
    ids: int
    stated_ids: int

    def __str__(self) -> str:
        return (
            f"A step looks up {self.ids:,} ids, not {self.stated_ids:,}: lists, padding or a "
            "shared table. Check its `lookup`."
        )


class TableRewritten(Remark):
    text = "Its optimizer rewrites the whole table each step, as Adam does. Check its `optimizer`."


class TableScanned(Remark):
    text = "A regularizer or a summary reads all of it on the ps each step (`scans: 1`)."


class DenseGradient(Remark):
    text = "A regularizer makes its gradient dense (`gradient: dense` in its `lookup`)."


class TablePulled(Remark):
    text = "Workers pull the whole table, as under Keras 3 (`gather: worker` in its `lookup`)."


class CostlierUpdate(Remark):
    text = "It has a costlier optimizer, or more uses in a step. Check `optimizer` and `reads`."


class SentMoreOften(Remark):
    text = "It is larger, or is sent more often in a step. Check `shape`, `reads` and `writes`."


class ManySmallVariables(Remark):
    text = "Each small variable costs more ops than assumed. Merge them, or spread them by count."
