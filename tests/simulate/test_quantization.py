import gfloat
import gfloat.formats
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from references import DTYPES, all_values, same_floats
from torch.ao.quantization.observer import PerChannelMinMaxObserver
from torchao.prototype.mx_formats import mx_tensor, nvfp4_tensor

from floatviz import InputError, quantize
from floatviz.simulate.quantization.schemes import SCHEMES, get_scheme

RNG = np.random.default_rng(5)
X = (RNG.standard_t(3, (48, 128)) * 2.0 ** RNG.integers(-8, 8, (48, 1))).astype(np.float32)
X[1], X[2] = abs(X[1]), -abs(X[2])
X[3] = np.arange(128) / 8  # ties
MX = {
    "mxfp8": ("mxfp8_e4m3", torch.float8_e4m3fn),
    "mxfp8-e5m2": ("mxfp8_e5m2", torch.float8_e5m2),
    "mxfp6": ("mxfp6_e2m3", "fp6_e2m3"),
    "mxfp6-e3m2": ("mxfp6_e3m2", "fp6_e3m2"),
    "mxfp4": ("mxfp4_e2m1", torch.float4_e2m1fn_x2),
}


@pytest.mark.parametrize(("per", "length"), [("tensor", X.size), ("channel", 128), (32, 32)])
@pytest.mark.parametrize(
    ("name", "zero_point", "low", "high"),
    [
        ("int8", False, -127, 127),
        ("int8", True, -128, 127),
        ("uint8", None, 0, 255),
        ("int4", False, -7, 7),
        ("int4", True, -8, 7),
    ],
)
def test_integers_match_torchs_observer_and_fake_quantization(
    name, zero_point, low, high, per, length
):
    blocks = torch.from_numpy(X.reshape(-1, length))
    observer = PerChannelMinMaxObserver(
        dtype=torch.qint8 if low else torch.quint8,
        qscheme=torch.per_channel_symmetric if low == -high else torch.per_channel_affine,
        quant_min=low,
        quant_max=high,
    )
    observer(blocks)
    scales, zeros = observer.calculate_qparams()
    expected = torch.fake_quantize_per_channel_affine(blocks, scales, zeros.int(), 0, low, high)
    ours = quantize(X, name, per=per, zero_point=zero_point)
    np.testing.assert_array_equal(ours.scales.ravel(), scales)
    np.testing.assert_array_equal(ours.zero_points.ravel(), zeros)
    np.testing.assert_array_equal(ours.values.reshape(-1, length), expected)


def test_symmetric_uint8_is_int8_moved_up_by_128():
    moved = quantize(X, "uint8", zero_point=False)
    np.testing.assert_array_equal(moved.codes, quantize(X, "int8").codes.astype(int) + 128)


def test_scaled_fp8_matches_torchs_cast():
    x = torch.from_numpy(X)
    scales = x.abs().amax(1, keepdim=True) / 448
    elements = (x * (1 / scales)).to(torch.float8_e4m3fn)
    ours = quantize(X, "fp8", per="channel")
    np.testing.assert_array_equal(ours.codes, elements.view(torch.uint8))
    assert same_floats(ours.values, (elements.float() * scales).numpy())


@pytest.mark.parametrize("name", MX)
def test_mx_matches_torchao_and_gfloat(name):
    ours = quantize(X, name)
    scales, elements = mx_tensor.to_mx(torch.from_numpy(X), MX[name][1], 32)
    theirs = mx_tensor.to_dtype(elements, scales, MX[name][1], 32, torch.float32)
    assert same_floats(ours.values, theirs.numpy())
    np.testing.assert_array_equal(ours.scales, scales.float())

    info = getattr(gfloat.formats, f"format_info_{MX[name][0]}")
    # float64 is rounded once, and scales stop at the ends of e8m0.
    wide = X[:6].astype(float) * (1 + 2.0**-40) * [[1], [1e-41], [1e45], [1], [1e-300], [0]]
    expected = [
        gfloat.quantize_block(info, block, gfloat.compute_scale_amax)
        for block in wide.reshape(-1, 32)
    ]
    np.testing.assert_array_equal(quantize(wide, name).values.reshape(-1, 32), expected)


def test_an_mx_scale_is_right_just_below_a_power_of_two():
    # gfloat's log2 rounds up to 10 here, and doubles the scale.
    assert quantize([np.nextafter(1024, 0)], "mxfp4").scales.tolist() == [2**9 / 4]


def test_nvfp4_matches_torchao():
    x = torch.from_numpy(X)
    whole = nvfp4_tensor.per_tensor_amax_to_scale(x.abs().max())
    theirs = nvfp4_tensor.NVFP4Tensor.to_nvfp4(x, per_tensor_scale=whole)
    ours = quantize(X, "nvfp4")
    assert ours.tensor_scale == whole.item()
    np.testing.assert_array_equal(ours.scales, theirs.scale.float())
    assert same_floats(ours.values, theirs.dequantize(torch.float32).numpy())


@pytest.mark.parametrize("name", [name for name in SCHEMES if not SCHEMES[name].library])
def test_zero_blocks_ragged_blocks_nan_and_infinity(name):
    per = SCHEMES[name].per if SCHEMES[name].has_fixed_blocks else 8
    x = np.ones((4, per + 3), np.float32)
    x[0, :per], x[1, 0], x[2, -1] = 0, np.nan, -np.inf
    ours = quantize(x, name, per=per)
    assert ours.scales.shape == (4, 2)
    assert np.isnan(ours.scales).tolist() == [[0, 0], [1, 0], [0, 1], [0, 0]]
    x[1, :per] = x[2, per:] = np.nan
    np.testing.assert_allclose(ours.values, x, rtol=1e-6)


@pytest.mark.parametrize(
    ("scheme", "bits"),
    [
        ("mxfp4", 4.25),
        ("mxfp6", 6.25),
        ("nvfp4", 4.5 + 32 / X.size),
        ("int8 per channel", 8.25),
        ("int4 in groups of 32 with a zero point", 4 + 36 / 32),
        ("int4 in groups of 100", 4.5),
    ],
)
def test_bits_per_value_count_the_scales(scheme, bits):
    assert quantize(X, scheme).bits_per_value == pytest.approx(bits)


@given(
    arrays.arrays(
        np.float32,
        arrays.array_shapes(min_dims=0, max_dims=2, max_side=40),
        elements=st.floats(width=32, allow_nan=False, allow_infinity=False),
    ),
    st.sampled_from([scheme for scheme in SCHEMES.values() if not scheme.library]),
)
def test_finite_values_stay_finite_and_are_what_the_codes_say(x, scheme):
    ours = quantize(x, scheme)
    assert ours.values.shape == ours.codes.shape == x.shape
    assert np.isfinite(ours.values).all()
    scales = ours.scales.astype(float) * (ours.tensor_scale or 1)
    if scheme.has_fixed_blocks:
        scales = scales.repeat(scheme.per, -1)[..., : np.atleast_1d(x).shape[-1]].reshape(x.shape)
    if ours.zero_points is None:
        elements = all_values(scheme.element.name)[ours.codes]
    else:
        elements = ours.codes.astype(int) - ours.zero_points
    largest = np.finfo(np.float32).max
    expected = np.clip(elements * scales, -largest, largest)
    np.testing.assert_allclose(ours.values, expected, rtol=2e-7, atol=1e-45)


@pytest.mark.parametrize("name", ["uint8", "nvfp4"])
def test_many_rows_give_what_a_few_do(name):
    few, many = quantize(X, name, per=16), quantize(np.tile(X, (99, 1, 1)), name, per=16)
    assert (many.values == few.values).all()
    assert (many.scales == few.scales).all()


@given(st.sampled_from(["int4", "uint8"]), st.sampled_from(["tensor", "channel", 7]), st.booleans())
def test_a_scheme_reads_back_as_it_prints(name, per, zero_point):
    scheme = get_scheme(name, per=per, zero_point=zero_point)
    assert get_scheme(str(scheme)) == scheme


def test_it_takes_text_torch_tensors_and_strided_arrays():
    assert quantize(["1/2", "-3.5"], "INT4").codes.tolist() == [1, -7]
    assert quantize(torch.tensor([1, 6]).bfloat16(), "MXFP4").values.tolist() == [1, 6]
    assert same_floats(quantize(X.T, "mxfp4").values, quantize(X.T.copy(), "mxfp4").values)


@pytest.mark.parametrize(
    ("name", "same_as"),
    [
        ("e4m3fn", "fp8"),
        (torch.float8_e5m2, "fp8-e5m2"),
        (torch.int8, "int8"),
        (np.uint8, "uint8"),
        ("Q4_0", "q4_0"),
        ("fp8 in 128×128 blocks", "fp8-block"),
        (" INT8 per channel", "int8 per channel"),
        ("e2m1fn in groups of 16", "fp4 in groups of 16"),
    ],
)
def test_other_names_for_a_scheme(name, same_as):
    ours, theirs = quantize(X, name), quantize(X, same_as)
    assert (ours, hash(ours)) == (theirs, hash(theirs))
    assert ours != quantize(2 * X, name)


@pytest.mark.parametrize("name", ["e4m3", "e4m3fnuz", "e5m2fnuz", "e3m2fn", "e2m3fn", "e2m1fn"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_any_small_format_is_a_scheme(name, dtype):
    largest = np.nanmax(np.nan_to_num(all_values(name), posinf=0))
    x = np.append(np.clip(X.ravel(), -largest, largest), [largest, -1e-30, -0.0]).astype(dtype)
    ours, expected = quantize(x, name), x.astype(DTYPES[name])  # with a scale of 1
    np.testing.assert_array_equal(ours.codes, expected.view(np.uint8))
    np.testing.assert_array_equal(ours.values, expected.astype(dtype))


def test_a_torch_tensor_comes_back_as_one_and_its_error_outlives_a_copy():
    weight = torch.nn.Parameter(torch.tensor([[7.0, 0.25, -1.5]]))
    ours = quantize(weight, "int4")
    with torch.no_grad():
        weight.copy_(ours.values)
    for part in (ours.values, ours.codes, ours.scales, ours.zero_points, ours.error):
        assert isinstance(part, torch.Tensor)
    assert ours.error.tolist() == [[0, -0.25, -0.5]]
    assert ours.relative_error == pytest.approx(
        np.hypot(0.25, 0.5) / np.hypot(7, np.hypot(0.25, 1.5))
    )
    assert repr(ours).endswith("the error is 7.8% and 1 value vanishes to 0.")
    assert "<td>-1.5</td><td>-2</td>" in ours._repr_html_()


@pytest.mark.parametrize(
    ("x", "scheme", "options", "cause"),
    [
        ([1], "int3", {}, "not a scheme"),
        ([1], None, {}, "not a scheme"),
        ([1], "fp16", {}, "use round_array"),
        ([1], "e8m0", {}, "use round_array"),
        ([], "int8", {}, "no values"),
        (None, "int8", {}, "None"),
        ([1], "int8", {"per": 0}, "group size"),
        ([1], "int8", {"per": "row"}, "group size"),
        ([1], "int8", {"per": np.ones(2)}, "group size"),
        ([1], "int8", {"zero_point": 128}, "True or False"),
        ([1], "mxfp4", {"per": 16}, "always has blocks of 32"),
        ([1], "fp8-block", {"per": 32}, "always has blocks of 128×128"),
        ([1], "q4_0", {"zero_point": True}, "stores no zero point"),
        ([1], "nf4", {"zero_point": True}, "Only integers"),
        ([1], "fp8", {"zero_point": True}, "Only integers"),
    ],
)
def test_bad_arguments_name_the_cause(x, scheme, options, cause):
    with pytest.raises(InputError, match=cause):
        quantize(x, scheme, **options)
