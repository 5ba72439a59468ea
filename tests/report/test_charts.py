import resource
from collections import Counter
from xml.etree import ElementTree

import pytest

import simulator
from simulator.report.charts import figures_of
from simulator.report.charts.drawing import to_svg
from simulator.report.charts.load import load_charts
from simulator.report.charts.studies import cost_charts, scaling_charts
from tests.support.cli import placesim
from tests.support.data import ROOT
from tests.support.scenarios import placed, scenario, var

SVG = "{http://www.w3.org/2000/svg}"


def texts(chart, tag):
    return [element.text for element in ElementTree.fromstring(to_svg(chart)).iter(SVG + tag)]


def heights(chart):
    drawn = Counter()
    for box in chart.boxes:
        label = next(label for at, label in chart.x.ticks.items() if box.x[0] < at < box.x[1])
        drawn[label] += box.y[1] - box.y[0]
    return drawn


@pytest.mark.slow
def test_a_page_is_written_in_a_limited_address_space(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (8_000_000 * 1024,) * 2)

    placesim(
        "predict", ROOT / "configs/vgg16.yaml", "--html", tmp_path / "a.html", preexec_fn=limit
    )
    assert "<svg" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_a_name_is_drawn_as_it_is():
    names = ["_hidden", "$a_b^$", "用户/</a><a>"]
    [(load, _)] = load_charts(placed([var(name, 900) for name in names]))
    assert set(names) <= set(texts(load, "text"))


def test_the_load_charts_have_units_marks_and_names_on_hover():
    variables = [var('<b>"big"</b> & \0', 2**18), var("small", 2**16)]
    [(load, memory)] = load_charts(placed(variables, hardware={"default": {"memory": "8 MiB"}}))
    assert "sent and received in a step (MiB)" in texts(load, "text")
    assert set(texts(load, "title")) >= {r'<b>"big"</b> & \x00: 4 MiB on ps 0', "the mean, 2.5 MiB"}
    assert "memory limit, 8 MiB" in texts(memory, "title")


def test_the_hot_ps_has_the_tallest_bar_though_it_has_the_least_traffic():
    placement = simulator.place(simulator.load(ROOT / "configs/slow_link_and_straggler.yaml"))
    [(load, _)] = load_charts(placement)
    [(task, height)] = heights(load).most_common(1)
    assert task == "2" and height > load.strokes[0].y[0]
    assert placement.ps_loads[2].traffic_bytes < placement.ps_loads[1].traffic_bytes


def test_the_load_chart_has_the_uplinks():
    hardware = {"default": {"network": "1 GB/s", "rack": "b"}, "/job:ps": {"rack": "a"}}
    racks = {"a": {"uplink": "1 MB/s"}, "b": {"uplink": "4 MB/s"}}
    placement = placed([var("w", 10**6)], hardware=hardware, racks=racks, transport="ideal")
    [(load, _)] = load_charts(placement)
    # Two workers pull and then push 4 MB each.
    drawn_s = {"ps 0": 0.016, "rack a": 16, "rack b": 4}
    assert dict(heights(load)) == pytest.approx(drawn_s)


def test_thousands_of_variables_are_merged_and_none_is_lost():
    variables = [var(f"v{index}", index % 997 + 1, 256) for index in range(5000)]
    placement = placed(variables, "random", ps=256)
    [charts] = load_charts(placement)
    for chart, quantity in zip(charts, ("traffic_bytes", "peak_bytes"), strict=True):
        assert len(chart.boxes) < 2000
        drawn_mib = heights(chart)
        assert [drawn_mib[str(index)] * 2**20 for index in range(256)] == pytest.approx(
            [getattr(load, quantity) for load in placement.ps_loads], rel=1e-4
        )


def test_a_variable_keeps_its_colour_and_a_legend_names_only_what_is_drawn():
    alike = [var(f"{'tower/' * 6}{n}{'/kernel' * 5}", 4000 - 900 * n, 500) for n in range(3)]
    variables = [*alike, var("other variables", 900, 500), var("tiny", 1)]
    figures = figures_of(simulator.compare(scenario(variables, ps=3)))
    charts = [chart for each in figures if each.caption.startswith("Load") for chart in each.charts]
    assert len(charts) == 4
    colours = {}
    for chart in charts:
        assert {key.colour for key in chart.legend.values()} == {box.colour for box in chart.boxes}
        for box in chart.boxes:
            colours.setdefault(box.hover.split(":")[0], set()).add(box.colour)
    named = [colours[each["name"]] for each in variables[:4]]
    assert [len(each) for each in named] == [1] * 4 and len(set.union(*named)) == 4


def test_the_scaling_charts_mark_the_knee_the_current_size_and_the_target():
    options = {"hardware": {"default": {"network": "1 Gbit/s"}}, "transport": "ideal"}
    base = scenario([var(f"v{index}", 10**5) for index in range(12)], workers=3, **options)
    speed, step = scaling_charts(
        simulator.size(base, ps=range(1, 7), workers=[3], target_step_s=0.3)
    )
    # Past three ps, the three workers' own links are the limit.
    marks = {each.hover.split(", ")[-1]: each.x for each in speed.points if each.symbol.is_outline}
    assert marks == {"recommended": 1, "current": 2, "knee": 3}
    assert "the target, 300 ms" in texts(step, "title")


def test_cost_is_drawn_against_speed_only_with_prices():
    hardware = {"default": {"network": "1 Gbit/s"}}
    base = scenario([var(f"v{index}", 10**5) for index in range(4)], hardware=hardware)
    assert cost_charts(simulator.size(base, ps=[1, 2])) == []
    sizing = simulator.size(base.vary(price=0.5, batch_size=10), ps=[1, 2])
    hourly, billion = (chart.points[:2] for chart in cost_charts(sizing))
    assert [(point.x, point.y) for point in hourly] == [
        (row.examples_per_s, 0.5 * (row.ps + 2)) for row in sizing.rows
    ]
    assert billion[0].y == pytest.approx(1.5 * 1e9 / hourly[0].x / 3600)
