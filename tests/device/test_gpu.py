"""The device code on a real GPU, through the real queue. Run it with `make test-gpu`."""

import os
import shutil
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import sample_jobs
import torch
from small_models import (
    LanguageModel,
    between_linears,
    distance,
    encoder,
    normal,
    seeded,
    tokens,
    transformer,
)

import floatviz as fv
from floatviz.device import remote
from floatviz.device.speed_records import OPERATIONS, Setup
from floatviz.device.speed_series import Series
from floatviz.probe.bench import Shape
from floatviz.server import training_jobs
from floatviz.server.jobs import Job
from floatviz.server.queue import Queue
from floatviz.server.worker import DeviceError
from floatviz.simulate.gpus import GPUS
from floatviz.simulate.layers import Recipe
from floatviz.simulate.training.idioms import idiom_of
from floatviz.simulate.training.recipes import RECIPES
from floatviz.studies.speed.race import Race

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def run():
    queue = Queue()
    yield lambda job: queue.submit(job.under(()), "tests").result.result(300)
    queue.stop()


@pytest.fixture(scope="module")
def gpu(run):
    best = run(Job.of(remote.hardware.devices))[0]
    assert best.kind != "cpu", best.stands_in_for or "torch finds no GPU"
    return best


@pytest.fixture
def cuda(gpu):
    if gpu.kind != "cuda":
        pytest.skip("this needs CUDA")


@pytest.fixture
def model(gpu):
    """The simulated GPU of this very compute capability."""
    for each in GPUS.values():
        if each.capability == gpu.capability:
            return each
    pytest.skip(f"there is no model of {gpu.name}")


def test_the_worker_is_kept_after_it_has_used_the_gpu(run, gpu):
    before = run(Job.of(os.getpid))
    for _ in range(3):
        run(Job.of(remote.compute_type.batches, gpu.kind, "fp16"))
    assert run(Job.of(os.getpid)) == before


def test_running_out_of_memory_keeps_the_worker_and_a_fatal_error_replaces_it(run, cuda):
    before = run(Job.of(os.getpid))
    with pytest.raises(DeviceError, match="out of memory"):
        run(Job.of(torch.empty, 2**42, device="cuda"))
    assert run(Job.of(os.getpid)) == before
    with pytest.raises(DeviceError, match="assert"):
        run(Job.of(sample_jobs.index_past_the_end))
    assert run(Job.of(os.getpid)) != before
    assert run(Job.of(remote.compute_type.fused_bias, "cuda", "fp16")).total


def test_a_layers_error_is_that_of_its_format(run, gpu):
    recipe = Recipe(32, 256, 32, True, "normal", 1, 0)
    for found in run(Job.of(remote.linear.run, recipe, gpu.formats, gpu.kind)):
        epsilon = float(found.format.epsilon)
        assert epsilon / 20 < found.split.total < 8 * epsilon and found.seconds > 0


def test_the_probe_names_this_gpus_tensor_cores(run, model):
    for format in model.cores.keys() & {"fp16", "bf16", "tf32"}:
        report = run(Job.of(remote.compute_type.probe_linear, "cuda", format, Shape(32, 32, 32)))
        assert model.name in report.gpus, report.finding


@pytest.mark.parametrize("format", ["fp16", "bf16", "tf32"])
def test_the_model_predicts_every_bit_of_a_product(run, model, format):
    if format not in model.cores:
        pytest.skip(f"{model.name} has no {format}")
    recipe = Recipe(64, 64, 64, False, "normal", 1, 0)
    measured = run(Job.of(remote.compute_type.sums_in_fp32, recipe, format, "cuda"))
    x, w, _ = recipe.layers()[1]
    predicted = fv.simulate_linear(
        x, w, storage=format, accumulator="fp32", output="fp32", gpu=model.name
    )
    assert np.array_equal(predicted, measured)


def test_autocast_and_the_flags(run, gpu):
    steps = dict(run(Job.of(remote.compute_type.autocast, gpu.kind, "fp16")))
    assert (steps["Linear"].name, steps["MSELoss"].name) == ("fp16", "fp32")
    trials = {trial.title: trial for trial in run(Job.of(remote.compute_type.flags, gpu))}
    if "tf32" in gpu.formats:
        assert [report.input_bits for report in trials["tf32"].reports] == [24, 11]


def test_speed_times_every_operation(run, gpu):
    begun = [Series.begin(Setup(gpu.kind, gpu.formats), name) for name in OPERATIONS]
    race = Race(gpu, [run(Job.in_slices(remote.speed.finish, series)) for series in begun])
    assert race.is_finished and all(series.timings for series in race.all)
    assert race.now[0].timings[256]["fp32"].error < 1e-5 < race.now[0].timings[256]["fp16"].error


def test_a_tensor_comes_back_on_its_own_device(gpu):
    weight = torch.randn(100, device=gpu.kind)
    assert torch.equal(fv.round_array(weight, "bf16"), weight.bfloat16().float())
    assert fv.quantize(weight, "int8").values.device == weight.device


@pytest.mark.parametrize("name", [name for name in RECIPES if idiom_of(RECIPES[name])])
def test_training_follows_the_simulated_curve(run, gpu, name):
    simulated, idiom = fv.train(name, steps=500), idiom_of(RECIPES[name])
    if idiom.format not in gpu.formats:
        pytest.skip(f"{gpu.name} has no {idiom.format}")
    measured = run(training_jobs.in_torch(simulated.setup, idiom, gpu.kind))
    np.testing.assert_allclose(measured, [frame.loss for frame in simulated.frames], rtol=0.2)


def compiled_and_run(source, folder, *flags, given=b""):
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not on PATH")
    subprocess.run(["nvcc", "-arch=native", *flags, source, "-o", folder / "program"], check=True)
    return subprocess.check_output(folder / "program", input=given)


@pytest.mark.parametrize(("format", "in_ptx"), [("e4m3fn", "e4m3"), ("e5m2", "e5m2")])
def test_the_rule_for_fp8_into_fp16_is_that_of_mma_sync(model, tmp_path, format, in_ptx):
    if format not in model.cores:
        pytest.skip(f"{model.name} has no fp8")
    random, dtype = np.random.default_rng(0), getattr(ml_dtypes, f"float8_{format}")

    def drawn(dtype, *shape):
        return np.ldexp(random.normal(size=shape), random.integers(-8, 5, shape)).astype(dtype)

    tiles = [(drawn(dtype, 16, 32), drawn(dtype, 8, 32), drawn(np.float16, 8)) for _ in range(200)]
    given = b"".join(part.tobytes() for tile in tiles for part in tile)
    source = Path(__file__).with_name("fp8_into_half.cu")
    measured = compiled_and_run(source, tmp_path, f"-DFORMAT={in_ptx}", given=given)
    arithmetic = {"storage": format, "accumulator": "fp16", "output": "fp16", "gpu": model.name}
    predicted = [fv.simulate_linear(*tile, **arithmetic) for tile in tiles]
    assert np.array_equal(np.ravel(predicted), np.frombuffer(measured, np.float16))


@pytest.mark.parametrize("autocast", [False, True])
def test_a_diagnosis_runs_on_the_models_device_and_its_fix_works_there(gpu, autocast):
    model, x = seeded(encoder, 1, 6000, 6000).to(gpu.kind), normal(8, 16).to(gpu.kind)
    report = fv.diagnose(model, x, "fp16", autocast=autocast)
    assert (report.cause.module, report.cause.kind) == ("blocks.1.wo", "overflow")
    assert not report.simulated
    with torch.autocast(gpu.kind, torch.float16, enabled=autocast):
        fixed = report.fix.apply(model)(x if autocast else x.half())
    assert distance(fixed.cpu(), model(x).cpu()) == pytest.approx(report.fix.error, rel=0.1)


@pytest.mark.parametrize(
    "make",
    [transformer, lambda: torch.nn.LSTM(16, 8), lambda: between_linears(torch.nn.Dropout())],
    ids=["fused attention", "LSTM", "dropout"],
)
def test_a_gpus_fused_kernels_raise_no_false_alarm(gpu, make):
    model, x = seeded(make).to(gpu.kind), normal(2, 32, 16).to(gpu.kind)
    draws = torch.get_device_module(gpu.kind).get_rng_state()
    report = fv.diagnose(model, x, "fp16")
    assert report.verdict == "fine" and any(step.own_error for step in report.operations)
    assert torch.equal(torch.get_device_module(gpu.kind).get_rng_state(), draws)


def test_schemes_and_batches_are_compared_on_a_gpu(gpu):
    model, ids = seeded(LanguageModel), tokens(4, 9)
    [on_cpu] = fv.compare(model, ids, "int8 per channel")
    model, ids = model.to(gpu.kind), ids.to(gpu.kind)
    [on_gpu] = fv.compare(model, ids, "int8 per channel")
    assert (on_gpu.error, on_gpu.kl) == pytest.approx((on_cpu.error, on_cpu.kl), rel=0.05)
    with torch.no_grad():
        changed = (model(ids[:1]) != model(ids)[:1]).sum()
    assert fv.compare_batch(model, ids).changed == changed
