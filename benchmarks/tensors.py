"""Tensors: casts, quantization and checkpoints"""

import tempfile
import time
import tracemalloc
from pathlib import Path

import gfloat
import gfloat.formats
import numpy as np
import torch
from safetensors.numpy import save_file
from torchao.prototype.mx_formats import mx_tensor

from benchmarks.measure import Row, against, answer_time, browsing, duration, race, within
from floatviz import audit, get_format, quantize
from floatviz.inputs.files import read_file
from floatviz.simulate.casts import profile
from floatviz.studies.tensor import saving, tradeoffs
from floatviz.studies.tensor.one_tensor import audit_tensor
from floatviz.ui.tensor import casts

MX = {
    "mxfp8": (torch.float8_e4m3fn, gfloat.formats.format_info_mxfp8_e4m3),
    "mxfp4": (torch.float4_e2m1fn_x2, gfloat.formats.format_info_mxfp4_e2m1),
}


def analyse(x):
    held = profile(x)
    for name in casts.DEFAULT_FORMATS:
        audit_tensor(x, get_format(name), held=held)
    for scheme in tradeoffs.COMPARED:
        audit_tensor(x, scheme, held=held)


def peak(work):
    tracemalloc.start()
    work()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most


def mx_against_references(x, name):
    element, info = MX[name]

    def torchao():
        scales, elements = mx_tensor.to_mx(torch.from_numpy(x), element, 32)
        return mx_tensor.to_dtype(elements, scales, element, 32, torch.float32)

    def by_blocks():
        blocks = x.reshape(-1, 32)
        return [gfloat.quantize_block(info, row, gfloat.compute_scale_amax) for row in blocks]

    peers = {"torchao": torchao} | ({"gfloat": by_blocks} if x.size < 10**4 else {})
    return against(f"{name} and back, {x.size:,} values", lambda: quantize(x, name), peers, 2)


def run():
    x = np.random.default_rng(0).standard_t(4, (2500, 4096)).astype(np.float32)
    work = f"10 million values in {len(casts.DEFAULT_FORMATS)} formats"
    work += f" and {len(tradeoffs.COMPARED)} schemes"
    yield within(work, race({"all": lambda: analyse(x)}, 3)["all"], 1)
    for shaped in (x, x.reshape(-1, 1)):
        times = 1 + peak(lambda shaped=shaped: analyse(shaped)) / x.nbytes
        work = f"Its peak memory, the tensor included, in rows of {shaped.shape[1]:,}"
        yield Row(work, f"{times:.2f}× the tensor", "4×", times <= 4)
    for name in MX:
        yield mx_against_references(x[:1, :1024], name)
        yield mx_against_references(x, name)
    text = saving.as_csv(x[:250])
    seconds = race({"csv": lambda: read_file("x.csv", text)}, 3)["csv"]
    yield Row(f"Reading a CSV of a million values ({len(text) / 1e6:.0f} MB)", duration(seconds))

    with tempfile.TemporaryDirectory() as folder:
        save_file({f"layer.{n}": x ** (n + 1) for n in range(8)}, Path(folder, "model.safetensors"))
        audit(folder, "fp16")  # what it imports on first use is not counted
        times = peak(lambda: audit(folder, "fp16")) / x.nbytes
        work = "Peak memory for a checkpoint of 8 such tensors"
        yield Row(work, f"{times:.2f}× the largest", "1.1×", times <= 1.1)
        yield from on_the_page(folder)


def on_the_page(checkpoint):
    with browsing("--model", checkpoint) as open_link:
        open_link("tensor?data=weights&view=quantize")
        page = open_link("tensor?data=gradients")
        changes = {
            "a new scale, on the example": ("data=gradients&scale={}", range(1, 8), 0.3),
            "a new tensor of 10 million values, cast": ("tensor=layer.{}", range(6), 1),
            "a new scale, on 10 million": ("tensor=layer.0&scale={}", range(10, 15), 0.3),
            "a new tensor of 10 million, quantized": ("view=quantize&tensor=layer.{}", range(6), 1),
            "a new group size, on 10 million": (
                "tensor=layer.0&view=quantize&scheme=uint8&per={}",
                ("tensor", "channel", 16, 32, 64, 128),
                0.3,
            ),
        }
        for work, (query, values, limit) in changes.items():
            links = [f"tensor?{query.format(value)}" for value in values]
            yield within(f"Page: {work}", answer_time(page, links), limit)
        started = time.perf_counter()
        open_link("tensor?view=all")
        yield Row("Page: opening the table of all 8", duration(time.perf_counter() - started))
