"""Choosing each block's scale from how far its values reach above and below zero.

A block that holds a NaN or an infinity has no usable reach, and gets a NaN scale.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from floatviz.exact.formats import FP32, Format
from floatviz.simulate.arrays import Floats
from floatviz.simulate.quantization.schemes import E4M3, E8M0, Scheme
from floatviz.simulate.rounding import round_array

_SLAB_BLOCKS = 1 << 14


class Reach(NamedTuple):
    above: Floats
    below: Floats

    def farthest(self) -> Floats:
        reach = np.maximum(self.above, self.below)
        reach[np.isinf(reach)] = np.nan
        return reach


class Scales(NamedTuple):
    stored: Floats  # in the scheme's scale format
    inverse: Floats  # what values are multiplied by: libraries do that rather than divide
    zero_points: Floats | None = None


def slabs_of(scales: Floats) -> list[slice]:
    """Runs of rows. Scales are chosen a run at a time, so that tiny blocks cost no memory."""
    step = 1 + _SLAB_BLOCKS // scales.shape[1]
    return [slice(start, start + step) for start in range(0, len(scales), step)]


def choose_tensor_scale(reaches: Iterable[Reach], scheme: Scheme) -> float | None:
    """nvfp4's second level: an fp32 scale that brings the blocks' within the range of e4m3fn."""
    if scheme.scale_format is not E4M3:
        return None
    whole = max(np.fmax.reduce(reach.farthest(), initial=0) for reach in reaches)
    scale = whole / (scheme.largest * float(E4M3.largest))
    return float(
        _stored(np.maximum(scale, float(FP32.smallest_normal / E4M3.smallest_normal)), FP32)
    )


def choose_scales(reach: Reach, scheme: Scheme, tensor_scale: float | None) -> Scales:
    farthest, element = reach.farthest(), scheme.element
    if isinstance(element, range) and scheme.zero_point:
        above = np.where(np.isnan(farthest), farthest, reach.above)
        return _with_zero_point(above, reach.below, element)
    if isinstance(element, Format) and scheme.scale_format is E8M0:
        return _powers_of_two(farthest, element)
    if tensor_scale is not None:
        stored = _stored(farthest / scheme.largest / tensor_scale, E4M3)
        return Scales(stored, 1 / stored.dtype.type(tensor_scale) / stored)
    stored = _stored(farthest / scheme.largest, FP32)
    if isinstance(element, Format):
        return Scales(stored, 1 / stored)
    return Scales(stored, 1 / stored, np.full_like(stored, element[len(element) // 2]))


def _stored(scales: Floats, format: Format) -> Floats:
    """No scale is 0 or subnormal, so each has an inverse."""
    return round_array(np.maximum(scales, float(format.smallest_normal)), format, saturate=True)


def _with_zero_point(above: Floats, below: Floats, codes: range) -> Scales:
    """The codes are spread from the lowest value to the highest, and 0 falls on one of them."""
    half_span = above / 2 + below / 2  # the whole could overflow
    stored = _stored(half_span / ((len(codes) - 1) / 2), FP32)
    steps_below = np.minimum(np.rint(np.nan_to_num(below / stored)), len(codes) - 1)
    return Scales(stored, 1 / stored, codes[0] + steps_below)


def _powers_of_two(reach: Floats, element: Format) -> Scales:
    """The OCP rule: the block's top power of two lands on the element's top power of two."""
    limit = float(E8M0.smallest)
    exponent = np.frexp(np.maximum(reach, limit))[1] - (1 + element.max_exponent)
    stored = np.ldexp(np.ones_like(reach), np.clip(exponent, E8M0.min_exponent, E8M0.max_exponent))
    stored[np.isnan(reach)] = np.nan
    return Scales(stored, 1 / stored)
