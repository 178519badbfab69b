"""Rounding to one format many thousands of times, with the kernel chosen once."""

from collections.abc import Callable

import numpy as np

from floatviz.exact.formats import FP32, FP64, Format
from floatviz.exact.modes import Mode
from floatviz.simulate.arrays import Floats
from floatviz.simulate.grid import packed_grid
from floatviz.simulate.rounding import float32_carries, kernel_for
from floatviz.simulate.training.recipes import Recipe

Rounder = Callable[[Floats], Floats]

DTYPES = {FP32: np.float32, FP64: np.float64}


def carrier_of(recipe: Recipe) -> Format:
    """What the arithmetic between two roundings is done in."""
    return FP32 if all(map(float32_carries, recipe.formats)) else FP64


def rounder(
    format: Format, carrier: Format, mode: Mode = Mode.NEAREST_EVEN, seed: int = 0
) -> Rounder:
    """`round_array` for arrays of the carrier. It may return the very array that it is given."""
    if format == carrier:
        return lambda x: x
    round_into = kernel_for(format, mode, False, carrier, seed)
    grid = packed_grid(format, False, carrier)

    def rounded(x: Floats) -> Floats:
        out = np.empty_like(x)
        round_into(x.ravel(), out.ravel(), grid)
        return out

    return rounded
