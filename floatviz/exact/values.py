"""Exact values: Fractions, and the few things that a Fraction cannot be."""

import math
import struct
from fractions import Fraction
from typing import NewType

# -0.0, an infinity, or a NaN with its sign and payload. The type checker lets no other float
# pass for one, and `from_float` is the way from any float to a Value.
Special = NewType("Special", float)
Value = Fraction | Special

INFINITY, MINUS_INFINITY = Special(math.inf), Special(-math.inf)
NAN, MINUS_ZERO = Special(math.nan), Special(-0.0)

NAN_PAYLOAD_BITS = 52


class OffScale(Fraction):
    """Stands in for a number like 1e999999999: it rounds the same way, but is not that number."""

    __slots__ = ()


def times_power_of_two(count: int, exponent: int) -> Fraction:
    return Fraction(count << exponent) if exponent >= 0 else Fraction(count, 1 << -exponent)


def power_of_two(exponent: int) -> Fraction:
    return times_power_of_two(1, exponent)


def floor_log2(numerator: int, denominator: int) -> int:
    """The exponent of the highest set bit of a positive ratio."""
    guess = numerator.bit_length() - denominator.bit_length()
    too_high = numerator < denominator << guess if guess >= 0 else numerator << -guess < denominator
    return guess - 1 if too_high else guess


def from_float(number: float) -> Value:
    keeps_float = not math.isfinite(number) or (number == 0 and is_negative(number))
    return Special(number) if keeps_float else Fraction(number)


def as_value(number: Value | float) -> Value:
    """Guards the way in: whatever takes a float for a special one would misread 0.1."""
    return from_float(number) if isinstance(number, float) else number


def is_negative(value: Value | float) -> bool:
    """Whether the sign bit would be set: true of -0.0 too."""
    return math.copysign(1, value) < 0 if isinstance(value, float) else value < 0


def is_finite(value: Value) -> bool:
    return not isinstance(value, float) or math.isfinite(value)


def is_nan(value: Value | float) -> bool:
    return isinstance(value, float) and math.isnan(value)


def negated(value: Value) -> Value:
    if value == 0:
        return Fraction(0) if is_negative(value) else MINUS_ZERO
    if isinstance(value, float):
        return Special(-value)
    return OffScale(-value) if isinstance(value, OffScale) else -value


def difference(value: Value, true: Value) -> Fraction | None:
    """`value - true`, where both are finite and known in full."""
    if not (is_finite(value) and is_finite(true)) or isinstance(true, OffScale):
        return None
    return Fraction(value) - Fraction(true)


def make_nan(negative: bool, fraction: int) -> Special:
    """The float64 NaN with this fraction field."""
    sign = 1 << 63 if negative else 0
    code = sign | 0x7FF << NAN_PAYLOAD_BITS | fraction
    return Special(struct.unpack("<d", struct.pack("<Q", code))[0])


def nan_fraction(nan: float) -> int:
    """The fraction field of a float64 NaN: the quiet bit, then the payload."""
    return int(struct.unpack("<Q", struct.pack("<d", nan))[0]) % (1 << NAN_PAYLOAD_BITS)
