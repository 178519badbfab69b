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
from floatviz.simulate.quantization.scales import Reach, slabs_of
from floatviz.simulate.quantization.schemes import E4M3, Library, Scheme
from floatviz.simulate.rounding import round_array

Parts = tuple[Floats, NDArray[np.uint8], Floats]

_NF4_LEAST_DIVISOR = np.float32(1e-38)


def encode_as_library(x: Floats, scheme: Scheme) -> Parts:
    """The parts are in the right order, but not yet in their shapes."""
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
    row, block = scheme.layout(x.shape)
    rows = x.reshape(-1, row)
    codes, values = np.empty(rows.shape, np.uint8), np.empty_like(rows)
    scales = np.empty((len(rows), math.ceil(row / block)), np.float32)
    for slab in slabs_of(scales):
        unrounded = unrounded_gguf_scales(rows[slab], scheme)
        stored = round_array(unrounded, scheme.scale_format)
        scales[slab] = stored.reshape(scales[slab].shape)
        inverses = 1 / unrounded
        inverses[unrounded == 0] = 0
        results = codes[slab].ravel(), values[slab].ravel()
        kernels.to_gguf(
            rows[slab].ravel(), row, block, stored, inverses, *results, scheme.has_signed_scales
        )
    return values, codes, scales


def _nf4(x: Floats, scheme: Scheme) -> Parts:
    flat, block = x.ravel(), int(scheme.per)
    scales = _reach(x, scheme).farthest()
    inverses = 1 / np.maximum(scales, _NF4_LEAST_DIVISOR)
    codes, values = _room_for(x)
    kernels.to_nf4(flat, flat.size, block, scales, inverses, codes, values)
    # bitsandbytes treats a short last block apart: it divides, and stores what it divided by.
    if (rest := flat.size % block) and not np.isnan(scales[-1]):
        scales[-1] = max(scales[-1], _NF4_LEAST_DIVISOR)
        codes[-rest:] = np.searchsorted(kernels.NF4_MIDPOINTS, flat[-rest:] / scales[-1])
        values[-rest:] = kernels.NF4_LEVELS[codes[-rest:]] * scales[-1]
    return values, codes, scales


def _fp8_tiles(x: Floats, scheme: Scheme) -> Parts:
    (row, block), height = scheme.layout(x.shape), scheme.block_height
    matrices = x.reshape(-1, scheme.rows_of_matrix(x.shape), row)
    farthest = np.zeros(scheme.shape_of_scales(matrices.shape), np.float32)
    kernels.find_tile_reach(matrices, height, block, farthest)
    farthest[np.isinf(farthest)] = np.nan
    # torchao would divide a tile of zeros by 0, and so fill it with NaN.
    scales = np.maximum(farthest / scheme.largest, float(FP32.smallest))
    codes, values = _room_for(x)
    grid = packed_grid(E4M3, True, FP32)
    kernels.to_floats_in_tiles(matrices, height, block, scales, codes, values, grid, E4M3.sign_bit)
    return values, codes, scales


def _reach(x: Floats, scheme: Scheme) -> Reach:
    row, block = scheme.layout(x.shape)
    reach = Reach(*np.empty((2, x.size // row * math.ceil(row / block)), np.float32))
    kernels.find_reach(x.ravel(), row, block, *reach)
    return reach


def _room_for(x: Floats) -> tuple[NDArray[np.uint8], Floats]:
    return np.empty(x.size, np.uint8), np.empty(x.size, np.float32)
