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
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from floatviz.exact.errors import InputError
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
from floatviz.exact.stored import Stored, exact_value
from floatviz.exact.values import (
    NAN_PAYLOAD_BITS,
    OffScale,
    Value,
    floor_log2,
    is_finite,
    is_nan,
    is_negative,
    nan_fraction,
)


def round_number(
    number: Any,
    format: object,
    *,
    mode: Mode | str = Mode.NEAREST_EVEN,
    saturate: bool = False,
    seed: int = 0,
) -> "Rounded":
    """Round text, an int, a float, a Fraction or an earlier result to `format`."""
    rule = get_mode(mode)
    draw = random_draw(checked_seed(seed), 0) if rule is Mode.STOCHASTIC else 0
    return round_value(exact_value(number), get_format(format), rule, saturate, draw)


def round_value(
    value: Value, format: Format, mode: Mode, saturate: bool = False, draw: int = 0
) -> "Rounded":
    """`round_number` for callers that hold checked arguments and make their own draws."""
    if isinstance(value, float):
        code = _special_code(value, format, saturate)
    else:
        ratio = value.as_integer_ratio()
        negative = ratio[0] < 0
        magnitude = _rounded_magnitude(ratio, format, mode, draw, format.min_exponent)
        if magnitude > format.largest_code:
            code = _overflow_code(
                negative, format, saturate or stops_at_largest(mode.code, negative)
            )
        else:
            code = _signed_code(negative, magnitude, format)
    return Rounded(format, code, value, mode, saturate, draw)


def _cut(ratio: tuple[int, int], format: Format, min_exponent: int) -> tuple[int, int, int, int]:
    """Steps 1 and 2: the exponent, the whole gaps, and the rest as `remainder / unit` of a gap."""
    size, unit = abs(ratio[0]), ratio[1]
    exponent = floor_log2(size, unit)
    if exponent < min_exponent or not size:  # subnormal: the gap shrinks no further
        exponent = min_exponent
    shift = format.fraction_bits - exponent
    if shift >= 0:
        size <<= shift
    else:
        unit <<= -shift
    kept, remainder = divmod(size, unit)
    return exponent, kept, remainder, unit


def _rounded_magnitude(
    ratio: tuple[int, int], format: Format, mode: Mode, draw: int, min_exponent: int
) -> int:
    """Steps 3 and 4: the code without its sign, as if the exponent field had no top."""
    exponent, kept, remainder, unit = _cut(ratio, format, min_exponent)
    point = draw * unit >> (DRAW_BITS - 1)
    kept += rounds_away(mode.code, 2 * remainder, unit, kept & 1 == 1, ratio[0] < 0, point)
    # Adding, not joining: the hidden bit of `kept` makes up the 1 taken off the exponent.
    # A subnormal has no hidden bit and leaves the field at 0; a count that has just
    # reached the next power of two carries into it.
    return ((exponent + format.bias - 1) << format.fraction_bits) + kept


def _signed_code(negative: bool, magnitude: int, format: Format) -> int:
    if not format.signed:  # e8m0, where what would be zero becomes the smallest value
        return _nan_code(False, format) if negative else max(magnitude, 0)
    if negative and (magnitude or format.has_negative_zero):
        return format.sign_bit | magnitude
    return magnitude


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
    if format.has_infinity:
        quiet = fraction | 1 << (NAN_PAYLOAD_BITS - 1)
        code |= quiet >> (NAN_PAYLOAD_BITS - format.fraction_bits)
    return code | format.sign_bit if negative and format.signed else code


def _special_code(value: float, format: Format, saturate: bool) -> int:
    negative = is_negative(value)
    if math.isnan(value):
        return _nan_code(negative, format, nan_fraction(value))
    if math.isinf(value):
        return _overflow_code(negative, format, saturate)
    return _signed_code(negative and format.signed, 0, format)


class Cut(NamedTuple):
    """A number's size, cut at a format's last bit: `(kept + dropped) × gap`."""

    exponent: int
    kept: int
    dropped: Fraction
    gap: Fraction

    def dropped_bits(self, count: int) -> str:
        return f"{int(self.dropped * 2**count):0{count}b}" if count > 0 else ""


@dataclass(slots=True, eq=False, repr=False)
class Rounded(Stored):
    """The result of a rounding, which can also say how it came about."""

    exact: Value
    mode: Mode
    saturate: bool
    draw: int

    def in_mode(self, mode: Mode | str) -> "Rounded":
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
        format = self.format
        exponent, kept, remainder, unit = _cut(
            self.exact.as_integer_ratio(), format, format.min_exponent
        )
        return Cut(exponent, kept, Fraction(remainder, unit), format.gap_at(exponent))

    @property
    def is_exact(self) -> bool:
        return self.value == self.exact or is_nan(self.exact)

    @property
    def error(self) -> Fraction | None:
        """The result less the number, where both are finite and known in full."""
        if not (self.is_finite and is_finite(self.exact)) or isinstance(self.exact, OffScale):
            return None
        return Fraction(self.value) - Fraction(self.exact)

    @property
    def relative_error(self) -> Fraction | None:
        error = self.error
        if error is None or (error and not self.exact):
            return None
        return abs(error / Fraction(self.exact)) if error else error

    @property
    def carried(self) -> bool:
        """Whether the step away from zero ran through the whole fraction into the exponent."""
        cut = self.cut
        return cut is not None and self.kind == "normal" and self.exponent > cut.exponent

    @property
    def flags(self) -> tuple[str, ...]:
        """The IEEE 754 exceptions raised. As on x86, tininess is judged after rounding."""
        exact, format = self.exact, self.format
        if isinstance(exact, float) and math.isnan(exact):
            return () if nan_fraction(exact) >> (NAN_PAYLOAD_BITS - 1) else ("invalid",)
        if self.is_exact:
            return ()
        if not is_finite(exact) or (exact < 0 and not format.signed):
            return ("inexact",) if self.is_finite else ("invalid",)
        # Both limits are judged by rounding as if the exponent were unbounded.
        lowest = format.min_exponent - 2
        unbounded = _rounded_magnitude(
            exact.as_integer_ratio(), format, self.mode, self.draw, lowest
        )
        if unbounded > format.largest_code:
            return ("overflow", "inexact")
        if unbounded < format.has_zero << format.fraction_bits:
            return ("underflow", "inexact")
        return ("inexact",)

    @property
    def reason(self) -> str:
        """One sentence on why this is the result."""
        from floatviz.exact.reasons import reason

        return reason(self)
