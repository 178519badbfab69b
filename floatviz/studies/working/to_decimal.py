"""Bits to decimal, as a course does it."""

from fractions import Fraction

from floatviz.exact.formats import Format
from floatviz.exact.printing import power
from floatviz.exact.stored import Stored
from floatviz.exact.values import power_of_two
from floatviz.exact.words import counted, listed
from floatviz.studies.working.lines import (
    Equation,
    Marked,
    Stage,
    decimal,
    equation,
    nibbles,
    run_of,
    signed,
    spaced_fields,
    stage,
)
from floatviz.studies.working.specials import why_these_bits

ALL_DIGITS = 60  # enough for any significand


def field_widths(format: Format) -> str:
    fields = Stored(format, 0).fields
    return listed(counted(len(field.bits), f"{field.name} bit") for field in fields)


def from_hex(number: Stored) -> Stage:
    width = number.format.width
    return stage(
        "Hex to bits",
        equation(f"0x{number.hex}"),
        "Each hex digit is four bits.",
        *nibbles(number, "{digit} = {bits}"),
        f"Only the last {width} bits count." if width % 4 else None,
    )


def stages(number: Stored) -> list[Stage]:
    """From the fields on."""
    format = number.format
    fields = stage("The fields", f"{format} has {field_widths(format)}.", spaced_fields(number))
    if special := why_these_bits(number):
        return [fields, stage("A special case", *special)]
    sign = "1, so the number is negative" if number.negative else "0, so the number is positive"
    signs = [stage("The sign", f"The sign bit is {sign}.")] if format.signed else []
    return [fields, *signs, _exponent(number), _place_values(number), _product(number)]


def _exponent(number: Stored) -> Stage:
    title, format, field = "Take off the bias", number.format, number.exponent_field
    if number.kind == "subnormal":
        return stage(
            title,
            "The exponent field is all zeros, so the number is subnormal. "
            "It has the lowest exponent, as if the field were 1.",
            equation(f"1 − {signed(format.bias)} = {number.exponent}"),
        )
    places = [2**place for place in reversed(range(format.exponent_bits)) if field >> place & 1]
    added = f"{' + '.join(map(str, places))} = " if len(places) > 1 else ""
    return stage(
        title,
        equation(Marked(f"{field:0{format.exponent_bits}b}", "exponent"), f"₂ = {added}{field}"),
        f"{format} stores the exponent with {format.bias} added, so take that off.",
        equation(f"{field} − {signed(format.bias)} = {number.exponent}"),
    )


def _significand(number: Stored) -> Fraction:
    return Fraction(number.significand, 2**number.format.fraction_bits)


def _place_values(number: Stored) -> Stage:
    places = number.format.fraction_bits
    fraction = f"{number.fraction_field:0{places}b}".rstrip("0") or "0"
    ones = [place for place, bit in enumerate(f"{number.hidden_bit}{fraction}") if bit == "1"]

    def row(count: int) -> Equation:
        place = ones[count - 1]
        worth = f"{power(-place)} = {decimal(power_of_two(-place), 16)}"
        return equation(worth, remark=f"place {place}" if place else "the hidden bit")

    leading = "the hidden bit, 1," if number.hidden_bit else "0, since a subnormal has no hidden 1,"
    return stage(
        "Add up the place values",
        f"Put {leading} before the point. Each place after it is worth half the one before.",
        *run_of(len(ones), row, "place values"),
        equation(
            f"{number.hidden_bit}.",
            Marked(fraction, "fraction"),
            f"₂ = {decimal(_significand(number), ALL_DIGITS)}",
            remark="their sum" if len(ones) > 1 else "",
        ),
    )


def _product(number: Stored) -> Stage:
    significand = -_significand(number) if number.negative else _significand(number)
    scaled = f"{decimal(significand, ALL_DIGITS)} × {power(number.exponent)}"
    return stage(
        "Scale by the exponent", equation(f"{scaled} = {decimal(number.value, ALL_DIGITS)}")
    )
