"""The schemes that one library defines, each in that library's own float32 arithmetic.

Every function takes a float32 tensor and returns its values, codes and scales. As in the other
schemes, a block that holds a NaN or an infinity gets a NaN scale.
"""

import math

import numpy as np
from numpy.typing import NDArray

from floatviz.exact.formats import FP32
from floatviz.simulate.arrays import Floats
from floatviz.simulate.grid import packed_grid
from floatviz.simulate.quantization import kernels
from floatviz.simulate.quantization.scales import Reach
from floatviz.simulate.quantization.schemes import E4M3, NF4, Library, Scheme
from floatviz.simulate.rounding import round_array

Parts = tuple[Floats, NDArray[np.uint8], Floats]

_NF4 = np.array(NF4, np.float32)
_NF4_MIDPOINTS = (_NF4[:-1] + _NF4[1:]) / 2
_NF4_LEAST_DIVISOR = np.float32(1e-38)


def encode_as_library(x: Floats, scheme: Scheme) -> Parts:
    """The values and codes come back flat."""
    encoders = {Library.GGUF: _gguf, Library.BITSANDBYTES: _nf4, Library.TORCHAO: _fp8_tiles}
    assert scheme.library
    with np.errstate(all="ignore"):
        return encoders[scheme.library](np.ascontiguousarray(x, np.float32), scheme)


def unrounded_gguf_scales(x: Floats, scheme: Scheme) -> Floats:
    """What gguf divides by. Only afterwards does it round these to fp16, to store them."""
    reach = _reach(x, scheme)
    farthest = reach.farthest()
    if not scheme.has_signed_scales:
        return farthest / scheme.largest
    kernels.sign_by_first_extreme(x.ravel(), *scheme.layout(x.shape), *reach, farthest)
    return farthest / -scheme.largest


def _gguf(x: Floats, scheme: Scheme) -> Parts:
    unrounded = unrounded_gguf_scales(x, scheme)
    scales = round_array(unrounded, scheme.scale_format)
    inverses = 1 / unrounded
    inverses[unrounded == 0] = 0
    codes, values = _room_for(x)
    to_codes = kernels.to_q4_0 if scheme.has_signed_scales else kernels.to_q8_0
    to_codes(x.ravel(), *scheme.layout(x.shape), scales, inverses, codes, values)
    return values, codes, scales


def _nf4(x: Floats, scheme: Scheme) -> Parts:
    flat, block = x.ravel(), int(scheme.per)
    scales = _reach(x, scheme).farthest()
    inverses = 1 / np.maximum(scales, _NF4_LEAST_DIVISOR)
    codes, values = _room_for(x)
    kernels.to_levels(
        flat, flat.size, block, scales, inverses, codes, values, _NF4, tuple(_NF4_MIDPOINTS)
    )
    # bitsandbytes treats a short last block apart: it divides, and stores what it divided by.
    if (rest := flat.size % block) and not np.isnan(scales[-1]):
        scales[-1] = max(scales[-1], _NF4_LEAST_DIVISOR)
        codes[-rest:] = np.searchsorted(_NF4_MIDPOINTS, flat[-rest:] / scales[-1])
        values[-rest:] = _NF4[codes[-rest:]] * scales[-1]
    return values, codes, scales


def _fp8_tiles(x: Floats, scheme: Scheme) -> Parts:
    rows, height = scheme.rows_of_matrix(x.shape), scheme.block_height
    by_row = _reach(x, scheme).farthest().reshape(-1, rows, scheme.shape_of_scales(x.shape)[-1])
    by_tile = np.maximum.reduceat(by_row, np.arange(0, rows, height), axis=1)
    # torchao would divide a tile of zeros by 0, and so fill it with NaN.
    scales = np.maximum(by_tile / scheme.largest, float(FP32.smallest))
    row_scales = scales[:, np.arange(rows) // height].ravel()
    codes, values = _room_for(x)
    grid = packed_grid(E4M3, True, FP32)
    kernels.to_floats_by_division(
        x.ravel(), *scheme.layout(x.shape), row_scales, codes, values, grid, E4M3.sign_bit
    )
    return values, codes, scales


def _reach(x: Floats, scheme: Scheme) -> Reach:
    row, block = scheme.layout(x.shape)
    reach = Reach(*np.empty((2, x.size // row * math.ceil(row / block)), np.float32))
    kernels.find_reach(x.ravel(), row, block, *reach)
    return reach


def _room_for(x: Floats) -> tuple[NDArray[np.uint8], Floats]:
    return np.empty(x.size, np.uint8), np.empty(x.size, np.float32)
