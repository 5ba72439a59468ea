"""The README shows what `advise` really prints.

After a change to the model, `python -m tests.test_readme` writes that output again. With
`--capture` it first captures examples/job.yaml again.
"""

import os
import re
import sys

import pytest

from tests.support.cli import placesim
from tests.support.data import ROOT

README, EXAMPLES = ROOT / "README.md", ROOT / "examples"
OUTPUT = re.compile(r"(?<=```text\n).*?(?=```)", re.DOTALL)


def printed():
    return placesim("advise", "job.yaml", cwd=EXAMPLES, env=os.environ | {"COLUMNS": "100"}).stdout


@pytest.mark.slow
def test_the_readme_shows_the_advice_for_the_example():
    assert OUTPUT.search(README.read_text())[0] == printed(), __doc__


def add_what_no_program_says(config):
    links = "\nhardware:\n  default: {network: 1 Gbit/s, latency: 50 us, price: 0.20}\n"
    text = config.read_text().replace("\nhardware:\n", links)
    note = "# Then `hardware.default` and `job` were added.\nversion: 1\njob: {examples: 1B}\n"
    config.write_text(text.replace("version: 1\n", note, 1))


if __name__ == "__main__":
    if "--capture" in sys.argv:
        (EXAMPLES / "job.yaml").unlink()
        program = "--", sys.executable, "train.py", "--batch_size", "512"
        placesim("capture", "--cluster", "tfjob.yaml", "--out", "job.yaml", *program, cwd=EXAMPLES)
        add_what_no_program_says(EXAMPLES / "job.yaml")
    README.write_text(OUTPUT.sub(lambda _: printed(), README.read_text(), count=1))
