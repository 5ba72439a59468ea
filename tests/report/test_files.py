"""The spreadsheet, the trace and pandas."""

import csv
import io
import json
from collections import defaultdict
from itertools import pairwise

import pytest

import simulator
from simulator.report.records import variable_csv
from simulator.report.trace import trace_json
from tests.support.scenarios import fixed, placed, scenario, var

LINKS = {"default": {"network": "1 Gbit/s"}}


def test_a_name_never_becomes_a_formula_or_a_number():
    risky = ["=1+1", "+a", "-2", "@SUM(A1)", "\t=1", "1e5", "TRUE"]
    safe = ['a,"b"\nc', "a;=1", "0.weight"]
    variables = [var(name, 2, 3, partitioner=fixed(1)) for name in risky + safe]
    rows = list(csv.DictReader(io.StringIO(variable_csv(placed(variables)))))
    assert [row["of"] for row in rows] == [f"'{name}" for name in risky] + safe
    assert not any(cell.startswith(tuple("=+-@\t")) for row in rows for cell in row.values())
    assert (rows[0]["shape"], rows[0]["bytes"], rows[0]["traffic_bytes"]) == ("2x3", "24", "96")


@pytest.mark.parametrize("schedule", ["phased", "overlapped"])
def test_a_trace_has_each_task_and_no_overlap_in_a_thread(schedule):
    workload = {"compute": "50 ms", "schedule": schedule, "mode": "async", "steps": 3}
    result = simulator.predict(placed("mobilenet_v2", hardware=LINKS, workload=workload))
    events = json.loads(trace_json(result))["traceEvents"]
    names = {each["args"]["name"] for each in events if each["name"] == "process_name"}
    assert names >= {"/job:worker/task:0", "/job:worker/task:1"}
    threads = defaultdict(list)
    for event in (each for each in events if each["ph"] == "X"):
        threads[event["pid"], event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
    assert all(a[1] <= b[0] for spans in threads.values() for a, b in pairwise(spans))
    last_us = max(end for spans in threads.values() for _, end in spans)
    assert last_us == pytest.approx(result.timing.total_s * 1e6, rel=0.2)


def test_every_answer_gives_a_frame_and_a_display():
    base = scenario([var("w", 600, 600), var("b", 600)], hardware=LINKS)
    placement = simulator.place(base)
    comparison = simulator.compare(base)
    for answer, column, values in [
        (base, "bytes", [1_440_000, 2400]),
        (placement, "device", ["/job:ps/task:0", "/job:ps/task:1"]),
        (simulator.predict(placement), "sent_bytes", [2_880_000, 4800, 1_442_400, 1_442_400]),
        (
            comparison,
            "step_s",
            [each["timing"]["step_s"] for each in comparison.to_dict()["results"]],
        ),
        (simulator.size(base, ps=range(1, 4)), "ps", [1, 2, 3]),
    ]:
        assert answer.to_frame()[column].tolist() == values
        assert "</table>" in answer._repr_html_()
        assert len(repr(answer)) < 300
