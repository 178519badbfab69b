"""A bit pattern read in each format and byte order that suits it.

Each meaning gets an oddness: roughly, how many digits a person would need to write its value
in full. The least odd is the likeliest, so the bytes 00 00 C4 41 are 24.5 before 7.04e-41.
"""

import math
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from floatviz.exact.byte_orders import BYTE_ORDERS, ByteOrder, joined
from floatviz.exact.errors import InputError
from floatviz.exact.formats import BF16, FORMATS, FP16, FP32, FP64, Format
from floatviz.exact.patterns import Pattern
from floatviz.exact.stored import Stored
from floatviz.exact.words import counted
from floatviz.studies.meanings.meaning import Meaning, format_in

# The formats that a pattern is tried in unasked, and how much odder each makes it.
_USUAL = {
    FP64: 0,
    FP32: 0,
    FP16: 0,
    BF16: 2,
    FORMATS["e4m3"]: 0,  # eight bits say too little to judge by, so the textbook's format leads
    FORMATS["e4m3fn"]: 100,
    FORMATS["e5m2"]: 200,
}
# The same for the orders of the bytes.
_ORDERS: dict[str, dict[ByteOrder, int]] = {
    "bytes": {"little": 0, "big": 0, "swapped-words": 2, "swapped-bytes": 4},
    "registers": {"big": 0, "swapped-words": 0, "little": 4, "swapped-bytes": 4},
    "hex": {"big": 0, "little": 0, "swapped-words": 2},
}
_EVERYDAY = 18  # the oddness of nine digits times 1e±9
_ROUND = 5  # and of 24.5


def in_formats(pattern: Pattern, chosen: Sequence[Format]) -> list[Meaning]:
    """The pattern in each format and byte order that suits it."""
    ranked = []
    for format in _formats_for(pattern, chosen):
        seen = set()
        for order, code, penalty in _codes(pattern, format):
            if code in seen or code >> format.width:
                continue
            seen.add(code)
            stored = Stored(format, code)
            oddness = _oddness(stored) + penalty
            is_reordered_word = pattern.written_as == "hex" and order != "big"
            if is_reordered_word and not oddness < _EVERYDAY < _oddness(
                Stored(format, pattern.code)
            ):
                continue
            # A format that somebody went and chose is what they mean, whatever its value.
            preference = (format not in chosen, format in _USUAL, is_reordered_word)
            rank = (*preference, oddness + _USUAL.get(format, 0))
            ranked.append((rank, _meaning(stored, order, pattern)))
    meanings = [meaning for _, meaning in sorted(ranked, key=lambda pair: pair[0])]
    return list(filter(_is_everyday, meanings)) if pattern.is_decimal else meanings


def _formats_for(pattern: Pattern, chosen: Sequence[Format]) -> list[Format]:
    formats = list(dict.fromkeys([*chosen, *_USUAL]))
    if pattern.exponent_bits:
        alike = [f for f in formats if f.exponent_bits == pattern.exponent_bits and f.signed]
        fraction_bits = pattern.width - 1 - pattern.exponent_bits
        return (
            [format for format in alike if format.width == pattern.width]
            or [f for f in alike if f.width > pattern.width and f.width >= 16 and f is not BF16]
            or format_in(f"e{pattern.exponent_bits}m{fraction_bits}")
        )
    if pattern.written_as == "bits":
        return [format for format in formats if format.width == pattern.width]
    unit = 4 if pattern.written_as == "hex" else 8
    fitting = [format for format in formats if 0 <= pattern.width - format.width < unit]
    if pattern.is_marked and pattern.written_as == "hex":  # %x prints no leading zeros
        return fitting or [format for format in (FP32, FP64) if format.width > pattern.width][:1]
    return fitting


def _codes(pattern: Pattern, format: Format) -> Iterator[tuple[ByteOrder, int, int]]:
    """Each order, the code that it gives, and how much odder it makes the meaning."""
    if pattern.written_as == "fields":
        yield "big", pattern.code << (format.width - pattern.width), 0
        return
    is_short_word = pattern.written_as == "hex" and pattern.width not in (32, 64)
    if pattern.written_as == "bits" or is_short_word or pattern.width % 16:
        yield "big", pattern.code, 0
        return
    data = pattern.code.to_bytes(pattern.width // 8)
    for order, penalty in _ORDERS[pattern.written_as].items():
        if len(data) > 2 or order in ("big", "little"):
            yield order, joined(data, order), penalty


def _meaning(stored: Stored, order: ByteOrder, pattern: Pattern) -> Meaning:
    format = stored.format
    key = format.name if order == "big" else f"{format}:{order}"
    has_order = pattern.written_as in ("bytes", "registers") and pattern.width > 8
    if has_order or order != "big":
        return Meaning(key, f"{format}, {BYTE_ORDERS[order]}", stored)
    missing = format.width - pattern.width
    side = "end" if pattern.written_as == "fields" else "start"
    remark = (
        f"That is {counted(missing, 'bit')} short of {format}, so zeros were put at the {side}."
    )
    return Meaning(key, f"{format} bits", stored, remark if missing > 0 else "")


def _oddness(stored: Stored) -> float:
    if stored.kind == "zero":
        return 4 if stored.negative else 0
    if not stored.is_finite:
        return 40 if stored.payload else 7
    digits = stored.shortest.partition("e")[0].replace(".", "").strip("-0")
    return len(digits) + abs(math.log10(abs(float(stored))))


def _is_everyday(meaning: Meaning) -> bool:
    stored = meaning.number
    return isinstance(stored, Stored) and stored.kind == "normal" and _oddness(stored) < _EVERYDAY


def outweighs_number(
    pattern: Pattern, text: str, decoded: list[Meaning], chosen: Sequence[Format]
) -> bool:
    """Whether text that is also a valid number was more likely meant as this pattern."""
    if not decoded or pattern.is_decimal:
        return False
    if re.fullmatch(r"1( \d{3})+", text):  # a million, unless such a format was chosen
        return any(format.name == decoded[0].key and format not in _USUAL for format in chosen)
    if pattern.written_as == "fields" or re.match(r"0\d", text):  # no number starts with 00
        return True
    fits_a_choice = any(0 <= pattern.width - format.width < 4 for format in chosen)
    if pattern.written_as == "bits":
        is_laid_out = pattern.width >= 16 or " " in text
        return is_laid_out or (fits_a_choice and pattern.width > 4)
    if text.lower().startswith("0x"):
        return pattern.width in (16, 32, 64) or fits_a_choice
    if not re.search("[a-z]", text.lower()):
        return False
    # What is left reads as a number by accident, as 42E80000 does, or else is one, as 1e10 is.
    if pattern.width <= 16:
        return not re.fullmatch(r"\d+(e\d+|[fhd])|\dE[1-9]\d", text) or text.endswith("e00")
    return not text.islower() or _is_everyday(decoded[0])


def is_worth_offering(meaning: Meaning, pattern: Pattern) -> bool:
    """Few who type 65 or 16777217 want to hear that it is also some bits."""
    if pattern.is_marked or pattern.written_as == "bits":
        return True
    if pattern.width == 16:
        return isinstance(meaning.number, Stored) and _oddness(meaning.number) < _ROUND
    return pattern.width > 16 and _is_everyday(meaning)


def as_integers(pattern: Pattern, text: str, numbers: list[Meaning]) -> list[Meaning]:
    if pattern.written_as == "hex":
        is_hex = not numbers or re.fullmatch(r"(?!0x)\w*[A-F]\w*", text)
        whole = Meaning("integer", "a whole number in hex", Fraction(pattern.code))
        return [whole] if is_hex else []
    if numbers:
        return []
    data = pattern.code.to_bytes(pattern.width // 8)
    orders = list(_ORDERS[pattern.written_as])[:2]
    by_value = {joined(data, order): order for order in reversed(orders)}
    return [
        Meaning(f"integer:{order}", f"a whole number, {BYTE_ORDERS[order]}", Fraction(value))
        for value, order in sorted(by_value.items())
    ]


def wrong_length(patterns: list[Pattern]) -> InputError | None:
    for pattern in patterns:
        if pattern.written_as == "hex" and pattern.width > 16:
            return InputError(
                f"These are {pattern.width // 4} hex digits, where fp16 has 4, fp32 has 8 and "
                "fp64 has 16. Is one missing, or one too many?"
            )
        if pattern.written_as in ("bytes", "registers") and not pattern.is_decimal:
            return InputError(
                f"These are {counted(pattern.width // 8, 'byte')}, where fp16 has 2, fp32 has 4 "
                "and fp64 has 8. Paste the bytes of one number."
            )
    return None
