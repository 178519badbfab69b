import contextlib
import math
from decimal import Decimal
from fractions import Fraction

import gmpy2
import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import same_floats

import floatviz as fv
from floatviz.exact.parsing import read_number

SPELLINGS = {
    "1e-8": [
        "1e-8",
        "1E-08",
        " 1e−8 ",
        "10^-8",
        "10⁻⁸",
        "1 × 10^(-8)",
        "1d-8",
        "0.000 000 01",
        ".1e-7",
    ],
    "1/3": ["1/3", "1 / 3", "2/6", "-1/-3", "3^-1", "1÷3"],
    "1/16777216": ["2^-24", "2**-24", "2^{-24}", "0x1p-24", "1/2^24", "2⁻²⁴"],
    "1024": [
        "2**10",
        "1_024",
        "1 024",
        "1\u202f024",
        "1'024",
        "0x400",
        "1,024.0",
        "+1024.",
        "１０２４",
    ],
    "1500": ["1.5×10^3", "1.5 x 10^3", "1.5*10**3", "1,5e3", "1.5·10³", "1.5e+3f"],
    "3": ["0x1.8p1", "0X1.8P+1f", "0b11", "0b1.1p1", "300%"],
    "2.5": ["2.5f", "2.5F", "2.5h", "2.5L", "2.5f32", "2.5bf16", "2,5", "\ufeff2.5\n"],
    "1234.5": ["1,234.5", "1.234,5", "1 234,5", "1234,5", "1234,500"],
    "1000000": ["1,000,000", "1.000.000", "10,00,000"],
    "0.125": ["0,125", ",125"],
    "-4": ["−4", "–4", "- 4", "-2^2"],
    "2049/2048": ["1+2^-11", "1 + 2**-11", "1+2^-10-2^-11"],
    "31": ["0x1f"],
    "1": ["1.000", "1e-7000*1e7000"],
}


@pytest.mark.parametrize(("value", "spellings"), SPELLINGS.items())
def test_numbers_as_people_type_them(value, spellings):
    assert {text: read_number(text) for text in spellings} == dict.fromkeys(
        spellings, Fraction(value)
    )


def test_special_values():
    texts = ["inf", "-Infinity", "∞", "−∞", "NaN", "-0", "-0.0e999999999", "0", "-0/5"]
    expected = [math.inf, -math.inf, math.inf, -math.inf, math.nan, -0.0, -0.0, 0, -0.0]
    assert same_floats([float(read_number(text)) for text in texts], expected)


def test_constants_against_mpfr():
    with gmpy2.context(precision=400):
        for text, value in {
            "pi": gmpy2.const_pi(),
            "π/2": gmpy2.const_pi() / 2,
            "e": gmpy2.exp(1),
        }.items():
            assert abs(read_number(text) - Fraction(*map(int, value.as_integer_ratio()))) < 1e-78


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,000", "ambiguous"),
        ("-12,345e3", "ambiguous"),
        ("1" * 2001, "2,000 characters"),
        ("1/0", "divides by zero"),
        ("1.0000001^999999999", "too many digits"),
        ("1e999999999/1e999999998", "too many digits"),
        ("", "Type a number"),
        *[
            (text, "not a number")
            for text in (
                "1,2,3",
                "1.2.3",
                "1 2",
                "1½",
                "2024-01",
                "1e",
                "0x",
                "--1",
                "1 1/2",
                "0.1 200",
            )
        ],
    ],
)
def test_what_cannot_be_read_names_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        read_number(text)


@pytest.mark.parametrize(
    "text", ["1e999999999", "9^999999999", "1e" + "9" * 1990, "0x1p99999999999", "1.5×10^99999"]
)
def test_a_huge_exponent_is_infinite_at_once(text):
    result = fv.round_number(text, "fp64")
    assert (float(result), result.in_mode("down").code) == (math.inf, 0x7FEFFFFFFFFFFFFF)
    assert result.in_mode("down").error is None  # the stand-in's error is not the number's


def test_other_kinds_of_number():
    for number in (
        Decimal("0.375"),
        Fraction(3, 8),
        np.float16(0.375),
        ml_dtypes.bfloat16(0.375),
        np.array(0.375),
    ):
        assert fv.round_number(number, "fp16").code == 0x3600
    assert fv.round_number(np.int64(2**62 + 1), "fp64", mode="up").value == 2**62 + 1024
    assert fv.round_number(10**400, "fp64").kind == "infinity"
    for not_real in (None, 1j, [1, 2], np.complex64(1)):
        with pytest.raises(ValueError, match="not a single real number"):
            fv.round_number(not_real, "fp16")


@given(st.floats(allow_nan=False))
def test_what_python_prints_reads_back(number):
    for text in (repr(number), number.hex(), f"{Decimal(number):e}", f"{number:_}"):
        assert same_floats(float(fv.round_number(text, "fp64")), number)


PIECES = [
    *"0123456789.,_' +-*/^()eExXpPbf%−×²⁻٣∞π\n",
    "0x",
    "pi",
    "inf",
    "nan",
    "**",
    "999999999",
    "000",
]


@settings(max_examples=3000)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=20))
def test_any_text_gives_a_result_or_a_message(text):
    with contextlib.suppress(fv.InputError):
        assert fv.round_number(text, "fp16").reason.endswith(".")
