"""Why even sharing predicts async runs too slow: equal workers do not stay in step.

Run as `python -m benchmarks.drift`. For the recorded async, phased runs of equal workers, it
prints two signs of drift: as recorded, with even shares, and with the default transport.
"""

from __future__ import annotations

import statistics

import simulator
from benchmarks.rig.links import Json
from benchmarks.rig.records import measured_rate, read_records, to_config
from simulator.engines.flow.sampling import simulate_runs


def placement_of(scenario: Json, transport: object) -> simulator.Placement:
    config = to_config(scenario) | {"transport": transport}
    return simulator.place(simulator.load(config))


def first_step_gap(ends_s: list[list[float]]) -> float:
    """From the first worker to end step 1 to the last, as a share of it; the mean over runs."""
    return statistics.fmean(1 - min(run) / max(run) for run in ends_s)


def both_ways(placement: simulator.Placement, worker_steps_per_s: float) -> float:
    """The busiest link's time sending plus receiving. Workers in step cannot push it past 1."""
    busy_s = max(load.send_s + load.receive_s for load in placement.load_table.links)
    return busy_s * worker_steps_per_s / len(placement.scenario.workers)


def recorded(record: Json) -> tuple[float, float]:
    ends_s = [[each["step_ends_s"][0] for each in run["workers"]] for run in record["results"]]
    placement = placement_of(record["scenario"], "grpc")
    return first_step_gap(ends_s), both_ways(placement, measured_rate(record))


def modelled(record: Json, transport: object) -> tuple[float, float]:
    placement = placement_of(record["scenario"], transport)
    runs = simulate_runs(placement).traces
    rate = statistics.fmean(run.steps_per_s.sum() for run in runs)
    return first_step_gap([run.edges_s[:, 0, -1] for run in runs]), both_ways(placement, rate)


def main() -> None:
    print(f"{'First-step gap, and link load both ways':52}{'recorded':>12}{'even':>12}{'grpc':>12}")
    for record in read_records("runs"):
        scenario = record["scenario"]
        are_equal = all(worker == scenario["workers"][0] for worker in scenario["workers"])
        if (scenario["mode"], scenario["schedule"]) == ("async", "phased") and are_equal:
            signs = recorded(record), modelled(record, {"unfairness": 0}), modelled(record, "grpc")
            print(f"{scenario['name']:52}" + "".join(f"{a:6.0%}{b:6.2f}" for a, b in signs))


if __name__ == "__main__":
    main()
