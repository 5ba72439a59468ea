from collections import Counter
from xml.etree import ElementTree

import pytest

import simulator
from simulator.report.charts.load import load_chart
from simulator.report.charts.scaling import scaling_chart
from simulator.report.charts.style import specification, to_svg
from tests.support.scenarios import placed, scenario, var

SVG = "{http://www.w3.org/2000/svg}"


def texts(chart, tag):
    return [element.text for element in ElementTree.fromstring(to_svg(chart)).iter(SVG + tag)]


def test_the_load_chart_has_units_marks_and_names_on_hover():
    variables = [var('<b>"big"</b> & \0', 2**18), var("small", 2**16)]
    chart = load_chart(placed(variables, hardware={"default": {"memory": "4 MiB"}}))
    assert "sent and received in a step (MiB)" in texts(chart, "text")
    assert set(texts(chart, "title")) >= {
        r'<b>"big"</b> & \x00: 4 MiB on ps 0',
        "even share, 2.5 MiB",
        "memory limit, 4 MiB",
    }


def test_thousands_of_variables_are_merged_and_none_is_lost():
    variables = [var(f"v{index}", index % 997 + 1, 256) for index in range(5000)]
    placement = placed(variables, "random", ps=256)
    spec = specification(load_chart(placement))
    segments = spec["datasets"][spec["vconcat"][0]["layer"][0]["data"]["name"]]
    drawn_mib = Counter()
    for segment in segments:
        drawn_mib[segment["task"]] += segment["top"] - segment["bottom"]
    assert len(segments) < 2000
    assert [drawn_mib[str(index)] * 2**20 for index in range(256)] == pytest.approx(
        [load.traffic_bytes for load in placement.ps_loads]
    )


def test_the_scaling_chart_rings_the_knee():
    options = {"hardware": {"default": {"network": "1 Gbit/s"}}, "transport": "ideal"}
    base = scenario([var(f"v{index}", 10**5) for index in range(12)], workers=3, **options)
    hovers = Counter(texts(scaling_chart(simulator.size(base, ps=range(1, 7))), "title"))
    # Past three ps, the three workers' own links are the limit.
    assert [text[:4] for text, marks in hovers.items() if marks == 2] == ["3 ps"]
