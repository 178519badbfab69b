"""What a piece of working is made of, and how its numbers are written."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Literal, NamedTuple

from floatviz.exact import printing
from floatviz.exact.stored import Stored
from floatviz.exact.values import Value

_ROWS_IN_FULL = 28  # enough for any homework in fp32
_ROWS_AT_EACH_END = 4
_DIGITS_IN_FULL = 80
_DIGITS_AT_EACH_END = 24


class Marked(NamedTuple):
    """Digits with a part to play. A cycle repeats for ever."""

    text: str
    role: Literal["sign", "exponent", "fraction", "cycle", "dropped"]


class Equation(NamedTuple):
    pieces: tuple[str | Marked, ...]
    remark: str = ""


class Skipped(NamedTuple):
    """Rows that were left out of a long run."""

    remark: str


Line = str | Equation | Skipped  # text alone is a sentence


class Stage(NamedTuple):
    title: str
    lines: tuple[Line, ...]


def stage(title: str, *lines: Line | None) -> Stage:
    return Stage(title, tuple(line for line in lines if line))


def equation(*pieces: str | Marked, remark: str = "") -> Equation:
    return Equation(pieces, remark)


def run_of(
    count: int, row: Callable[[int], Equation], noun: str, also: Iterable[int] = ()
) -> list[Line]:
    """Rows 1 to `count`. Of a long run, only both ends and the rows in `also` are worked out."""
    places = set(range(1, count + 1)) if count <= _ROWS_IN_FULL else set(also)
    places |= {*range(1, _ROWS_AT_EACH_END + 1), *range(count - _ROWS_AT_EACH_END + 1, count + 1)}
    lines: list[Line] = []
    previous = 0
    for place in sorted(place for place in places if 1 <= place <= count):
        if place == previous + 2:
            lines.append(row(place - 1))
        elif place > previous + 2:
            lines.append(Skipped(f"{place - previous - 1:,} more {noun}"))
        lines.append(row(place))
        previous = place
    return lines


def decimal(value: Value | int, digits: int = 24) -> str:
    """In full, or as a ratio such as 1/3, if that is short. Otherwise its first digits and …"""
    number = Fraction(value) if isinstance(value, int) else value
    if isinstance(number, Fraction) and 1 < number.denominator < 10**4 and abs(number) < 10**6:
        ratio = printing.exact(number)
        if "/" in ratio:
            return ratio
    return printing.brief(number, digits).replace("nan", "NaN")


def signed(number: int) -> str:
    """As the second term of a sum."""
    return f"({number})" if number < 0 else str(number)


def shortened(bits: str) -> str:
    if len(bits) <= _DIGITS_IN_FULL:
        return bits
    return f"{bits[:_DIGITS_AT_EACH_END]}…{bits[-_DIGITS_AT_EACH_END:]}"


def spaced_fields(number: Stored) -> Equation:
    pieces: list[str | Marked] = []
    for field in number.fields:
        pieces += [" ", Marked(field.bits, field.name)]
    return equation(*pieces[1:])


def nibbles(number: Stored, layout: str) -> list[Equation]:
    """Each hex `{digit}` beside its four `{bits}`, two to a row."""
    pairs = [layout.format(digit=digit, bits=f"{int(digit, 16):04b}") for digit in number.hex]
    return [equation(",  ".join(pairs[start : start + 2])) for start in range(0, len(pairs), 2)]
