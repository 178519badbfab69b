"""A layer on simulated GPUs and a plain fp32 loop, and one block of a tensor core's sum."""

import math

import numpy as np

from floatviz.device.records import Device
from floatviz.exact.formats import FP32, Format
from floatviz.exact.printing import about, brief, percent, power
from floatviz.exact.results import Result, worked_once
from floatviz.simulate.arrays import Floats
from floatviz.simulate.gpus import GPUS, nearest_model
from floatviz.simulate.layer_error import in_float64, relative_error, same, stored
from floatviz.simulate.layers import Layer, Recipe
from floatviz.simulate.linear import simulate_linear
from floatviz.simulate.tensor_cores import Block, block_at

LOOP = "fp32 loop"
_BLOCKS_TRIED = 8  # from the end, where the sum is usually largest, to find one worth drawing


class GpuComparison(Result, eq=False):
    """The fp32 outputs of a layer without its bias, from operands in `storage`."""

    storage: Format
    exact: Floats
    outputs: dict[str, Floats]  # of the loop, then of each GPU that has the format

    @property
    def gpus(self) -> list[str]:
        return [name for name in self.outputs if name != LOOP]

    @worked_once
    def errors(self) -> dict[str, float]:
        return {name: relative_error(output, self.exact) for name, output in self.outputs.items()}

    @property
    def most_disputed_cell(self) -> tuple[int, int]:
        with np.errstate(all="ignore"):
            spread = np.ptp([self.outputs[name] for name in self.gpus], axis=0)
        return divmod(int(np.nan_to_num(spread, posinf=0).argmax()), spread.shape[1])

    @property
    def finding(self) -> str:
        first, *others = (self.outputs[name] for name in self.gpus)
        outcome = "agree on every fp32 output"
        if differing := np.mean(~np.all([same(first, other) for other in others], axis=0)):
            outcome = f"disagree on {percent(float(differing))} of the fp32 outputs"
        sentence = f"Given the same {self.storage} layer, the GPUs {outcome}"
        worst = max(self.gpus, key=lambda name: np.nan_to_num(self.errors[name]))
        if 0 < self.errors[worst] < math.inf:
            sentence += (
                f". The {worst}'s sums are off by {about(self.errors[worst], 2)} of a typical "
                f"output, and those of a plain fp32 loop by {about(self.errors[LOOP], 2)}"
            )
        if broken := np.count_nonzero(~np.isfinite(self.exact)):
            sentence += (
                f". But {broken:,} of {self.exact.size:,} outputs are inf or NaN however they are "
                f"added, since an input or a weight is inf or NaN in {self.storage}"
            )
        return f"{sentence}."

    def prediction(self, device: Device, measured: Floats) -> str | None:
        """How well its model foretold what a real GPU returned, if it has one for this format."""
        model = nearest_model(device.capability)
        if model not in self.gpus or self.storage.name not in device.formats:
            return None
        ours, plain = (agreement(self.outputs[name], measured) for name in (model, LOOP))
        return (
            f"The {model} model predicted {ours} of this GPU's fp32 outputs exactly, "
            f"and a plain fp32 loop {plain}."
        )


class BlockLoss(Result, eq=False):
    """What one step of a tensor core cuts from its terms."""

    block: Block
    where: str

    @property
    def lost(self) -> float | None:
        """How much falls off, in all. None if a term is inf or NaN."""
        terms = self.block.terms
        return float(abs(terms - self.block.kept).sum()) if np.isfinite(terms).all() else None

    @property
    def finding(self) -> str:
        block = self.block
        if self.lost is None:
            return f"In {self.where}, a term is inf or NaN, so the sum is {brief(block.result)}."
        losers = "no term loses a bit"
        if cut := np.count_nonzero(block.kept != block.terms):
            losers = f"{cut} of the {len(block.terms)} terms {'loses' if cut == 1 else 'lose'} bits"
        top, last = exponent_of(block.power), exponent_of(block.last_kept)
        sentence = (
            f"In {self.where}, only the {top - last + 1} bits from {power(top)} down are kept, "
        )
        sentence += f"so {losers}" if cut else f"but {losers}"
        if whole := np.count_nonzero((block.kept == 0) & (block.terms != 0)):
            sentence += f", and {whole} of those {'is' if whole == 1 else 'are'} lost whole"
        return f"{sentence}."


def compare_gpus(recipe: Recipe, storage: Format) -> GpuComparison:
    _, layer = recipe.layers()
    layer = stored(layer._replace(bias=None), storage)
    machines = {LOOP: None} | {name: name for name in GPUS if storage.name in GPUS[name].cores}
    outputs = {
        name: simulate_linear(
            layer.x, layer.w, storage=storage, accumulator=FP32, output=FP32, gpu=gpu
        ).astype(np.float32)
        for name, gpu in machines.items()
    }
    return GpuComparison(storage, in_float64(layer), outputs)


def open_block(
    layer: Layer, cell: tuple[int, int], storage: Format, gpu: str, index: int
) -> BlockLoss:
    x, w, _ = stored(layer.cell(*cell), storage)
    block = block_at(GPUS[gpu], x[0], w[0], storage, index)
    return BlockLoss(block, f"block {index} of output {list(cell)}")


def telling_block(
    layer: Layer, cell: tuple[int, int], storage: Format, gpu: str, count: int
) -> int:
    """Which of the last of `count` blocks loses most."""

    def lost(index: int) -> float:
        amount = open_block(layer, cell, storage, gpu, index).lost
        return -1 if amount is None else amount

    return max(range(count)[-_BLOCKS_TRIED:], key=lost)


def agreement(one: Floats, other: Floats) -> str:
    return percent(float(same(one, other).mean()))


def exponent_of(number: float) -> int:
    return math.frexp(number)[1] - 1
