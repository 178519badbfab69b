"""Functions on exact values, with IEEE 754's special cases. None is an irrational result."""

import math
from collections.abc import Callable
from fractions import Fraction

from floatviz.exact.arithmetic import add
from floatviz.exact.values import (
    INFINITY,
    MINUS_INFINITY,
    MINUS_ZERO,
    NAN,
    Value,
    is_finite,
    is_nan,
    is_negative,
    negated,
)
from floatviz.formula.bounds import MAX_EXACT_BITS

ZERO, ONE = Fraction(0), Fraction(1)

Function = Callable[..., Value | None]


def bit_size(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def transcendental(
    at_zero: Value | None = None,
    at_infinity: Value | None = NAN,
    at_minus_infinity: Value | None = NAN,
) -> Function:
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


def inverse(low: float, high: float, known: dict[float, Value]) -> Function:
    """A function that is defined from `low` to `high`, and is irrational but where it is known."""

    def exact(x: Value) -> Value | None:
        if not low <= x <= high:
            return NAN
        return x if x == 0 and known.get(0) == 0 else known.get(x)  # type: ignore[arg-type]

    return exact


log = inverse(0, INFINITY, {0: MINUS_INFINITY, 1: ZERO, INFINITY: INFINITY})


def log1p(x: Value) -> Value | None:
    return log(add(x, ONE)) if x else x


def log_to(base: int) -> Function:
    def exact(x: Value) -> Value | None:
        if (special := log(x)) is not None or isinstance(x, float):
            return special
        exponent = round(math.log(x.numerator, base) - math.log(x.denominator, base))
        return Fraction(exponent) if Fraction(base) ** exponent == x else None

    return exact


def sqrt(x: Value) -> Value | None:
    if isinstance(x, float):
        return x if x >= 0 else NAN
    if x.numerator < 0:
        return NAN
    top, bottom = math.isqrt(x.numerator), math.isqrt(x.denominator)
    is_square = top * top == x.numerator and bottom * bottom == x.denominator
    return Fraction(top, bottom) if is_square else None


def power(x: Value, y: Value) -> Value | None:
    """With the special cases of IEEE 754's `pow`."""
    if y == 0 or x == 1:
        return ONE
    if is_nan(x) or is_nan(y):
        return NAN
    if isinstance(y, float):  # an infinity
        if x == -1:
            return ONE
        grows = y < 0 if -1 < x < 1 else y > 0
        return INFINITY if grows else ZERO
    odd = y.denominator == 1 and y.numerator % 2 == 1
    if isinstance(x, float) or x == 0:
        grows = y < 0 if x == 0 else y > 0
        size = INFINITY if grows else ZERO
        return negated(size) if odd and is_negative(x) else size
    if y.denominator > 1 and x < 0:
        return NAN
    if x == -1:
        return x if odd else ONE
    if y.denominator % 2 == 0:  # 16^0.75 is 4^1.5, and then 2^3
        root = sqrt(x)
        return None if root is None else power(root, 2 * y)
    if y.denominator == 1 and bit_size(x) * abs(y.numerator) <= MAX_EXACT_BITS:
        return x**y.numerator
    return None


def choice(choose: Callable[..., Value], keeps_nan: bool) -> Function:
    """`min` or `max`, which either keeps a NaN or passes over it. -0 counts as less than +0."""

    def exact(x: Value, y: Value) -> Value:
        numbers = [value for value in (x, y) if not is_nan(value)]
        if keeps_nan and len(numbers) < 2:
            return NAN
        return choose(numbers, key=lambda value: (value, not is_negative(value)), default=y)

    return exact


def to_whole(choose: Callable[[Fraction], int]) -> Function:
    """A rounding to a whole number. A zero keeps the sign of the argument."""

    def exact(x: Value) -> Value:
        if isinstance(x, float):
            return x
        whole = choose(x)
        return MINUS_ZERO if x < 0 and not whole else Fraction(whole)

    return exact


def half_up(x: Fraction) -> int:
    return math.floor(x + Fraction(1, 2))


def half_away(x: Fraction) -> int:
    return half_up(x) if x > 0 else -half_up(-x)


def sign(x: Value) -> Value:
    if is_nan(x):
        return x
    if x == 0:
        return ZERO
    return ONE if x > 0 else -ONE


def remainder(is_floored: bool) -> Function:
    """Python's `%`, which has the divisor's sign, or else C's fmod, which has the dividend's."""

    def exact(x: Value, y: Value) -> Value:
        if not is_finite(x) or is_nan(y) or y == 0:
            return NAN
        is_minus = is_negative(y if is_floored else x)
        if isinstance(y, float):  # an infinity
            left = x if is_negative(x) == is_minus or x == 0 else y
        else:
            left = Fraction(x) % (-abs(y) if is_minus else abs(y))
        return left or (MINUS_ZERO if is_minus else ZERO)

    return exact


def test(holds: Callable[..., bool]) -> Function:
    return lambda *operands: ONE if holds(*operands) else ZERO
