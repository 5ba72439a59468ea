"""Jobs whose tasks run out of CPU, against their captures: the rate, and each task's CPU time.

`python -m benchmarks.jobs.quotas` reads the stored pairs. `--record NAME ...` first captures each
job and runs it on the rig, one after the other: that needs root and an idle machine.
"""

from __future__ import annotations

import argparse
import json
import statistics
import sys
from typing import NamedTuple

import simulator
from benchmarks.jobs import rig
from benchmarks.jobs.captures import HERE, python_of, record_again, record_of, recording_path
from benchmarks.rig.links import exit_on_signals
from simulator import Scenario
from simulator.capture.analyse import analyse
from simulator.capture.reading import read_recording

FITTED = (
    "ranking_fit-hot_ps",
    "ranking_fit-slow_workers",
    "ranking_fit-slow_chief_1",
    "ranking_fit-slow_chief_20",
    "towers_loop-hot_ps",
    "text_session-hot_ps",
    "wide_deep_estimator-hot_ps",
)
HELD_OUT = (
    "cross_fit-hot_ps",
    "cross_fit-slow_chief",
    "attention_loop-slow_workers",
    "factor_estimator-hot_ps",
    "factor_estimator-slow_workers",
    "image_session-hot_ps",
    "hashed_estimator-hot_ps",
)
"""No parameter was chosen on these."""
_TOLERANCES = 0.15, 0.30, 0.25
_STORED_IDS = 60_000
_SAME_LOAD = 0.9
"""Two windows of one run can differ by so much, so a ps this near the busiest is as busy."""


class Row(NamedTuple):
    name: str
    measured: float
    predicted: float
    likely: tuple[float, float]
    cpu_s: dict[str, tuple[float, float]]
    """Of each ps, the chief and the mean worker, for a worker's step: measured and predicted."""

    @property
    def error(self) -> float:
        return self.predicted / self.measured - 1

    @property
    def cpu_error(self) -> float:
        return max((ours / real - 1 for real, ours in self.cpu_s.values()), key=abs)

    @property
    def has_the_busiest_ps(self) -> bool:
        real, ours = zip(*(v for task, v in self.cpu_s.items() if task[:2] == "ps"), strict=True)
        return real[ours.index(max(ours))] >= _SAME_LOAD * max(real)


def scenario_of(name: str) -> Scenario:
    """Only the quotas are typed, and a link that is never the limit."""
    quotas, scenario = (
        record_of(name)["job"]["cores"],
        analyse(read_recording(recording_path(name))),
    )
    jobs = {task.job for task in scenario.cluster.tasks}
    cores = {f"hardware./job:{job}.cores": quotas[job] for job in jobs}
    return scenario.vary(cores, network="100 Gbit/s")


def row_of(name: str, scenario: Scenario | None = None) -> Row:
    scenario, windows = scenario or scenario_of(name), record_of(name)["results"]
    result = simulator.predict(simulator.place(scenario))
    rate, cpu_s = result.timing.worker_steps_per_s, {}
    for task in scenario.cluster.tasks:
        own = f"{task.job}{task.index}"
        real = statistics.fmean(each["cpu_s_per_worker_step"][own] for each in windows)
        ours = result.details.utilisation[task.device].cpu * task.hardware.cores / rate
        cpu_s[own] = real, ours
    measured = statistics.fmean(each["worker_steps_per_s"] for each in windows)
    return Row(name, measured, rate, result.timing.worker_steps_per_s_range, cpu_s)


def report(title: str, rows: list[Row]) -> bool:
    """Returns whether they are within the tolerances."""
    for row in rows:
        tasks = (f"{task} {a * 1e3:.1f}/{b * 1e3:.1f}" for task, (a, b) in row.cpu_s.items())
        print(
            f"{row.name:32}{row.measured:7.1f}{row.predicted:7.1f}{row.error:+7.0%}"
            f"{row.cpu_error:+7.0%}  {'  '.join(tasks)}"
        )
    errors = [abs(row.error) for row in rows]
    found = statistics.median(errors), max(errors), max(abs(row.cpu_error) for row in rows)
    right = sum(row.has_the_busiest_ps for row in rows)
    held = sum(row.likely[0] <= row.measured <= row.likely[1] for row in rows)
    print(
        f"{title}: rate {found[0]:.0%} at the median and {found[1]:.0%} at worst; CPU "
        f"{found[2]:.0%} at worst; busiest ps in {right}, and in range {held} of {len(rows)}\n"
    )
    return right == len(rows) and all(a <= b for a, b in zip(found, _TOLERANCES, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", nargs="+", default=[], metavar="NAME")
    exit_on_signals()
    for name in (names := parser.parse_args().record):
        record_again(name, _STORED_IDS)
        job = record_of(name)["job"]
        record = rig.measure(job, python_of(job), HERE)
        (HERE / f"runs/{name}.json").write_text(json.dumps(record) + "\n")
    print(f"{'':32}{'real':>7}{'ours':>7}{'rate':>7}{'CPU':>7}  real/our CPU ms a step")
    sets = {"Recorded": names} if names else {"Fitted": FITTED, "Held out": HELD_OUT}
    verdicts = [report(title, list(map(row_of, each))) for title, each in sets.items() if each]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
