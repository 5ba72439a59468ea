"""Draws the README's picture with the charts of the page: `python -m benchmarks.pictures`."""

from pathlib import Path

import simulator
from simulator.report.charts.load import load_charts
from simulator.report.charts.style import to_png

ROOT = Path(__file__).parents[1]


def main() -> None:
    placement = simulator.place(simulator.load(ROOT / "configs/vgg16.yaml"))
    (ROOT / "docs/images/load.png").write_bytes(to_png(*load_charts(placement)[0]))


if __name__ == "__main__":
    main()
