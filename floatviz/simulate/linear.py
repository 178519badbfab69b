"""A linear layer, with every rounding under the caller's control."""

import math
from typing import Any

import numpy as np

from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP64, Format, get_format
from floatviz.exact.modes import Mode, ModeCode, checked_seed, get_mode
from floatviz.exact.modes import random_draw as seed_for
from floatviz.simulate.arithmetic import (
    add,
    multiply,
    multiply_add,
    products_fit_float64,
    sum_to_odd,
)
from floatviz.simulate.arrays import Array, Floats, as_array, in_library_of
from floatviz.simulate.gpus import get_gpu
from floatviz.simulate.grid import (
    PackedGrid,
    nearest,
    packed_grid,
    random_draw,
    round_float,
    suits_nearest,
    unpacked,
)
from floatviz.simulate.jit import kernel
from floatviz.simulate.rounding import round_array
from floatviz.simulate.tensor_cores import sums_on


def simulate_linear(
    x: Any,
    w: Any,
    bias: Any = None,
    storage: object = "bf16",
    accumulator: object = "fp32",
    output: object = None,
    gpu: str | None = None,
    mode: Mode | str = Mode.NEAREST_EVEN,
    seed: int = 0,
    fused: bool = False,
) -> Array:
    """`x @ w.T + bias` as float64, for x of shape (..., K) and w of shape (N, K).

    The inputs are rounded to `storage`. Along K in order, each product (unless `fused`) and
    each sum is rounded to `accumulator`. The bias comes last, and then the result is rounded
    to `output`, which is `storage` unless given.

    With `gpu`, the sum follows that GPU's tensor cores, and starts from the bias, which is
    rounded to `accumulator`. `mode` then rounds only the inputs and the output.
    """
    storage, accumulator = get_format(storage), get_format(accumulator)
    output = storage if output is None else get_format(output)
    rule, seed = get_mode(mode), checked_seed(seed)
    given = x
    x, w, bias = _checked_shapes(x, w, bias)

    def stored(values: Any, format: Format, stream: int) -> Floats:
        rounded = round_array(values, format, mode=rule, seed=seed_for(seed, stream))
        return rounded.astype(np.float64, copy=False)

    shape = (*x.shape[:-1], len(w))
    rows = stored(x, storage, 0).reshape(math.prod(shape[:-1]), w.shape[1])
    weights = stored(w, storage, 1)
    if gpu is not None:
        start = np.zeros(len(w)) if bias is None else stored(bias, accumulator, 3)
        sums = sums_on(get_gpu(gpu), rows, weights, start, storage, accumulator)
    else:
        sums = _sums_in_order(
            rows, weights, storage, accumulator, rule.code, seed_for(seed, 2), fused
        )
        if bias is not None:
            grid = packed_grid(accumulator)
            _add_bias(sums, stored(bias, storage, 3), grid, rule.code, seed_for(seed, 4))
    return in_library_of(given, stored(sums, output, 5).reshape(shape))


def _checked_shapes(x: Any, w: Any, bias: Any) -> tuple[Any, Any, Any]:
    x, w = as_array(x), as_array(w)
    if w.ndim != 2 or x.ndim == 0 or x.shape[-1] != w.shape[1]:
        raise InputError(
            f"x must have shape (..., K) and w (N, K), but they have {x.shape} and {w.shape}."
        )
    if bias is not None and (bias := as_array(bias)).shape != (len(w),):
        raise InputError(f"The bias must have shape ({len(w)},) to match w, not {bias.shape}.")
    return x, w, bias


def _sums_in_order(
    x: Floats,
    w: Floats,
    storage: Format,
    accumulator: Format,
    mode: ModeCode,
    seed: int,
    fused: bool,
) -> Floats:
    # Each kernel's inner loop runs across outputs, which are independent, so it vectorises.
    # Filled up to whole vectors, it has no slow remainder.
    width = len(w) + -len(w) % 8 * products_fit_float64(storage)
    columns, sums = np.zeros((w.shape[1], width)), np.zeros((len(x), width))
    columns[:, : len(w)] = w.T
    grid = packed_grid(accumulator)
    if mode is ModeCode.NEAREST_EVEN and accumulator is FP64 and not fused:
        _sum_in_float64(x, columns, sums)
    elif not products_fit_float64(storage):
        _sum_wide_products(x, columns, sums, grid, mode, seed, fused)
    # Rounding a sum twice is harmless if the first rounding keeps 2p + 2 bits (Figueroa).
    elif (
        mode is ModeCode.NEAREST_EVEN
        and suits_nearest(accumulator)
        and (fused or accumulator.precision <= 25)
    ):
        _sum_to_nearest(x, columns, sums, grid, fused)
    else:
        _sum_exact_products(x, columns, sums, grid, mode, seed, fused)
    return np.ascontiguousarray(sums[:, : len(w)])


@kernel
def _sum_in_float64(x: Floats, columns: Floats, sums: Floats) -> None:
    for m, k in np.ndindex(x.shape):
        factor, row, column = x[m, k], sums[m], columns[k]
        for n in range(row.size):
            row[n] += factor * column[n]


@kernel
def _sum_to_nearest(
    x: Floats, columns: Floats, sums: Floats, packed: PackedGrid, fused: bool
) -> None:
    grid = unpacked(packed)
    for m, k in np.ndindex(x.shape):
        factor, row, column = x[m, k], sums[m], columns[k]
        if fused:
            for n in range(row.size):
                row[n] = nearest(sum_to_odd(row[n], factor * column[n]), grid)
        else:
            for n in range(row.size):
                row[n] = nearest(row[n] + nearest(factor * column[n], grid), grid)


@kernel
def _sum_exact_products(
    x: Floats,
    columns: Floats,
    sums: Floats,
    packed: PackedGrid,
    mode: ModeCode,
    seed: int,
    fused: bool,
) -> None:
    grid = unpacked(packed)
    draws = np.zeros((2, sums.shape[1]), np.int64)
    products = np.empty(sums.shape[1])
    for m, k in np.ndindex(x.shape):
        factor, row, column = x[m, k], sums[m], columns[k]
        if mode is ModeCode.STOCHASTIC:
            first = (m * x.shape[1] + k) * draws.size
            for n in range(row.size):
                draws[0, n] = random_draw(seed, first + 2 * n)
                draws[1, n] = random_draw(seed, first + 2 * n + 1)
        for n in range(row.size):
            products[n] = factor * column[n]
        if not fused:
            for n in range(row.size):
                products[n] = round_float(products[n], grid, mode, draws[0, n])
        for n in range(row.size):
            row[n] = add(row[n], products[n], grid, mode, draws[1, n])


@kernel
def _sum_wide_products(
    x: Floats,
    columns: Floats,
    sums: Floats,
    packed: PackedGrid,
    mode: ModeCode,
    seed: int,
    fused: bool,
) -> None:
    grid = unpacked(packed)
    for step, (m, k, n) in enumerate(np.ndindex((len(x), *columns.shape))):
        a, b, total = float(x[m, k]), float(columns[k, n]), float(sums[m, n])
        draw = random_draw(seed, 2 * step + 1)
        if fused:
            sums[m, n] = multiply_add(a, b, total, grid, mode, draw)
        else:
            product = multiply(a, b, grid, mode, random_draw(seed, 2 * step))
            sums[m, n] = add(total, product, grid, mode, draw)


@kernel
def _add_bias(sums: Floats, bias: Floats, packed: PackedGrid, mode: ModeCode, seed: int) -> None:
    grid = unpacked(packed)
    for step, (m, n) in enumerate(np.ndindex(sums.shape)):
        sums[m, n] = add(float(sums[m, n]), float(bias[n]), grid, mode, random_draw(seed, step))
