"""The table of operations, which the trace, the sweep, the repeat and the true value all use."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from mpmath import libmp as mp

from floatviz.exact.arithmetic import add, divide, multiply, subtract
from floatviz.exact.values import (
    INFINITY,
    MINUS_INFINITY,
    NAN,
    Value,
    is_finite,
    is_nan,
    is_negative,
    negated,
)
from floatviz.formula import bounds

MAX_EXACT_BITS = 4_096  # a longer result, such as 9^(9^9), is bounded rather than written out

_ZERO, _ONE = Fraction(0), Fraction(1)


class Operation(NamedTuple):
    """`exact` gives the result, or None if no Fraction holds it; `enclose` then bounds it."""

    arity: int
    exact: Callable[..., Value | None]
    enclose: Callable[..., bounds.Bounds]
    addends: Callable[..., tuple[Value, Value]] | None = None  # if it ends in an addition


def bit_size(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _function(
    at_zero: Value | None = None,
    at_infinity: Value = NAN,
    at_minus_infinity: Value = NAN,
) -> Callable[[Value], Value | None]:
    """A function that is irrational at any rational but 0. By default it keeps a zero as it is."""

    def exact(x: Value) -> Value | None:
        if is_nan(x):
            return NAN
        if x == 0:
            return x if at_zero is None else at_zero
        if is_finite(x):
            return None
        return at_infinity if x > 0 else at_minus_infinity

    return exact


def _log(x: Value) -> Value | None:
    if not x >= 0:
        return NAN
    if x == 0:
        return MINUS_INFINITY
    if x == 1:
        return _ZERO
    return None if is_finite(x) else x


def _sqrt(x: Value) -> Value | None:
    if not x >= 0:
        return NAN
    if isinstance(x, float):
        return x
    top, bottom = math.isqrt(x.numerator), math.isqrt(x.denominator)
    is_square = top * top == x.numerator and bottom * bottom == x.denominator
    return Fraction(top, bottom) if is_square else None


def _power(x: Value, y: Value) -> Value | None:
    """With the special cases of IEEE 754's `pow`."""
    if y == 0 or x == 1:
        return _ONE
    if is_nan(x) or is_nan(y):
        return NAN
    if isinstance(y, float):  # an infinity
        if x == -1:
            return _ONE
        grows = y < 0 if -1 < x < 1 else y > 0
        return INFINITY if grows else _ZERO
    odd = y.denominator == 1 and y.numerator % 2 == 1
    if isinstance(x, float) or x == 0:
        grows = y < 0 if x == 0 else y > 0
        size = INFINITY if grows else _ZERO
        return negated(size) if odd and is_negative(x) else size
    if y.denominator > 1 and x < 0:
        return NAN
    if x == -1:
        return x if odd else _ONE
    if y.denominator % 2 == 0:  # 16^0.75 is 4^1.5, and then 2^3
        root = _sqrt(x)
        return None if root is None else _power(root, 2 * y)
    if y.denominator == 1 and bit_size(x) * abs(y.numerator) <= MAX_EXACT_BITS:
        return x**y.numerator
    return None


def _choice(choose: Callable[..., Value]) -> Callable[[Value, Value], Value]:
    """As C's `fmin` and `fmax`: a NaN is passed over. -0 counts as less than +0."""

    def exact(x: Value, y: Value) -> Value:
        numbers = [value for value in (x, y) if not is_nan(value)]
        return choose(numbers, key=lambda value: (value, not is_negative(value)), default=y)

    return exact


OPERATIONS = {
    "round": Operation(1, lambda x: x, lambda x, bits: x),  # a literal, a variable or a cast
    "neg": Operation(1, negated, mp.mpi_neg),
    "abs": Operation(1, lambda x: negated(x) if is_negative(x) else x, mp.mpi_abs),
    "+": Operation(2, add, mp.mpi_add, lambda x, y: (x, y)),
    "-": Operation(2, subtract, mp.mpi_sub, lambda x, y: (x, negated(y))),
    "*": Operation(2, multiply, mp.mpi_mul),
    "/": Operation(2, divide, mp.mpi_div),
    "^": Operation(2, _power, bounds.power),
    "fma": Operation(
        3, lambda x, y, z: add(multiply(x, y), z), bounds.fma, lambda x, y, z: (multiply(x, y), z)
    ),
    "min": Operation(2, _choice(min), bounds.least),
    "max": Operation(2, _choice(max), bounds.greatest),
    "sqrt": Operation(1, _sqrt, bounds.sqrt),
    "exp": Operation(1, _function(_ONE, INFINITY, _ZERO), bounds.exp),
    "expm1": Operation(1, _function(None, INFINITY, -_ONE), bounds.expm1),
    "log": Operation(1, _log, bounds.log),
    "log1p": Operation(1, lambda x: _log(add(x, _ONE)) if x else x, bounds.log1p),
    "sin": Operation(1, _function(), bounds.sin),
    "cos": Operation(1, _function(_ONE), bounds.cos),
    "tanh": Operation(1, _function(None, _ONE, -_ONE), bounds.tanh),
}
