import pickle

import ml_dtypes
import numpy as np
import pytest
from references import DTYPES, all_values

import floatviz as fv


@pytest.mark.parametrize(
    ("name", "dtype"), [*DTYPES.items(), ("fp32", np.float32), ("fp64", np.float64)]
)
def test_limits_match_ml_dtypes(name, dtype):
    format, info = fv.get_format(dtype), ml_dtypes.finfo(dtype)
    ours = (
        format.name,
        format.width,
        format.largest,
        format.smallest_normal,
        format.smallest,
        format.epsilon,
    )
    theirs = (info.max, info.smallest_normal, info.smallest_subnormal, info.eps)
    assert ours == (name, info.bits, *map(float, theirs))


@pytest.mark.parametrize("name", DTYPES)
def test_the_first_missing_integer(name):
    values = set(all_values(name).tolist())
    assert fv.get_format(name).first_missing_integer == next(
        n for n in range(1, 9999) if n not in values
    )


def test_usual_spellings():
    spellings = {
        "half": "fp16",
        "BFloat16": "bf16",
        "torch.float8_e4m3fn": "e4m3fn",
        "FP 32": "fp32",
        "__half": "fp16",
        "e5m10": "fp16",
        "E6M9": "e6m9",
        "float8_e4m3": "e4m3",
        "float8_e8m0fnu": "e8m0",
        np.dtype("float32"): "fp32",
    }
    assert {text: fv.get_format(text).name for text in spellings} == spellings
    assert (fv.get_format("e4m3").largest, fv.get_format("e4m3fn").largest) == (240, 448)


@pytest.mark.parametrize(
    "name", ["fp8", "fp8_e4m3", "e1m1", "e12m1", "e5m0", "e5m53", "int8", "", None]
)
def test_other_names_are_refused_with_the_choices(name):
    with pytest.raises(ValueError, match="e4m3fn"):
        fv.get_format(name)


def test_modes_and_seeds_are_checked():
    assert fv.round_number(1, "fp16", mode="Round toward zero").mode == "toward-zero"
    assert fv.round_number(1, "fp16", mode="round_to_nearest_even").mode == "nearest-even"
    with pytest.raises(ValueError, match="not a rounding mode"):
        fv.round_number(1, "fp16", mode="sideways")
    with pytest.raises(ValueError, match="seed"):
        fv.round_array([1], "fp16", mode="stochastic", seed=-1)


def test_a_format_survives_the_trip_from_the_worker():
    tf32, custom = fv.get_format("tf32"), fv.get_format("e6m9")
    assert pickle.loads(pickle.dumps(tf32)) is tf32
    assert pickle.loads(pickle.dumps(custom)) == custom


def test_a_courses_names():
    spellings = {
        "IEEE 754 single precision": "fp32",
        "mediump": "fp16",
        "1-4-3": "e4m3",
        "1/8/23": "fp32",
        "half with excess 16": "e5m10b16",
        "half, excess-16": "e5m10b16",
        "1-5-10 bias 15": "fp16",
        "1-4-3 bias -2": "e4m3b-2",
        "e4m3fn bias=9": "e4m3b9fn",
        "e8m0 bias 100": "e8m0b100",
        ml_dtypes.float8_e4m3b11fnuz: "e4m3b11fnuz",
    }
    assert {text: fv.get_format(text).name for text in spellings} == spellings
    for text, name in spellings.items():
        assert fv.get_format(name) == fv.get_format(text)
    assert fv.round_number("-0.15625", "half excess 16").bits == "1011010100000000"
    assert fv.get_format("e4m3b11fnuz").largest == ml_dtypes.finfo("float8_e4m3b11fnuz").max
    with pytest.raises(fv.InputError, match="within those of fp64"):
        fv.get_format("double bias 2000")
