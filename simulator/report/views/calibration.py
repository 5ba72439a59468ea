"""The report of `placesim calibrate`. All of it is YAML, so it can be pasted whole."""

from __future__ import annotations

import textwrap

import yaml

from simulator.parsing.units import format_rate, format_seconds
from simulator.report.text import printable
from simulator.studies.calibrate import Calibration

_COMMENT_WIDTH = 76


def calibration_text(calibration: Calibration) -> str:
    before_s, after_s = calibration.before.timing.step_s, calibration.after.timing.step_s
    summary = (
        f"You measured {format_seconds(calibration.measured_step_s)} a step. The prediction was "
        f"{format_seconds(before_s)}, and with this it is {format_seconds(after_s)}."
    )
    assumed = [f"Assumed: {assumption}" for assumption in calibration.after.assumptions]
    section = yaml.safe_dump({"transport": calibration.transport}, sort_keys=False)
    return f"{_comments(summary, _meaning(calibration))}\n{section}{_comments(*assumed)}"


def _meaning(calibration: Calibration) -> str:
    scenario = calibration.after.placement.scenario
    if calibration.fitted == "cpu":
        return "The costs of the tasks' CPU work were fitted, all by one factor."
    if calibration.fitted == "sharing":
        return (
            "That is quicker than evenly shared links allow, so their unevenness was fitted, as "
            "under TCP CUBIC. First check `network`, `workload.compute` and `workload.schedule`."
        )
    rate = scenario.cluster.link_bytes_per_s.get(calibration.after.placement.hot.task.host)
    if rate is None:
        return "The links' efficiency was fitted."
    payload = format_rate(scenario.transport.payload_bytes_per_s(rate))
    return f"It is as if a {format_rate(rate)} link delivered {payload}."


def _comments(*paragraphs: str) -> str:
    wrapped = (textwrap.wrap(printable(paragraph), _COMMENT_WIDTH) for paragraph in paragraphs)
    return "\n".join(f"# {line}" for lines in wrapped for line in lines)
