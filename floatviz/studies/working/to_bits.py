"""Decimal to bits, as a course does it. The bits and the reason come from the exact core."""

from fractions import Fraction
from typing import NamedTuple

from floatviz.exact import printing
from floatviz.exact.rounding import Cut, Rounded
from floatviz.exact.values import OffScale, floor_log2, is_negative
from floatviz.exact.words import counted
from floatviz.studies.working.lines import (
    Equation,
    Marked,
    Stage,
    decimal,
    equation,
    nibbles,
    run_of,
    shortened,
    signed,
    spaced_fields,
    stage,
)
from floatviz.studies.working.specials import why_these_bits

MAX_BITS = 16_000  # of a number's ratio: past this, only the result and its reason are given

_DROPPED_BITS_SHOWN = 4
_LONGEST_CYCLE = 24


class _Doublings(NamedTuple):
    """The bits after the point, as far as they are needed."""

    bits: str
    cycle_start: int | None  # the bits from this index on repeat for ever
    is_cut_short: bool

    @property
    def pieces(self) -> list[str | Marked]:
        if self.cycle_start is None:
            return [shortened(self.bits) + ("…" if self.is_cut_short else "")]
        start, cycle = self.bits[: self.cycle_start], self.bits[self.cycle_start :]
        return [shortened(start), Marked(shortened(cycle), "cycle")]


def stages(result: Rounded, *, starts_in_binary: bool = False) -> list[Stage]:
    """As far as the fields. A number given as a power of two needs no halving or doubling."""
    format, cut = result.format, result.cut
    if not cut or not _has_working(result):
        reason = None if result.is_exact and why_these_bits(result) else result.reason
        return [stage("A special case", reason, *why_these_bits(result)), _fields(result)]
    binary = in_binary(result)
    found = [
        _sign(result) if format.signed else None,
        *(binary[-1:] if starts_in_binary else binary),
        _biasing(result, cut),
        _rounding(result, cut) if cut.exponent <= format.max_exponent else None,
        _fields(result),
    ]
    return list(filter(None, found))


def in_binary(result: Rounded) -> list[Stage]:
    """Only the halving, the doubling and the moving of the point."""
    cut = result.cut
    if not cut or not _has_working(result):
        return [stage("A special case", result.reason)]
    whole, fraction = divmod(abs(Fraction(result.exact)), 1)
    places = result.format.fraction_bits - cut.exponent + _DROPPED_BITS_SHOWN
    doublings = _double(fraction, places)
    return [
        _halving(whole),
        _doubling(fraction, doublings),
        _moving_the_point(result, cut, whole, doublings),
    ]


def _has_working(result: Rounded) -> bool:
    format, number = result.format, result.exact
    if isinstance(number, float | OffScale) or not number:
        return False
    if number.numerator.bit_length() + number.denominator.bit_length() > MAX_BITS:
        return False
    if not format.has_zero:
        return number >= format.smallest
    return format.signed or number > 0


def _sign(result: Rounded) -> Stage:
    if is_negative(result.exact):
        return stage(
            "The sign",
            "The number is negative, so the sign bit is 1.",
            f"Go on with {decimal(abs(Fraction(result.exact)))}.",
        )
    return stage("The sign", "The number is positive, so the sign bit is 0.")


def _halving(whole: int) -> Stage:
    title = "The whole part, by halving"
    if not whole:
        return stage(title, "The whole part is 0, which is 0 in binary too.")

    def row(place: int) -> Equation:
        half, remainder = divmod(whole >> (place - 1), 2)
        halved = f"{decimal(2 * half + remainder, 12)} ÷ 2 = {decimal(half, 12)}"
        return equation(halved, remark=f"remainder {remainder}")

    count = whole.bit_length()
    return stage(
        title,
        *run_of(count, row, "halvings"),
        f"Read the {counted(count, 'remainder')} from the bottom up." if count > 1 else None,
        equation(f"{decimal(whole)} = {shortened(f'{whole:b}')}₂"),
    )


def _double(fraction: Fraction, needed: int) -> _Doublings:
    """Doubling ends, or comes round again, once the denominator's twos are used up."""
    denominator = fraction.denominator
    twos = (denominator & -denominator).bit_length() - 1
    odd = denominator >> twos
    count, cycle_start = max(needed, 0), None
    if odd == 1:
        count = twos if twos <= count + _DROPPED_BITS_SHOWN else count
    elif twos <= count:
        lengths = range(2, max(count - twos, _LONGEST_CYCLE) + 1)
        if length := next((n for n in lengths if pow(2, n, odd) == 1), None):
            count, cycle_start = twos + length, twos
    digits, rest = divmod(fraction * 2**count, 1)
    bits = f"{digits:0{count}b}" if count else ""
    return _Doublings(bits, cycle_start, is_cut_short=bool(rest) and cycle_start is None)


def _doubling(fraction: Fraction, doublings: _Doublings) -> Stage:
    title = "The part after the point, by doubling"
    bits, start = doublings.bits, doublings.cycle_start
    if not fraction:
        return stage(title, "There is nothing after the point.")
    if not bits:
        return stage(title, "The whole part already has more bits than fit, so none is needed.")

    def left_after(count: int) -> Fraction:
        return fraction * 2**count % 1

    def row(place: int) -> Equation:
        before, bit = left_after(place - 1), bits[place - 1]
        repeats = start is not None and place > start
        doubled = f"{decimal(before, 12)} × 2 = {decimal(2 * before, 12)}"
        return equation(doubled, remark=f"bit {bit}, repeats" if repeats else f"bit {bit}")

    if start is not None:
        ending = (
            f"That leaves {decimal(left_after(start), 12)} again, "
            f"so the last {len(bits) - start} bits repeat for ever."
        )
    elif doublings.is_cut_short:
        ending = "There is more to come, but these bits are enough to round."
    else:
        ending = "Nothing is left, so the bits end here."
    first_one = bits.find("1") + 1
    return stage(
        title,
        "Each doubling gives one bit, its whole part. Double what is left after the point.",
        *run_of(len(bits), row, "doublings", [first_one, first_one + 1, (start or 0) + 1]),
        ending,
        equation(f"{decimal(fraction)} = 0.", *doublings.pieces, "₂"),
    )


def _significand(kept: int, places: int) -> list[str | Marked]:
    whole, fraction = divmod(kept, 2**places)
    if not places:
        return [f"{whole:b}"]
    return [f"{whole:b}.", Marked(f"{fraction:0{places}b}", "fraction")]


def _dropped(cut: Cut) -> str:
    bits = cut.dropped_bits(_DROPPED_BITS_SHOWN)
    goes_on = cut.dropped * 2**_DROPPED_BITS_SHOWN % 1
    return f"{bits}…" if goes_on else bits.rstrip("0")


def _moving_the_point(result: Rounded, cut: Cut, whole: int, doublings: _Doublings) -> Stage:
    format, size, exponent = result.format, abs(Fraction(result.exact)), cut.exponent
    moved = f"{counted(abs(exponent), 'place')} to the {'left' if exponent > 0 else 'right'}"
    own_exponent = floor_log2(size.numerator, size.denominator)
    if own_exponent < exponent:
        how = (
            f"A leading 1 would need the exponent {own_exponent}, but the lowest in {format} is "
            f"{exponent}. So the point moves {moved}, and a 0 leads: the number is subnormal."
        )
    elif exponent:
        how = f"Move the point {moved}, so that a single 1 stands before it."
    else:
        how = "A single 1 already stands before the point, so the exponent is 0."
    lead, rest = divmod(cut.kept, 2**format.fraction_bits)
    kept = f"{rest:0{format.fraction_bits}b}" if format.fraction_bits else ""
    digits = kept + _dropped(cut) if cut.dropped else kept.rstrip("0") or "0"
    after_point = [".", *doublings.pieces] if size % 1 else []
    return stage(
        "Move the point",
        equation(f"{decimal(size)} = {shortened(f'{whole:b}')}", *after_point, "₂"),
        how,
        equation(f"{decimal(size)} = {lead}.{digits}₂ × {printing.power(exponent)}"),
    )


def _biased(result: Rounded, exponent: int) -> Equation:
    format = result.format
    field = exponent + format.bias
    bits = Marked(f"{field:0{format.exponent_bits}b}", "exponent")
    return equation(f"{exponent} + {signed(format.bias)} = {field} = ", bits, "₂")


def _biasing(result: Rounded, cut: Cut) -> Stage:
    title, format = "Add the bias", result.format
    if cut.exponent > format.max_exponent:
        return stage(
            title,
            equation(f"{cut.exponent} + {signed(format.bias)} = {cut.exponent + format.bias}"),
            f"That is too much: a finite number's exponent field is at most "
            f"{format.max_exponent + format.bias}.",
            result.reason,
            *why_these_bits(result),
        )
    if cut.kept < 2**format.fraction_bits:
        return stage(title, "No bias is added for a subnormal: its exponent field is all zeros.")
    return stage(
        title,
        f"{format} stores the exponent with {format.bias} added, so that it needs no sign.",
        _biased(result, cut.exponent),
    )


def _rounding(result: Rounded, cut: Cut) -> Stage:
    places = result.format.fraction_bits
    title, kept = f"Round to {counted(places, 'fraction bit')}", _significand(cut.kept, places)
    if result.is_exact:
        return stage(title, "Every bit fits, so nothing is rounded.", equation(*kept))
    split = equation(*kept, " | ", Marked(_dropped(cut) or "0", "dropped"), remark="kept | dropped")
    if "overflow" in result.flags:
        return stage(title, split, result.reason, *why_these_bits(result))
    if abs(Fraction(result.value)) == cut.kept * cut.gap:
        return stage(title, split, result.reason, equation(*kept, remark="the kept bits stay"))
    raised = equation(*_significand(cut.kept + 1, places), remark="1 added to the last bit")
    if (cut.kept + 1) % 2**places:
        return stage(title, split, result.reason, raised)
    carry = f"That makes exactly {printing.power(result.exponent)}, so the exponent field changes."
    return stage(title, split, result.reason, raised, carry, _biased(result, result.exponent))


def _fields(result: Rounded) -> Stage:
    names = ", ".join(field.name for field in result.fields)
    loses_sign = result.kind == "zero" and is_negative(result.exact) and not result.negative
    is_normal = result.kind == "normal"
    return stage(
        "The fields",
        f"Write them in order: {names}.",
        "The 1 before the point is the hidden bit, and is not stored." if is_normal else None,
        f"{result.format} has no -0, so the sign bit is 0." if loses_sign else None,
        spaced_fields(result),
    )


def to_hex(result: Rounded) -> Stage:
    return stage(
        "Hex",
        "Each group of four bits is one hex digit.",
        "Zeros fill the first group." if result.format.width % 4 else None,
        *nibbles(result, "{bits} = {digit}"),
        equation(f"0x{result.hex}"),
    )
