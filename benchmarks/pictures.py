"""Draws the README's picture with the charts of the page: `python -m benchmarks.pictures`."""

from pathlib import Path

import simulator
from simulator.report.charts.drawing import picture
from simulator.report.charts.load import load_charts

ROOT = Path(__file__).parents[1]


def main() -> None:
    placement = simulator.place(simulator.load(ROOT / "configs/vgg16.yaml"))
    with picture(load_charts(placement)[0]) as figure:
        figure.savefig(ROOT / "docs/images/load.png", dpi=144)


if __name__ == "__main__":
    main()
