"""A code in a format, and what its bits mean."""

import math
import operator
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, NamedTuple

from floatviz.exact import printing
from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import Format, Specials, get_format
from floatviz.exact.parsing import read_code, read_number, real_value
from floatviz.exact.results import EqualByBits
from floatviz.exact.values import NAN_PAYLOAD_BITS, Value, make_nan, negated, times_power_of_two

Kind = Literal["zero", "subnormal", "normal", "infinity", "nan"]


class Field(NamedTuple):
    name: Literal["sign", "exponent", "fraction"]
    bits: str
    highest: int  # the index of its first bit, 0 being the lowest of the code


# Not frozen, though nothing changes one: frozen fields cost a quarter of a rounding's time.
@dataclass(slots=True, eq=False, repr=False)
class Stored(EqualByBits):
    """One bit pattern. In fp16:

    0 01011 1001100110  =  (-1)^0 × 1.1001100110₂ × 2^(11 - 15)  =  0.0999755859375
    """

    format: Format
    code: int

    @property
    def negative(self) -> bool:
        return self.code >= self.format.sign_bit

    @property
    def magnitude_code(self) -> int:
        return self.code % self.format.sign_bit

    @property
    def exponent_field(self) -> int:
        return self.magnitude_code >> self.format.fraction_bits

    @property
    def fraction_field(self) -> int:
        return self.code % (1 << self.format.fraction_bits)

    @property
    def kind(self) -> Kind:
        format = self.format
        if self.magnitude_code > format.largest_code:
            return "infinity" if format.has_infinity and not self.fraction_field else "nan"
        if self.code == format.sign_bit and format.specials is Specials.NAN_FOR_MINUS_ZERO:
            return "nan"
        if self.exponent_field == 0 and format.has_zero:
            return "subnormal" if self.fraction_field else "zero"
        return "normal"

    @property
    def is_finite(self) -> bool:
        return self.kind not in ("infinity", "nan")

    @property
    def hidden_bit(self) -> int:
        return int(self.kind == "normal")

    @property
    def exponent(self) -> int:
        """The power of two, with the bias taken off. Subnormals share the smallest normal one."""
        return max(self.exponent_field - self.format.bias, self.format.min_exponent)

    @property
    def significand(self) -> int:
        """The hidden bit and the fraction as one integer: how many gaps from zero the value is."""
        return self.hidden_bit << self.format.fraction_bits | self.fraction_field

    @property
    def gap(self) -> Fraction | None:
        """What the last bit is worth (one ulp), if the value is finite."""
        return self.format.gap_at(self.exponent) if self.is_finite else None

    @property
    def value(self) -> Value:
        format = self.format
        negative, magnitude = divmod(self.code, format.sign_bit)
        if 0 < magnitude <= format.largest_code or (not format.has_zero and not magnitude):
            # Encoding, undone: what the exponent field does not account for is the significand.
            field = max(magnitude >> format.fraction_bits, format.has_zero)
            gaps = magnitude - ((field - 1) << format.fraction_bits)
            return times_power_of_two(
                -gaps if negative else gaps, field - format.bias - format.fraction_bits
            )
        if self.kind != "nan":
            size = math.inf if magnitude else Fraction(0)
            return negated(size) if negative else size
        if not format.has_infinity:
            return -math.nan if negative and format.has_negative_zero else math.nan
        return make_nan(
            self.negative, self.fraction_field << (NAN_PAYLOAD_BITS - format.fraction_bits)
        )

    @property
    def signalling(self) -> bool:
        """Whether this is an IEEE NaN whose first fraction bit, the quiet bit, is 0."""
        return self.payload is not None and self.payload == self.fraction_field

    @property
    def payload(self) -> int | None:
        """The bits after an IEEE NaN's quiet bit."""
        if self.kind != "nan" or not self.format.has_infinity:
            return None
        return self.fraction_field % (1 << (self.format.fraction_bits - 1))

    @property
    def bits(self) -> str:
        return f"{self.code:0{self.format.width}b}"

    @property
    def hex(self) -> str:
        return f"{self.code:0{-(-self.format.width // 4)}X}"

    @property
    def fields(self) -> list[Field]:
        format, bits = self.format, self.bits
        point = format.width - format.fraction_bits
        fields = [
            Field("sign", bits[: format.signed], format.width - 1),
            Field("exponent", bits[format.signed : point], format.width - 1 - format.signed),
            Field("fraction", bits[point:], format.fraction_bits - 1),
        ]
        return [field for field in fields if field.bits]

    @property
    def decimal(self) -> str:
        """Every digit of the value."""
        return printing.exact(self.value)

    @property
    def shortest(self) -> str:
        """The decimal with the fewest digits that rounds back to these bits."""
        value, gap = self.value, self.gap
        if gap is None or value == 0:
            return self.decimal
        # The gap below a power of two is half the gap above it.
        gap_inward = self.format.gap_at(self.exponent - (self.fraction_field == 0))
        size = abs(Fraction(value))
        low, high = size - gap_inward / 2, size + gap / 2
        owns_ties = self.significand % 2 == 0
        return "-" * self.negative + printing.shortest_between(low, size, high, owns_ties)

    def next_up(self) -> "Stored | None":
        """The next value toward +inf, if there is one."""
        return self._step(+1)

    def next_down(self) -> "Stored | None":
        return self._step(-1)

    def _step(self, direction: int) -> "Stored | None":
        format = self.format
        place = (-self.magnitude_code if self.negative else self.magnitude_code) + direction
        last = format.largest_code + format.has_infinity
        if self.kind == "nan" or not -last * format.signed <= place <= last:
            return None
        negative = place < 0 or (place == 0 and self.negative and format.has_negative_zero)
        return Stored(format, negative * format.sign_bit | abs(place))

    def _format_and_code(self) -> tuple[Format, int]:
        return self.format, self.code

    def __float__(self) -> float:
        return float(self.value)

    def __repr__(self) -> str:
        return f"<{self.format} 0x{self.hex} = {self.decimal}>"

    def _repr_html_(self) -> str:
        from floatviz.exact.drawing import bit_diagram

        return bit_diagram([self])


def exact_value(number: object) -> Value:
    """The value of anything that the API takes as a number, an earlier result included."""
    if isinstance(number, str):
        return read_number(number)
    return number.value if isinstance(number, Stored) else real_value(number)


def decode(code: int | str, format: object) -> Stored:
    """What a bit pattern means. Text is hex (`3DCD`, `0x3DCD`) or all of the bits."""
    layout = get_format(format)
    if isinstance(code, str):
        code = read_code(code, layout.width)
    if not hasattr(code, "__index__"):
        raise InputError(f"A code is a whole number, not {quoted(code)}.")
    if not 0 <= operator.index(code) < 1 << layout.width:
        raise InputError(
            f"{layout} has {layout.width} bits, so its codes run from 0x0 to "
            f"0x{(1 << layout.width) - 1:X}; {quoted(hex(code))} is not one of them."
        )
    return Stored(layout, operator.index(code))
