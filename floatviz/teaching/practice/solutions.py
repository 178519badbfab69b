"""Worked solutions in words, which serve on paper as well as on the page."""

from fractions import Fraction

from floatviz.exact.formats import Format
from floatviz.exact.printing import power
from floatviz.exact.rounding import Rounded
from floatviz.exact.stored import Stored
from floatviz.teaching.practice.exercises import Exercise, written


def layout_of(format: Format) -> str:
    """All that a question takes for granted."""
    fields = ", ".join(f"{len(f.bits)} {f.name}" for f in Stored(format, 0).fields)
    ties = "ties to even" if format.fraction_bits else "ties upward"
    caution = " (the textbook format; GPUs use e4m3fn)" if format.name == "e4m3" else ""
    return (
        f"Bits of {format}{caution}: {fields}. The bias is {format.bias}; {format.specials.value}. "
        f"Round to nearest, {ties}."
    )


def steps(exercise: Exercise) -> list[str]:
    stored = exercise.given
    if exercise.kind == "decode":
        return _decoding(stored)
    if exercise.kind == "encode":
        return _encoding(stored)
    if exercise.kind == "gap":
        return _gap(stored, exercise.answer)
    result = exercise.result
    if exercise.kind == "round":
        return _rounding(result)
    return [f"Exactly, {exercise.subject} = {written(result.exact)}.", *_rounding(result)]


def _sign(stored: Stored) -> str:
    return "negative" if stored.negative else "positive"


def _significand(stored: Stored) -> str:
    fraction = f"{stored.fraction_field:0{stored.format.fraction_bits}b}".rstrip("0") or "0"
    return f"{stored.hidden_bit}.{fraction}₂"


def _in_binary(stored: Stored) -> str:
    size = written(abs(Fraction(stored.value)))
    said = f"In binary, {size} is {_significand(stored)} × {power(stored.exponent)}"
    if stored.kind == "subnormal":
        return f"{said}: it is subnormal, since {stored.format} has no lower exponent."
    return f"{said}."


def _decoding(stored: Stored) -> list[str]:
    format, field, value = stored.format, stored.exponent_field, written(stored.value)
    sign = f"The sign bit is {int(stored.negative)}: {_sign(stored)}."
    if not stored.is_finite and not format.has_infinity:
        return [f"{format} sets this one pattern aside for NaN."]
    if not stored.is_finite:
        reserved = "The exponent field is all ones, which is set aside for infinity and NaN."
        if stored.kind == "nan":
            return [reserved, f"The fraction is not 0, so this is {value}."]
        return [reserved, f"The fraction is 0, so this is {value}.", sign]
    if stored.kind == "zero":
        return [sign, f"Every other bit is 0, so this is {value}."]
    size = written(Fraction(stored.significand, 2**format.fraction_bits))
    if stored.hidden_bit:
        exponent = f"The exponent field is {field}. Take off the bias: {field} − {format.bias}"
        leading = "Put the hidden 1 before the fraction"
    else:
        exponent = f"The exponent field is 0, so it is subnormal, with exponent 1 − {format.bias}"
        leading = "A subnormal has 0 before the fraction"
    signed_size = f"-{size}" if stored.negative else size
    working = [
        f"{exponent} = {stored.exponent}.",
        f"{leading}: {_significand(stored)} = {size}.",
        f"So the number is {signed_size} × {power(stored.exponent)} = {value}.",
    ]
    return [sign, *working] if format.signed else working


def _encoding(stored: Stored) -> list[str]:
    format = stored.format
    how = {
        "sign": f"The number is {_sign(stored)}, so the sign bit is",
        "exponent": (
            f"Add the bias: {stored.exponent} + {format.bias} = {stored.exponent_field}, which is"
            if stored.hidden_bit
            else "A subnormal's exponent field is"
        ),
        "fraction": "The fraction is the bits after the point, padded with zeros:",
    }
    return [_in_binary(stored), *(f"{how[field.name]} {field.bits}." for field in stored.fields)]


def _gap(stored: Stored, gap: str) -> list[str]:
    places = stored.format.fraction_bits
    return [
        _in_binary(stored),
        f"The last of the {places} bits after the point is worth {power(-places)} of that power.",
        f"So the gap is {power(stored.exponent)} × {power(-places)} = {gap}.",
    ]


def _rounding(result: Rounded) -> list[str]:
    cut = result.cut
    if not cut or result.is_exact or cut.exponent > result.format.max_exponent:
        return [result.reason]
    return [
        f"At this size the gap is {written(cut.gap)}, and the number is "
        f"{cut.kept} + {written(cut.dropped)} gaps from zero.",
        result.reason,
    ]
