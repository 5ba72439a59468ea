"""Commands on jobs as their platforms write them. Bytes are arithmetic on the files."""

import pytest

from tests.support.cli import placesim, placesim_json
from tests.support.data import INPUTS

pytestmark = pytest.mark.slow
HERE = INPUTS / "platforms"


def test_memory_is_not_lowered_on_an_assumed_optimizer():
    done = placesim("export", "export_memory.yaml", "--tfjob", "export_memory_job.yaml", cwd=HERE)
    assert "memory: 30Gi" in done.stdout and "SGD is assumed" in done.stderr


def test_the_parts_of_a_deeprec_table_are_one_table():
    tasks = placesim_json("place", "hash_tables.yaml", cwd=HERE)["tasks"]
    ps = [each for each in tasks if "/job:ps" in each["device"]]
    assert sum(each["stored_bytes"] for each in ps) == pytest.approx(2.24e9, abs=1000)
    assert sum(each["sent_bytes"] for each in ps) == 4 * 1000 * 96 + 416
