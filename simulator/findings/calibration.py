"""What timed runs do and do not say about a transport."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from simulator.findings.finding import AboutNames, Finding, Remark
from simulator.parsing.units import format_rate, format_seconds

_SUBJECTS = {"cpu": "the CPUs", "connection": "the rate of a connection"}


class NotDeterminedHidden(Finding, code="not_determined"):
    parameter: str
    compute_share: float

    def __str__(self) -> str:
        share = f" is {self.compute_share:.0%} compute, and" * (self.compute_share >= 0.5)
        return (
            f"The step{share} depends too little on {_SUBJECTS.get(self.parameter, 'the links')} "
            "for a fit: noise, or an error in `workload.compute`, would explain as much. Time a "
            "run that waits on the ps: more workers, fewer ps or a smaller batch."
        )


class NotDeterminedByOneRun(Remark, code="not_determined"):
    text = (
        "No single transport parameter explains this step time. Check `network`, `latency` and "
        "`workload.compute`, or add a second run with `--observed` to fit two."
    )


class NotDeterminedReadings(Remark, code="not_determined"):
    text = (
        "A ps's load differs from the prediction. That points to a wrong placement or wrong ids, "
        "not to a slow link. Check the strategy, the partitioner and each `lookup`."
    )


class PsDiffers(Finding):
    task: str
    run: str
    quantity: str
    observed: float
    predicted: float

    def __str__(self) -> str:
        if self.quantity == "cores":
            return (
                f"{self.run}: {self.task} used {self.observed:.2g} cores where "
                f"{self.predicted:.2g} are predicted, which is out of proportion to the other ps."
            )
        return (
            f"{self.run}: {self.task} carried {format_rate(self.observed)}, where "
            f"{format_rate(self.predicted)} is predicted at that step time."
        )


class SettingsExplain(Finding):
    found: Sequence[tuple[Mapping[str, str], float]]
    """Each with its predicted step."""
    exactly: bool

    def __str__(self) -> str:
        if not self.found:
            return (
                "No other schedule, mode or strategy would explain it. Check `network`, `latency` "
                "and `workload.compute`, and that tables have a `lookup`."
            )
        named = " or ".join(f"`{_flags(each)}` ({format_seconds(s)})" for each, s in self.found)
        how = "with no fit at all" if self.exactly else "with a slower transport"
        return f"It would be explained, {how}, by {named}. Check how your job really runs."


def _flags(settings: Mapping[str, str]) -> str:
    return " ".join(
        f"--strategy {value}" if key == "placement.strategy" else f"--set {key}={value}"
        for key, value in settings.items()
    )


class NoCompute(Remark):
    text = (
        "`workload.compute` is 0, so the fit blames the whole step on the transport. "
        "Time a step on one machine alone, and set `compute` to that."
    )


class FarFromPrediction(Finding):
    times: float

    def __str__(self) -> str:
        return (
            f"The run was {self.times:,.0f} times as slow as predicted, and the fit blames all of "
            "that on the transport. Before you use it, check that every worker was training, and "
            "check `network`, `cores` and `workload.compute`."
        )


class LooseFit(Finding):
    step_s: float

    def __str__(self) -> str:
        return (
            f"The closest fit gives {format_seconds(self.step_s)} a step. Async step times are "
            "partly chance, so time a longer run."
        )


class LooseFitRuns(Finding, code="loose_fit"):
    run: str
    residual: float

    def __str__(self) -> str:
        return (
            f"No transport explains all the runs: the prediction for {self.run} is "
            f"{self.residual:+.0%} off. Check what else was different in that run."
        )


class LooseFitDashboard(Finding, code="loose_fit"):
    run: str
    residual: float

    def __str__(self) -> str:
        return (
            f"{self.run}: with the ps as busy as shown, the predicted step is {self.residual:+.0%} "
            "off. Check `workload.compute`, and the `cores` of each job, the chief's too."
        )


class OverQuota(Finding):
    task: str
    observed: float
    quota: float

    def __str__(self) -> str:
        return (
            f"{self.task} used {self.observed:.3g} cores, but is taken to have {self.quota:.3g}. "
            "Give its real `cores` under `hardware`."
        )


class RoundedStepTime(Finding):
    share: float

    def __str__(self) -> str:
        return (
            f"Keras rounded this time, so it may be {self.share:.0%} off. Paste the whole last "
            "line of a long epoch, which also has the epoch's time."
        )


class StepsOfAllWorkers(Finding):
    seconds: float
    num_workers: int

    def __str__(self) -> str:
        return (
            f"TensorFlow counted the steps of all {self.num_workers:,} workers, one every "
            f"{format_seconds(self.seconds)}. So one worker's step takes "
            f"{format_seconds(self.seconds * self.num_workers)}."
        )


class StepOfOneWorker(Remark):
    text = (
        "The time is one worker's step. Keras's bar and `global_step/sec` count the steps of all "
        "workers: if it came from those, give it as printed, like `90ms/step`."
    )


class OneRunFitsOneParameter(Remark):
    text = (
        "One run cannot tell slow links from slow CPUs, so the parameter that needed the smallest "
        "change was fitted. Runs of several sizes (`--observed`) can tell them apart."
    )


class UnusedRunColumns(AboutNames):
    text = "These columns are not config keys, and were not used: {names}."
