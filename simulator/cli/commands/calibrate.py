"""`placesim calibrate`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from simulator.cli.options import Config, HtmlFile, Json, Settings, StrategyName
from simulator.cli.output import Output
from simulator.placement.place import place

StepTime = Annotated[
    str | None,
    typer.Option(
        "--step-time",
        metavar="TIME",
        help="As TensorFlow prints it (12ms/step, or 'global_step/sec: 40'), or "
        "one worker's mean step (0.5s).",
    ),
]
ObservedFile = Annotated[
    Path | None,
    typer.Option(
        "--observed",
        metavar="FILE",
        help="A CSV of timed runs: ps, workers, step_time, any --set key, and from a dashboard "
        "ps0_traffic, ps0_cpu and so on.",
        readable=False,
    ),
]


def command(
    config: Config,
    step_time: StepTime = None,
    observed: ObservedFile = None,
    strategy: StrategyName = None,
    settings: Settings = None,
    as_json: Json = False,
    html: HtmlFile = None,
) -> None:
    """Fit `transport` to step times that you measured."""
    output = Output(as_json, html)
    placement = place(output.load(config, settings), strategy)
    from simulator.report.views.calibration import calibration_text
    from simulator.studies.calibrate import calibrate  # loads Numba

    calibration = calibrate(
        placement, step_time, observed=observed, strategy=strategy or placement.strategy
    )
    output.show(calibration, calibration_text, fits=placement.fits)
