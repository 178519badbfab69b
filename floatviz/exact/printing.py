"""Exact values as decimal text. Everything printed here without a mark reads back exactly."""

from decimal import (
    MAX_EMAX,
    MIN_EMIN,
    ROUND_CEILING,
    ROUND_DOWN,
    ROUND_FLOOR,
    ROUND_HALF_EVEN,
    Context,
    Decimal,
)
from fractions import Fraction
from itertools import count

from floatviz.exact.values import OffScale, Value, as_value

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_PLAIN_EXPONENTS = range(-5, 21)  # outside these, a number is written with `e`


def exact(value: Value | float) -> str:
    """Every digit, or a ratio such as `1/3` if the digits never end."""
    value = as_value(value)
    if isinstance(value, float | OffScale):
        return _special(value)
    enough = value.numerator.bit_length() + value.denominator.bit_length()
    digits = _to_digits(value, enough)
    if digits == value:
        return _written(digits)
    return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}"


def brief(value: Value | float, digits: int = 12) -> str:
    """The first digits, with `…` if there are more: `0.333333333333…`, `5.96…e-8`."""
    value = as_value(value)
    if isinstance(value, float | OffScale):
        return _special(value)
    first = _to_digits(value, digits, ROUND_DOWN)
    if first == value:
        return _written(first)
    if -5 <= first.adjusted() < digits - 1:
        return f"{first:f}…"
    return f"{first:e}".replace("e", "…e").replace("e+", "e")


def about(value: Value | float, digits: int = 3) -> str:
    """Rounded to a few digits, for errors and ratios, where the reader expects no more."""
    value = as_value(value)
    if isinstance(value, float | OffScale):
        return _special(value)
    return _written(_to_digits(value, digits), range(-4, max(digits, 6)))


def percent(share: Value | float) -> str:
    """Three digits, and more if three would turn nearly all into all."""
    for digits in range(3, 18):
        text = about(100 * share, digits)
        if text != "100" or share == 1:
            break
    return f"{text}%"


def power(exponent: int) -> str:
    return "2" + str(exponent).translate(_SUPERSCRIPTS)


def shortest_between(low: Fraction, target: Fraction, high: Fraction, inclusive: bool) -> str:
    """The shortest decimal in the interval; of equally short ones, the nearest to `target`."""
    for digits in count(1):
        for rounding in (ROUND_HALF_EVEN, ROUND_FLOOR, ROUND_CEILING):
            candidate = _to_digits(target, digits, rounding)
            ratio = Fraction(candidate)
            if low < ratio < high or (inclusive and ratio in (low, high)):
                return _written(candidate)
    raise AssertionError("count() never ends")


def _to_digits(value: Fraction, digits: int, rounding: str = ROUND_HALF_EVEN) -> Decimal:
    context = Context(digits, rounding, MIN_EMIN, MAX_EMAX)
    return context.divide(Decimal(value.numerator), Decimal(value.denominator))


def _written(number: Decimal, plain: range = _PLAIN_EXPONENTS) -> str:
    style = "f" if number.adjusted() in plain else "e"
    digits, mark, exponent = f"{number:{style}}".partition("e")
    if "." in digits:
        digits = digits.rstrip("0").rstrip(".")
    return digits + mark + exponent.lstrip("+")


def _special(value: float | OffScale) -> str:
    if isinstance(value, OffScale):
        size = "large" if abs(value) > 1 else "small"
        kind = "negative number" if value < 0 else "number"
        return f"a {kind} far too {size} for any format"
    return str(value).removesuffix(".0")
