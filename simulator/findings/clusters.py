"""What was assumed, or is worth a warning, in reading a cluster's file."""

from __future__ import annotations

from simulator.findings.finding import AboutName, AboutNames, Finding, Remark
from simulator.parsing.errors import quoted


class PodsOnOwnHosts(AboutName):
    text = "Each pod of the {name} is taken to have a node, and a link, to itself."


class OtherManifestsSkipped(AboutNames):
    text = "Manifests of other kinds are skipped: {names}."


class NoReplicas(AboutNames):
    text = "With no `replicas`, a job has 1 task: {names}."


class NoReplicaCount(AboutNames):
    text = "With no `replicaCount`, a pool has 1 task: {names}."


class CloudMachines(Remark):
    text = (
        "Each task has a machine to itself, with its machine type's memory, and a core for each "
        "vCPU. Two vCPUs usually share a physical core, so a busy ps may get less done."
    )


class UnknownMachineType(Finding):
    name: str
    job: str

    def __str__(self) -> str:
        return (
            f"The machine type {quoted(self.name)} is not known, so the file gives no cores or "
            f"memory for {self.job}. Check its spelling, or give both under `hardware`, like "
            f"`/job:{self.job}: {{cores: 8, memory: 32 GiB}}`."
        )


class NoMemoryLimit(AboutNames):
    text = "The file sets no memory limit for {names}, so their memory is unknown."


class LimitsOverwritten(AboutNames):
    text = (
        "DLRover replaces a pod's `limits` with its `requests`, and chooses any that are missing. "
        "For {names}, a limit is used only where there is no request."
    )


class GpusAreReplicas(AboutNames):
    text = (
        "Each GPU of {names} is taken to train on a batch of its own. If the program uses only "
        "one, set `accelerators: 1` for that job under `hardware`."
    )


class UnusedSettings(AboutNames):
    def __str__(self) -> str:
        return (
            "These settings of the cluster's file are not used, and could change the answer: "
            f"{', '.join(dict.fromkeys(self.names))}. Describe their effect under `hardware`."
        )


class FiguresWithoutUnits(AboutNames):
    text = (
        "The file gives {names} with no unit. Platforms differ in what that means, so the values "
        "are not used. Give `cores` and `memory` under `hardware`."
    )


class OwnWorkerOnly(Remark):
    text = (
        "The TF_CONFIG lists only one worker, as it does in a job with dynamic workers. "
        "Give the real count: `cluster: {from: FILE, worker: N}`."
    )


class MasterIsRefused(Remark):
    text = (
        "The cluster has a `master`, with which TensorFlow 2's strategies refuse to start. It is "
        "treated as the chief. Rename it to `chief`, or set `rules: v1` if the job is an Estimator."
    )
