"""The loops over blocks. `x` is flat, in rows of `row` values, each cut into blocks of `block`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from floatviz.simulate.arrays import Floats
from floatviz.simulate.grid import Grid, PackedGrid, unpacked
from floatviz.simulate.jit import bits_of, float_of, helper, kernel, layout_of, like
from floatviz.simulate.quantization.schemes import NF4
from floatviz.simulate.shortcuts import nearest

NF4_LEVELS = np.array(NF4, np.float32)
NF4_MIDPOINTS = (NF4_LEVELS[:-1] + NF4_LEVELS[1:]) / 2
_JUST_UNDER_HALF = np.float32(0.5 - 2.0**-25)


@helper
def _next_block(stop: Any, row_end: Any, row: int, block: int) -> tuple[Any, Any, Any]:
    """Bounds are unsigned, or numba's check for negative indices would stop vectorisation."""
    if stop == row_end:
        row_end += np.uint64(row)
    return stop, min(stop + np.uint64(block), row_end), row_end


@kernel
def find_reach(x: Floats, row: int, block: int, above: Floats, below: Floats) -> None:
    """How far each block goes on either side of zero. Compared as bits, NaN is the farthest."""
    stop = row_end = np.uint64(0)
    zero = like(bits_of(x[0]), 0)
    sign = like(zero, -1 << (layout_of(zero)[0] - 1))
    for number in range(above.size):
        start, stop, row_end = _next_block(stop, row_end, row, block)
        highest = lowest = zero
        for i in range(start, stop):
            highest = max(highest, bits_of(x[i]))
            lowest = max(lowest, like(zero, bits_of(x[i]) ^ sign))
        above[number], below[number] = float_of(highest), float_of(lowest)


@kernel
def to_integers(
    x: Floats,
    row: int,
    block: int,
    scales: Floats,
    inverses: Floats,
    codes: NDArray[np.uint8],
    values: Floats,
    zero_points: Floats,
    limits: Floats,
) -> None:
    lowest, highest, largest_value = limits[0], limits[1], limits[2]
    stop = row_end = np.uint64(0)
    for number in range(scales.size):
        start, stop, row_end = _next_block(stop, row_end, row, block)
        scale, inverse, zero_point = scales[number], inverses[number], zero_points[number]
        if np.isnan(scale):
            codes[start:stop], values[start:stop] = 0, np.nan
            continue
        for i in range(start, stop):
            code = min(max(np.rint(x[i] * inverse) + zero_point, lowest), highest)
            codes[i] = np.int32(code)
            values[i] = min(max((code - zero_point) * scale, -largest_value), largest_value)


@kernel
def to_floats(
    x: Floats,
    row: int,
    block: int,
    scales: Floats,
    inverses: Floats,
    codes: NDArray[np.uint8],
    values: Floats,
    packed: PackedGrid,
    sign_bit: int,
    minus_zero: Any,  # or 0 where the format has none: adding that turns −0 into 0
) -> None:
    grid = unpacked(packed)
    stop = row_end = np.uint64(0)
    for number in range(scales.size):
        start, stop, row_end = _next_block(stop, row_end, row, block)
        scale, inverse = scales[number], inverses[number]
        if np.isnan(scale):
            codes[start:stop], values[start:stop] = 0, np.nan
            continue
        for i in range(start, stop):
            element = nearest(x[i] * inverse, grid) + minus_zero
            codes[i], values[i] = _code_of(element, grid, sign_bit), element * scale


@kernel
def find_tile_reach(x: Floats, height: int, block: int, farthest: Floats) -> None:
    """`x` is a stack of matrices, and `farthest` starts with a 0 for each of their tiles."""
    for matrix, row, across in np.ndindex(x.shape[0], x.shape[1], farthest.shape[2]):
        part = x[matrix, row, across * block : (across + 1) * block]
        top = bits_of(farthest[matrix, row // height, across])
        for i in range(part.size):
            top = max(top, bits_of(abs(part[i])))
        farthest[matrix, row // height, across] = float_of(top)


@kernel
def to_floats_in_tiles(
    x: Floats,
    height: int,
    block: int,
    scales: Floats,
    codes: NDArray[np.uint8],
    values: Floats,
    packed: PackedGrid,
    sign_bit: int,
) -> None:
    """Unlike the others, this divides by the scale, as torchao does. The results are flat."""
    grid, flat = unpacked(packed), x.ravel()
    stop = row_end = np.uint64(0)
    for matrix, row, across in np.ndindex(x.shape[0], x.shape[1], scales.shape[2]):
        start, stop, row_end = _next_block(stop, row_end, x.shape[2], block)
        scale = scales[matrix, row // height, across]
        if np.isnan(scale):
            codes[start:stop], values[start:stop] = 0, np.nan
            continue
        for i in range(start, stop):
            element = nearest(flat[i] / scale, grid)
            codes[i], values[i] = _code_of(element, grid, sign_bit), element * scale


@helper
def _code_of(element: Any, grid: Grid, sign_bit: int) -> Any:
    """A code counts the values below it. Lifted by the smallest normal value, a subnormal shows
    that count in its fraction; a normal one has a binade more.
    """
    fraction_bits = layout_of(grid.largest)[1]
    smallest_normal = like(grid.largest, grid.min_exponent << fraction_bits)
    size = bits_of(abs(element))
    lifted = bits_of(abs(element) + float_of(smallest_normal))
    place = lifted if size < smallest_normal else like(size, size + (1 << fraction_bits))
    code = like(size, place - smallest_normal) >> grid.spare_bits
    return code | (sign_bit if bits_of(element) < 0 else 0)


@kernel
def to_nf4(
    x: Floats,
    row: int,
    block: int,
    scales: Floats,
    inverses: Floats,
    codes: NDArray[np.uint8],
    values: Floats,
) -> None:
    """Each value's code is that of the nearest level, or of the lower one at a tie."""
    stop = row_end = np.uint64(0)
    for number in range(scales.size):
        start, stop, row_end = _next_block(stop, row_end, row, block)
        scale, inverse = scales[number], inverses[number]
        for i in range(start, stop):
            scaled, code, level = x[i] * inverse, np.int32(0), NF4_LEVELS[0]
            for at in range(NF4_MIDPOINTS.size):  # a search would not vectorise, and this does
                if scaled > NF4_MIDPOINTS[at]:
                    code, level = np.int32(at + 1), NF4_LEVELS[at + 1]
            codes[i], values[i] = code, level * scale


@kernel
def sign_by_first_extreme(
    x: Floats, row: int, block: int, above: Floats, below: Floats, farthest: Floats
) -> None:
    """Give `farthest` the sign of the first value in its block that is so far from zero."""
    stop = row_end = np.uint64(0)
    for number in range(farthest.size):
        start, stop, row_end = _next_block(stop, row_end, row, block)
        sign = above[number] - below[number]
        if sign == 0:
            while abs(x[start]) < farthest[number]:
                start += np.uint64(1)
            sign = x[start]
        farthest[number] = np.copysign(farthest[number], sign)


@kernel
def to_gguf(
    x: Floats,
    row: int,
    block: int,
    scales: Floats,
    inverses: Floats,
    codes: NDArray[np.uint8],
    values: Floats,
    is_q4_0: bool,  # or else q8_0
) -> None:
    """Both round by adding and then dropping the fraction."""
    stop = row_end = np.uint64(0)
    for number in range(scales.size):
        start, stop, row_end = _next_block(stop, row_end, row, block)
        scale, inverse = scales[number], inverses[number]
        if not np.isfinite(inverse):  # the scale is NaN, or too small to have a float32 inverse
            codes[start:stop], values[start:stop] = 0, (-8 if is_q4_0 else 0) * scale
        elif is_q4_0:
            for i in range(start, stop):  # a tie goes to the higher code
                code = min(np.int32(x[i] * inverse + np.float32(8.5)), np.int32(15))
                codes[i], values[i] = code, (np.float32(code) - np.float32(8)) * scale
        else:
            for i in range(start, stop):  # a tie goes away from 0, and nothing short of one does
                scaled = x[i] * inverse
                code = np.int32(scaled + np.copysign(_JUST_UNDER_HALF, scaled))
                codes[i], values[i] = code, np.float32(code) * scale
