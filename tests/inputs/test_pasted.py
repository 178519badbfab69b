import math
from fractions import Fraction

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from floatviz import InputError, get_format, round_array
from floatviz.inputs.pasted import (
    MAX_PASTED_CHARACTERS,
    MAX_PASTED_VALUES,
    pasted_tensor,
    read_pasted,
)

ROW, MATRIX = [1.5, -2, 300], [[1, 2.5], [3, 4]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.5, -2, 300", ROW),
        ("1.5,-2,3e2,", ROW),
        ("\ufeff1.5 −2\u00a0 300", ROW),
        ("1.5\r\n\r\n-2\r\n300\r\n", ROW),
        ("1.5, -2,\n300", ROW),
        ("1,5; -2; 300", ROW),
        ("1,5\t-2\t300", ROW),
        ("1,5\n-2\n300", ROW),
        ("3/2, -2^(1), 3 × 10^2", ROW),
        ("```python\n[1.5, -2, 300]  # weights\n```", ROW),
        ("x = [1.5, -2, 300];", ROW),
        ("{1.5f, -2.0f, 300.0f}", ROW),
        ("(1.5, -2, 300)", ROW),
        ("['1.5', '-2', '300']", ROW),
        ("[np.float32(1.5), np.float32(-2.0), np.int64(300)]", ROW),
        ("[tensor(1.5000), tensor(-2., device='cuda:0'), tensor(300)]", ROW),
        ("tf.Tensor([  1.5  -2.  300. ], shape=(3,), dtype=float32)", ROW),
        ("tensor([1.5, -2, 300], dtype=torch.float16,\n       grad_fn=<AddBackward0>)", ROW),
        ("Parameter containing:\ntensor([[1., 2.5],\n [3., 4.]], requires_grad=True)", MATRIX),
        ("1,2.5\n3,4", MATRIX),
        ("1\t2,5\n3\t4", MATRIX),
        ("[1 2.5; 3 4]", MATRIX),
        ("[1, 2.5]\n[3, 4]", MATRIX),
        ("[[1,2]]", [[1, 2]]),
        ("100,200,300", [100, 200, 300]),
        ("0,05\n0,25", [0.05, 0.25]),
        ("1 234,5; 1.000,25; 1\u202f000", [1234.5, 1000.25, 1000]),
        ("1 + 2^-3, 50 %", [1.125, 0.5]),
        ("[[1,2], [3,4]]", [[1, 2], [3, 4]]),
        ("[0.5,0.25, 1]", [0.5, 0.25, 1]),
        ("0x3f800000\n0xC0000000\ndtype=fp32", [1, -2]),
        ("[0x10, 0x1.8p1], dtype=int", [16, 3]),
        ("array([0.1], dtype=float)", [0.1]),
        ("tensor([16777217])", [16777217]),
        ("tensor(7.)", [7]),
        ("inf -inf", [math.inf, -math.inf]),
    ],
)
def test_reads(text, expected):
    assert read_pasted(text).astype(float).tolist() == expected


def test_values_are_exact_and_round_once():
    values = read_pasted("[0.1, 1.00390625000000000000001, -0.0]")
    assert values[0] == Fraction(1, 10)
    assert round_array(values, "bf16")[1] == 1.0078125
    assert math.copysign(1, values[2]) == -1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (repr(torch.zeros(5000)), "shortened"),
        (repr(np.zeros(5000)), "shortened"),
        ("1,5\n2,5", "one number or two"),
        ("1,2, 3", "one number or two"),
        ("[1,000, 2,000]", "“1,000” may be one number or two"),
        ("[1,500, 2,750]", "“1,500” may be one number or two"),
        ("[1,000]", "one number or two"),
        ("1,000,2,000", "one number or two"),
        ("[0,5; 0,25]", "one number or two"),
        ("[[0,5 1,5]\n [2,5 3,5]]", "one number or two"),
        ("1,234,567\n2,345,678", "one number or two"),
        ("0x3f800000\n0x40000000", "“dtype=fp32” for bits, or “dtype=int”"),
        ("[0x3c00]", "“dtype=fp16” or “dtype=bf16”"),
        ("0x3f800000 dtype=fp16", "fp16 has 16 bits"),
        ("tensor([1.5], dtype=torch.complex64)", "not a format"),
        ("1,,2", "missing"),
        ("[[1, 2], [3]]", "same length"),
        ("[[1, 2], 3]", "same length"),
        ("[[1, 2], [3, 4]", "cut off"),
        ("1, 2]", "cut off"),
        ("[" * 5000, "nest"),
        (" \n", "Paste some"),
        ("[]", "Paste some"),
        ("1 two 3", "“two” is not a number"),
        ("1 " * (MAX_PASTED_VALUES + 1), "100,000 numbers fit"),
        ("1" * (MAX_PASTED_CHARACTERS + 1), "characters"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_pasted(text)


@given(
    arrays.arrays(
        np.float32,
        arrays.array_shapes(max_dims=3, max_side=7),
        elements=st.integers(-4000, 4000).map(lambda quarter: quarter / 4),
    )
)
def test_printouts_read_back(x):
    for text in (str(x.tolist()), str(x), repr(x), repr(torch.from_numpy(x).requires_grad_())):
        np.testing.assert_array_equal(read_pasted(text).astype(np.float32), x, strict=True)


@given(st.lists(st.sampled_from([*"[](){},;.-^e0159 \n\t'=x", "tensor(", "nan"])).map("".join))
def test_any_text_gives_values_or_a_message(text):
    try:
        assert all(isinstance(value, Fraction | float) for value in read_pasted(text).flat)
    except InputError as error:
        assert str(error)


@pytest.mark.parametrize(
    "dtype", ["bfloat16", "float16", "float32", "float8_e4m3fn", "float8_e5m2"]
)
def test_a_printout_is_read_in_its_own_type(dtype):
    x = torch.tensor([[0.1, 3.3], [-0.7, 21.9]]).to(getattr(torch, dtype))
    if dtype == "float32":
        assert "dtype" not in repr(x)
    tensor = pasted_tensor(repr(x))
    assert tensor.format == get_format(dtype)
    assert tensor.read().tolist() == read_pasted(repr(x)).tolist() == x.float().tolist()


def test_numpy_names_its_type_in_two_ways():
    x = np.array([0.1, 65504], np.float16)
    for text in (repr(x), repr(list(x))):
        assert pasted_tensor(text).read().tolist() == x.tolist()
    assert pasted_tensor("[0.1]").read().tolist() == [0.1]


def test_many_long_numbers_are_refused_before_they_add_up():
    with pytest.raises(ValueError, match="Together these numbers"):
        read_pasted(" ".join(f"1.{n}1^3000" for n in range(1000, 5000)))
    assert read_pasted("[" * 16 + "1" + "]" * 16).ndim == 16
