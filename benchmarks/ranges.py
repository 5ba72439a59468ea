"""How often the likely range of a rate, and of a gain, holds what was measured, and how wide it is.

Run as `python -m benchmarks.ranges [--misses]`. Each record is predicted under the congestion
control that it was recorded under.
"""

from __future__ import annotations

import argparse
import json
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations
from typing import NamedTuple

import simulator
from benchmarks import end_to_end, keras_accuracy
from benchmarks.jobs import captures, quotas
from benchmarks.keras_rig import records as keras
from benchmarks.rig import records as rig
from benchmarks.rig.links import Json
from simulator.placement.placement import Placement
from simulator.studies.trial import Trial, trial_of

BBR_FOLDERS = "runs", "extra", "held_out", "racks", "speedup"


class Case(NamedTuple):
    name: str
    measured: float
    predicted: float
    likely: tuple[float, float]

    @property
    def is_held(self) -> bool:
        return self.likely[0] <= self.measured <= self.likely[1]

    @property
    def half_width(self) -> float:
        return (self.likely[1] - self.likely[0]) / 2 / self.predicted


class Run(NamedTuple):
    """A job, and its rate in each repeat."""

    row: Trial
    rates: list[float]

    @classmethod
    def of(cls, name: str, placement: Placement, results: list[Json]) -> Run:
        rates = [each["worker_steps_per_s"] for each in results]
        return cls(trial_of(name, placement, predicts=True), rates)

    def case(self, rate: float | None = None) -> Case:
        timing, rate = self.row.predicted.timing, rate or statistics.fmean(self.rates)
        likely = timing.worker_steps_per_s_range
        return Case(self.row.label, rate, timing.worker_steps_per_s, likely)

    def gain_over(self, baseline: Run) -> Case:
        ours, theirs = self.case(), baseline.case()
        gains = ours.measured / theirs.measured, ours.predicted / theirs.predicted
        return Case(f"{ours.name} over {theirs.name}", *gains, self.row.speedup_range(baseline.row))


@cache
def _rig_runs(folder: str) -> list[tuple[Json, Run]]:
    return [
        (it := each["scenario"], Run.of(it["name"], rig.to_placement(each), each["results"]))
        for each in rig.read_records(folder)
    ]


@cache
def _keras_runs() -> list[tuple[Json, Run]]:
    folders = keras.RUNS, keras.HELD_OUT, keras.CUBIC
    records = (each for folder in folders for each in keras.read_records(folder))
    return [
        (r, Run.of(r["job"]["name"], simulator.place(keras.job_scenario(r)), r["results"]))
        for r in filter(keras_accuracy.is_shaped, records)
    ]


@cache
def _plans() -> list[tuple[Run, Run]]:
    """Each job as it is, and under its plan."""
    pairs = []
    for path in sorted(end_to_end.RECORDS.glob("*.json")):
        runs = json.loads(path.read_text())
        scenario = end_to_end.scenario_of(runs["job"])
        own = Run.of(path.stem, simulator.place(scenario), runs["own"])
        pairs.append((own, Run.of("its plan", end_to_end.plan_of(runs), runs["planned"])))
    return pairs


def rig_rates(folders: Iterable[str]) -> list[Case]:
    """Each repeat is a run of its own."""
    runs = (run for folder in folders for _, run in _rig_runs(folder))
    return [run.case(rate) for run in runs for rate in run.rates]


def rig_gains(folders: Iterable[str], *, same_cluster: bool) -> list[Case]:
    """A pair has one model and one mode."""
    shared = ["model", "mode", *(["ps", "workers", "schedule"] if same_cluster else [])]
    groups = defaultdict(list)
    for scenario, run in (each for folder in folders for each in _rig_runs(folder)):
        groups[str([scenario[key] for key in shared])].append(run)
    return [a.gain_over(b) for group in groups.values() for a, b in combinations(group, 2)]


def keras_rates(congestion: str, *, share_hosts: bool = False) -> list[Case]:
    return [
        run.case()
        for record, run in _keras_runs()
        if record["congestion"] == congestion and run.row.label.endswith("shared") == share_hosts
    ]


def _program_rates(scenario_of, names: Iterable[str]) -> Iterator[Case]:
    for name in names:
        placement = simulator.place(scenario_of(name))
        yield Run.of(name, placement, captures.record_of(name)["results"]).case()


SYNTHETIC = {
    "The rig's graph, BBR": lambda: rig_rates(BBR_FOLDERS),
    "The rig's graph, CUBIC": lambda: rig_rates(["cubic"]),
}
CAPTURED = {
    "Keras, BBR": lambda: keras_rates("bbr"),
    "Keras, CUBIC": lambda: keras_rates("cubic"),
    "Keras, shared hosts": lambda: keras_rates("bbr", share_hosts=True),
    "Programs, slow links": lambda: [*_program_rates(captures.scenario_of, captures.MODELLED)],
    "Programs, with and without a plan": lambda: [run.case() for pair in _plans() for run in pair],
    "Programs, quotas": lambda: [
        *_program_rates(quotas.scenario_of, quotas.FITTED + quotas.HELD_OUT)
    ],
}
GAINS = {
    "Gains on one cluster, BBR": lambda: rig_gains(BBR_FOLDERS, same_cluster=True),
    "Gains between clusters, BBR": lambda: rig_gains(BBR_FOLDERS, same_cluster=False),
    "Gains on one cluster, CUBIC": lambda: rig_gains(["cubic"], same_cluster=True),
    "Gains between clusters, CUBIC": lambda: rig_gains(["cubic"], same_cluster=False),
    "Gains of plans": lambda: [planned.gain_over(own) for own, planned in _plans()],
}


def held_share(cases: list[Case]) -> float:
    return statistics.fmean(case.is_held for case in cases)


def median_half_width(cases: list[Case]) -> float:
    return statistics.median(case.half_width for case in cases)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misses", action="store_true", help="also list what is not held")
    lists_misses = parser.parse_args().misses
    print("| Records | Held | Median width |\n|---|---|---|")
    for title, find in (SYNTHETIC | CAPTURED | GAINS).items():
        cases = find()
        misses = [case for case in cases if not case.is_held]
        held = f"{len(cases) - len(misses)} of {len(cases)}"
        print(f"| {title} | {held} | ±{median_half_width(cases):.0%} |")
        for name, measured, predicted, (low, high) in misses * lists_misses:
            print(f"    {name}: {measured:.2f}, against {predicted:.2f} ({low:.2f} to {high:.2f})")


if __name__ == "__main__":
    main()
