"""Answers as flat rows: what pandas, the spreadsheet and the page's variable table hold."""

from __future__ import annotations

import csv
import io
import re
from typing import TYPE_CHECKING, Any

from simulator.advice.actions import Advice
from simulator.config.scenario import Scenario
from simulator.engines.job import WholeJob
from simulator.engines.result import Result
from simulator.placement.placement import Placement
from simulator.studies.calibration import Calibration
from simulator.studies.comparison import Comparison
from simulator.studies.sizing import Sizing
from simulator.studies.trial import Trial

if TYPE_CHECKING:
    import pandas as pd

Record = dict[str, Any]
Answer = Placement | Result | Comparison | Sizing | Advice | Calibration

_TRIAL_KEYS = (
    *("ps", "workers", "pieces", "fits", "needed_bytes", "traffic_bytes", "label", "architecture"),
    *("peak_bytes", "ps_request_bytes", "progress_per_s"),
    *("cost_per_hour", "cost_per_billion_examples"),
)
# What a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
_NOT_TEXT = re.compile(r"[\s=+\-@]|(?:[\d.,:/\-\s%]+(?:e[+-]?\d+)?|true|false)$", re.IGNORECASE)


def placement_of(answer: Answer) -> Placement:
    """Whose variables are listed: for a study, those of the row that its headline speaks of."""
    if isinstance(answer, Comparison | Sizing | Advice):
        return answer.shown.placement
    if isinstance(answer, Calibration):
        return answer.before.placement
    return answer.placement if isinstance(answer, Result) else answer


def frame_of(answer: object) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(_records_of(answer))


def _records_of(answer: object) -> list[Record]:
    """Variables for a scenario or placement, tasks for a result, and rows for a study."""
    match answer:
        case Scenario():
            return _declared_records(answer)
        case Placement():
            return variable_records(answer)
        case Result():
            return [_flattened(task) | _job_columns(answer.job) for task in answer.tasks]
        case Comparison():
            return [_trial(row, answer) | {"speedup": answer.speedup(row)} for row in answer.rows]
        case Advice():
            return [action.to_dict() for action in answer.actions]
        case Sizing():
            return [_trial(row, answer) for row in answer.rows]
    raise TypeError(f"A {type(answer).__name__} has no table.")


def _flattened(record: Record) -> Record:
    """Each entry of a mapping gets a column, such as `utilisation_cpu`."""
    nested = {key: value for key, value in record.items() if isinstance(value, dict)}
    flat = {f"{key}_{name}": each for key, value in nested.items() for name, each in value.items()}
    return {key: value for key, value in record.items() if key not in nested} | flat


def _job_columns(job: WholeJob | None) -> Record:
    """There are none without `job.examples`."""
    entries = _flattened(job.to_dict()) if job else {}
    return {f"job_{key}": value for key, value in entries.items()}


def _declared_records(scenario: Scenario) -> list[Record]:
    return [
        {
            "name": variable.name,
            "shape": list(variable.shape),
            "dtype": variable.dtype,
            "bytes": variable.bytes,
            "trainable": variable.trainable,
            "lookup_ids": variable.lookup and variable.lookup.ids,
        }
        for variable in scenario.model.variables
    ]


def variable_records(placement: Placement) -> list[Record]:
    """The JSON's `variables`, with each one's traffic in one step of every worker."""
    usages = placement.load_table.step.usages
    records = [row.to_dict() | {"traffic_bytes": 0} for row in placement.variables]
    for record, shard in zip(records, placement.shards, strict=False):  # shards come first
        record["traffic_bytes"] = round(usages.of(shard).traffic_bytes)
    return records


def _trial(row: Trial, study: Comparison | Sizing) -> Record:
    timing = row.predicted and row.predicted.timing
    return {
        "strategy": row.placement.strategy,
        "partitioner": row.placement.partitioner,
        **{key: getattr(row, key) for key in _TRIAL_KEYS},
        "imbalance": row.placement.imbalance["traffic"],
        **{
            key: getattr(timing, key, None)
            for key in ("step_s", "worker_steps_per_s", "examples_per_s")
        },
        **_job_columns(row.job),
        "measured_step_s": row.measured and row.measured.timing.step_s,
        "recommended": row is study.recommended,
    }


def variable_csv(answer: Answer) -> str:
    """Each row ends with the whole job's hours and cost, if those are known."""
    row = answer.shown if isinstance(answer, Comparison | Sizing | Advice) else answer
    job = _job_columns(None if isinstance(row, Placement | Calibration) else row.job)
    records = [record | job for record in variable_records(placement_of(answer))]
    text = io.StringIO()
    # Quoted, so that a spreadsheet that splits at semicolons cannot start a cell inside a name.
    writer = csv.DictWriter(text, list(records[0]), quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for record in records:
        texts = {key: _as_text(record[key] or "") for key in ("name", "of")}
        lists = {key: "x".join(map(str, record[key])) for key in ("shape", "offset")}
        writer.writerow(record | texts | lists | {"groups": " ".join(record["groups"])})
    return text.getvalue()


def _as_text(cell: str) -> str:
    """
    >>> [_as_text(name) for name in ("=1+1", "1e5", "3/4", "0.weight")]
    ["'=1+1", "'1e5", "'3/4", '0.weight']
    """
    return f"'{cell}" if _NOT_TEXT.match(cell) else cell
