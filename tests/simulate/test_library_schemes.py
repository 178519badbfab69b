"""q4_0, q8_0, nf4 and fp8-block, bit for bit against the libraries that define them."""

import gguf
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from offline_bitsandbytes import bitsandbytes
from references import same_floats
from torchao.quantization import Float8Tensor, PerBlock

from floatviz import audit, quantize
from floatviz.simulate.quantization.schemes import NF4, SCHEMES
from floatviz.studies.tensor.blocks import follow_value, plant_outlier

NAMES = ["q4_0", "q8_0", "nf4", "fp8-block"]
RNG = np.random.default_rng(15)
LARGEST = np.finfo(np.float32).max


def at_every_size(rows):
    """Each row, scaled to each of float32's binades in turn, the subnormal ones too."""
    rows = rows / abs(rows).max(axis=1, keepdims=True)
    sizes = 1.9 * 2.0 ** np.arange(-151, 128)
    return (sizes[:, None, None] * rows).astype(np.float32).reshape(-1, rows.shape[1])


def around(values):
    values = np.asarray(values, np.float32)
    return np.concatenate([np.nextafter(values, -LARGEST), values, np.nextafter(values, LARGEST)])


def blocks_led_by(leader, values, length):
    """Blocks whose scale the leader sets, and which hold the values between them."""
    rest = np.resize(values, (len(values) // (length - 1) + 1, length - 1))
    return np.insert(rest, 0, leader, axis=1).astype(np.float32)


def padded(x, multiples):
    return np.pad(x, [(0, -size % step) for size, step in zip(x.shape, multiples, strict=True)])


def assert_equals_gguf(x, name):
    kind, (rows, columns) = gguf.GGMLQuantizationType[name.upper()], x.shape
    with np.errstate(all="ignore"):
        stored = gguf.quantize(padded(x, (1, 32)), kind)
        values = gguf.dequantize(stored, kind)[:, :columns]
    blocks = stored.reshape(-1, gguf.GGML_QUANT_SIZES[kind][1])
    scales, codes = blocks[:, :2].copy().view(np.float16), blocks[:, 2:]
    codes = np.hstack([codes & 15, codes >> 4]) if name == "q4_0" else codes.view(np.int8)
    ours = quantize(x, name)
    assert same_floats(ours.scales, scales.astype(np.float32).reshape(rows, -1))
    # Where a scale has no inverse, gguf casts infinity to an integer, which processors do in
    # different ways. The values are zeros whatever the codes.
    sizes = abs(padded(x, (1, 32))).reshape(rows, -1, 32).max(axis=2).repeat(32, axis=1)
    is_defined = ((sizes == 0) | (sizes > 1e-36))[:, :columns]
    assert (ours.codes == codes.reshape(rows, -1)[:, :columns])[is_defined].all()
    assert same_floats(ours.values[is_defined], values[is_defined])
    np.testing.assert_array_equal(ours.values, values)


def assert_equals_bitsandbytes(x):
    packed, state = bitsandbytes.quantize_4bit(torch.from_numpy(x), quant_type="nf4")
    codes = torch.hstack([packed >> 4, packed & 15]).ravel()[: x.size]
    ours = quantize(x, "nf4")
    np.testing.assert_array_equal(ours.codes.ravel(), codes)
    assert same_floats(ours.scales, state.absmax.numpy())
    with torch.compiler.set_stance("force_eager"):
        values = bitsandbytes.dequantize_4bit(packed, state)
    assert same_floats(ours.values.ravel(), values.numpy().ravel())


def assert_equals_torchao(x):
    """With the least lower bound that keeps torchao's scales from being 0."""
    whole = torch.from_numpy(padded(x, [1] * (x.ndim - 2) + [128, 128]))
    tiles = PerBlock([1] * (x.ndim - 2) + [128, 128])
    theirs = Float8Tensor.from_hp(whole, granularity=tiles, hp_value_lb=448 * 2.0**-149)
    ours, kept = quantize(x, "fp8-block"), tuple(map(slice, x.shape))
    np.testing.assert_array_equal(ours.codes, theirs.qdata.view(torch.uint8)[kept])
    assert same_floats(ours.scales, theirs.scale.numpy())
    assert same_floats(ours.values, theirs.dequantize().numpy()[kept])


@pytest.mark.parametrize(("name", "largest"), [("q4_0", 8), ("q8_0", 127)])
def test_gguf_schemes_at_the_edges(name, largest):
    ties = around(np.arange(-largest, largest) + 0.5)
    zeros = np.array([[0.0] * 32, [-0.0] * 32, [0.0, -0.0] * 16, [-0.0, 0.0] * 16])
    equal_extremes = np.array([[1, -3, 3, 2] * 8, [1, 3, -3, 2] * 8])
    last_scales = around([largest * 65504, largest * 65520, largest * 2.0**-25, 1e38])
    blocks = [
        at_every_size(RNG.standard_t(3, (8, 32))),
        *(blocks_led_by(leader, ties, 32) for leader in (largest, -largest)),
        *(blocks_led_by(scale, scale * RNG.uniform(-1, 1, 30), 32) for scale in last_scales),
        zeros,
        equal_extremes,
        np.full((1, 32), LARGEST),
    ]
    assert_equals_gguf(np.vstack(blocks).astype(np.float32), name)


def test_nf4_at_the_edges():
    levels = bitsandbytes.get_4bit_type("nf4", device="cpu").numpy()
    assert levels.tolist() == list(NF4)
    ties = around((levels[1:] + levels[:-1]) / 2)
    blocks = [
        at_every_size(RNG.standard_t(3, (4, 64))),
        *(blocks_led_by(scale, scale * ties, 64) for scale in (1, 3, 0.7, 1e-3)),
        np.array([[0.0] * 64, [-0.0] * 64, [LARGEST, -LARGEST] * 32]),
    ]
    assert_equals_bitsandbytes(np.vstack(blocks).astype(np.float32))
    for scale in (0, 1e-40, *RNG.uniform(0, 9, 20)):  # in a short block, which is divided
        assert_equals_bitsandbytes(np.float32([scale, *(scale * ties)]))


def test_fp8_blocks_at_the_edges():
    grid = np.array(SCHEMES["fp8"].elements)
    ties = np.resize([448, *around((grid[1:] + grid[:-1]) / 2)], (128, 128))
    sizes = [0, 2.0**-157, 1e-45, 1e-43, 1e-40, 1e-3, 1, 3, 0.7, 1e30, float(LARGEST) / 448]
    assert_equals_torchao(np.hstack([ties * size for size in sizes]).astype(np.float32))


def test_fp8_blocks_are_torchaos_by_default_but_for_its_nan_from_zeros():
    x = RNG.standard_t(3, (256, 384)).astype(np.float32)
    x[:128, :128] = 0
    theirs = Float8Tensor.from_hp(torch.from_numpy(x), granularity=PerBlock([128, 128]))
    assert same_floats(quantize(x, "fp8-block").values, theirs.dequantize().nan_to_num().numpy())


@pytest.mark.parametrize(
    "shape", [(1, 1), (3, 33), (130, 70), (5, 258), (20_000, 3), (2, 129, 130)]
)
def test_ragged_shapes(shape):
    x = (RNG.standard_t(3, shape) * RNG.lognormal(0, 2, (*shape[:-1], 1))).astype(np.float32)
    assert_equals_bitsandbytes(x)
    assert_equals_torchao(x)
    for name in ("q4_0", "q8_0"):
        assert_equals_gguf(x.reshape(-1, shape[-1]), name)


@given(
    arrays.arrays(
        np.float32,
        st.tuples(st.integers(1, 3), st.integers(1, 70)),
        elements=st.floats(width=32, allow_nan=False, allow_infinity=False),
    )
)
def test_any_finite_values(x):
    assert_equals_gguf(x, "q4_0")
    assert_equals_gguf(x, "q8_0")
    assert_equals_bitsandbytes(x)
    assert_equals_torchao(x)


@pytest.mark.parametrize("name", NAMES)
def test_float64_is_rounded_to_float32_first_as_the_libraries_do(name):
    x = RNG.normal(size=(3, 200))
    ours = quantize(x, name)
    assert ours.values.dtype == np.float64
    assert ours == quantize(x.astype(np.float32), name)
    assert same_floats(quantize(x.T, name).values, quantize(x.T.copy(), name).values)
    assert quantize(-2.5, name).values == pytest.approx(-2.5, rel=1e-3)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("index", [0, 131 * 130 + 129, 2 * 131 * 130 - 1])
def test_a_nan_or_an_infinity_spoils_its_own_block_alone(name, bad, index):
    x = np.ones((2, 131, 130), np.float32)
    x.flat[index] = bad
    ours, (number, size) = quantize(x, name), SCHEMES[name].block_at(x.shape, index)
    assert np.flatnonzero(np.isnan(ours.scales)).tolist() == [number]
    assert np.isnan(ours.values.flat[index])
    assert np.count_nonzero(~np.isfinite(ours.values)) == size


def test_sizes_are_those_of_what_the_libraries_store():
    x = RNG.normal(size=(256, 384)).astype(np.float32)
    packed, state = bitsandbytes.quantize_4bit(torch.from_numpy(x), quant_type="nf4")
    tiled = Float8Tensor.from_hp(torch.from_numpy(x), granularity=PerBlock([128, 128]))
    stored = {
        "q4_0": gguf.quantize(x, gguf.GGMLQuantizationType.Q4_0).nbytes,
        "q8_0": gguf.quantize(x, gguf.GGMLQuantizationType.Q8_0).nbytes,
        "nf4": packed.nbytes + state.absmax.nbytes,
        "fp8-block": tiled.qdata.nbytes + tiled.scale.nbytes,
    }
    for name, size in stored.items():
        assert audit(x, name).bits_per_value == 8 * size / x.size


def test_a_scale_that_overflows_is_named_as_the_cause():
    x = np.float32([6e5, 1, *[0.5] * 62])
    found = audit(x, "q4_0")
    assert not found.fits
    assert found.finding.endswith(
        "32 values come back as infinity or NaN: 600000 needs a scale of 75000, "
        "and q4_0's fp16 scales end at 65504."
    )
    assert audit(x, "q8_0").fits
    assert "its block's 600000 needs" in follow_value(x, SCHEMES["q4_0"], 1).finding
    assert "overflows the scale" in plant_outlier(x / 10, SCHEMES["q4_0"], 0, 20).finding
    assert "1e39 overflows fp32, which nf4 works in" in audit([1e39, 1], "nf4").finding


def test_a_scale_that_vanishes_is_named_as_the_cause():
    followed = follow_value(np.float32([1e-7, 1e-8]), SCHEMES["q4_0"], 0)
    assert followed.finding.endswith("its block's scale is too small for fp16, and becomes 0.")
