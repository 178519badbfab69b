"""A live run of a layer, reduced to what a page draws."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from floatviz.exact.formats import Format
from floatviz.simulate.arrays import Floats
from floatviz.simulate.layer_causes import Blame, Breaks, Reference, Split, Stages
from floatviz.simulate.layer_error import root_mean_square

MAX_MAP_SIDE = 128
# Errors are shown as powers of ten of the outputs' typical size.
DECADES = (-9, 0)
_BINS = 54


class Picture(NamedTuple):
    heat: NDArray[np.float32]  # log10 of the error; +inf where the output is inf or NaN
    histogram: Floats  # the share of cells in each bin across DECADES; the end bins take the rest
    worst_cell: tuple[int, int]


class LayerRun(NamedTuple):
    format: Format
    output: NDArray[np.float32]
    split: Split
    blame: Blame
    breaks: Breaks
    picture: Picture
    overflowed_operands: int
    infinities: int
    nans: int
    seconds: float | None  # None if other work disturbed the timing
    memory: int

    @property
    def broken(self) -> int:
        return self.infinities + self.nans


def report(
    reference: Reference, format: Format, live: Floats, seconds: float | None, memory: int
) -> LayerRun:
    stages = Stages(reference, format, live)
    split = stages.split()
    return LayerRun(
        format=format,
        output=live.astype(np.float32),
        split=split,
        blame=stages.blame(split),
        breaks=stages.breaks(),
        picture=picture(live, reference.sums),
        overflowed_operands=stages.operands.not_finite - reference.layer.not_finite,
        infinities=int(np.isinf(live).sum()),
        nans=int(np.isnan(live).sum()),
        seconds=seconds,
        memory=memory,
    )


def picture(live: Floats, reference: Floats) -> Picture:
    size = root_mean_square(reference[np.isfinite(reference)]) or 1
    with np.errstate(all="ignore"):
        decades = np.log10(abs(live - reference) / size).clip(*DECADES)
    finite = np.isfinite(live) & np.isfinite(reference)
    counts, _ = np.histogram(decades[finite], _BINS, DECADES)
    heat = np.where(finite, decades, np.inf).astype(np.float32)
    row, column = np.unravel_index(heat.argmax(), heat.shape)
    for axis, length in enumerate(heat.shape):  # a pixel shows the worst of its cells
        pixels = min(length, MAX_MAP_SIDE)
        heat = np.maximum.reduceat(heat, np.arange(pixels) * length // pixels, axis)
    return Picture(heat, counts / live.size, (int(row), int(column)))


def bin_centres() -> Floats:
    edges = np.linspace(*DECADES, _BINS + 1)
    return 10 ** ((edges[:-1] + edges[1:]) / 2)
