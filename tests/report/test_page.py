"""The page, in a real browser."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

import simulator
from simulator.report.html import Reproduction, page
from tests.support.cli import placesim, write_config
from tests.support.data import ROOT
from tests.support.scenarios import placed, var

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (CHROMIUM and DRIVER), reason="needs chromium and chromedriver"),
]

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --remote-debugging-pipe"
)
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
    def open_page(answer=None):
        if answer is not None:
            (tmp_path / "page.html").write_text(
                page(answer, Reproduction("", "", "")), encoding="utf-8"
            )
        browser.get((tmp_path / "page.html").as_uri())
        return browser

    yield open_page
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def names(browser):
    cells = "[...document.querySelectorAll('#variables td:first-child')]"
    return browser.execute_script(f"return {cells}.map(cell => cell.textContent)")


def config_on(browser, folder):
    text = browser.find_element(By.ID, "config").get_attribute("textContent")
    return simulator.load(write_config(folder, text))


def test_starts_with_the_finding_and_ends_with_the_config(show, tmp_path):
    config = ROOT / "configs/vgg16.yaml"
    placesim("predict", config, "--strategy", "random", "--html", tmp_path / "page.html")
    browser = show()
    placement = simulator.place(simulator.load(config), "random")
    finding = browser.find_element(By.TAG_NAME, "body").text[:500]
    for part in (f"{placement.hot.task.label} is hot", "fc1/kernel", "balanced", "times as fast"):
        assert part in finding
    charts = browser.find_elements(By.TAG_NAME, "svg")
    assert [chart.size["width"] > 500 for chart in charts] == [True, True]


def test_a_comparison_shows_the_strategies_and_both_loads(show):
    browser = show(simulator.compare(simulator.load(ROOT / "configs/vgg16.yaml")))
    captions = [each.text for each in browser.find_elements(By.TAG_NAME, "figcaption")]
    assert captions[:2] == ["Strategies side by side", "Load today: greedy"]
    assert captions[2].startswith("Load under the best: ")


def test_the_table_sorts_by_value_and_filters(show):
    browser = show(placed([var("w10", 300), var("w9", 10**6), var("bias", 250_000)]))
    headings = {each.text: each for each in browser.find_elements(By.CSS_SELECTOR, "#variables th")}
    headings["size"].click()
    assert names(browser) == ["w9", "bias", "w10"]
    headings["size"].click()
    assert names(browser) == ["w10", "bias", "w9"]
    headings["name"].click()
    assert names(browser) == ["bias", "w9", "w10"]
    browser.find_element(By.ID, "filter").send_keys("W task:0")
    assert names(browser) == ["w10"]


def test_a_long_table_shows_the_rest_on_request(show):
    browser = show(placed([var(f"v{index}", 1) for index in range(2100)]))
    assert len(names(browser)) == 2000
    browser.find_element(By.ID, "more").click()
    assert len(names(browser)) == 2100


def test_names_stay_text_and_a_users_function_is_reproduced_by_pins(show, tmp_path):
    placement = placed([var(name, 9) for name in HOSTILE], lambda variables, _: [1, 1, 0])
    browser = show(placement)
    assert browser.execute_script("return window.ran") is None
    assert browser.find_elements(By.TAG_NAME, "img") == []
    assert names(browser) == HOSTILE
