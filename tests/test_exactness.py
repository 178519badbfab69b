"""Scalar and array rounding against MPFR and against a search through each format's values."""

import math
from fractions import Fraction

import numpy as np
import pytest
from references import (
    DETERMINISTIC_MODES,
    DTYPES,
    all_values,
    layout,
    mpfr_round,
    same_floats,
    search_round,
    shared_checks,
    shared_data,
)

import floatviz as fv


def hard_cases(sizes, dtype):
    """Every value and midpoint, the floats beside them, both signs, and the far ends."""
    sizes = np.unique(sizes)
    top = sizes[-1] + (sizes[-1] - sizes[-2])
    points = np.concatenate([sizes, sizes[:-1] / 2 + sizes[1:] / 2, [sizes[-1] / 2 + top / 2, top]])
    limits = np.finfo(dtype)
    with np.errstate(over="ignore"):
        points = np.append(points, [0, limits.max, limits.smallest_subnormal]).astype(dtype)
        points = np.concatenate([points, np.nextafter(points, 0), np.nextafter(points, np.inf)])
    points = points[np.isfinite(points)]
    return np.concatenate([points, -points])


def small_format_cases(name, dtype):
    values = all_values(name)
    return hard_cases(np.abs(values[np.isfinite(values)]), dtype)


def assert_both_paths(points, name, mode, expected, saturate=False):
    assert same_floats(fv.round_array(points, name, mode=mode, saturate=saturate), expected)
    scalars = [
        float(fv.round_number(x, name, mode=mode, saturate=saturate)) for x in points.tolist()
    ]
    assert same_floats(scalars, expected)


@pytest.mark.parametrize("mode", DETERMINISTIC_MODES)
@pytest.mark.parametrize("name", ["fp16", "bf16"])
def test_every_16_bit_value_and_midpoint(name, mode):
    reference = search_round if mode == "nearest-away" else mpfr_round
    points = small_format_cases(name, np.float64)
    assert_both_paths(points, name, mode, [reference(x, name, mode) for x in points.tolist()])
    points = small_format_cases(name, np.float32)
    expected = [reference(x, name, mode) for x in points.tolist()]
    assert same_floats(fv.round_array(points, name, mode=mode), expected)


@pytest.mark.parametrize("saturate", [False, True])
@pytest.mark.parametrize("mode", DETERMINISTIC_MODES)
@pytest.mark.parametrize("name", [name for name in DTYPES if name.startswith("e")])
def test_every_small_format_value_and_midpoint(name, mode, saturate):
    for dtype in (np.float32, np.float64):
        points = small_format_cases(name, dtype)
        expected = [search_round(x, name, mode, saturate) for x in points.tolist()]
        assert_both_paths(points, name, mode, expected, saturate)


@pytest.mark.parametrize("mode", DETERMINISTIC_MODES)
@pytest.mark.parametrize(
    "name",
    [
        "fp32",
        "tf32",
        "fp64",
        "e2m1",
        "e4m3",
        "e5m2",
        "e2m52",
        "e11m1",
        "e11m51",
        "e8m22",
        "e3m23",
        "e9m5",
    ],
)
def test_ieee_layouts_against_mpfr(name, mode):
    exponent_bits, fraction_bits = layout(name)
    top = (2**exponent_bits - 1 << fraction_bits) - 1
    normal = 1 << fraction_bits
    codes = [
        0,
        normal - 1,
        normal,
        top - 1,
        *np.random.default_rng(1).integers(top, size=150).tolist(),
    ]
    pairs = [(fv.decode(code, name).value, fv.decode(code + 1, name).value) for code in codes]
    for dtype in (np.float32, np.float64):
        with np.errstate(over="ignore"):
            points = np.concatenate([hard_cases(np.array(pair, float), dtype) for pair in pairs])
        assert_both_paths(points, name, mode, [mpfr_round(x, name, mode) for x in points.tolist()])
    for low, high in pairs:  # nearer to a tie than any float64 can be
        for nudge in (-1, 0, 1):
            value = (low + high) / 2 * (1 + Fraction(nudge, 10**40))
            assert float(fv.round_number(value, name, mode=mode)) == mpfr_round(value, name, mode)


@pytest.mark.parametrize("name", DTYPES)
def test_every_code_decodes_as_in_ml_dtypes(name):
    expected = all_values(name)
    assert same_floats([float(fv.decode(code, name)) for code in range(len(expected))], expected)


def test_the_parse_number_corpus():
    lines = [
        line
        for path in shared_data("parse-number").glob("*.txt")
        for line in path.read_text().splitlines()
    ]
    assert len(lines) == 52_977
    for *codes, text in map(str.split, lines):
        assert [fv.round_number(text, name).hex for name in ("fp16", "fp32", "fp64")] == codes, text


def test_reported_rounding_problems():
    for check in shared_checks("round"):
        number = check["text"]
        for step in check.get("via", []):
            number = fv.round_number(number, step)
        result = fv.round_number(
            number, check["format"], mode=check["mode"], saturate=check["saturate"]
        )
        assert same_floats(float(result), float(check["value"])), check
        assert check["code"] is None or result.code == int(check["code"], 16)


@pytest.mark.parametrize(
    ("text", "name", "mode", "code"),
    [
        ("1.00390625000000000000001", "bf16", "nearest-even", 0x3F81),
        ("1029", "bf16", "nearest-even", 0x4481),
        ("0.3", "fp16", "nearest-even", 0x34CD),
        ("65520", "fp16", "nearest-even", 0x7C00),
        ("2.98023223876953126e-8", "fp16", "nearest-even", 0x0001),
        ("1e5", "fp16", "toward-zero", 0x7BFF),
        ("1/3", "fp32", "toward-zero", 0x3EAAAAAA),
        ("1/3", "fp32", "nearest-even", 0x3EAAAAAB),
        ("1e999999999", "fp64", "nearest-even", 0x7FF0000000000000),
        ("-1e-999999999", "fp16", "down", 0x8001),
        ("3", "e8m0", "nearest-even", 129),
        ("0", "e8m0", "nearest-even", 0),
        ("-1", "e8m0", "nearest-even", 255),
    ],
)
def test_traps(text, name, mode, code):
    assert fv.round_number(text, name, mode=mode).code == code
    assert same_floats(fv.round_array([text], name, mode=mode), [float(fv.decode(code, name))])


@pytest.mark.parametrize("mode", [*DETERMINISTIC_MODES, "stochastic"])
@pytest.mark.parametrize(
    ("name", "saturate", "result"),
    [
        ("fp16", False, math.inf),
        ("fp16", True, 65504),
        ("e5m2", True, 57344),
        ("e4m3fn", False, math.nan),
        ("e4m3fn", True, 448),
        ("e4m3fnuz", False, math.nan),
        ("e2m1fn", False, 6),
    ],
)
def test_infinities(name, saturate, result, mode):
    for dtype in (np.float32, np.float64):
        assert_both_paths(
            np.array([np.inf, -np.inf], dtype), name, mode, [result, -result], saturate
        )


def test_a_nan_keeps_its_sign_and_the_top_of_its_payload_and_turns_quiet():
    signalling = fv.decode(0xFFA12345, "fp32")
    assert (signalling.signalling, signalling.payload) == (True, 0x212345)
    narrowed = fv.round_number(signalling, "fp16")
    assert (narrowed.code, narrowed.flags) == (0xFF09, ("invalid",))
    assert fv.round_number(fv.decode(0x7E01, "fp16"), "fp32").code == 0x7FC02000
    nans = np.array([0xFFA12345, 0x7F800001, 0x7FFFFFFF], np.uint32).view(np.float32)
    assert fv.round_array(nans, "bf16").view(np.uint32).tolist() == [
        0xFFE10000,
        0x7FC00000,
        0x7FFF0000,
    ]
    assert fv.round_array(nans, "fp16").view(np.uint32).tolist() == [
        0xFFE12000,
        0x7FC00000,
        0x7FFFE000,
    ]


def test_nan_is_never_hidden_by_a_format_without_one():
    with pytest.raises(ValueError, match="e2m1fn has no NaN"):
        fv.round_number("nan", "e2m1fn")
    assert np.isnan(fv.round_array([np.nan], "e2m1fn")).all()
    assert np.isnan(fv.round_array(["nan"], "e2m1fn")).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("number", "low", "high"),
    [
        (1 + 2**-12, 1, 1 + 2**-10),
        (-2047.75, -2048, -2047),
        (2**-27, 0, 2**-24),
        (2**-34, 0, 2**-24),
    ],
)
def test_stochastic_rounding_is_unbiased(number, low, high, dtype):
    count, chance = 1_000_000, (number - low) / (high - low)
    rounded = fv.round_array(np.full(count, number, dtype), "fp16", mode="stochastic", seed=3)
    assert set(rounded.tolist()) == {low, high}
    assert abs((rounded == high).mean() - chance) < 4 * math.sqrt(chance * (1 - chance) / count)


def test_stochastic_draws_repeat_from_a_seed_and_are_independent():
    ties = np.full(200_000, 2049.0)
    first, again, second = (
        fv.round_array(ties, "fp16", mode="stochastic", seed=s) for s in (0, 0, 1)
    )
    assert (first == again).all()
    for other in (
        second,
        np.roll(second, 1),
        np.roll(second, -1),
        np.roll(first, 1),
        np.roll(first, 256),
    ):
        assert abs(np.corrcoef(first, other)[0, 1]) < 0.01
    by_seed = [
        float(fv.round_number("2048.5", "fp16", mode="stochastic", seed=s)) for s in range(4000)
    ]
    assert abs(np.mean(by_seed) - 2048.5) < 0.05


def test_scalars_and_arrays_take_the_same_draws():
    numbers = np.random.default_rng(0).normal(size=500) * 10.0 ** np.linspace(-9, 5, 500)
    exact = [Fraction(x) for x in numbers]
    assert same_floats(
        *(fv.round_array(x, "fp16", mode="stochastic", seed=9) for x in (numbers, exact))
    )
