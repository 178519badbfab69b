"""NVIDIA's tensor cores as data. floatviz.simulate.tensor_cores says what the numbers mean.

Blocks and kept bits are from Khattak and Mikaitis, "Accurate Models of NVIDIA Tensor Cores"
(arXiv:2512.07004); the lowest exponents are those of the mmasim package. docs/tensor-cores.md
names the instruction that each Core models.
"""

import math
from dataclasses import dataclass

import numpy as np

from floatviz.exact.errors import InputError, as_text, quoted
from floatviz.exact.formats import FORMATS, FP16, FP32, Format
from floatviz.exact.words import listed
from floatviz.simulate.arrays import Integers

_FP8 = ("e4m3fn", "e5m2")


@dataclass(frozen=True)
class Core:
    """How one GPU adds the products of one format."""

    block: int  # products added at once
    kept_bits: int  # of each term, below the leading bit of the largest
    # fp8 is widened to fp16. Two blocks are then summed from zero, and added to nearest even.
    widens: bool = False

    def order(self, count: int) -> Integers:
        """The places along K of `count` products, block after block. Any beyond them are zeros."""
        if not self.widens:
            return np.arange(math.ceil(count / self.block) * self.block)
        # Four fp8 values share a register: the first block takes two, and the second the others.
        places = np.arange(math.ceil(count / (2 * self.block)) * 2 * self.block)
        return places.reshape(-1, self.block // 2, 2, 2).transpose(0, 2, 1, 3).ravel()


@dataclass(frozen=True, eq=False)
class Gpu:
    name: str
    cores: dict[str, Core]  # by the name of the inputs' format
    capability: tuple[int, int]  # CUDA's compute capability
    fp8_into_fp16: Core | None = None  # if an fp16 accumulator has a rule of its own

    def lowest_exponent(self, accumulator: Format) -> int:
        """Terms are aligned to no lower exponent, however small they all are."""
        return (4 if accumulator == FP16 else -108) - self.cores["fp16"].kept_bits

    def core(self, storage: Format, accumulator: Format = FP32) -> Core:
        if storage.name not in self.cores or storage != FORMATS[storage.name]:
            raise InputError(
                f"The tensor cores of {self.name} take {', '.join(self.cores)}, not {storage}."
            )
        accumulators = [FP32, FP16] if FP16.holds(storage) else [FP32]
        if accumulator not in accumulators:
            raise InputError(
                f"The tensor cores of {self.name} add {storage} products in "
                f"{listed(accumulators, 'or')}, not {accumulator}."
            )
        if storage.name in _FP8 and accumulator == FP16 and self.fp8_into_fp16:
            return self.fp8_into_fp16
        return self.cores[storage.name]


def _cores(half: Core, tf32: Core, fp8: Core | None = None) -> dict[str, Core]:
    cores = {"fp16": half, "bf16": half, "tf32": tf32}
    return cores | dict.fromkeys(_FP8, fp8) if fp8 else cores


_WIDENED = Core(16, 25, widens=True)

GPUS = {
    gpu.name: gpu
    for gpu in (
        Gpu("v100", {"fp16": Core(4, 23)}, (7, 0)),
        Gpu("a100", _cores(Core(8, 24), Core(4, 24)), (8, 0)),
        Gpu("ada", _cores(Core(8, 24), Core(4, 24), Core(16, 13)), (8, 9)),
        Gpu("h100", _cores(Core(16, 25), Core(8, 25), Core(32, 13)), (9, 0), _WIDENED),
        Gpu("b200", _cores(Core(16, 25), Core(8, 25), _WIDENED), (10, 0)),
    )
}


def get_gpu(name: object) -> Gpu:
    if gpu := GPUS.get(as_text(name).strip().lower()):
        return gpu
    raise InputError(f"{quoted(name)} is not a simulated GPU. Use one of {', '.join(GPUS)}.")


def nearest_model(capability: tuple[int, int] | None) -> str | None:
    """The newest GPU here that is no newer than a real one of this compute capability."""
    older = [gpu.name for gpu in GPUS.values() if capability and gpu.capability <= capability]
    return older[-1] if older else None
