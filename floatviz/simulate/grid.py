"""Rounding inside a kernel: the steps of floatviz.exact.rounding, on a float's own bits.

A float32 or float64 is the carrier. Rounding it to a narrower format clears its lowest bits
and perhaps adds one step, and the result is still a carrier float.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from floatviz.exact import modes
from floatviz.exact.formats import FP32, FP64, Format
from floatviz.exact.modes import DRAW_BITS, Mode
from floatviz.exact.rounding import round_value
from floatviz.simulate.arrays import Integers
from floatviz.simulate.jit import (
    bits_of,
    float_of,
    helper,
    layout_of,
    like,
    shifted_left,
    shifted_right,
)

rounds_away = helper(modes.rounds_away)
stops_at_largest = helper(modes.stops_at_largest)
random_draw = helper(modes.random_draw)

PackedGrid = Integers


class Grid(NamedTuple):
    """A format as a kernel sees it. Values are given as the carrier's bits."""

    spare_bits: int  # the carrier's fraction bits that the format lacks
    min_exponent: int  # of normal values, with the carrier's bias
    smallest: int
    largest: int
    past_largest: int  # what an overflow becomes: inf, NaN, or the largest value
    underflow: int  # what is left when nothing is kept: 0, except in e8m0
    zero_sign: int  # the sign bit if there is a -0, else 0
    negative_nan: int  # NaN if negative numbers become that, else 0
    nan_mask: int  # the bits of a NaN that survive


_FIELDS = len(Grid._fields)


@lru_cache(maxsize=256)
def packed_grid(format: Format, saturate: bool = False, carrier: Format = FP64) -> PackedGrid:
    """A Grid as an array, which numba passes fastest. A kernel calls `unpacked` on it."""

    def bits(value: Any) -> int:
        return round_value(value, carrier, Mode.NEAREST_EVEN).code

    spare_bits = carrier.fraction_bits - format.fraction_bits
    lost_payload = spare_bits if format.has_nan_payloads else carrier.fraction_bits
    grid = Grid(
        spare_bits=spare_bits,
        min_exponent=format.min_exponent + carrier.bias,
        smallest=bits(format.smallest),
        largest=bits(format.largest),
        past_largest=bits(round_value(np.inf, format, Mode.NEAREST_EVEN, saturate).value),
        underflow=0 if format.has_zero else bits(format.smallest),
        zero_sign=-carrier.sign_bit if format.has_negative_zero else 0,
        negative_nan=0 if format.signed else bits(np.nan),
        nan_mask=-1 << lost_payload,
    )
    return np.array(grid, np.int32 if carrier is FP32 else np.int64)


@helper
def unpacked(packed: PackedGrid) -> Grid:
    return Grid(*to_fixed_tuple(packed, _FIELDS))


@helper
def round_float(number: Any, grid: Grid, mode: int, draw: int) -> Any:
    """A float32 or float64, rounded to a grid that was packed for that carrier."""
    bits = bits_of(number)
    return float_of(round_bits(bits, like(bits, 0), grid, mode, draw))


@helper
def round_bits(bits: Any, tail: Any, grid: Grid, mode: int, draw: int) -> Any:
    """Round a carrier's bits, followed by the further bits in `tail`.

    `tail` and `dropped` are fractions with the point two bits from the top of the integer.
    There are no branches, only choices between values, so that loops over this vectorise.
    """
    width, fraction_bits = layout_of(bits)
    point, one = like(bits, width - 2), like(bits, 1)
    size = like(bits, bits & ((1 << (width - 1)) - 1))
    exponent = max(like(bits, size >> fraction_bits), one)
    significand = like(bits, size - ((exponent - 1) << fraction_bits))

    # Below the normal range the gap stops shrinking, so more bits are cut.
    cut = like(bits, grid.spare_bits + max(like(bits, grid.min_exponent - exponent), like(bits, 0)))
    near_cut = min(cut, point)
    gap = shifted_left(one, near_cut)
    remainder = like(bits, significand & (gap - 1))
    dropped = like(bits, shifted_left(remainder, point - near_cut) | shifted_right(tail, near_cut))
    # Whatever is shifted out of reach survives as one sticky bit.
    sticky = (like(bits, tail & (gap - 1)) != 0) | ((cut > point) & (dropped != 0))
    dropped = shifted_right(dropped, min(like(bits, cut - near_cut), point))
    dropped = like(bits, dropped | 1) if sticky else dropped

    odd = like(bits, significand & gap) != 0
    half, draw = like(bits, 1 << (width - 3)), like(bits, draw >> (DRAW_BITS - width + 2))
    away = rounds_away(mode, dropped, half, odd, bits < 0, draw)
    if cut > fraction_bits:  # nothing is kept
        rounded = grid.smallest if away else grid.underflow
    else:
        rounded = like(bits, size - remainder)
        rounded = like(bits, rounded + gap) if away else rounded
    finished = _finished(bits, size, rounded, grid, mode)
    below_zero = (bits < 0) & ((size != 0) | (tail != 0))
    return grid.negative_nan if (grid.negative_nan != 0) & below_zero else finished


@helper
def _finished(bits: Any, size: Any, rounded: Any, grid: Grid, mode: int) -> Any:
    """Apply overflow, NaN and the sign to a rounded size."""
    width, fraction_bits = layout_of(bits)
    infinity = like(bits, (1 << (width - 1)) - (1 << fraction_bits))
    if rounded > grid.largest:
        stops = stops_at_largest(mode, bits < 0) & (size < infinity)
        rounded = grid.largest if stops else grid.past_largest
    rounded = with_nan_from(size, rounded, grid)
    keeps_sign = (rounded != 0) & (grid.negative_nan == 0)
    return like(bits, rounded | (bits ^ size if keeps_sign else bits & grid.zero_sign))


@helper
def with_nan_from(bits: Any, rounded: Any, grid: Grid) -> Any:
    """`rounded`, unless `bits` are a NaN: that turns quiet, and keeps what payload fits."""
    _, fraction_bits = layout_of(bits)
    nan = like(bits, (bits & grid.nan_mask) | (1 << (fraction_bits - 1)))
    return nan if math.isnan(float_of(bits)) else rounded


@helper
def gap_around(number: float, grid: Grid) -> tuple[float, float, float]:
    """The gap at a float64, and the sizes between which that is the gap."""
    exponent = min(max(bits_of(abs(number)) >> 52, grid.min_exponent), grid.largest >> 52)
    power = float_of(exponent << 52)
    epsilon = float_of((1023 - 52 + grid.spare_bits) << 52)
    gap = power * epsilon
    low = power if exponent > grid.min_exponent else gap
    return gap, low, min(2 * power, float_of(grid.largest))
