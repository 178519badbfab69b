"""A linear layer, with every rounding under the caller's control."""

import math
from typing import Any

import numpy as np

from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP32, Format
from floatviz.exact.modes import Mode, ModeCode
from floatviz.simulate import shortcuts
from floatviz.simulate.arithmetic import Arithmetic, Rule, Stage, checked_arithmetic
from floatviz.simulate.arrays import Array, Floats, as_array, in_library_of
from floatviz.simulate.gpus import get_gpu
from floatviz.simulate.grid import packed_grid, random_draw, round_float, unpacked
from floatviz.simulate.jit import kernel
from floatviz.simulate.operations import add, multiply, multiply_add
from floatviz.simulate.tensor_cores import sums_on

# Rows of outputs are filled up to whole vectors, which leaves a loop no slow remainder. The
# filling takes random draws too, so a change here would change what every seed gives.
_VECTOR = 8


def simulate_linear(
    x: Any,
    w: Any,
    bias: Any = None,
    storage: object = "bf16",
    *,
    accumulator: object = "fp32",
    output: object = "storage",
    mode: Mode | str = Mode.NEAREST_EVEN,
    saturate: bool = False,
    seed: int = 0,
    fused: bool = False,
    gpu: str | None = None,
) -> Array:
    """`x @ w.T + bias`, for x of shape (..., K), w of shape (N, K) and a bias of shape (N,).

    The inputs are rounded to `storage`. Along K in order, each product (unless `fused`) and
    each sum is rounded to `accumulator`. The bias comes last, and then the result is rounded
    to `output`. `mode`, `saturate` and `seed` serve every one of these roundings.

    With `gpu`, the sum follows that GPU's tensor cores, and starts from the bias, which is
    rounded to `accumulator`. `mode` and `saturate` then serve only the inputs and the output.

    Returns float64 of shape (..., N): an array, or a tensor on the device of the first input
    that is one. Raises InputError for a bad argument, or for formats that the GPU lacks.
    """
    arithmetic = checked_arithmetic(
        storage,
        accumulator=accumulator,
        output=output,
        mode=mode,
        saturate=saturate,
        seed=seed,
        fused=fused,
    )
    tensors = [given for given in (x, w, bias) if hasattr(given, "detach")]
    result = _layer(*_checked_shapes(x, w, bias), arithmetic, gpu)
    return in_library_of(tensors[0], result) if tensors else result


def _checked_shapes(x: Any, w: Any, bias: Any) -> tuple[Any, Any, Any]:
    x, w = as_array(x), as_array(w)
    if w.ndim != 2 or x.ndim == 0 or x.shape[-1] != w.shape[1]:
        raise InputError(
            f"x must have shape (..., K) and w (N, K), but they have {x.shape} and {w.shape}."
        )
    if bias is not None and (bias := as_array(bias)).shape != (len(w),):
        raise InputError(f"The bias must have shape ({len(w)},) to match w, not {bias.shape}.")
    return x, w, bias


def _layer(x: Any, w: Any, bias: Any, arithmetic: Arithmetic, gpu: str | None) -> Floats:
    def stored(values: Any, format: Format, stage: Stage) -> Floats:
        return arithmetic.round_array(values, format, arithmetic.stream(stage))

    storage, accumulator = arithmetic.storage, arithmetic.accumulator
    rows = stored(x, storage, Stage.VALUES).reshape(math.prod(x.shape[:-1]), w.shape[1])
    weights = stored(w, storage, Stage.FACTORS)
    if gpu is not None:
        start = np.zeros(len(w)) if bias is None else stored(bias, accumulator, Stage.START)
        sums = sums_on(get_gpu(gpu), rows, weights, start, storage, accumulator)
    else:
        sums = _sums_in_order(rows, weights, arithmetic)
        if bias is not None:
            _add_bias(sums, stored(bias, storage, Stage.START), arithmetic.rule(Stage.ADDITIONS))
    return stored(sums, arithmetic.output, Stage.OUTPUT).reshape(*x.shape[:-1], len(w))


def _sums_in_order(x: Floats, w: Floats, arithmetic: Arithmetic) -> Floats:
    """Each kernel's inner loop runs across outputs, which are independent, so it vectorises."""
    accumulator, mode, fused = arithmetic.accumulator, arithmetic.mode, arithmetic.fused
    width, carrier = len(w), None
    if arithmetic.products_fit_float64:
        width = math.ceil(width / _VECTOR) * _VECTOR
        carrier = shortcuts.layer_carrier(arithmetic.storage, accumulator, mode, fused)
    dtype = np.float32 if carrier is FP32 else np.float64
    columns, sums = np.zeros((w.shape[1], width), dtype), np.zeros((len(x), width), dtype)
    columns[:, : len(w)] = w.T
    if shortcuts.float64_suits(accumulator, mode, arithmetic.saturate, fused):
        shortcuts.layer_in_float64(x, columns, sums)
    elif carrier:
        if fused:
            by_adder = shortcuts.fused_layer_by_adder
        elif shortcuts.stays_in_range(x, w, accumulator):
            by_adder = shortcuts.layer_in_range
        else:
            by_adder = shortcuts.layer_by_adder
        grid = packed_grid(accumulator, arithmetic.saturate, carrier)
        by_adder(x.astype(dtype, copy=False), columns, sums, grid)
    else:
        general = _sum_exact_products if arithmetic.products_fit_float64 else _sum_wide_products
        general(x, columns, sums, arithmetic.rule(Stage.PRODUCTS), fused)
    return np.ascontiguousarray(sums[:, : len(w)], np.float64)


@kernel
def _sum_exact_products(x: Floats, columns: Floats, sums: Floats, rule: Rule, fused: bool) -> None:
    grid, mode, seed = unpacked(rule.packed), rule.mode, rule.seed
    draws = np.zeros((2, sums.shape[1]), np.int64)
    products = np.empty(sums.shape[1])
    for m, k in np.ndindex(x.shape):
        factor, row, column = x[m, k], sums[m], columns[k]
        if mode == ModeCode.STOCHASTIC:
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
def _sum_wide_products(x: Floats, columns: Floats, sums: Floats, rule: Rule, fused: bool) -> None:
    grid, mode, seed = unpacked(rule.packed), rule.mode, rule.seed
    for step, (m, k, n) in enumerate(np.ndindex((len(x), *columns.shape))):
        a, b, total = float(x[m, k]), float(columns[k, n]), float(sums[m, n])
        draw = random_draw(seed, 2 * step + 1)
        if fused:
            sums[m, n] = multiply_add(a, b, total, grid, mode, draw)
        else:
            product = multiply(a, b, grid, mode, random_draw(seed, 2 * step))
            sums[m, n] = add(total, product, grid, mode, draw)


@kernel
def _add_bias(sums: Floats, bias: Floats, rule: Rule) -> None:
    grid, mode, seed = unpacked(rule.packed), rule.mode, rule.seed
    for step, (m, n) in enumerate(np.ndindex(sums.shape)):
        sums[m, n] = add(float(sums[m, n]), float(bias[n]), grid, mode, random_draw(seed, step))
