"""Where the tests' files are."""

import json
from pathlib import Path

ROOT = Path(__file__).parents[2]
ORACLE = ROOT / "tests/data/oracle"
INPUTS = ROOT / "tests/data/inputs"


def oracle_cases(family):
    """The recorded cases of one family, such as "device_spec"."""
    return json.loads((ORACLE / f"{family}.json").read_text(encoding="utf-8"))["cases"]


def case_id(case):
    return case["id"]
