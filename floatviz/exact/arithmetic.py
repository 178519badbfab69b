"""Exact + and × on values, with IEEE 754's rules for signed zeros, infinities and NaN."""

import math

from floatviz.exact.modes import Mode
from floatviz.exact.values import Value, from_float, is_finite, is_negative, negated


def add(a: Value, b: Value, mode: Mode = Mode.NEAREST_EVEN) -> Value:
    """The mode only picks the sign of a zero: x − x is -0 when rounding down, and else +0."""
    if type(a) is not float and type(b) is not float:
        total = a + b
    elif is_finite(a) and is_finite(b):  # one of them is -0
        total = b if type(a) is float else a
    else:
        return _special(_sign(a) + _sign(b))
    if mode is Mode.DOWN and not total and (is_negative(a) or is_negative(b)):
        return -0.0
    return total


def subtract(a: Value, b: Value, mode: Mode = Mode.NEAREST_EVEN) -> Value:
    return add(a, negated(b), mode)


def multiply(a: Value, b: Value) -> Value:
    if type(a) is not float and type(b) is not float and a and b:
        return a * b
    return _special(_sign(a) * _sign(b))


def divide(a: Value, b: Value) -> Value:
    if type(b) is float and b:
        return multiply(a, _special(1 / b))
    if not b:
        return multiply(a, -math.inf if is_negative(b) else math.inf)
    return a / b if type(a) is not float and a else multiply(a, b)


def _sign(value: Value) -> float:
    """Beside a zero, an infinity or a NaN, any other number counts only as +1 or -1."""
    return value if isinstance(value, float) else float((value > 0) - (value < 0))


def _special(number: float) -> Value:
    """Processors disagree on the sign of a new NaN; here it is always positive."""
    return math.nan if math.isnan(number) else from_float(number)
