"""Exact +, −, × and ÷, with IEEE 754's rules for signed zeros, infinities and NaN."""

import math

from floatviz.exact.modes import Mode
from floatviz.exact.values import (
    INFINITY,
    MINUS_INFINITY,
    MINUS_ZERO,
    NAN,
    Value,
    as_value,
    from_float,
    is_finite,
    is_negative,
    negated,
)


def add(a: Value, b: Value, mode: Mode = Mode.NEAREST_EVEN) -> Value:
    """The mode only picks the sign of a zero: x − x is -0 when rounding down, and else +0."""
    a, b = as_value(a), as_value(b)
    if not (isinstance(a, float) or isinstance(b, float)):
        total: Value = a + b
    elif is_finite(a) and is_finite(b):  # one of them is -0
        total = b if isinstance(a, float) else a
    else:
        return _special(_sign(a) + _sign(b))
    if mode is Mode.DOWN and not total and (is_negative(a) or is_negative(b)):
        return MINUS_ZERO
    return total


def subtract(a: Value, b: Value, mode: Mode = Mode.NEAREST_EVEN) -> Value:
    return add(a, negated(b), mode)


def multiply(a: Value, b: Value) -> Value:
    a, b = as_value(a), as_value(b)
    if isinstance(a, float) or isinstance(b, float) or not a or not b:
        return _special(_sign(a) * _sign(b))
    return a * b


def divide(a: Value, b: Value) -> Value:
    a, b = as_value(a), as_value(b)
    if not b:
        return multiply(a, MINUS_INFINITY if is_negative(b) else INFINITY)
    if isinstance(b, float):
        return multiply(a, _special(1 / b))
    if isinstance(a, float) or not a:  # only the sign of b matters
        return multiply(a, b)
    return a / b


def _sign(value: Value) -> float:
    """Beside a zero, an infinity or a NaN, any other number counts only as +1 or -1."""
    if isinstance(value, float) or value == 0:
        return float(value)
    return 1.0 if value > 0 else -1.0


def _special(number: float) -> Value:
    """Processors disagree on the sign of a new NaN; here it is always positive."""
    return NAN if math.isnan(number) else from_float(number)
