"""Rounding whole arrays."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from floatviz.exact.formats import FP32, FP64, get_format
from floatviz.exact.modes import Mode, ModeCode, checked_seed, get_mode
from floatviz.simulate.arrays import Array, Floats, as_array, in_library_of, round_objects
from floatviz.simulate.grid import (
    PackedGrid,
    nearest,
    packed_grid,
    random_draw,
    round_float,
    suits_nearest,
    unpacked,
    with_nan_from,
)
from floatviz.simulate.jit import bits_of, float_of, helper, kernel, like, shifted_right

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
_DRAWS_AT_ONCE = 1_024


def round_array(
    x: Any,
    format: object,
    *,
    mode: Mode | str = Mode.NEAREST_EVEN,
    saturate: bool = False,
    seed: int = 0,
) -> Array:
    """Every element rounded once. float32 stays float32 if it holds the format; else float64.

    Element `i`, in C order, takes draw `i` of the seed. NaN stays NaN even in fp4 and fp6.
    """
    return in_library_of(x, _rounded(x, format, get_mode(mode), saturate, seed))


def _rounded(x: Any, format: object, mode: Mode, saturate: bool, seed: int) -> Floats:
    if type(x) is not np.ndarray or (x.dtype is not _FLOAT32 and x.dtype is not _FLOAT64):
        x = as_array(x)
        if x.dtype.hasobject:
            return round_objects(x, get_format(format), mode, saturate, checked_seed(seed))
    run, grid, rule, carrier, result = _plan(format, mode, saturate, x.itemsize, seed)
    if x.dtype is not carrier:
        with np.errstate(invalid="ignore"):  # widening a signalling NaN
            x = x.astype(carrier)
    rounded = np.empty(x.size, carrier)
    run(x.ravel(), rounded, grid, rule, seed)
    if x.ndim == 1 and result is carrier:
        return rounded
    return rounded.reshape(x.shape).astype(result, copy=False)


@lru_cache(maxsize=256, typed=True)
def _plan(
    name: object, mode: Mode, saturate: bool, itemsize: int, seed: int
) -> tuple[Callable[..., None], PackedGrid, ModeCode, np.dtype[Any], np.dtype[Any]]:
    """All that does not depend on the values, which for a small array is most of the work."""
    format, rule = get_format(name), mode.code
    checked_seed(seed)
    stays_float32 = itemsize == 4 and FP32.holds(format)
    # e8m0 fits in float32, but has a normal value among float32's subnormals.
    carrier = FP32 if stays_float32 and format.min_exponent >= FP32.min_exponent else FP64
    shares_range = (
        format == replace(carrier, name=format.name, fraction_bits=format.fraction_bits or 1)
        and format.precision < carrier.precision
    )
    if rule == ModeCode.NEAREST_EVEN and suits_nearest(format, carrier):
        run = _round_by_adder
    elif rule == ModeCode.NEAREST_EVEN and shares_range and not saturate:
        run = _round_by_carry
    else:
        run = _round_stochastic if rule == ModeCode.STOCHASTIC else _round_any
    dtypes = [_FLOAT32 if narrow else _FLOAT64 for narrow in (carrier is FP32, stays_float32)]
    return run, packed_grid(format, bool(saturate), carrier), rule, dtypes[0], dtypes[1]


@kernel
def _round_by_adder(x: Floats, out: Floats, packed: PackedGrid, mode: ModeCode, seed: int) -> None:
    grid = unpacked(packed)
    for i in range(x.size):
        out[i] = float_of(with_nan_from(bits_of(x[i]), bits_of(nearest(x[i], grid)), grid))


@kernel
def _round_by_carry(x: Floats, out: Floats, packed: PackedGrid, mode: ModeCode, seed: int) -> None:
    """Nearest-even for the top part of a float, as bf16 is of fp32.

    Just under half a gap, or a whole half if the last kept bit is odd, carries into the kept
    bits exactly when they should step, and on into the exponent and infinity.
    """
    grid = unpacked(packed)
    gap = 1 << grid.spare_bits
    almost_half, kept = like(packed[0], gap // 2 - 1), like(packed[0], -gap)
    for i in range(x.size):
        bits = bits_of(x[i])
        odd = like(bits, shifted_right(bits, grid.spare_bits) & 1)
        rounded = like(bits, like(bits, like(bits, bits + almost_half) + odd) & kept)
        out[i] = float_of(with_nan_from(bits, rounded, grid))


@kernel
def _round_stochastic(
    x: Floats, out: Floats, packed: PackedGrid, mode: ModeCode, seed: int
) -> None:
    # Drawing and rounding in one loop make a chain too long for the processor to overlap.
    grid, draws = unpacked(packed), np.empty(_DRAWS_AT_ONCE, np.int64)
    for start in range(0, x.size, draws.size):
        numbers, results = x[start : start + draws.size], out[start : start + draws.size]
        for i in range(numbers.size):
            draws[i] = random_draw(seed, start + i)
        for i in range(numbers.size):
            results[i] = round_float(numbers[i], grid, ModeCode.STOCHASTIC, draws[i])


@kernel
def _round_any(x: Floats, out: Floats, packed: PackedGrid, mode: ModeCode, seed: int) -> None:
    # Given the mode as a constant, the compiler drops the half of the work that it does not need.
    if mode is ModeCode.TOWARD_ZERO:
        _round_each(x, out, packed, ModeCode.TOWARD_ZERO)
    elif mode is ModeCode.UP:
        _round_each(x, out, packed, ModeCode.UP)
    elif mode is ModeCode.DOWN:
        _round_each(x, out, packed, ModeCode.DOWN)
    else:
        _round_each(x, out, packed, mode)


@helper
def _round_each(x: Floats, out: Floats, packed: PackedGrid, mode: ModeCode) -> None:
    grid = unpacked(packed)
    for i in range(x.size):
        out[i] = round_float(x[i], grid, mode, 0)
