"""What the first release wrote."""

import json

from tests.support.data import ROOT

FOLDER = ROOT / "tests/data/stored/v1/commands"


def stored(name):
    return json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))
