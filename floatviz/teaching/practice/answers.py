"""Answers as people write them. Text with two honest readings is given both."""

import re
from contextlib import suppress

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import Format
from floatviz.exact.parsing import plain_symbols, read_number
from floatviz.exact.stored import Stored, decode
from floatviz.exact.values import Value

MAX_ANSWER_CHARACTERS = 1_200  # every digit of the smallest fp64 value

_YES = ("yes", "y", "true", "overflow", "overflows", "it overflows", "it does")
_NO = ("no", "n", "false", "no overflow", "fits", "it fits", "it does not", "it doesn't")
_MARKED_BINARY = r"(?<![\w.])([01]+(?:\.[01]+)?)\s?(?:₂|_2|b|\(2\)|\(?base 2\)?)(?![\w.])"


def cleaned(text: str) -> str:
    if len(text) > MAX_ANSWER_CHARACTERS:
        raise InputError(f"An answer can have up to {MAX_ANSWER_CHARACTERS:,} characters.")
    if plain := " ".join(plain_symbols(text).lower().split()).lstrip("= ").rstrip(".!"):
        return plain
    raise InputError("Type an answer first.")


def as_yes_or_no(text: str) -> bool | None:
    words = cleaned(text).partition(",")[0]
    return words in _YES if words in _YES + _NO else None


def as_bits(text: str, format: Format) -> Stored:
    digits = re.sub(r"[ _|,;:.\[\]-]|₂$", "", cleaned(text))
    bits = digits.removeprefix("0b")
    could_be_hex = len(digits) == len(Stored(format, 0).hex)
    if re.fullmatch("[01]+", bits) and len(bits) != format.width and not could_be_hex:
        raise InputError(f"{format} has {format.width} bits, and {quoted(text)} has {len(bits)}.")
    return decode(digits.upper(), format)  # in capitals, 0B11 is four hex digits


def as_values(text: str, bits_of: Format | None = None) -> list[Value]:
    """The likeliest reading first. With `bits_of`, a whole bit pattern stands for its value."""
    plain = cleaned(text).replace("not a number", "nan")
    plain = re.sub(_MARKED_BINARY, r"0b\1", plain)
    plain = re.sub(r"^([-+]?)(\d+) (\d+/\d+)$", r"\1(\2+\3)", plain)  # 1 3/8
    plain = re.sub(r"(?<=[\d)])( x|x(?=2\^)) ?", "*", plain)
    # Courses write 1.011 × 2^3 without saying that the first part is in binary.
    in_binary = re.sub(r"^([-+]?)(?=[01]\.[01]+ ?\* ?2\^)", r"\g<1>0b", plain)
    # As typed first, since 1B is hex before it is a binary 1.
    patterns = (
        (_as_pattern(cleaned(text), bits_of) or _as_pattern(plain, bits_of)) if bits_of else []
    )
    try:
        numbers = [_value(spelling) for spelling in dict.fromkeys((in_binary, plain))]
    except InputError:
        if not patterns:
            raise
        return patterns
    is_marked = plain.startswith(("0x", "0b")) or len(plain) > _hex_digits(bits_of)
    return patterns + numbers if is_marked else numbers + patterns


def _hex_digits(format: Format | None) -> int:
    return len(Stored(format, 0).hex) if format else 0


def _as_pattern(plain: str, format: Format) -> list[Value]:
    """The value of the bits, if the text could be all of them, in binary or in hex."""
    is_binary = re.fullmatch(r"(0b)?[01 _|]+", plain) and len(plain) >= format.width
    is_hex = re.fullmatch(rf"0x[0-9a-f _]+|([0-9a-f][ _]?){{{_hex_digits(format)}}}", plain)
    if is_binary or is_hex:
        with suppress(InputError):
            return [as_bits(plain, format).value]
    return []


def _value(text: str) -> Value:
    try:
        return read_number(text)
    except InputError as error:
        from floatviz.formula.evaluation import evaluate  # slow to load, and seldom needed

        with suppress(InputError):
            # Arithmetic only, such as (1 + 3/8) * 2^-2: a cast would do the exercise.
            if re.fullmatch(r"([-+*/^(). \d]|0b|\de)+", text):
                true = evaluate(text, "fp64").true
                if true.is_exact and true.finite is not None:
                    return true.finite
        raise error from None
