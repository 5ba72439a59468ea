"""What the training program must do, or cannot do, for an exported plan to hold."""

from __future__ import annotations

from collections.abc import Sequence

from simulator.findings.commands import command_for
from simulator.findings.finding import AboutNames, Finding, Remark
from simulator.parsing.errors import quoted


class CheckpointsDoNotMove(AboutNames):
    text = (
        "The plan changes the shard count of {names}, whose ids are routed by `mod`. The module "
        "stops on today's checkpoints, so start in an empty folder. Launch everything that reads "
        "the new ones through the module: without it, ids get each other's rows."
    )


class OnAWorker(Finding):
    name: str
    task: str

    def __str__(self) -> str:
        return (
            f"{quoted(self.name)} is planned on {self.task}, which no other worker can reach "
            "under ParameterServerStrategy. Put it on a ps."
        )


class MatchedByShape(AboutNames):
    text = (
        "The model's file does not give the program's name for {names}, so the module "
        "matches by shape. The `capture` command gives the real names."
    )


class MatchedByOrder(AboutNames):
    text = (
        "{names} share a shape and are planned differently, so the module takes them in "
        "this order. If your program makes them in another, they swap places: put their real "
        "names in the module's VARIABLES."
    )


class HybridNotExported(Remark):
    text = (
        "`hybrid` is an estimate: stock TensorFlow has no strategy that keeps tables on the ps and "
        "all-reduces the rest. The module places the tables as planned, and puts the dense "
        "variables on the ps too, so the hybrid step time does not hold for it. To plan for that "
        "job, export with `--set workload.architecture=ps`."
    )


class PlanNotCarried(Finding):
    roles: Sequence[str]

    def __str__(self) -> str:
        return (
            "The manifest does not launch the plan, because it does not show which Python program "
            f"the {' and the '.join(self.roles)} run. The ps are sized for today's placement too. "
            "Give those containers a command, such as `command: [python, train.py]`, and export "
            f"again. Or write {_by_hand()}"
        )


class PlanTooLarge(Finding):
    def __str__(self) -> str:
        return (
            "The manifest does not launch the plan, because a ConfigMap holds at most 1 MiB. The "
            f"ps are sized for today's placement too. Write {_by_hand()}"
        )


def _by_hand() -> str:
    return (
        f"the module with `{command_for('export', out='plan.py')}`, put it in the image, and in "
        "every task's command put plan.py between `python` and your script."
    )


class AliasesWrittenOut(AboutNames):
    text = (
        "The manifest shares values through {names}. Where the plan makes them differ, "
        "the alias is written out, so that nothing else changes its meaning."
    )


class OtherTrainers(Finding):
    job: str
    listed: int
    planned: int

    def __str__(self) -> str:
        return (
            f"The manifest has {self.listed} {self.job} and the plan has {self.planned}, and a "
            f"{self.job} trains too. It is left as it is: plan with `cluster.{self.job}: "
            f"{self.listed}` to count it."
        )


class HybridManifest(Remark):
    text = (
        "`hybrid` is an estimate: stock TensorFlow has no strategy for it. The memory is for the "
        "tables alone, and a job that keeps its dense variables on the ps needs more."
    )


class GangSize(Finding):
    before: int
    after: int

    def __str__(self) -> str:
        return (
            f"The job now has {self.after:,} pods in place of {self.before:,}, and its "
            "`minAvailable` is as it was. Check it: a job with fewer pods than that never starts."
        )
