import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulator import InputError
from simulator.parsing import units
from simulator.parsing.dtypes import parse_dtype
from simulator.parsing.numbers import parse_integer, parse_number, parse_truth
from simulator.parsing.shapes import parse_shape
from simulator.parsing.units import parse_bytes, parse_rate, parse_seconds

READINGS = {
    parse_rate: {
        "25Gbps": 25e9 / 8,
        "40 GbE": 5e9,
        "40 Gbit": 5e9,
        "4 Gb/s": 5e8,
        "125MB/s": 125e6,
        "110MiB/s": 110 * 2**20,
        "10 gbit/s": 1.25e9,
        "10 GBit/s": 1.25e9,
        "1 GBps": 1e9,
        "1,250 MB / s": 1.25e9,
        "2.5\N{NO-BREAK SPACE}Gbit/s": 2.5e9 / 8,
    },
    parse_bytes: {
        "3Gi": 3 * 2**30,
        "4170Mi": 4170 * 2**20,
        "251G": 251 * 10**9,
        "32GB": 32 * 10**9,
        "32 gib": 32 * 2**30,
        "1.5 TiB": 3 * 2**39,
        "48 bytes": 48,
        1024: 1024,
    },
    parse_seconds: {"180ms": 0.18, "50 \N{MICRO SIGN}s": 5e-5, "1e-3": 0.001, "2 min": 120, 3: 3},
    parse_integer: {
        "010": 10,
        "2.50E+07": 25_000_000,
        "1_000": 1000,
        "1.5k": 1500,
        2e7: 20_000_000,
    },
    parse_number: {"1e-3": 0.001, ".5": 0.5, "10%": 0.1, "-0.5": -0.5},
    parse_truth: {"Yes": True, "off": False, "TRUE": True, False: False},
    parse_dtype: {"Float32": "float32", "DT_HALF": "float16", "<dtype: 'int64'>": "int64"},
    parse_shape: {
        "[3,128,128]": (3, 128, 128),
        "(512,256)": (512, 256),
        "512 \N{MULTIPLICATION SIGN} 256": (512, 256),
        "torch.Size([3, 4])": (3, 4),
        "30,522x768": (30522, 768),
        "0x10": (0, 10),
        "64": (64,),
        "()": (),
        (2e7, 16): (20_000_000, 16),
    },
}
REFUSALS = {
    parse_rate: ["108 M", "10", "10 GB", "10 GBPS", "0 Gbit/s", "-1 Gbit/s", "fast", "1,5 Gbit/s"],
    parse_bytes: ["512m", "64 Gbit/s", "-1", "1e999", "", "GiB", "nan"],
    parse_seconds: ["5 m", "-1", "1:30", "inf"],
    parse_integer: ["1.5", "1.000", "1,00", "0x10", True, "1e-3", "9" * 100],
    parse_truth: ["maybe", "2"],
    parse_dtype: ["float33", "", "int"],
    parse_shape: ["512,256", "(1,000,64)", "(30,522, 768)", "(None, 3)", "3x", "-2", "1e12x1e12"],
}


@pytest.mark.parametrize(
    "parse, text, value",
    [(parse, *reading) for parse, readings in READINGS.items() for reading in readings.items()],
)
def test_reads_what_people_type(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize(
    "parse, text", [(parse, text) for parse, texts in REFUSALS.items() for text in texts]
)
def test_refuses_what_is_wrong_or_ambiguous(parse, text):
    with pytest.raises(InputError):
        parse(text)


@pytest.mark.parametrize("parse", READINGS)
@given(
    text=st.text("0123456789 .,_-+eExXkKMGiBb/sm()[]%\N{SUPERSCRIPT TWO}", max_size=12) | st.text()
)
def test_any_text_gives_a_value_or_an_input_error_whatever_the_padding(parse, text):
    with contextlib.suppress(InputError):
        value = parse(text)
        assert parse(f" {text}\t") == value


@given(st.integers(0, 10**18), st.sampled_from(["d", ",", "_"]))
def test_grouped_digits_give_the_number(number, spec):
    assert parse_integer(format(number, spec)) == number


@given(st.lists(st.integers(0, 5000), max_size=4).map(tuple))
def test_every_usual_spelling_of_a_shape_agrees(shape):
    spellings = [str(shape), str(list(shape)), "x".join(f"{size:,}" for size in (1, *shape))]
    assert [parse_shape(text) for text in spellings] == [shape, shape, (1, *shape)]


@given(st.integers(1, 10**15))
def test_formatted_figures_read_back_to_three_digits(number):
    assert parse_bytes(units.format_bytes(number)) == pytest.approx(number, rel=0.006)
    assert parse_rate(units.format_rate(number)) == pytest.approx(number, rel=0.006)
    assert parse_seconds(units.format_seconds(number / 1e9)) == pytest.approx(
        number / 1e9, rel=0.006
    )
    assert number <= parse_bytes(units.format_bytes_up(number)) <= number * 1.011
