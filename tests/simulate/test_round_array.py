import ml_dtypes
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from references import MPFR_MODES, mpfr_round, same_floats

import floatviz as fv


@given(
    st.sampled_from([np.float32, np.float64]).flatmap(lambda dtype: arrays(dtype, 40)),
    st.integers(2, 11),
    st.integers(1, 52),
    st.sampled_from(list(MPFR_MODES)),
)
def test_any_layout_against_mpfr(x, exponent_bits, fraction_bits, mode):
    name = f"e{exponent_bits}m{fraction_bits}"
    assert same_floats(
        fv.round_array(x, name, mode=mode),
        [mpfr_round(number, name, mode) for number in x.tolist()],
    )


def test_float32_stays_float32_where_the_format_fits():
    x = np.float32([0.1])
    dtypes = {
        name: fv.round_array(x, name).dtype.name
        for name in ("bf16", "fp32", "e8m0", "fp64", "e9m3", "e3m24")
    }
    assert list(dtypes.values()) == ["float32"] * 3 + ["float64"] * 3


def test_any_shape_order_and_kind_of_input():
    x = np.arange(24.0).reshape(2, 3, 4) + 0.3
    for view in (
        x,
        x.T,
        x[::-1, :, ::2],
        x[0, 0, 0],
        x[:0],
        x.astype(">f8"),
        np.broadcast_to(x, (2, *x.shape)),
    ):
        assert same_floats(fv.round_array(view, "fp16"), np.asarray(view).astype(np.float16))
    narrow = [
        np.array([2.5], dtype) for dtype in (np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e5m2)
    ]
    for values in (
        *narrow,
        [2.5],
        ["2,5"],
        torch.tensor([2.5], dtype=torch.bfloat16, requires_grad=True),
    ):
        assert fv.round_array(values, "e2m1fn").tolist() == [2]


def test_long_integers_are_rounded_once():
    just_past_a_tie = 2**60 + 2**52 + 1
    for values in (np.array([just_past_a_tie]), [just_past_a_tie, np.nan]):
        assert fv.round_array(values, "bf16")[0] == 2**60 + 2**53


@pytest.mark.parametrize(
    "values", [[1j], [[1], [1, 2]], ["one"], [None], np.zeros(1, "datetime64[s]")]
)
def test_what_is_no_array_of_numbers_is_refused(values):
    with pytest.raises(fv.InputError):
        fv.round_array(values, "fp16")


def test_a_torch_tensor_comes_back_as_one():
    weight = torch.nn.Parameter(torch.linspace(-3, 3, 12).reshape(3, 4))
    expected = weight.detach().bfloat16().float()
    with torch.no_grad():
        weight.copy_(fv.round_array(weight, "bf16"))
    assert torch.equal(weight, expected)
    assert fv.round_array(torch.tensor(0.1, dtype=torch.float64), "fp16").dtype == torch.float64
    output = fv.simulate_linear(weight, weight, storage="fp64", accumulator="fp64")
    assert torch.equal(output, expected.double() @ expected.double().T)
