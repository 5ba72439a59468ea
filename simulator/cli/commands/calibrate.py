"""`placesim calibrate`."""

from __future__ import annotations

from typing import Annotated

import typer

from simulator.cli.options import Config, Json, Settings, StrategyName, seconds_of
from simulator.cli.output import Output
from simulator.config.load import load_file
from simulator.placement.place import place

StepTime = Annotated[
    str,
    typer.Option(
        "--step-time", metavar="TIME", help="A worker's mean step as you timed it, like 0.5s."
    ),
]


def command(
    config: Config,
    step_time: StepTime,
    strategy: StrategyName = None,
    settings: Settings = None,
    as_json: Json = False,
) -> None:
    """Fit `transport` to a step time that you measured."""
    step_s = seconds_of(step_time, "--step-time")
    placement = place(load_file(config, settings or ()), strategy)
    from simulator.report.terminal.calibration import render
    from simulator.studies.calibrate import calibrate

    Output(as_json).show(calibrate(placement, step_s), render, fits=placement.fits)
