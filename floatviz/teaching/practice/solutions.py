"""Worked solutions, which serve on paper as well as on the page."""

from fractions import Fraction

from floatviz.exact.formats import Format, Specials
from floatviz.exact.printing import exact, power
from floatviz.exact.stored import Stored
from floatviz.studies.working import to_bits, to_decimal
from floatviz.studies.working.lines import Stage, equation, stage
from floatviz.teaching.practice.exercises import Exercise, written

_SPECIALS = {
    Specials.IEEE: "An exponent field of all ones means infinity or NaN.",
    Specials.NAN_ON_TOP: "It has no infinity, and an exponent and fraction of all ones mean NaN.",
    Specials.NAN_FOR_MINUS_ZERO: "It has no infinity, and the code that -0 would have means NaN.",
    Specials.NONE: "It has no infinity and no NaN.",
}


def layout_of(format: Format) -> str:
    """All that a question takes for granted."""
    ties = "ties to even" if format.fraction_bits else "ties upward"
    caution = " (the textbook format; GPUs use e4m3fn)" if format.name == "e4m3" else ""
    return (
        f"{format}{caution} has {to_decimal.field_widths(format)}, and its bias is {format.bias}. "
        f"{_SPECIALS[format.specials]} Round to nearest, {ties}."
    )


def steps(exercise: Exercise) -> list[Stage]:
    if exercise.kind == "decode":
        return to_decimal.stages(exercise.given)
    if exercise.kind == "gap":
        return _gap(exercise.given, exercise.answer)
    result = exercise.result
    exactly = written(result.exact)
    rounding = to_bits.stages(result, starts_in_binary=exactly != exact(result.exact))
    if exercise.kind in ("encode", "round"):
        return rounding
    return [stage("Work it out exactly", equation(f"{exercise.subject} = {exactly}")), *rounding]


def _gap(stored: Stored, gap: str) -> list[Stage]:
    places, scale = stored.format.fraction_bits, power(stored.exponent)
    fraction = f"{stored.fraction_field:0{places}b}".rstrip("0") or "0"
    size = written(abs(Fraction(stored.value)))
    is_subnormal = stored.kind == "subnormal"
    return [
        stage(
            "Find the exponent",
            equation(f"{size} = {stored.hidden_bit}.{fraction}₂ × {scale}"),
            f"It is subnormal: {stored.format} has no lower exponent." if is_subnormal else None,
        ),
        stage(
            "Find what the last bit is worth",
            f"Bit {places} after the point is the last, worth {power(-places)} of that power.",
            equation(f"{scale} × {power(-places)} = {gap}"),
        ),
    ]
