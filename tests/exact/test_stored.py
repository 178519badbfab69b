import subprocess
import sys
from decimal import Decimal
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import DTYPES, all_values

import floatviz as fv
from floatviz.exact import printing


def test_the_shortest_decimal_of_every_fp16_matches_numpy():
    for code, value in enumerate(np.arange(0x7C00, dtype=np.uint16).view(np.float16)):
        assert Decimal(fv.decode(code, "fp16").shortest) == Decimal(
            np.format_float_scientific(value)
        )


@given(
    st.floats(allow_nan=False, allow_infinity=False)
    | st.integers(-1074, 1023).map(lambda n: 2.0**n)
)
def test_fp64_prints_as_python_does(number):
    stored = fv.round_number(number, "fp64")
    assert Decimal(stored.shortest) == Decimal(repr(number))
    assert Decimal(stored.decimal) == Decimal(number)


@pytest.mark.parametrize("name", [name for name in DTYPES if name.startswith("e")] + ["e2m1"])
def test_every_shortest_decimal_reads_back(name):
    for code in range(2 ** fv.get_format(name).width):
        if (stored := fv.decode(code, name)).kind != "nan":
            assert fv.round_number(stored.shortest, name).code == code


@pytest.mark.parametrize("name", [name for name in DTYPES if name != "bf16"])
def test_steps_walk_through_every_value_in_order(name):
    values = all_values(name)
    for step, order in (("next_up", 1), ("next_down", -1)):
        expected = np.unique(values[~np.isnan(values)]).tolist()[::order]
        number, walked = fv.round_number(expected[0], name), []
        while number:
            walked.append(float(number))
            number = getattr(number, step)()
        assert walked == expected


def test_codes_as_people_type_them():
    for code in (
        0x3DCD,
        np.uint16(0x3DCD),
        "3dcd",
        "0x3DCD",
        "3D CD",
        "0 01111011 1001101",
        "0b0011110111001101",
    ):
        assert float(fv.decode(code, "bf16")) == 0.10009765625
    for code in (-1, 0x10000, 1.5, "xyz", "0b101"[:2] + "2" * 16):
        with pytest.raises(ValueError, match=r"bits|whole number"):
            fv.decode(code, "bf16")


def test_a_notebook_gets_a_picture_of_the_bits():
    texts = [
        text.text
        for text in ElementTree.fromstring(fv.decode(0x3DCD, "bf16")._repr_html_()).findall(
            ".//{*}text"
        )
    ]
    assert "".join(text for text in texts if len(text) == 1) == "0011110111001101"


def test_short_forms_never_pass_for_exact():
    assert [
        printing.brief(value, 4) for value in (Fraction(2, 3), 0.5, 65504, 65500.5, 2.0**-24)
    ] == [
        "0.6666…",
        "0.5",
        "6.550…e4",
        "6.550…e4",
        "5.960…e-8",
    ]
    assert [printing.percent(share) for share in (1, 0.99999, 0, 0.12345)] == [
        "100%",
        "99.999%",
        "0%",
        "12.3%",
    ]


def test_importing_the_package_loads_nothing_heavy():
    program = (
        "import sys, floatviz; print({'torch', 'streamlit', 'numba', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_results_with_the_same_bits_in_the_same_format_are_equal():
    same = [
        fv.decode("4200", "fp16"),
        fv.round_number("3.0001", "fp16"),
        fv.round_number("2.9999", "fp16", mode=fv.Mode.UP),
        fv.accumulate([1, 2], storage="fp16", accumulator="fp16"),
    ]
    assert len(set(same)) == 1
    assert fv.decode("4200", "bf16") not in same
    assert fv.round_number("nan", "fp16") == fv.round_number("nan", "fp16")
    assert fv.round_number("-0", "fp16") != fv.round_number("0", "fp16")
