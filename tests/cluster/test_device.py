from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulator import DeviceSpec, InputError
from tests.support.data import case_id, oracle_cases


def merged(spec, merge):
    device = DeviceSpec.from_string(spec)
    return device if merge is None else device.make_merged_spec(DeviceSpec.from_string(merge))


@pytest.mark.parametrize("case", oracle_cases("device_spec"), ids=case_id)
def test_matches_tensorflows_recorded_result(case):
    if "error" in case:
        with pytest.raises(InputError):
            merged(**case["input"])
    else:
        device = merged(**case["input"])
        assert {"string": device.to_string(), **asdict(device)} == case["expected"]


WORDS = ["job", "task", "replica", "device", "gpu", "CPU", "tpu", "ps", "0", "12", "*", "", "-1"]
components = st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).map(":".join)


@given(st.lists(components, max_size=3).map("/".join))
def test_accepts_and_refuses_what_real_tensorflow_does(tf, text):
    def outcome(kind):
        try:
            return kind.from_string(text).to_string()
        except ValueError:
            return "refused"

    assert outcome(DeviceSpec) == outcome(tf.DeviceSpec)


def test_is_a_value():
    assert {DeviceSpec.from_string("/task:1/job:ps")} == {DeviceSpec(job="ps", task=1)}
