"""Rounding whole arrays."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from floatviz.exact import modes
from floatviz.exact.errors import InputError, checked_switch
from floatviz.exact.formats import FP32, FP64, Format, get_format
from floatviz.exact.modes import Mode, ModeCode, checked_seed, get_mode
from floatviz.exact.rounding import round_value
from floatviz.exact.stored import exact_value
from floatviz.exact.values import is_nan
from floatviz.simulate import shortcuts
from floatviz.simulate.arrays import Array, Floats, as_array, in_library_of
from floatviz.simulate.grid import PackedGrid, packed_grid, random_draw, round_float, unpacked
from floatviz.simulate.jit import helper, kernel

_DRAWS_AT_ONCE = 1_024


def round_array(
    x: Any,
    format: object,
    *,
    mode: Mode | str = Mode.NEAREST_EVEN,
    saturate: bool = False,
    seed: int = 0,
) -> Array:
    """Round every element of `x` to `format`, once.

    `x` is an array, a torch tensor or nested lists, of any shape. The options are those of
    `round_number`; element `i`, in C order, takes draw `i` of the seed. NaN stays NaN, even in
    a format that has none.

    Returns a new array, or a tensor on the device of `x`. It is float32 if `x` is no wider and
    float32 holds the format, and otherwise float64. Raises InputError for a bad argument.
    """
    try:
        format = get_format(format)
    except InputError as error:
        raise InputError(f"{error} For a scheme with scales, such as int8, use quantize.") from None
    mode, seed = get_mode(mode), checked_seed(seed)
    saturate, array = checked_switch(saturate, "saturate"), as_array(x)
    round_flat = _round_objects if array.dtype.hasobject else _round_floats
    rounded = round_flat(array.ravel(), format, mode, saturate, seed)
    return in_library_of(x, rounded.reshape(array.shape))


def _round_objects(
    x: NDArray[Any], format: Format, mode: Mode, saturate: bool, seed: int
) -> Floats:
    """Text, Fractions and long integers are each rounded from their exact value."""
    rounded = np.empty(x.size)
    for index, value in enumerate(map(exact_value, x)):
        draw = modes.random_draw(seed, index) if mode is Mode.STOCHASTIC else 0
        target = FP64 if is_nan(value) and not format.has_nan else format
        rounded[index] = float(round_value(value, target, mode, saturate, draw))
    return rounded


def _round_floats(x: Floats, format: Format, mode: Mode, saturate: bool, seed: int) -> Floats:
    stays_float32 = x.dtype == np.float32 and FP32.holds(format)
    carrier = FP32 if stays_float32 and float32_carries(format) else FP64
    if carrier is FP64:
        with np.errstate(invalid="ignore"):  # widening a signalling NaN
            x = x.astype(np.float64, copy=False)
    rounded = np.empty_like(x)
    round_into = kernel_for(format, mode, saturate, carrier, seed)
    round_into(x, rounded, packed_grid(format, saturate, carrier))
    return rounded.astype(np.float32, copy=False) if stays_float32 else rounded


@lru_cache(maxsize=256)
def float32_carries(format: Format) -> bool:
    """e8m0 fits in float32, but cannot be rounded there: it has a normal among the subnormals."""
    return FP32.holds(format) and format.min_exponent >= FP32.min_exponent


def kernel_for(
    format: Format, mode: Mode, saturate: bool, carrier: Format, seed: int = 0
) -> Callable[[Floats, Floats, PackedGrid], None]:
    """The fastest kernel that rounds one flat array of the carrier into another."""
    if shortcuts.adder_suits(format, mode, carrier):
        return shortcuts.round_by_adder
    if shortcuts.carry_suits(format, mode, saturate, carrier):
        return shortcuts.round_by_carry
    if mode is Mode.STOCHASTIC:
        return lambda x, out, grid: _round_stochastic(x, out, grid, seed)
    return lambda x, out, grid: _round_any(x, out, grid, mode.code)


@kernel
def _round_stochastic(x: Floats, out: Floats, packed: PackedGrid, seed: int) -> None:
    # Drawing and rounding in one loop make a chain too long for the processor to overlap.
    grid, draws = unpacked(packed), np.empty(_DRAWS_AT_ONCE, np.int64)
    for start in range(0, x.size, draws.size):
        numbers, results = x[start : start + draws.size], out[start : start + draws.size]
        for i in range(numbers.size):
            draws[i] = random_draw(seed, start + i)
        for i in range(numbers.size):
            results[i] = round_float(numbers[i], grid, ModeCode.STOCHASTIC, draws[i])


@kernel
def _round_any(x: Floats, out: Floats, packed: PackedGrid, mode: int) -> None:
    # Given the mode as a constant, the compiler drops the half of the work that it does not need.
    if mode == ModeCode.TOWARD_ZERO:
        _round_each(x, out, packed, ModeCode.TOWARD_ZERO)
    elif mode == ModeCode.UP:
        _round_each(x, out, packed, ModeCode.UP)
    elif mode == ModeCode.DOWN:
        _round_each(x, out, packed, ModeCode.DOWN)
    else:
        _round_each(x, out, packed, mode)


@helper
def _round_each(x: Floats, out: Floats, packed: PackedGrid, mode: int) -> None:
    grid = unpacked(packed)
    for i in range(x.size):
        out[i] = round_float(x[i], grid, mode, 0)
