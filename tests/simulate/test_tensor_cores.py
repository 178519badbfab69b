import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmasim.nv_ptx import sim
from references import mpfr_round, same_floats, shared_data

import floatviz as fv
from floatviz.simulate.gpus import GPUS, Core, Gpu
from floatviz.simulate.tensor_cores import block_at, sums_on

CORES = [(gpu.name, storage) for gpu in GPUS.values() for storage in gpu.cores]
FP8 = ("e4m3fn", "e5m2")
RULES = [(*core, "fp32") for core in CORES]
RULES += [(gpu, storage, "fp16") for gpu, storage in CORES if storage in ("fp16", *FP8)]
# Each format's name in PTX, its torch dtype, and the K of an instruction.
PTX = {
    "fp32": ("f32", torch.float32, None),
    "fp16": ("f16", torch.float16, 16),
    "bf16": ("bf16", torch.bfloat16, 16),
    "tf32": ("tf32", torch.float32, 8),
    "e4m3fn": ("e4m3", torch.float8_e4m3fn, 32),
    "e5m2": ("e5m2", torch.float8_e5m2, 32),
}


@pytest.fixture(autouse=True, scope="module")
def one_torch_thread():
    """mmasim's thousands of tiny operations spend their time waking other threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def mmasim_linear(x, w, bias, gpu, storage, accumulator):
    if storage in FP8 and (gpu == "b200" or (gpu, accumulator) == ("h100", "fp16")):
        # mmasim lacks these instructions, but has their parts.
        dtype = np.float16 if accumulator == "fp16" else np.float32
        order = sorted(range(32), key=lambda k: k % 4 >= 2)
        total = np.tile(bias.astype(dtype), (len(x), 1))
        for first in range(0, x.shape[1], 32):
            k = first + np.array(order)
            part = mmasim_linear(x[:, k], w[:, k], np.zeros(len(w)), gpu, "fp16", accumulator)
            with np.errstate(all="ignore"):
                total += part.astype(dtype)
        return total
    (a, dtype, k), (d, sum_dtype, _) = PTX[storage], PTX[accumulator]
    instruction = {
        "v100": lambda: sim.MMA("Volta", f"m8n8k4.{d}.{a}.{a}.{d}"),
        "a100": lambda: sim.MMA("Ampere", f"m16n8k{k}.{d}.{a}.{a}.{d}"),
        "ada": lambda: sim.MMA("Ada Lovelace", f"m16n8k{k}.{d}.{a}.{a}.{d}"),
        "h100": lambda: sim.WGMMA("Hopper", f"m64n8k{k}.{d}.{a}.{a}"),
        "b200": lambda: sim.MMA("Blackwell", f"m16n8k{k}.{d}.{a}.{a}.{d}"),
    }[gpu]()
    start = torch.tensor(bias).to(sum_dtype).expand(len(x), -1)
    return (
        instruction(torch.tensor(x).to(dtype), torch.tensor(w).to(dtype).T, start).double().numpy()
    )


@pytest.mark.parametrize(("gpu", "storage", "accumulator"), RULES)
def test_every_recording_of_a_real_gpu(gpu, storage, accumulator):
    folder = "fp8-half-sums" if storage in FP8 and accumulator == "fp16" else "tensor-cores"
    recorded = np.load(shared_data(folder) / f"{gpu}.npz")
    a, b, c = (np.split(recorded[f"{storage}_{part}"], 100) for part in "abc")
    formats = {"storage": storage, "accumulator": accumulator, "output": accumulator}
    ours = [
        fv.simulate_linear(*layer, **formats, gpu=gpu).diagonal()
        for layer in zip(a, b, c, strict=True)
    ]
    theirs = recorded[f"{storage}_d16" if accumulator == "fp16" else f"{storage}_d"]
    assert same_floats(np.concatenate(ours), theirs)


def test_no_recording_is_left_out():
    recorded = {
        (path.stem, name.split("_")[0], "fp16" if name.endswith("_d16") else "fp32")
        for folder in ("tensor-cores", "fp8-half-sums")
        for path in shared_data(folder).glob("*.npz")
        for name in np.load(path)
        if name.endswith(("_d", "_d16"))
    }
    assert recorded == set(RULES)


@pytest.mark.parametrize(("gpu", "storage", "accumulator"), RULES)
def test_against_mmasim_from_underflow_to_overflow(gpu, storage, accumulator):
    random = np.random.default_rng(1)
    top, low = fv.get_format(storage).max_exponent, fv.get_format(storage).min_exponent
    seen = []
    for centre, spread, k in [
        (0, 2, 512),
        (0, top // 2, 64),
        (top // 2 - 1, 2, 64),
        (low // 2 - 6, 4, 32),
        (low // 2 - 10, 3, 32),
        (low, 4, 64),
    ]:
        x, w = (
            np.ldexp(
                random.normal(size=(rows, k)), centre + random.integers(-spread, spread, (rows, k))
            )
            for rows in (24, 19)
        )
        x[0, 1], x[1, 5], x[2], x[3, ::2], x[4, :2], w[0] = np.inf, np.nan, -0.0, 0, np.inf, 0
        x[5] = np.ldexp(random.normal(size=k), low - 2)
        bias = np.where(np.arange(19) % 2, w[:, 0] * w[:, 1], -0.0)
        bias[3] = -np.inf
        x, w = fv.round_array(x, storage), fv.round_array(w, storage)
        bias = fv.round_array(bias, accumulator)
        ours = fv.simulate_linear(
            x, w, bias, storage, accumulator=accumulator, output=accumulator, gpu=gpu
        )
        assert same_floats(ours, mmasim_linear(x, w, bias, gpu, storage, accumulator))
        seen += ours.ravel().tolist()
    assert np.isnan(seen).any() and np.isinf(seen).any() and np.isfinite(seen).mean() > 0.5


@pytest.mark.parametrize("block", [1, 2, 3, 5, 6, 7])
def test_a_block_of_any_size_adds_as_a_block_of_eight_filled_with_zeros(block):
    half, single = fv.get_format("fp16"), fv.get_format("fp32")
    sides = fv.round_array(np.random.default_rng(block).normal(size=(2, 9, 6, block)) ** 3, half)
    filled = np.pad(sides, [(0, 0), (0, 0), (0, 0), (0, 8 - block)]).reshape(2, 9, -1)
    made_up = Gpu("made up", {"fp16": Core(block, 24)}, (0, 0))
    ours = sums_on(made_up, *sides.reshape(2, 9, -1), np.zeros(9), half, single)
    assert same_floats(ours, mmasim_linear(*filled, np.zeros(9), "a100", "fp16", "fp32"))


@given(st.sampled_from(RULES), st.integers(1, 70), st.integers(0, 2**32))
def test_a_short_last_block_is_padded_with_zeros(rule, k, seed):
    x, w = np.random.default_rng(seed).normal(size=(2, 3, k))
    padded = (np.pad(side, ((0, 0), (0, -k % 32))) for side in (x, w))
    rest = dict(zip(("gpu", "storage", "accumulator"), rule, strict=True), bias=[1, 2, 3])
    short = fv.simulate_linear(x, w, **rest, output="fp32")
    assert same_floats(short, fv.simulate_linear(*padded, **rest, output="fp32"))


@given(st.sampled_from(CORES), st.integers(1, 32), st.integers(0, 2**32))
def test_the_blocks_that_are_drawn_add_up_to_the_result(core, k, seed):
    gpu, storage = core
    x, w = fv.round_array(
        np.random.default_rng(seed).normal(size=(2, k)) ** 3, storage, saturate=True
    )
    core = GPUS[gpu].cores[storage]
    indices = range(len(core.order(k)) // core.block)
    blocks = [block_at(GPUS[gpu], x, w, fv.get_format(storage), index) for index in indices]
    assert sorted(place for block in blocks for place in block.places) == list(range(k))
    result = "e8m13" if storage in FP8 and gpu != "b200" else "fp32"
    for block in blocks:
        assert block.result == mpfr_round(float(block.kept.sum()), result, "toward-zero")
    assert [blocks[-1].result] == fv.simulate_linear(
        x, [w], None, storage, accumulator="fp32", output="fp32", gpu=gpu
    )


def test_b200_takes_fp8_products_two_at_a_time():
    """Product 2 is in the second block, so it is added only after 0 and 4 have cancelled."""
    x, w = [[4096, 0, 2**-4, 0, -4096]], [[4096, 0, 2**-4, 0, 4096]]
    assert fv.simulate_linear(x, w, storage="e5m2", output="fp32", gpu="b200").item() == 2**-8
    assert fv.simulate_linear(x, w, storage="fp16", output="fp32", gpu="b200").item() == 0


def test_shapes_and_spellings():
    assert fv.simulate_linear(np.ones((2, 3, 4)), np.ones((5, 4)), gpu=" H100").shape == (2, 3, 5)
    assert fv.simulate_linear(np.ones((2, 0)), np.ones((1, 0)), [3], gpu="ada").tolist() == [
        [3],
        [3],
    ]
    assert fv.simulate_linear(np.ones((0, 4)), np.ones((2, 4)), gpu="ada").shape == (0, 2)


@pytest.mark.parametrize(
    ("gpu", "storage", "accumulator", "message"),
    [
        ("tpu", "bf16", "fp32", "not a simulated GPU"),
        ("v100", "bf16", "fp32", "take fp16, not bf16"),
        ("a100", "fp32", "fp32", "tf32, not fp32"),
        ("h100", "bf16", "fp16", "in fp32, not fp16"),
        ("h100", "fp16", "bf16", "in fp32 or fp16, not bf16"),
        ("b200", "e5m2", "bf16", "in fp32 or fp16, not bf16"),
        ("h100", fv.Format("fp16", 8, 7, 127), "fp32", "not fp16"),
    ],
)
def test_what_a_gpu_lacks_is_named(gpu, storage, accumulator, message):
    with pytest.raises(fv.InputError, match=message):
        fv.simulate_linear([1], [[1]], None, storage, accumulator=accumulator, gpu=gpu)
