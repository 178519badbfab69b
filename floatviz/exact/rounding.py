"""Rounding one exact number, once.

A format's values are evenly spaced between one power of two and the next. So rounding is:

1. Find the power of two below the number. That sets the gap.
2. Count the whole gaps in the number. The count is kept; the remainder is dropped.
3. Let the mode say whether to add one to the count.
4. Write the exponent and the count side by side.

0.1 in bf16 lies above 2^-4, where the gap is 2^-11. It is 204.8 gaps: 204 are kept and 0.8
is dropped, which is more than half, so the count becomes 205, and 205 × 2^-11 = 0.10009765625.
"""

import math
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from floatviz.exact.errors import InputError, checked_switch
from floatviz.exact.formats import Format, get_format
from floatviz.exact.modes import (
    DRAW_BITS,
    Mode,
    checked_seed,
    get_mode,
    random_draw,
    rounds_away,
    stops_at_largest,
)
from floatviz.exact.printing import brief
from floatviz.exact.reasons import Rounding
from floatviz.exact.results import HasError
from floatviz.exact.stored import Stored, exact_value
from floatviz.exact.values import (
    NAN_PAYLOAD_BITS,
    Value,
    as_value,
    floor_log2,
    is_finite,
    is_nan,
    is_negative,
    nan_fraction,
)

Flags = tuple[Literal["invalid", "overflow", "underflow", "inexact"], ...]

_QUIET_BIT = 1 << (NAN_PAYLOAD_BITS - 1)


def round_number(
    number: Any,
    format: object,
    *,
    mode: Mode | str = Mode.NEAREST_EVEN,
    saturate: bool = False,
    seed: int = 0,
) -> "Rounded":
    """Round one number to `format`, once, from its exact value.

    `number` is text, an int, a float, a Fraction, a Decimal or an earlier result. With
    `saturate`, an overflow stops at the largest finite value. `seed` serves stochastic rounding.

    Returns a Rounded: the bits, the error, and the reason for them. Raises InputError for a
    bad argument, and for NaN in a format that has none.
    """
    mode, seed = get_mode(mode), checked_seed(seed)
    saturate = checked_switch(saturate, "saturate")
    draw = random_draw(seed, 0) if mode is Mode.STOCHASTIC else 0
    return round_value(exact_value(number), get_format(format), mode, saturate, draw)


def round_value(
    value: Value | float, format: Format, mode: Mode, saturate: bool = False, draw: int = 0
) -> "Rounded":
    """`round_number` for callers that hold checked arguments and make their own draws."""
    value = as_value(value)
    if isinstance(value, float):
        code, flags = _pack_special(value, format, saturate)
    else:
        code, flags = _round_and_pack(value, format, mode, saturate, draw)
    return Rounded(format, code, value, mode, saturate, draw, flags)


def _cut(value: Fraction, format: Format) -> tuple[int, int, int, int]:
    """Steps 1 and 2: the exponent, the whole gaps, and the rest as `remainder / unit` of a gap."""
    size, unit = abs(value.numerator), value.denominator
    exponent = floor_log2(size, unit)
    if exponent < format.min_exponent or not size:  # subnormal: the gap shrinks no further
        exponent = format.min_exponent
    shift = format.fraction_bits - exponent
    if shift >= 0:
        size <<= shift
    else:
        unit <<= -shift
    kept, remainder = divmod(size, unit)
    return exponent, kept, remainder, unit


def _round_and_pack(
    value: Fraction, format: Format, mode: Mode, saturate: bool, draw: int
) -> tuple[int, Flags]:
    """Steps 3 and 4: the code, and the IEEE 754 exceptions that are raised on the way."""
    negative = value.numerator < 0
    if negative and not format.signed:
        return _nan_code(False, format), ("invalid",)
    exponent, kept, remainder, unit = _cut(value, format)
    point = draw * unit >> (DRAW_BITS - 1)
    away = rounds_away(mode.code, 2 * remainder, unit, kept % 2 == 1, negative, point)
    count = kept + 1 if away else kept
    # Adding, not joining: the hidden bit of `count` makes up the 1 taken off the exponent.
    # A subnormal has no hidden bit and leaves the field at 0; a count that has just
    # reached the next power of two carries into it.
    magnitude = ((exponent + format.bias - 1) << format.fraction_bits) + count
    if magnitude > format.largest_code:
        stops = saturate or stops_at_largest(mode.code, negative)
        return _overflow_code(negative, format, stops), ("overflow", "inexact")

    code = _signed_code(negative, magnitude, format)
    if not remainder and magnitude >= 0:
        return code, ()
    smallest_normal = 1 << format.fraction_bits
    is_tiny = kept < smallest_normal
    if kept == smallest_normal - 1 and 2 * remainder >= unit:
        # As on x86, a number is not tiny if it would round up to a normal one even with the
        # bit that the top subnormals lack. That bit is 1 here, and what follows it decides.
        is_tiny = not rounds_away(mode.code, 4 * remainder - 2 * unit, unit, True, negative, point)
    return code, ("underflow", "inexact") if is_tiny else ("inexact",)


def _pack_special(value: float, format: Format, saturate: bool) -> tuple[int, Flags]:
    negative = is_negative(value)
    if math.isnan(value):
        fraction = nan_fraction(value)
        return _nan_code(negative, format, fraction), () if fraction & _QUIET_BIT else ("invalid",)
    if value == 0:
        flags: Flags = () if format.has_zero else ("underflow", "inexact")
        return _signed_code(negative, 0, format), flags
    if negative and not format.signed:
        return _nan_code(False, format), ("invalid",)
    code = _overflow_code(negative, format, saturate)
    if saturate or not format.has_nan:
        return code, ("inexact",)
    return code, () if format.has_infinity else ("invalid",)


def _signed_code(negative: bool, magnitude: int, format: Format) -> int:
    if negative and (magnitude or format.has_negative_zero):
        return format.sign_bit | magnitude
    return max(magnitude, 0)  # in e8m0, what would be zero becomes the smallest value


def _overflow_code(negative: bool, format: Format, stop_at_largest: bool) -> int:
    if stop_at_largest or not format.has_nan:
        return _signed_code(negative, format.largest_code, format)
    if format.has_infinity:
        return _signed_code(negative, format.largest_code + 1, format)
    return _nan_code(negative, format)


def _nan_code(negative: bool, format: Format, fraction: int = 0) -> int:
    """An IEEE NaN comes out quiet, with as much of the payload in `fraction` as fits."""
    if not format.has_nan:
        raise InputError(f"{format} has no NaN: all of its codes are finite numbers.")
    code = format.largest_code + 1
    if format.has_nan_payloads:
        code |= (fraction | _QUIET_BIT) >> (NAN_PAYLOAD_BITS - format.fraction_bits)
    return code | format.sign_bit if negative and format.signed else code


class Cut(NamedTuple):
    """A number's size, cut at a format's last bit: `(kept + dropped) × gap`."""

    exponent: int
    kept: int
    dropped: Fraction
    gap: Fraction

    def dropped_bits(self, count: int) -> str:
        return f"{int(self.dropped * 2**count):0{count}b}" if count > 0 else ""


class Rounded(Stored, HasError):
    """The result of a rounding, which can also say how it came about."""

    exact: Value
    mode: Mode
    saturate: bool
    draw: int
    flags: Flags  # the IEEE 754 exceptions raised

    def in_mode(self, mode: Mode | str) -> "Rounded":
        """The same number, rounded in another mode."""
        return round_value(self.exact, self.format, get_mode(mode), self.saturate, self.draw)

    @property
    def below(self) -> "Rounded":
        """The neighbour on the side of -inf; the number itself if it is exact."""
        return self.in_mode(Mode.DOWN)

    @property
    def above(self) -> "Rounded":
        return self.in_mode(Mode.UP)

    @property
    def cut(self) -> Cut | None:
        if not is_finite(self.exact):
            return None
        exponent, kept, remainder, unit = _cut(Fraction(self.exact), self.format)
        return Cut(exponent, kept, Fraction(remainder, unit), self.format.gap_at(exponent))

    @property
    def is_exact(self) -> bool:
        return not self.flags or is_nan(self.exact)

    def _value_and_true(self) -> tuple[Value, Value]:
        return self.value, self.exact

    @property
    def carried(self) -> bool:
        """Whether the step away from zero ran through the whole fraction into the exponent."""
        cut = self.cut
        return cut is not None and self.kind == "normal" and self.exponent > cut.exponent

    @property
    def reason(self) -> str:
        """One sentence on why this is the result."""
        cut = self.cut
        return Rounding(
            number=self.exact,
            result=self,
            mode=self.mode,
            saturate=self.saturate,
            draw=self.draw,
            dropped=cut.dropped if cut else None,
            overflowed="overflow" in self.flags,
            carried=self.carried,
        ).reason

    @property
    def finding(self) -> str:
        stored = f"0x{self.hex}, which is {self.decimal}"
        return f"In {self.format}, {brief(self.exact, 20)} is stored as {stored}. {self.reason}"
