"""A code in a format, and what its bits mean."""

import math
from fractions import Fraction
from typing import Literal, NamedTuple

from markupsafe import Markup

from floatviz.exact.byte_orders import ByteOrder, joined
from floatviz.exact.drawing import bit_diagram
from floatviz.exact.errors import InputError, as_whole_number, quoted
from floatviz.exact.formats import Format, Specials, get_format
from floatviz.exact.modes import ModeCode, rounds_away
from floatviz.exact.parsing import read_code, read_number, real_value
from floatviz.exact.printing import exact, shortest_between
from floatviz.exact.results import EqualByBits, Result
from floatviz.exact.values import (
    INFINITY,
    MINUS_INFINITY,
    MINUS_ZERO,
    NAN,
    NAN_PAYLOAD_BITS,
    Value,
    make_nan,
    negated,
    times_power_of_two,
)
from floatviz.exact.words import counted

Kind = Literal["zero", "subnormal", "normal", "infinity", "nan"]


class Field(NamedTuple):
    name: Literal["sign", "exponent", "fraction"]
    bits: str
    highest: int  # the index of its first bit, 0 being the lowest of the code


class Stored(EqualByBits, Result):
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
        format, magnitude = self.format, self.magnitude_code
        if magnitude > format.largest_code:
            return "infinity" if format.has_infinity and not self.fraction_field else "nan"
        if self.code == format.sign_bit and format.specials is Specials.NAN_FOR_MINUS_ZERO:
            return "nan"
        if magnitude < 1 << format.fraction_bits and format.has_zero:
            return "subnormal" if magnitude else "zero"
        return "normal"

    @property
    def is_finite(self) -> bool:
        return self.kind not in ("infinity", "nan")

    @property
    def hidden_bit(self) -> int:
        return 1 if self.kind == "normal" else 0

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
        format, kind = self.format, self.kind
        if kind == "nan":
            if format.has_nan_payloads:
                fraction = self.fraction_field << (NAN_PAYLOAD_BITS - format.fraction_bits)
                return make_nan(self.negative, fraction)
            return negated(NAN) if self.negative and format.has_negative_zero else NAN
        if kind == "infinity":
            return MINUS_INFINITY if self.negative else INFINITY
        if kind == "zero":
            return MINUS_ZERO if self.negative else Fraction(0)
        gaps = self.fraction_field
        if kind == "normal":
            gaps += 1 << format.fraction_bits
        worth = self.exponent - format.fraction_bits
        return times_power_of_two(-gaps if self.negative else gaps, worth)

    @property
    def signalling(self) -> bool:
        """Whether this is an IEEE NaN whose first fraction bit, the quiet bit, is 0."""
        return self.payload is not None and self.payload == self.fraction_field

    @property
    def payload(self) -> int | None:
        """The bits after an IEEE NaN's quiet bit."""
        if self.kind != "nan" or not self.format.has_nan_payloads:
            return None
        return self.fraction_field % (1 << (self.format.fraction_bits - 1))

    @property
    def bits(self) -> str:
        return f"{self.code:0{self.format.width}b}"

    @property
    def hex(self) -> str:
        return f"{self.code:0{math.ceil(self.format.width / 4)}X}"

    @property
    def fields(self) -> list[Field]:
        format, bits = self.format, self.bits
        point = format.width - format.fraction_bits
        start = point - format.exponent_bits
        fields = [
            Field("sign", bits[:start], format.width - 1),
            Field("exponent", bits[start:point], format.width - 1 - start),
            Field("fraction", bits[point:], format.fraction_bits - 1),
        ]
        return [field for field in fields if field.bits]

    @property
    def decimal(self) -> str:
        """Every digit of the value."""
        return exact(self.value)

    @property
    def shortest(self) -> str:
        """The decimal with the fewest digits that rounds back to these bits."""
        value, gap = self.value, self.gap
        if gap is None or value == 0:
            return self.decimal
        # The gap below a power of two is half the gap above it.
        gap_inward = gap if self.fraction_field else self.format.gap_at(self.exponent - 1)
        size = abs(Fraction(value))
        low, high = size - gap_inward / 2, size + gap / 2
        odd = self.significand % 2 == 1
        owns_ties = not rounds_away(ModeCode.NEAREST_EVEN, 1, 1, odd, False, 0)
        digits = shortest_between(low, size, high, owns_ties)
        return f"-{digits}" if self.negative else digits

    def next_up(self) -> "Stored | None":
        """The next value toward +inf, if there is one."""
        return self._step(+1)

    def next_down(self) -> "Stored | None":
        return self._step(-1)

    def _step(self, direction: int) -> "Stored | None":
        format = self.format
        place = (-self.magnitude_code if self.negative else self.magnitude_code) + direction
        last = format.largest_code + 1 if format.has_infinity else format.largest_code
        first = -last if format.signed else 0
        if self.kind == "nan" or not first <= place <= last:
            return None
        if place < 0 or (place == 0 and self.negative and format.has_negative_zero):
            return Stored(format, format.sign_bit | -place)
        return Stored(format, place)

    def _format_and_code(self) -> tuple[Format, int]:
        return self.format, self.code

    def __float__(self) -> float:
        return float(self.value)

    @property
    def finding(self) -> str:
        return f"In {self.format}, the bits 0x{self.hex} mean {self.decimal}."

    def _figure(self) -> Markup:
        return bit_diagram([self])


def exact_value(number: object) -> Value:
    """The value of anything that the API takes as a number, an earlier result included."""
    if isinstance(number, str):
        return read_number(number)
    return number.value if isinstance(number, Stored) else real_value(number)


def decode(
    code: int | str | bytes, format: object, *, byte_order: ByteOrder | None = None
) -> Stored:
    """What a bit pattern means in `format`.

    `code` is an int, bytes, or text: hex (`3DCD`, `0x3DCD`), bits after `0b`, or all of the bits.
    `byte_order` is "big", "little", "swapped-words" or "swapped-bytes". Two or more bytes need
    one; an int or text is taken as written unless it is given.

    Returns a Stored, with the value and the fields. Raises InputError unless the code is one of
    the format's.
    """
    layout = get_format(format)
    size = math.ceil(layout.width / 8)
    if isinstance(code, bytes | bytearray | memoryview):
        data = bytes(code)
        if len(data) != size:
            raise InputError(f"{layout} takes {counted(size, 'byte')}, not {len(data):,}.")
        if byte_order is None and size > 1:
            raise InputError(
                'Bytes need an order: byte_order="little", as in the memory of most computers, '
                'or "big", as a number is written.'
            )
        return _checked(joined(data, "big" if byte_order is None else byte_order), layout)
    whole = read_code(code, layout.width) if isinstance(code, str) else as_whole_number(code)
    if whole is None:
        raise InputError(f"A code is a whole number, text or bytes, not {quoted(code)}.")
    if byte_order is not None and 0 <= whole < 256**size:
        whole = joined(whole.to_bytes(size), byte_order)
    return _checked(whole, layout)


def _checked(code: int, format: Format) -> Stored:
    if not 0 <= code < 1 << format.width:
        raise InputError(
            f"{format} has {format.width} bits, so its codes run from 0x0 to "
            f"0x{(1 << format.width) - 1:X}; {quoted(hex(code))} is not one of them."
        )
    return Stored(format, code)
