"""The error of rounding across a range of numbers, where truncation's bias shows."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from statistics import fmean

from floatviz.exact import printing
from floatviz.exact.errors import InputError
from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode, random_draw
from floatviz.exact.results import Result
from floatviz.exact.rounding import Rounded, round_value
from floatviz.exact.stored import Stored
from floatviz.exact.values import OffScale, Value, is_finite

MAX_END_BITS = 2_000

_POINTS = 480
_GAPS_SHOWN = 6
_GOLDEN = Fraction(618_033_989, 10**9)


class RoundingBias(Result):
    offsets: Sequence[float]  # of each number from the start of the range, from 0 to 1
    errors: Mapping[Mode, Sequence[float]]  # in gaps: of truncation, and then of the other mode

    @property
    def finding(self) -> str:
        (_, truncated), (other, rounded) = self.errors.items()
        return (
            f"Over {_POINTS} numbers in this range, the average error is {fmean(truncated):+.2f} "
            f"of a gap with truncation, and {fmean(rounded):+.2f} with {other}."
        )


def rounding_bias(start: Value, end: Value, format: Format, mode: Mode, seed: int) -> RoundingBias:
    """Truncation beside `mode`, or beside nearest-even if `mode` is truncation."""
    lowest = -format.largest if format.signed else format.smallest
    if not (is_finite(start) and is_finite(end) and lowest <= start < end <= format.largest):
        raise InputError(
            f"The range must rise, and lie within that of {format}, which ends at "
            f"{printing.brief(format.largest, 6)}."
        )
    low, high = Fraction(start), Fraction(end)
    if max(low.denominator, high.denominator).bit_length() > MAX_END_BITS:
        raise InputError("The ends of the range have too many digits. Type shorter ones.")
    # Evenly spaced points could all land on the format's own values, and hide every error.
    offsets = [(index + index * _GOLDEN % 1) / _POINTS for index in range(_POINTS)]

    def error(index: int, mode: Mode) -> float:
        number = low + (high - low) * offsets[index]
        result = round_value(number, format, mode, draw=random_draw(seed, index))
        assert result.cut and result.error is not None
        return float(result.error / result.cut.gap)

    modes = Mode.TOWARD_ZERO, Mode.NEAREST_EVEN if mode is Mode.TOWARD_ZERO else mode
    errors = {each: [error(index, each) for index in range(_POINTS)] for each in modes}
    return RoundingBias([float(offset) for offset in offsets], errors)


def range_around(rounded: Rounded) -> tuple[Fraction, Fraction]:
    """A few whole gaps, ending beside the number."""
    format = rounded.format
    usable = is_finite(rounded.exact) and not isinstance(rounded.exact, OffScale)
    size = abs(Fraction(rounded.exact)) if usable else Fraction(1)
    near = round_value(min(size, format.largest), format, Mode.UP)
    last = max(near.code, min(_GAPS_SHOWN, format.largest_code))
    low, high = (
        Fraction(Stored(format, code).value) for code in (max(last - _GAPS_SHOWN, 0), last)
    )
    return (-high, -low) if rounded.exact < 0 and format.signed else (low, high)
