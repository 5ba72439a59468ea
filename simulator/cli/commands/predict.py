"""`placesim predict`."""

from __future__ import annotations

from simulator.cli.options import (
    After,
    Config,
    CsvFile,
    Grow,
    HtmlFile,
    Json,
    Settings,
    StrategyName,
    TraceFile,
)
from simulator.cli.output import Output
from simulator.placement.place import place
from simulator.report.views.result import result_view


def command(
    config: Config,
    strategy: StrategyName = None,
    settings: Settings = None,
    after: After = None,
    grow: Grow = None,
    as_json: Json = False,
    html: HtmlFile = None,
    csv: CsvFile = None,
    trace: TraceFile = None,
) -> None:
    """Predict the step time on the declared hardware."""
    output = Output(as_json, html, csv, trace)
    placement = place(output.load(config, settings, after, grow), strategy)
    from simulator.engines.flow.predict import predict
    from simulator.studies.changes import with_predicted_gains

    output.show(with_predicted_gains(predict(placement)), result_view, fits=placement.fits)
