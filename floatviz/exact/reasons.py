"""Why a rounding came out as it did, in one sentence."""

from fractions import Fraction

from floatviz.exact.modes import DRAW_BITS, Mode
from floatviz.exact.printing import about, brief, percent
from floatviz.exact.rounding import Cut, Rounded
from floatviz.exact.values import OffScale, is_nan


def reason(rounded: Rounded) -> str:
    format, cut = rounded.format, rounded.cut
    if is_nan(rounded.exact):
        return f"NaN stays NaN in {format}: there is nothing to round."
    if rounded.is_exact:
        if rounded.exact == 0 and isinstance(rounded.exact, float) and not rounded.negative:
            return f"{format} has only one zero, so -0 becomes 0."
        return f"{format} holds {_result(rounded)} exactly, so nothing is rounded."
    if rounded.exact < 0 and not format.signed:
        return f"{format} has no sign bit, so a negative number becomes NaN."
    if cut is None:
        cause = "Saturation is on" if rounded.saturate else f"{format} has no infinity"
        return f"{cause}, so {brief(rounded.exact)} becomes {_result(rounded)}."
    if "overflow" in rounded.flags:
        return _overflow(rounded)
    if not format.has_zero and cut.kept == 0:
        return f"{format} has no zero, so this becomes its smallest value, {_result(rounded)}."
    return f"{_choice(rounded, cut)}{_consequence(rounded)}."


def _result(rounded: Rounded) -> str:
    return "NaN" if rounded.kind == "nan" else brief(rounded.value, 20)


def _overflow(rounded: Rounded) -> str:
    format = rounded.format
    if not rounded.is_finite:
        outcome = "it becomes" if format.has_infinity else "with no infinity to go to, it becomes"
    elif not format.has_nan:
        outcome = f"{format} always saturates, so it stops at"
    elif rounded.saturate:
        outcome = "saturation stops it at"
    else:
        outcome = f"rounding {rounded.mode.replace('-', ' ')} stops it at"
    return (
        f"The number overflows, since {format} ends at ±{brief(format.largest, 6)}: "
        f"{outcome} {_result(rounded)}."
    )


def _choice(rounded: Rounded, cut: Cut) -> str:
    result = _result(rounded)
    went_away = rounded.significand != cut.kept or rounded.carried
    if rounded.mode is Mode.TOWARD_ZERO:
        return f"Truncation throws the dropped bits away, which leaves {result}"
    if rounded.mode in (Mode.UP, Mode.DOWN):
        side = "above" if rounded.mode is Mode.UP else "below"
        return f"Rounding {rounded.mode} takes the neighbour {side}, {result}, however far it is"
    if isinstance(rounded.exact, OffScale):
        return f"The number is far below the smallest value, so it becomes {result}"
    if rounded.mode is Mode.STOCHASTIC:
        chance = cut.dropped if went_away else 1 - cut.dropped
        draw = about(Fraction(rounded.draw, 1 << DRAW_BITS))
        return f"The random draw, {draw}, picked {result}, which had a chance of {percent(chance)}"
    if cut.dropped == Fraction(1, 2):
        even = rounded.mode is Mode.NEAREST_EVEN and rounded.format.fraction_bits
        winner = "whose last bit is even (0)" if even else "farther from zero"
        return f"The number is exactly halfway, and a tie goes to the neighbour {winner}: {result}"
    if went_away:
        return (
            f"The dropped bits are worth more than half a gap, so {result} is the nearer neighbour"
        )
    return f"The dropped bits are worth less than half a gap, so {result} is the nearer neighbour"


def _consequence(rounded: Rounded) -> str:
    if rounded.kind == "zero":
        return "; the number has underflowed to zero"
    if rounded.kind == "subnormal":
        return "; it is subnormal, with fewer significant bits than usual"
    if rounded.carried and rounded.format.fraction_bits:
        return "; the step carries into the exponent"
    return ""
