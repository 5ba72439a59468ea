"""The page, in a real browser."""

import os
import re
import shlex
import shutil
from itertools import combinations

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

import simulator
from simulator.report.html import Reproduction, page
from tests.support.cli import placesim, placesim_json, write_config
from tests.support.data import ROOT
from tests.support.scenarios import placed, scenario, var

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (CHROMIUM and DRIVER), reason="needs chromium and chromedriver"),
]

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --remote-debugging-pipe"
)
LINKS = {"default": {"network": "1 Gbit/s"}}
CONFIG_TEXT = "".join(f"key{index}:\n  <b>: {'wide ' * 40}end\n" for index in range(40))
CLIPPED = """return [...document.querySelectorAll("html, .scroll, pre")]
    .filter(e => e.scrollWidth > e.clientWidth
        || e.tagName != "HTML" && e.scrollHeight > e.clientHeight)
    .map(e => e.textContent.slice(0, 40))"""
LABELS = """return [...document.querySelectorAll("svg text")].filter(e => e.checkVisibility())
    .map(e => [e.textContent, e.getBoundingClientRect().toJSON()])"""
HOSTILE = [
    "</script><script>window.ran=1</script>",
    '"><img src=x onerror="window.ran=1">',
    "{{ 7 * 7 }} <!-- ${window.ran=1}",
]


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    for flag in [*_FLAGS.split(), "--host-resolver-rules=MAP * ~NOTFOUND"]:
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of an answer, or else the one that a command wrote."""

    def open_page(answer=None, width=1100):
        if answer is not None:
            reproduction = Reproduction("placesim place config.yaml", "config.yaml", CONFIG_TEXT)
            (tmp_path / "page.html").write_text(page(answer, reproduction), encoding="utf-8")
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "screen"})
        browser.get((tmp_path / "page.html").as_uri())
        return browser

    yield open_page
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def column(browser, number=1):
    cells = f"[...document.querySelectorAll('#variables td:nth-child({number})')]"
    return browser.execute_script(f"return {cells}.map(cell => cell.textContent)")


def text_of(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector).get_attribute("textContent")


def filter_by(browser, query):
    field = browser.find_element(By.ID, "filter")
    field.clear()
    field.send_keys(query)
    return text_of(browser, "#count")


def sort_by(browser, heading):
    browser.find_element(By.XPATH, f"//*[@id='variables']//button[.='{heading}']").click()


def test_it_starts_with_the_hot_ps_and_what_to_change(show, tmp_path):
    config = ROOT / "configs/vgg16.yaml"
    placesim("predict", config, "--strategy", "random", "--html", tmp_path / "page.html")
    browser = show()
    hot = simulator.place(simulator.load(config), "random").busiest.task.label
    assert text_of(browser, "h1").startswith(f"{hot} is hot")
    assert "fc1/kernel" in text_of(browser, "body")[:800]
    assert "balanced" in text_of(browser, "#advice")
    assert "`" not in browser.find_element(By.TAG_NAME, "body").text


def test_a_plan_that_does_not_fit_leads_with_every_overflow_and_the_change(show, tmp_path):
    variables = [var("a", 2**18), var("b", 2**18), var("c", 9), var("d", 9)]
    hardware = {"default": {"network": "1 Gbit/s"}, "/job:ps": {"memory": "2 MiB"}}
    config = write_config(tmp_path, scenario(variables, ps=4, hardware=hardware).to_dict())
    placesim("predict", config, "--html", tmp_path / "page.html", status=3)
    browser = show()
    assert re.findall(r"ps \d(?= by)", text_of(browser, "h1")) == ["ps 0", "ps 1"]
    assert "balanced" in text_of(browser, "#advice")


@pytest.mark.parametrize(
    "arguments",
    [
        "place --strategy my.py:last --set cluster.ps=3",
        "place --from config.yaml --strategy balanced --set=cluster.ps=3",
        "compare --strategy my.py:last",
        "size --ps 1-3 --strategy my.py:last --target-step-time 1s",
        "run --scale 0.5",
    ],
)
def test_its_command_gives_the_same_json(show, tmp_path, arguments):
    (tmp_path / "my.py").write_text(
        "def last(variables, ps):\n    return [len(ps) - 1] * len(variables)"
    )
    sections = {"hardware": LINKS, "workload": {"steps": 2, "warmup": 1}}
    write_config(tmp_path, scenario([var("w", 300, 300), var("b", 900)], **sections).to_dict())
    first = placesim_json(*arguments.split(), "config.yaml", "--html", "page.html", cwd=tmp_path)
    browser = show()
    command = shlex.split(text_of(browser, "#command"))
    write_config(tmp_path, text_of(browser, "#config"), command[2])
    again = placesim_json(*command[1:], cwd=tmp_path)
    steady = ("variables", "scale", "weights_sum") if command[1] == "run" else first
    assert {key: again[key] for key in steady} == {key: first[key] for key in steady}


def test_a_long_config_scrolls_and_is_copied_whole(show):
    browser = show(placed([var("w", 9)]))
    box = browser.find_element(By.ID, "config")
    assert box.get_property("clientHeight") < 400 < box.get_property("scrollHeight")
    browser.find_element(By.CSS_SELECTOR, "[data-copies=config]").click()
    area = browser.execute_script(
        "return document.body.appendChild(document.createElement('textarea'))"
    )
    area.send_keys(Keys.CONTROL, "v")
    assert area.get_property("value").strip() == CONFIG_TEXT.strip()


def test_the_table_sorts_by_value(show):
    browser = show(placed([var("w10", 300), var("w9", 10**6), var("bias", 250_000)]))
    for heading, expected in [
        ("size", "w9 bias w10"),
        ("size", "w10 bias w9"),
        ("name", "bias w9 w10"),
    ]:
        sort_by(browser, heading)
        assert column(browser) == expected.split()


def test_a_filter_for_a_task_finds_that_task_alone(show):
    browser = show(placed([var(f"v{index}/steps:0", 2) for index in range(80)], ps=40))
    for query in (
        "ps 3",
        "ps3",
        "ps-3",
        "task3",
        "PS:3",
        "task:3",
        "task 3",
        "/job:ps/task:3",
        "steps:0 ps 3",
    ):
        assert filter_by(browser, query) == "2 of 80 match"
        assert column(browser, 7) == ["/job:ps/task:3"] * 2
    assert filter_by(browser, "/job:worker/task:3") == "0 of 80 match"


def test_the_filter_takes_globs_and_survives_back(show):
    names = ["a/kernel", "a/bias", "b1/kernel", "b1/kernel_2", "c[0]", "steps2"]
    browser = show(placed([var(name, 2) for name in names], ps=3))
    for query, expected in [
        ("b?/*", names[2:4]),
        ("[!a]*/kernel", names[2:3]),
        ("c[", ["c[0]"]),
        ("ps1", ["a/bias", "c[0]"]),
        ("*/kernel", ["a/kernel", "b1/kernel"]),
    ]:
        filter_by(browser, query)
        assert column(browser) == expected
    browser.get("about:blank")
    for go in browser.back, browser.refresh:
        go()
        assert browser.find_element(By.ID, "filter").get_property("value") == "*/kernel"
        assert column(browser) == expected


@pytest.mark.parametrize("width", [390, 1280])
def test_with_64_ps_nothing_that_matters_is_hidden_or_overlaps(show, width):
    variables = [var(f"{'long/' * 9}{n}", 9000 if n == 47 else 999, 99) for n in range(64)]
    hardware = {"default": LINKS["default"] | {"rack": "b"}, "/job:ps": {"rack": "a"}}
    racks = {rack: {"uplink": "100 Gbit/s"} for rack in "ab"}
    browser = show(placed(variables, ps=64, hardware=hardware, racks=racks), width=width)
    hot = browser.find_element(By.CSS_SELECTOR, "tr.alarm")
    assert hot.text.startswith("ps 47")
    assert hot.rect["y"] - hot.find_element(By.XPATH, "../..").rect["y"] < 800
    cells = browser.find_elements(By.CSS_SELECTOR, "#variables tbody tr:first-child td")
    for cell in [*hot.find_elements(By.CSS_SELECTOR, "td:not(:empty)"), *cells]:
        assert cell.is_displayed() and cell.rect["x"] + cell.rect["width"] <= width
    labels = browser.execute_script(LABELS)
    assert {"ps 47", "rack a", "rack b", "47"} <= {text for text, _ in labels}
    for (text, a), (other, b) in combinations(labels, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
        assert min(across, down) < 1, (text, other)


def test_a_long_table_counts_every_match_and_draws_few(show):
    browser = show(placed([var(f"v{index}", index + 1) for index in range(3000)]))
    assert filter_by(browser, "v1") == "1,111 of 3,000 match; the first 50 are shown"
    browser.find_element(By.ID, "more").click()
    assert len(column(browser)) == 1111
    box = browser.find_element(By.XPATH, "//*[@id='variables']/..")
    browser.execute_script("arguments[0].scrollTop = 900", box)
    sort_by(browser, "size")
    assert (box.get_property("scrollTop"), column(browser)[:1]) == (0, ["v1999"])


def test_it_is_legible_on_a_phone_and_whole_in_print(show):
    variables = [var("a_long_name/" * 8 + str(index), 999, 99) for index in range(150)]
    result = simulator.predict(placed(variables, ps=20, hardware=LINKS))
    browser = show(result, width=375)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 375
    charts = [each for each in browser.find_elements(By.TAG_NAME, "svg") if each.is_displayed()]
    assert len(charts) == 3
    assert all(each.size["width"] > 0.9 * float(each.get_dom_attribute("width")) for each in charts)

    browser = show(result, width=700)
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    browser.print_page()
    assert len(column(browser)) == 150
    assert browser.execute_script(CLIPPED) == []


def test_names_stay_text(show):
    browser = show(placed([var(name, 9) for name in HOSTILE], ps=4))
    assert browser.execute_script("return window.ran") is None
    assert browser.find_elements(By.TAG_NAME, "img") == []
    assert column(browser) == HOSTILE
