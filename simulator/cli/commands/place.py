"""`placesim place`."""

from __future__ import annotations

from simulator.cli.options import Config, CsvFile, HtmlFile, Json, Settings, StrategyName
from simulator.cli.output import Output
from simulator.config.load import load_file
from simulator.placement.place import place
from simulator.report.terminal.placement import render


def command(
    config: Config,
    strategy: StrategyName = None,
    settings: Settings = None,
    as_json: Json = False,
    html: HtmlFile = None,
    csv: CsvFile = None,
) -> None:
    """Show where each variable lands and the load on each ps, without Ray."""
    output = Output(as_json, html, csv)
    placement = place(load_file(config, settings or ()), strategy)
    output.show(placement, render, fits=placement.fits)
