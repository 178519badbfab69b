"""Marking an answer. A wrong one is compared with what each usual mistake would have given."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.modes import Mode
from floatviz.exact.printing import brief, power
from floatviz.exact.rounding import round_number
from floatviz.exact.stored import Stored
from floatviz.exact.values import (
    INFINITY,
    MINUS_INFINITY,
    NAN,
    Value,
    is_finite,
    is_nan,
    is_negative,
    negated,
    power_of_two,
)
from floatviz.teaching.practice import answers
from floatviz.teaching.practice.exercises import Exercise, written

Mistakes = Iterator[tuple[Value, str]]


class Mark(NamedTuple):
    right: bool
    diagnosis: str = ""


def mark(exercise: Exercise, answer: str) -> Mark:
    """Raises InputError for an answer that cannot be read, which is no attempt at all."""
    if exercise.kind == "encode":
        return _mark_bits(exercise.given, answers.as_bits(answer, exercise.format))
    if exercise.kind == "overflow":
        return _mark_prediction(exercise, answer)
    rounds = exercise.kind in ("round", "add")
    readings = answers.as_values(answer, exercise.format if rounds else None)
    # The sign of a zero is the whole point of decoding one, and beside the point elsewhere.
    if any(_same(v, exercise.value) or (rounds and v == exercise.value) for v in readings):
        return Mark(True)
    mistakes = {"decode": _decoding, "gap": _gaps, "round": _rounding, "add": _adding}
    for value, diagnosis in [
        *mistakes[exercise.kind](exercise),
        (negated(exercise.value), "The size is right, but the sign is not."),
    ]:
        if any(_same(value, reading) for reading in readings):
            return Mark(False, diagnosis)
    return Mark(False, _otherwise(exercise, readings[0]))


def _same(a: Value, b: Value) -> bool:
    return (is_nan(a) and is_nan(b)) or (a == b and is_negative(a) == is_negative(b))


def _otherwise(exercise: Exercise, value: Value) -> str:
    said, right = f"Your answer reads as {brief(value, 20)}", exercise.value
    if not (is_finite(value) and is_finite(right)) or round_number(value, exercise.format).is_exact:
        return f"{said}."
    if abs(Fraction(value) - Fraction(right)) < abs(Fraction(right)) / 1000:
        return f"{said}, which is close, but not exact. Give every digit, or use a power of two."
    return f"{said}, which {exercise.format} cannot hold."


def _decoding(exercise: Exercise) -> Mistakes:
    stored, format = exercise.given, exercise.format
    fraction = Fraction(stored.fraction_field, 2**format.fraction_bits)
    field, bias, hidden = stored.exponent_field, format.bias, stored.hidden_bit

    def read(significand: Fraction, exponent: int) -> Fraction:
        size = significand * power_of_two(exponent)
        return -size if stored.negative else size

    if not stored.is_finite:
        yield read(1 + fraction, field - bias), "This code is set aside: it is no ordinary number."
        if format.has_infinity:
            for other in (NAN, INFINITY, MINUS_INFINITY):
                if is_nan(other) != is_nan(stored.value):
                    yield (
                        other,
                        "With this exponent, a fraction of 0 is infinity and any other is NaN.",
                    )
        return
    if not hidden:
        no_hidden_bit = "An exponent field of 0 has no hidden bit: the number starts with 0, not 1."
        yield read(1 + fraction, stored.exponent), no_hidden_bit
        yield read(1 + fraction, -bias), no_hidden_bit
        if fraction:
            yield read(fraction, -bias), f"A subnormal's exponent is 1 − {bias}, not 0 − {bias}."
    if not stored.significand:
        return
    forgot_bias = f"You forgot the bias: take {bias} off the exponent field."
    if hidden:
        yield read(fraction, stored.exponent), "You forgot the hidden bit, the 1 before the point."
    yield read(hidden + fraction, field), forgot_bias
    if hidden:
        yield read(1 + fraction, field + bias), "You added the bias. To decode, take it off."
        yield read(fraction, field), "You forgot both the bias and the hidden bit."
    for wrong in (bias - 1, bias + 1):
        yield (
            read(hidden + fraction, stored.exponent + bias - wrong),
            f"The exponent is off by one. The bias of {format} is {bias}.",
        )


def _gaps(exercise: Exercise) -> Mistakes:
    stored, gap = exercise.given, Fraction(exercise.value)
    yield (
        Fraction(exercise.x) + gap,
        "That is the next value itself. The gap is the distance to it.",
    )
    if stored.kind == "subnormal":
        yield gap / 2, "Subnormals are as far apart as the smallest normal values, and no closer."
    elif not stored.fraction_field and stored.exponent > stored.format.min_exponent:
        yield gap / 2, "That is the gap below. At a power of two, the gap above is twice as wide."
    yield (
        exercise.format.epsilon,
        f"That is the gap at 1. Gaps scale with the exponent, here by {power(stored.exponent)}.",
    )
    yield gap / 2, "That is half a gap, the most that rounding can be off by."
    yield gap * 2, f"That is two gaps. Count {exercise.format.fraction_bits} bits after the point."


def _rounding(exercise: Exercise) -> Mistakes:
    result = exercise.result
    cut = result.cut
    if result.is_exact or not cut:
        return
    yield result.exact, f"That is the exact value, which {exercise.format} cannot hold. Round it."
    inward = result.in_mode(Mode.TOWARD_ZERO).value
    outward = result.in_mode(Mode.DOWN if result.exact < 0 else Mode.UP).value
    if cut.dropped == Fraction(1, 2):
        rule = "A tie goes to the neighbour whose last bit is 0."
        if not exercise.format.fraction_bits:
            rule = f"In {exercise.format}, a tie goes up."
        way = "away from zero" if result.exact < 0 else "upward"
        yield outward, f"You broke the tie {way}. {rule}"
        yield inward, f"You truncated, but the dropped bits are exactly half a gap. {rule}"
    else:
        yield inward, "You truncated. The dropped bits are worth more than half a gap."
        yield outward, "You took the farther neighbour: the dropped bits are under half a gap."


def _adding(exercise: Exercise) -> Mistakes:
    yield from _rounding(exercise)
    format = exercise.format
    terms = exercise.given, round_number(exercise.y, format)
    top = max(term.exponent for term in terms)
    unaligned = sum(Fraction(term.value) * power_of_two(top - term.exponent) for term in terms)
    for value in (Fraction(unaligned), round_number(unaligned, format).value):
        yield value, "You added without aligning: first shift the smaller to the larger's exponent."


def _mark_bits(right: Stored, given: Stored) -> Mark:
    if given.code == right.code:
        return Mark(True)
    format = right.format
    wrong = [a.name for a, b in zip(right.fields, given.fields, strict=True) if a.bits != b.bits]
    said = [f"Those bits stand for {brief(given.value, 20)}."]
    if "sign" in wrong:
        said.append("The sign bit is 1 for a negative number, and 0 for a positive one.")
    if "exponent" in wrong:
        if right.kind == "subnormal":
            said.append("A number this small is subnormal, so its exponent field is 0.")
        elif given.exponent_field == right.exponent % 2**format.exponent_bits:
            said.append(f"You forgot the bias: add {format.bias} to the exponent.")
        elif abs(given.exponent_field - right.exponent_field) == 1:
            said.append(f"The exponent is off by one. The bias of {format} is {format.bias}.")
        else:
            said.append("The exponent field is wrong.")
    if "fraction" in wrong:
        kept_hidden = right.hidden_bit and given.fraction_field == right.significand >> 1
        said.append(
            "You stored the hidden bit: the leading 1 is left out."
            if kept_hidden
            else "The fraction field is wrong."
        )
    return Mark(False, " ".join(said))


def _mark_prediction(exercise: Exercise, answer: str) -> Mark:
    result, largest = exercise.result, exercise.format.largest
    predicted = answers.as_yes_or_no(answer)
    if predicted is None:
        predicted = _implied(exercise, answer)
    if predicted == exercise.overflows:
        return Mark(True)
    limit = f"the largest value, {written(largest)}"
    if predicted and result.exact > largest:
        return Mark(False, f"The exact result is past {limit}, but it rounds back to it.")
    if predicted:
        return Mark(False, f"The exact result does not pass {limit}.")
    if result.exact - largest == exercise.format.gap_at(exercise.format.max_exponent) / 2:
        return Mark(False, f"The exact result is half a gap past {limit}, and that tie goes up.")
    return Mark(False, f"The exact result is more than half a gap past {limit}.")


def _implied(exercise: Exercise, answer: str) -> bool:
    """Infinity or NaN means yes. The stored result means no, unless saturation could explain it."""
    try:
        readings = answers.as_values(answer)
    except InputError:
        readings = []
    if readings and not is_finite(readings[0]):
        return True
    if exercise.value in readings and not exercise.overflows:
        return False
    raise InputError(f"{quoted(answer)} does not say whether it overflows. Answer yes or no.")
