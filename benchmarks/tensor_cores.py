"""Tensor cores and the Compute type probe."""

import numpy as np
import torch
from mmasim.nv_ptx import sim

import floatviz as fv
from benchmarks.measure import Row, against, answer_time, browsing, duration, race, within
from floatviz.device.compute_type import probe_linear
from floatviz.device.hardware import devices
from floatviz.probe.report import probe
from floatviz.probe.simulated import simulated

INSTRUCTIONS = {
    ("v100", "fp16"): (sim.MMA("Volta", "m8n8k4.f32.f16.f16.f32"), torch.float16),
    ("a100", "bf16"): (sim.MMA("Ampere", "m16n8k16.f32.bf16.bf16.f32"), torch.bfloat16),
    ("h100", "fp16"): (sim.WGMMA("Hopper", "m64n8k16.f32.f16.f16"), torch.float16),
    ("h100", "e4m3fn"): (sim.WGMMA("Hopper", "m64n8k32.f32.e4m3.e4m3"), torch.float8_e4m3fn),
}


def layer(gpu, storage, shape):
    instruction, dtype = INSTRUCTIONS[gpu, storage]
    m, k, n = shape
    random = np.random.default_rng(0)
    x, w = (fv.round_array(random.normal(size=(rows, k)), storage) for rows in (m, n))
    a, b, c = torch.tensor(x).to(dtype), torch.tensor(w).to(dtype).T, torch.zeros(m, n)

    def ours():
        return fv.simulate_linear(x, w, None, storage, accumulator="fp32", output="fp32", gpu=gpu)

    assert (ours() == instruction(a, b, c).numpy()).all()
    work = f"{m}×{k}×{n} layer, {storage} on {gpu}"
    return against(work, ours, {"mmasim": lambda: instruction(a, b, c)}, 100 if m == 128 else 2)


def run():
    for gpu, storage in INSTRUCTIONS:
        yield layer(gpu, storage, (128, 128, 128))
    for shape in [(2, 16, 2), (1, 4096, 1024), (300, 512, 200)]:
        yield layer("h100", "fp16", shape)

    kind = devices()[0].kind
    for format, shape in [(format, (32, 32, 32)) for format in ("fp16", "bf16", "fp32")] + [
        ("bf16", (1, 1024, 256)),
        ("fp16", (64, 1024, 256)),
    ]:
        seconds = race({"": lambda f=format, s=shape: probe_linear(kind, f, s)}, rounds=3)[""]
        yield within(f"Full probe of the {kind}, {format}, {'×'.join(map(str, shape))}", seconds, 1)
    h100 = simulated(fv.get_format("fp16"), gpu="h100")
    yield within("Full probe of a simulated h100", race({"": lambda: probe(h100, "fp16")})[""], 1)

    with browsing() as open_link:
        page = open_link("compute-type")
        links = [f"compute-type?k={k}&format={'bf16' if k % 2 else 'fp16'}" for k in range(24, 32)]
        yield within("Compute type page, a new shape on the device", answer_time(page, links), 1)
        yield Row("The same, once cached", duration(answer_time(page, links)))
        page = open_link("linear?first=gpus")
        links = [f"linear?first=gpus&seed={seed}" for seed in range(1, 8)]
        yield Row("Linear page, a new layer on five GPUs", duration(answer_time(page, links)))
