"""An exercise: its question, and its answer as the exact core works it out."""

from dataclasses import dataclass
from fractions import Fraction

from floatviz.exact import printing
from floatviz.exact.by_hand import Sign, Working, work_by_hand
from floatviz.exact.formats import Format
from floatviz.exact.rounding import Rounded, round_number
from floatviz.exact.values import Value, floor_log2, power_of_two

KINDS = {
    "decode": "Decode",
    "encode": "Encode",
    "round": "Round",
    "gap": "Find the gap",
    "add": "Add",
    "overflow": "Predict overflow",
}

_SHORT_DECIMAL, _LONGEST_DECIMAL = 11, 20
_LARGEST_MULTIPLE = 999
_HEAD_BITS = 7


@dataclass(frozen=True)
class Exercise:
    kind: str
    format: Format
    x: Value  # the format holds it, except in a rounding exercise
    y: Value = Fraction(0)
    sign: Sign = "+"

    @property
    def given(self) -> Rounded:
        return round_number(self.x, self.format)

    @property
    def working(self) -> Working:
        other = round_number(self.y, self.format)
        return work_by_hand(self.given, other, self.format, sign=self.sign)

    @property
    def result(self) -> Rounded:
        return self.working.result if self.kind in ("add", "overflow") else self.given

    @property
    def overflows(self) -> bool:
        return "overflow" in self.result.flags

    @property
    def value(self) -> Value:
        """The answer as a number."""
        return self.format.gap_at(self.given.exponent) if self.kind == "gap" else self.result.value

    @property
    def question(self) -> str:
        format = self.format
        return {
            "decode": f"What number do these {format} bits stand for?",
            "encode": f"Write this number in {format} bits.",
            "round": f"Round this number to {format}. What value is stored?",
            "gap": f"How far is it from this {format} value to the next one up?",
            "add": f"Add these in {format}. What value is stored?",
            "overflow": f"Does this overflow in {format}?",
        }[self.kind]

    @property
    def subject(self) -> str:
        """What the question is about."""
        if self.kind == "decode":
            return self._bits
        if self.kind not in ("add", "overflow"):
            return written(self.x)
        a, b = (written(value) for value in (self.x, self.y))
        first = f"({a})" if " " in a else a
        second = f"({b})" if " " in b or self.y < 0 else b
        return f"{first} {self.sign.replace('*', '×')} {second}"

    @property
    def answer(self) -> str:
        if self.kind == "overflow":
            return "yes" if self.overflows else "no"
        return self._bits if self.kind == "encode" else written(self.value)

    @property
    def _bits(self) -> str:
        return " ".join(field.bits for field in self.given.fields)


def written(value: Value) -> str:
    """Exact, and short enough to work with by hand: `2.75`, `3 × 2⁻¹⁴⁹` or `2¹²⁸ − 2¹⁰⁴`."""
    decimal = printing.exact(value).replace("nan", "NaN")
    if isinstance(value, float) or (len(decimal) <= _SHORT_DECIMAL and "e" not in decimal):
        return decimal
    exponent = (value.numerator & -value.numerator).bit_length() - value.denominator.bit_length()
    multiple = value / power_of_two(exponent)
    if abs(multiple) <= _LARGEST_MULTIPLE:
        scale = printing.power(exponent)
        if abs(multiple) == 1:
            return f"-{scale}" if value < 0 else scale
        return f"{multiple} × {scale}"
    if len(decimal) <= _LONGEST_DECIMAL and "e" not in decimal:
        return decimal
    step = power_of_two(floor_log2(abs(value.numerator), value.denominator) + 1 - _HEAD_BITS)
    head = round(value / step) * step
    return f"{written(head)} + {written(value - head)}".replace("+ -", "− ")
