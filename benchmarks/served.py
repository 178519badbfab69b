"""The formats that models are served in: each scheme against its library, and .gguf files"""

import tempfile
import tracemalloc
from pathlib import Path

import gguf
import numpy as np
import torch
from gguf_samples import WEIGHTS, written
from offline_bitsandbytes import bitsandbytes
from torchao.quantization import Float8Tensor, PerBlock

from benchmarks.measure import Row, against
from floatviz import quantize
from floatviz.inputs.checkpoint import open_checkpoint

LLAMA_3_WORDS = 128_256


def by_gguf(x, kind):
    return gguf.dequantize(gguf.quantize(x, kind), kind)


def by_bitsandbytes(x):
    return bitsandbytes.dequantize_4bit(
        *bitsandbytes.quantize_4bit(torch.from_numpy(x), quant_type="nf4")
    )


def by_torchao(x):
    return Float8Tensor.from_hp(torch.from_numpy(x), granularity=PerBlock([128, 128])).dequantize()


def schemes(x):
    peers = {
        "q4_0": {"gguf": lambda: by_gguf(x, gguf.GGMLQuantizationType.Q4_0)},
        "q8_0": {"gguf": lambda: by_gguf(x, gguf.GGMLQuantizationType.Q8_0)},
        "nf4": {"bitsandbytes": lambda: by_bitsandbytes(x)},
        "fp8-block": {"torchao": lambda: by_torchao(x)},
    }
    for name, peer in peers.items():
        work = f"{name} and back, {x.size:,} values"
        yield against(work, lambda name=name: quantize(x, name), peer, 2)


def header(folder):
    tensors = {f"blk.{number}.weight": WEIGHTS for number in range(291)}
    path = written(Path(folder, "model.gguf"), tensors, words=LLAMA_3_WORDS)
    work = f"Opening a .gguf file of {len(tensors)} tensors, with {LLAMA_3_WORDS:,} words"
    peer = {"gguf's own reader": lambda: gguf.GGUFReader(path)}
    yield against(work, lambda: open_checkpoint(path), peer, 20)
    tracemalloc.start()
    open_checkpoint(path)
    megabytes = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    yield Row("Its peak memory", f"{megabytes:.1f} MB", "5 MB", megabytes <= 5)


def run():
    for shape in ((128, 128), (2560, 4096)):
        yield from schemes(np.random.default_rng(0).standard_t(4, shape).astype(np.float32))
    with tempfile.TemporaryDirectory() as folder:
        yield from header(folder)
