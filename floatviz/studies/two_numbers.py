"""Why 0.1 + 0.2 is not 0.3: the sum that a computer gets, beside the answer typed in directly."""

import re
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from floatviz.exact.errors import InputError
from floatviz.exact.formats import Format
from floatviz.exact.parsing import plain_symbols, read_number
from floatviz.exact.printing import brief
from floatviz.exact.results import Result, Table
from floatviz.exact.rounding import Rounded, round_number
from floatviz.exact.stored import Stored
from floatviz.exact.words import counted

_DECIMAL = r"(-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)"
_SUM = re.compile(rf"{_DECIMAL} ?([-+]) ?{_DECIMAL}(?: ?==? ?{_DECIMAL})?")
_DIGITS = 20


class Row(NamedTuple):
    label: str
    number: Stored


class SumBesideAnswer(Result):
    left: Rounded
    sign: str
    right: Rounded
    total: Rounded  # of the two stored numbers
    answer: Rounded  # what a person would write, stored

    @property
    def steps_apart(self) -> int:
        total, answer = (
            -each.magnitude_code if each.negative else each.magnitude_code
            for each in (self.total, self.answer)
        )
        return abs(total - answer)

    @property
    def operands(self) -> list[Row]:
        return [_stored(self.left), _stored(self.right)]

    @property
    def results(self) -> list[Row]:
        operation = "sum" if self.sign == "+" else "difference"
        return [Row(f"The {operation} is stored as", self.total), _stored(self.answer)]

    @property
    def finding(self) -> str:
        asked = f"In {self.total.format}, {_typed(self.left)} {self.sign} {_typed(self.right)}"
        answer = _typed(self.answer)
        if not self.steps_apart:
            return f"{asked} equals {answer}: the result is the value that {answer} is stored as."
        side = "above" if self.total.value > self.answer.value else "below"
        return (
            f"{asked} does not equal {answer}. It gives {self.total.shortest}, which is "
            f"{counted(self.steps_apart, 'step')} {side} the stored {answer}."
        )

    def _figure(self) -> Table:
        rows = [(label, each.decimal, each.hex) for label, each in self.operands + self.results]
        return Table(["", "Value", "Hex"], rows, [2, 3])


def _stored(number: Rounded) -> Row:
    return Row(f"{_typed(number)} is stored as", number)


def _typed(number: Rounded) -> str:
    return brief(number.exact, _DIGITS)


def sum_beside_answer(text: str, format: Format) -> SumBesideAnswer | None:
    """None unless the text is `a + b`, `a - b` or `a + b == c`, in numbers within the format."""
    found = _SUM.fullmatch(plain_symbols(text).strip().lower())
    if not found:
        return None
    with suppress(InputError):
        direction = 1 if found[2] == "+" else -1
        a, b = Fraction(read_number(found[1])), Fraction(read_number(found[3]))
        left, right = round_number(a, format), round_number(b, format)
        answer = round_number(found[4] or a + direction * b, format)
        if left.is_finite and right.is_finite and answer.is_finite:
            total = round_number(Fraction(left.value) + direction * Fraction(right.value), format)
            if total.is_finite:
                return SumBesideAnswer(left, found[2], right, total, answer)
    return None
