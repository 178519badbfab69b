from operator import attrgetter

import numpy as np
import pytest
import torch

import floatviz as fv
from floatviz.device import compute_type, hardware
from floatviz.probe.comparison import compare
from floatviz.probe.order import leaves
from floatviz.simulate.layers import Recipe

CPU = hardware.devices()[-1]
MATRIX_UNITS = {
    "fp16": ("amx_fp16", "fp16_arith"),
    "bf16": ("amx_bf16", "bf16"),
    "fp32": (),
}


def flag_values():
    return [attrgetter(flag.path)(torch.backends) for flag in compute_type._FLAGS]


@pytest.fixture
def cuda_on_the_cpu(monkeypatch):
    """A stand-in for an a100: torch's real CUDA flags, with the tensors left on the CPU."""
    formats = ("fp32", "tf32", "fp16", "bf16")
    gpu = CPU._replace(kind="cuda", formats=formats, capability=(8, 0), fp32_output_from=formats)
    for module in (hardware, compute_type):
        monkeypatch.setattr(module, "devices", lambda: [gpu])
    monkeypatch.setattr(
        compute_type, "to_device", lambda values, dtype, _: torch.tensor(values).to(dtype)
    )
    monkeypatch.setattr(compute_type, "LONG_LAYER", compute_type.Shape(32, 32, 32))
    return gpu


@pytest.mark.parametrize("shape", [(32, 32, 32), (3, 70, 5)])
@pytest.mark.parametrize("format", ["fp16", "bf16", "fp32"])
def test_the_cpus_tree_predicts_its_sums_of_other_numbers(format, shape):
    abilities = torch.cpu.get_capabilities()
    if wide_units := [name for name in MATRIX_UNITS[format] if abilities.get(name)]:
        pytest.skip(f"{wide_units[0]} does not add in fp32, two operands at a time")
    report = compute_type.probe_linear("cpu", format, shape)
    assert (report.output.name, report.like, report.block) == (format, "fp32", 1)

    def total(node):
        return products[node] if isinstance(node, int) else total(node[0]) + total(node[1])

    random, (m, k, n) = np.random.default_rng(2), shape
    places = sorted(leaves(report.tree))
    for _ in range(20):
        # Powers of two that cancel in pairs, so that only the order's rounding errors are left.
        half = np.ldexp(np.float32(1), random.integers(-7, 8, (2, len(places) // 2)) * 2)
        x, w = torch.zeros(m, k), torch.zeros(n, k)
        factors = np.c_[half, half * [[1], [-1]]][:, random.permutation(len(places))]
        x[0, places], w[0, places] = torch.tensor(factors).float()
        products = (x[0] * w[0]).numpy()
        dtype = hardware.DTYPES[format]
        theirs = torch.nn.functional.linear(x.to(dtype), w.to(dtype))[0, 0]
        assert theirs == torch.tensor(total(report.tree)).to(dtype)


def test_comparison():
    found = compare(np.array([[3.0, 4.0]]), np.array([[3.0, 4.5]]), np.array([[3.0, 4.0]]))
    assert found == (1, 2, (0, 0.1), (4, 4.5))


def test_a_separate_bias_is_rounded_twice():
    found = compute_type.fused_bias("cpu", "bf16")
    assert found.differing > 0 and 2**-11 < found.errors[0] < found.errors[1] < 2**-8


def test_a_batch_that_changes_the_answer_is_seen(monkeypatch):
    monkeypatch.setattr(compute_type, "LAYER", compute_type.Shape(64, 8, 4))
    monkeypatch.setattr(compute_type.functional, "linear", lambda x, w: x[:, :4] + (len(x) == 16))
    found = compute_type.batches("cpu", "fp32")
    assert {size: one.differing for size, one in found.items()} == {2: 0, 4: 0, 16: 256, 64: 0}


def test_autocast_narrows_linear_but_not_the_loss_and_is_left_off():
    steps = {name: format.name for name, format in compute_type.autocast("cpu", "bf16")}
    assert [steps[name] for name in ("Linear", "Residual", "MSELoss")] == ["bf16", "fp32", "fp32"]
    assert not torch.is_autocast_enabled("cpu")


def test_each_cuda_flag_is_on_for_its_own_trial_only(cuda_on_the_cpu, monkeypatch):
    matmul = torch.backends.cuda.matmul

    def obedient(x, w, bias=None):
        storage = "tf32" if matmul.fp32_precision == "tf32" else x.dtype
        narrow = matmul.allow_fp16_accumulation and x.dtype is torch.float16
        if storage is torch.float32:
            return fv.simulate_linear(x, w, bias, "fp32").float()
        result = fv.simulate_linear(
            x,
            w,
            bias,
            storage,
            accumulator="fp16" if narrow else "fp32",
            output=x.dtype,
            gpu="a100",
        )
        return result.to(x.dtype)

    monkeypatch.setattr(compute_type.functional, "linear", obedient)
    before = flag_values()
    tf32, *reductions, accumulation = compute_type.flags(cuda_on_the_cpu)
    assert flag_values() == before
    assert [report.input_bits for report in tf32.reports] == [24, 11]
    assert [report.bits.value for report in accumulation.reports] == [24, 11]
    assert [trial.comparison.differing for trial in reductions] == [0, 0]
    assert compute_type.probe_linear("cuda", "tf32", (8, 16, 8)).like == "a100/ada"
    older = cuda_on_the_cpu._replace(formats=("fp32", "fp16"))
    assert len(compute_type.flags(older)) == 2


@pytest.mark.parametrize("failing_call", range(8))
def test_flags_are_restored_when_a_run_fails(cuda_on_the_cpu, monkeypatch, failing_call):
    calls = iter(range(8))

    def probe(*_, shape):
        if next(calls) == failing_call:
            raise RuntimeError("out of memory")

    monkeypatch.setattr(compute_type, "probe", probe)
    before = flag_values()
    with pytest.raises(RuntimeError):
        compute_type.flags(cuda_on_the_cpu)
    assert flag_values() == before


def test_the_call_for_fp32_output_is_one_that_torch_accepts(cuda_on_the_cpu, monkeypatch):
    # The meta device checks arguments and gives dtypes, but computes nothing.
    monkeypatch.setattr(
        compute_type,
        "to_device",
        lambda values, dtype, _: torch.empty(values.shape, dtype=dtype, device="meta"),
    )
    dtypes = []
    monkeypatch.setattr(
        compute_type, "to_numpy", lambda sums: dtypes.append(sums.dtype) or np.zeros(sums.shape)
    )
    for storage in ("fp16", "bf16", "tf32", "e5m2"):
        result = compute_type.sums_in_fp32(Recipe(2, 8, 3, True, "normal", 1, 0), storage, "cuda")
        assert result.shape == (2, 3)
    assert dtypes == [torch.float32] * 4
