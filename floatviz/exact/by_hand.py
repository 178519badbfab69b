"""An addition or a multiplication as it is done on paper: align, add, normalise, round."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, NamedTuple

from floatviz.exact.arithmetic import add, multiply, subtract
from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode, get_mode
from floatviz.exact.printing import brief
from floatviz.exact.rounding import Cut, Rounded, round_value
from floatviz.exact.stored import Stored
from floatviz.exact.values import floor_log2, power_of_two
from floatviz.exact.words import counted

Sign = Literal["+", "-", "*"]

_MOST_PARTIAL_PRODUCTS = 11  # all of fp16's; more would hide the point in a wall of bits


class Line(NamedTuple):
    """`size × 2^exponent`, written in binary with `places` bits after the point."""

    label: str
    negative: bool
    size: Fraction
    places: int
    exponent: int

    @property
    def bits(self) -> tuple[str, str]:
        """The bits before and after the point."""
        digits = f"{int(self.size * 2**self.places):0{self.places + 1}b}"
        point = len(digits) - self.places
        return digits[:point], digits[point:]


class Stage(NamedTuple):
    name: str
    note: str
    lines: Sequence[Line]
    is_total: bool = False  # its last line is the sum of the others
    is_cut: bool = False  # its bits stand in the result's places, so the last that fits is known


@dataclass(frozen=True)
class Working:
    stages: tuple[Stage, ...]
    result: Rounded


def work_by_hand(
    a: Stored,
    b: Stored,
    format: Format,
    mode: Mode | str = Mode.NEAREST_EVEN,
    sign: Sign = "+",
    saturate: bool = False,
    draw: int = 0,
) -> Working:
    """`a + b`, `a - b` or `a * b`, rounded once to `format`. The operands may be in any formats."""
    rule = get_mode(mode)
    if sign == "*":
        exact = multiply(a.value, b.value)
    elif sign == "+":
        exact = add(a.value, b.value, rule)
    else:
        exact = subtract(a.value, b.value, rule)
    result = round_value(exact, format, rule, saturate, draw)
    cut = result.cut
    if cut is None:
        note = (
            "With an infinity or a NaN there are no bits to work on. By rule, "
            f"{brief(a.value)} {sign.replace('*', '×')} {brief(b.value)} is {brief(exact)}."
        )
        return Working((Stage("Special case", note, []), _rounding(result)), result)
    stages = _multiplication(a, b) if sign == "*" else _addition(a, b, sign == "-")
    raw = stages[-1].lines[-1]
    return Working((*stages, _normalising(raw, cut, format), _rounding(result)), result)


def _line(number: Stored) -> Line:
    places = number.format.fraction_bits
    size = Fraction(number.significand, 2**places)
    return Line(brief(number.value, 8), number.negative, size, places, number.exponent)


def _moved(line: Line, exponent: int) -> Line:
    """The same number under another power of two."""
    shift = exponent - line.exponent
    size = line.size * power_of_two(-shift)
    return line._replace(size=size, places=max(line.places + shift, 0), exponent=exponent)


def _addition(a: Stored, b: Stored, subtracting: bool) -> list[Stage]:
    first, second = _line(a), _line(b)
    if subtracting:
        second = second._replace(label=f"minus {second.label}", negative=not second.negative)
    # A zero lines up with anything.
    exponents = [line.exponent for line in (first, second) if line.size] or [first.exponent]
    top, shift = max(exponents), max(exponents) - min(exponents)
    aligned = [
        _moved(line, top) if line.size else line._replace(exponent=top) for line in (first, second)
    ]
    total = sum(-line.size if line.negative else line.size for line in aligned)
    places = max(line.places for line in aligned)
    aligning = "Nothing has to be shifted: the two already line up."
    if shift:
        aligning = f"Shift the number with the smaller exponent {counted(shift, 'place')} right."
    adding = (
        "Add the two, column by column."
        if first.negative == second.negative
        else "The signs differ, so take the smaller from the larger, whose sign is kept."
    )
    return [
        Stage("Unpack", "Write each number in binary, hidden bit included.", [first, second]),
        Stage("Align", aligning, aligned),
        Stage(
            "Add",
            adding,
            [Line("sum", total < 0, abs(Fraction(total)), places, top)],
            is_total=True,
        ),
    ]


def _multiplication(a: Stored, b: Stored) -> list[Stage]:
    first, second = _line(a), _line(b)
    exponent, negative = first.exponent + second.exponent, first.negative != second.negative
    ones = [place for place, bit in enumerate("".join(second.bits)) if bit == "1"]
    partial = [
        Line(f"shifted {place}", negative, first.size / 2**place, first.places + place, exponent)
        for place in ones
    ]
    if not 1 < len(partial) <= _MOST_PARTIAL_PRODUCTS:
        partial = []
    places = first.places + second.places
    product = Line("product", negative, first.size * second.size, places, exponent)
    note = (
        f"Add the exponents: {first.exponent} + {second.exponent} = {exponent}. Multiply the rest: "
        "each 1 in the second number adds a shifted copy of the first."
    )
    return [
        Stage("Unpack", "Write each number in binary, hidden bit included.", [first, second]),
        Stage("Multiply", note, [*partial, product], is_total=True),
    ]


def _normalising(raw: Line, cut: Cut, format: Format) -> Stage:
    if not raw.size:
        return Stage("Normalise", "The result is zero, so there is no leading 1 to move.", [])
    shift = cut.exponent - raw.exponent
    moving = f"Shift {counted(abs(shift), 'place')} {'right' if shift > 0 else 'left'}"
    if raw.exponent + floor_log2(*raw.size.as_integer_ratio()) < format.min_exponent:
        note = f"{format} has no exponent below {format.min_exponent}, so the result starts with 0."
        note = f"{moving}. {note}" if shift else note
    elif shift:
        note = f"{moving}, to leave a single 1 before the point."
    else:
        note = "There is already a single 1 before the point."
    line = _moved(raw, cut.exponent)
    line = line._replace(label="exact", places=max(line.places, format.fraction_bits))
    if cut.dropped:
        note += " The bits past the dashed line do not fit."
    return Stage("Normalise", note, [line], is_cut=True)


def _rounding(result: Rounded) -> Stage:
    return Stage("Round", result.reason, [_line(result)] if result.is_finite else [], is_cut=True)
