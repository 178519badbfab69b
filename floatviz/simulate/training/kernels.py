"""The arithmetic of a layer, written so that every processor gives the same bits.

A BLAS adds in an order that depends on the width of its vectors, and each maths library has its
own tanh. Training magnifies such differences, so these use only +, −, × and ÷, in a fixed order.
They work in the type of their arrays, float32 or float64.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from floatviz.simulate.arrays import Floats
from floatviz.simulate.jit import bits_of, float_of, helper, kernel, layout_of, like
from floatviz.simulate.training.tasks import COLOURS, WIDTH

_ROWS_AT_ONCE = 2  # an addition waits for the last one, so two sums take no longer than one
_LOG_2 = math.log(2)
_LOG_2_HIGH, _LOG_2_LOW = 0.693359375, -2.1219444005469057e-4  # multiples of the first are exact
_LARGEST_POWER = 80.0  # its exponential is finite in float32


@intrinsic(prefer_literal=True)
def _multiply_rows(_: Any, left: Any, right: Any, out: Any, first: Any, columns: Any) -> Any:
    """Two rows of `left @ right`, from row `first`. `columns` must be a constant.

    Each row's sums are one vector, which stays in registers. numba's own loops would store it
    after every product. The lanes are separate sums, so their number changes no bit.
    """
    signature = types.void(left, right, out, first, columns)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        vector = ir.VectorType(context.get_value_type(out.dtype), columns.literal_value)
        arrays = [
            context.make_array(signature.args[n])(context, builder, arguments[n]) for n in range(3)
        ]
        zero = context.get_constant(types.intp, 0)

        def place(operand: int, row: Any, column: Any) -> Any:
            kind = signature.args[operand]
            return cgutils.get_item_pointer(context, builder, kind, arrays[operand], [row, column])

        def whole_row(operand: int, row: Any) -> Any:
            return builder.bitcast(place(operand, row, zero), vector.as_pointer())

        def in_every_lane(number: Any) -> Any:
            lanes = ir.VectorType(ir.IntType(32), vector.count)(None)
            in_first = builder.insert_element(vector(None), number, zero)
            return builder.shuffle_vector(in_first, in_first, lanes)

        rows = [builder.add(arguments[3], zero.type(n)) for n in range(_ROWS_AT_ONCE)]
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(arrays[1].shape, 0)) as loop:
            factors = builder.load(whole_row(1, loop.index), align=1)
            for row, total in zip(rows, sums, strict=True):
                factor = in_every_lane(builder.load(place(0, row, loop.index)))
                products = builder.fmul(factor, factors)
                builder.store(builder.fadd(builder.load(total), products), total)
        for row, total in zip(rows, sums, strict=True):
            builder.store(builder.load(total), whole_row(2, row), align=1)

    return signature, generate


@helper
def _multiply(left: Floats, right: Floats, out: Floats) -> None:
    """`left @ right`, for an even number of rows, and either WIDTH or COLOURS columns."""
    for first in range(0, len(left), _ROWS_AT_ONCE):
        if out.shape[1] == WIDTH:
            _multiply_rows(left, right, out, first, WIDTH)
        else:
            _multiply_rows(left, right, out, first, COLOURS)


@kernel
def linear(x: Floats, layer: Floats, out: Floats) -> None:
    """A layer has one row of weights for each input, and then a row of biases."""
    _multiply(x, layer[:-1], out)
    for row in range(len(out)):
        for column in range(out.shape[1]):
            out[row, column] += layer[-1, column]


@kernel
def layer_gradient(x: Floats, gradient: Floats, out: Floats) -> None:
    """The gradient of a layer's weights and biases, from that of its outputs."""
    _multiply(x.T, gradient, out)
    for column in range(out.shape[1]):
        out[-1, column] = 0
    for row in range(len(gradient)):
        for column in range(out.shape[1]):
            out[-1, column] += gradient[row, column]


@kernel
def multiply(left: Floats, right: Floats, out: Floats) -> None:
    _multiply(left, right, out)


@helper
def _expm1(x: Any) -> Any:
    """e^x − 1. With x = k·log(2) + r, e^x is 2^k·e^r, and r is small enough for a short series."""
    bits = bits_of(x)
    width, fraction_bits = layout_of(bits)
    one, limit = like(x, 1), like(x, _LARGEST_POWER)
    x = limit if x > limit else x
    x = -limit if x < -limit else x
    pusher = like(x, 3 << (fraction_bits - 1))  # adding it leaves k in the last bits
    pushed = x * like(x, 1 / _LOG_2) + pusher
    k = pushed - pusher
    r = x - k * like(x, _LOG_2_HIGH) - k * like(x, _LOG_2_LOW)
    series = one
    for n in range(7 if width == 32 else 13, 1, -1):
        series = one + series * (r * like(x, 1 / n))
    power = float_of(like(bits, bits_of(one) + like(bits, bits_of(pushed) << fraction_bits)))
    return power * (r * series) + (power - one)


@kernel
def tanh(x: Floats) -> None:
    for i in range(x.size):
        grown = _expm1(abs(x[i] + x[i]))
        x[i] = np.copysign(grown / (grown + like(grown, 2)), x[i])


@kernel
def sigmoid(x: Floats) -> None:
    for i in range(x.size):
        x[i] = like(x[i], 1) / (like(x[i], 2) + _expm1(-x[i]))


@kernel
def through_tanh(gradient: Floats, y: Floats) -> None:
    """Multiply a gradient by the slope of tanh, where its value is `y`."""
    for i in range(y.size):
        gradient[i] *= like(y[i], 1) - y[i] * y[i]


@kernel
def through_sigmoid(gradient: Floats, y: Floats) -> None:
    for i in range(y.size):
        gradient[i] = gradient[i] * (like(y[i], 1) - y[i]) * y[i]


@kernel
def share_vanished(gradient: Floats, y: Floats) -> float:
    """The share that is 0. Where an activation `y` is ±1, its slope is 0, so those do not count."""
    counted = vanished = 0
    for i in range(y.size):
        if abs(y[i]) != 1:
            counted += 1
            vanished += 1 if gradient[i] == 0 else 0
    return vanished / max(counted, 1)


@kernel
def mean_square(x: Floats) -> float:
    total = 0.0
    for i in range(x.size):
        total += np.float64(x[i]) * np.float64(x[i])
    return total / x.size
