"""Why a rounding came out as it did, in one sentence."""

from fractions import Fraction
from typing import NamedTuple

from floatviz.exact.modes import DRAW_BITS, Mode
from floatviz.exact.printing import about, brief, percent
from floatviz.exact.stored import Stored
from floatviz.exact.values import OffScale, Value, is_nan, is_negative


class Rounding(NamedTuple):
    """What happened to a number, which is all that its reason needs."""

    number: Value
    result: Stored
    mode: Mode
    saturate: bool
    draw: int
    dropped: Fraction | None  # the part of a gap that was cut off; None for inf and NaN
    overflowed: bool
    carried: bool

    @property
    def reason(self) -> str:
        format, number, shown = self.result.format, self.number, self._shown
        if is_nan(number):
            return f"NaN stays NaN in {format}: there is nothing to round."
        if self.result.value == number:
            if is_negative(number) and not self.result.negative:
                return f"{format} has only one zero, so -0 becomes 0."
            return f"{format} holds {shown} exactly, so nothing is rounded."
        if number < 0 and not format.signed:
            return f"{format} has no sign bit, so a negative number becomes NaN."
        if self.dropped is None:
            cause = "Saturation is on" if self.saturate else f"{format} has no infinity"
            return f"{cause}, so {brief(number)} becomes {shown}."
        if self.overflowed:
            end = brief(format.largest, 6)
            return f"The number overflows, since {format} ends at ±{end}: {self._fate} {shown}."
        if not format.has_zero and number < format.smallest:
            return f"{format} has no zero, so this becomes its smallest value, {shown}."
        return f"{self._choice(self.dropped)}{self._consequence}."

    @property
    def _shown(self) -> str:
        return "NaN" if self.result.kind == "nan" else brief(self.result.value, 20)

    @property
    def _fate(self) -> str:
        """What an overflow does to the number."""
        if self.result.kind == "infinity":
            return "it becomes"
        if self.result.kind == "nan":
            return "with no infinity to go to, it becomes"
        if not self.result.format.has_nan:
            return f"{self.result.format} always saturates, so it stops at"
        if self.saturate:
            return "saturation stops it at"
        return f"rounding {self.mode.replace('-', ' ')} stops it at"

    def _choice(self, dropped: Fraction) -> str:
        mode, shown = self.mode, self._shown
        went_away = abs(Fraction(self.result.value)) > abs(Fraction(self.number))
        if mode is Mode.TOWARD_ZERO:
            return f"Truncation drops the bits that do not fit, which leaves {shown}"
        if mode in (Mode.UP, Mode.DOWN):
            side = "above" if mode is Mode.UP else "below"
            return f"Rounding {mode} takes the neighbour {side}, {shown}, however far it is"
        if isinstance(self.number, OffScale):
            return f"The number is far below the smallest value, so it becomes {shown}"
        if mode is Mode.STOCHASTIC:
            chance = percent(dropped if went_away else 1 - dropped)
            draw = about(Fraction(self.draw, 1 << DRAW_BITS))
            return f"The random draw, {draw}, picked {shown}, which had a chance of {chance}"
        if dropped == Fraction(1, 2):
            even = mode is Mode.NEAREST_EVEN and (self.result.format.fraction_bits or not went_away)
            winner = "whose last bit is even (0)" if even else "farther from zero"
            return (
                f"The number is exactly halfway, and a tie goes to the neighbour {winner}: {shown}"
            )
        side = "more" if went_away else "less"
        return (
            f"The bits that do not fit are worth {side} than half a gap, "
            f"so {shown} is the nearer neighbour"
        )

    @property
    def _consequence(self) -> str:
        if self.result.kind == "zero":
            return "; the number has underflowed to zero"
        if self.result.kind == "subnormal":
            return "; it is subnormal, with fewer significant bits than usual"
        if self.carried and self.result.format.fraction_bits:
            return "; the step carries into the exponent"
        return ""
