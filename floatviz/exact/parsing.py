"""Numbers as people type them, read to their exact value and never through `float()`."""

import math
import numbers
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.limits import named_limit
from floatviz.exact.values import OffScale, Value, from_float, negated, power_of_two

MAX_CHARACTERS = 2_000
OFF_SCALE_EXPONENT = 20_000  # past 2^±this, a number is replaced by a stand-in
MAX_EXACT_BITS = 200_000
MAX_LIST_BITS = 120_000_000  # 100,000 numbers at the far ends of fp64

# Far more digits than any format or page can tell from the real thing.
_PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494459230781640628620899")
_E = Fraction("2.71828182845904523536028747135266249775724709369995957496696762772407663035354759")
CONSTANTS = {"pi": _PI, "tau": 2 * _PI, "e": _E}

_SYMBOLS = str.maketrans(
    dict.fromkeys("−–—‐‑－", "-")
    | dict.fromkeys("×·⋅∗", "*")
    | dict.fromkeys("÷⁄∕", "/")
    | dict.fromkeys("\u200b\u200e\u200f\ufeff", "")
    | {"∞": "inf", "π": "pi", "τ": "tau", "’": "'", "＋": "+", "．": ".", "，": ","}
)
_RAISED = "⁺⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
_LOWERED = str.maketrans(_RAISED, "+-0123456789")

_PLAIN = re.compile(r"(-?[0-9]+)(?:\.([0-9]*))?(?:[eE]([-+]?[0-9]{1,3}))?")
_WITH_BASE = re.compile(
    r"(?<![\w.])\(?(?:(?P<binary>[01]*\.?[01]+)\)?₂|(?P<hex>[0-9a-f]*\.?[0-9a-f]+)\)?₁₆)"
)
_FACTOR = re.compile(
    r"""\s*(?:
        0x(?P<hex>[0-9a-f_]+\.?[0-9a-f_]*|\.[0-9a-f_]+) (?:p(?P<hex_exponent>[-+]?\d+)[fl]?)?
      | 0b(?P<binary>[01_]+\.?[01_]*) (?:p(?P<binary_exponent>[-+]?\d+))?
      | (?P<decimal>[.,]?\d(?:[\d.,_']|\s(?=\d))*)
        (?:\s?[ed](?P<decimal_exponent>[-+]?\d+))? (?:_?b?f(?:16|32|64)|[fhld])? (?P<percent>\s?%)?
      | (?:(?:math|np|numpy|torch)\.)?(?P<constant>pi|tau|e)
    ) (?:\s*\^\s*(?P<power>[-+]?\d+|\([-+]?\d+\)|\{[-+]?\d+\}))? \s*""",
    re.VERBOSE,
)


class _Power(NamedTuple):
    """base^exponent, left unworked until it is known to be of a workable size."""

    base: Fraction
    exponent: int


def real_value(number: Any) -> Value:
    """The exact value of any of Python's and numpy's real numbers."""
    if isinstance(number, Fraction):
        return number
    if isinstance(number, Decimal):
        return read_number(str(number))
    if isinstance(number, numbers.Integral):
        return Fraction(int(number))
    try:
        if isinstance(number, numbers.Complex) and not isinstance(number, numbers.Real):
            raise TypeError
        value = from_float(float(number))
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"{quoted(number)} is not a single real number.") from None
    wider_than_float = isinstance(number, numbers.Real) and number == number != value
    return Fraction(*number.as_integer_ratio()) if wider_than_float else value


def read_number(text: str) -> Value:
    """The exact value of `0.1`, `1/3`, `2^-24`, `1.5×10^3`, `0x1.8p1`, `1,5`, `-inf` and so on."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"A number can have up to {MAX_CHARACTERS:,} characters; this has {len(text):,}."
        )
    if plain := _PLAIN.fullmatch(text):  # the usual case, at a tenth of the cost
        whole, fraction, exponent = plain.groups("")
        digits, shift = int(whole + fraction), int(exponent or 0) - len(fraction)
        if digits:
            return Fraction(digits * 10**shift) if shift >= 0 else Fraction(digits, 10**-shift)
    cleaned = _WITH_BASE.sub(_with_prefix, plain_symbols(text).strip().lower()).replace("₁₀", "")
    if not cleaned:
        raise InputError("Type a number, such as 0.1, 1/3 or 2^-24.")
    negative = cleaned.startswith("-")
    unsigned = cleaned[1:].lstrip() if cleaned[0] in "+-" else cleaned
    if special := re.fullmatch(r"(?:(?:math|np|numpy|torch)\.)?(inf|infinity|nan)", unsigned):
        return from_float(-float(special[1]) if negative else float(special[1]))
    if limit := named_limit(unsigned):
        return -limit.value if negative else limit.value
    size, rest = _read_product(unsigned, text)
    value = negated(size) if negative else size
    # `1 + 2^-24` is how people write a tie. Without the power, `2024-01` is no number.
    while rest[:1] in ("+", "-") and "^" in re.split(r"(?<![\^ep({])[-+]", rest)[1]:
        sign = -1 if rest[0] == "-" else 1
        term, rest = _read_product(rest[1:], text)
        if isinstance(value, OffScale) or isinstance(term, OffScale):
            raise _too_long(text)
        value = _bounded(Fraction(value) + sign * term, text)
    if rest:
        raise _not_a_number(text)
    return value


def list_reader() -> Callable[[str], Value]:
    """`read_number` for the items of one list, with a limit on their digits in all."""
    bits = 0

    @cache
    def read(text: str) -> Value:
        nonlocal bits
        value = read_number(text)
        bits += _bit_length(value) if isinstance(value, Fraction) else 0
        if bits > MAX_LIST_BITS:
            raise InputError("Together these numbers have too many digits to work out exactly.")
        return value

    return read


def plain_symbols(text: str) -> str:
    """Typeset mathematics in keyboard characters: `−2⁻³×π` becomes `-2^-3*pi`."""
    text = re.sub(f"[{_RAISED}]+", lambda raised: "^" + raised[0].translate(_LOWERED), text)
    return text.translate(_SYMBOLS).replace("**", "^")


def read_code(text: str, width: int) -> int:
    """A bit pattern typed in hex, after `0b`, or as exactly `width` bits, spaced in any way."""
    digits = re.sub(r"[\s_|]", "", text[:MAX_CHARACTERS])
    # 0B11 is how floatviz itself writes one of fp16's codes, so only a small b always means bits.
    if re.fullmatch(f"0b[01]+|(0B)?[01]{{{width}}}", digits):
        return int(digits, 2)
    if hexadecimal := re.fullmatch(r"(?:0x|#)?([0-9a-f]+)h?", digits.lower()):
        return int(hexadecimal[1], 16)
    raise InputError(f"{quoted(text)} is neither hex digits nor {width} bits.")


def _with_prefix(number: re.Match[str]) -> str:
    """`1.1₂` as `0b1.1`, and `1.8₁₆` as `0x1.8`."""
    return f"0b0{number['binary']}" if number["binary"] else f"0x0{number['hex']}"


def _read_product(rest: str, text: str) -> tuple[Fraction, str]:
    """Factors joined by * and /, and the text that follows them."""
    powers: list[_Power] = []
    direction, sign = 1, 1
    while True:
        factor = _FACTOR.match(rest)
        if not factor:
            raise _not_a_number(text)
        outer = direction * int((factor["power"] or "1").strip("(){}"))
        powers += [_Power(base, exponent * outer) for base, exponent in _parts(factor, text)]
        rest = rest[factor.end() :]
        joint = re.match(r"(\*|/|x(?=\s*(?:10|2)\s*\^))\s*(-?)", rest)
        if not joint:
            product = _multiplied(powers, text)
            return type(product)(sign * product), rest  # an OffScale must stay one
        direction = -1 if joint[1] == "/" else 1
        sign *= -1 if joint[2] else 1
        rest = rest[joint.end() :]


def _parts(factor: re.Match[str], text: str) -> list[_Power]:
    if factor["constant"]:
        return [_Power(CONSTANTS[factor["constant"]], 1)]
    if factor["decimal"]:
        digits, radix, base = _without_grouping(factor["decimal"], text), 10, 10
        exponent = int(factor["decimal_exponent"] or 0) - (2 if factor["percent"] else 0)
    else:
        digits, radix, base = factor["hex"] or factor["binary"], 16 if factor["hex"] else 2, 2
        exponent = int(factor["hex_exponent"] or factor["binary_exponent"] or 0)
    whole, _, fraction = digits.replace("_", "").partition(".")
    if not whole + fraction:
        raise _not_a_number(text)
    significand = Fraction(int(whole + fraction, radix), radix ** len(fraction))
    return [_Power(significand, 1), _Power(Fraction(base), exponent)]


def _without_grouping(digits: str, text: str) -> str:
    """Digits with at most one point, from any of `1,234.5`, `1.234,5`, `1 234,5` and `1,5`."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        raise InputError(
            f"{quoted(digits)} is ambiguous: the comma may group thousands or mark decimals. "
            f"Type {digits.replace(',', '')} or {digits.replace(',', '.')}."
        )
    digits = re.sub(r"(?<=\d)_(?=\d)", "", digits)
    if re.fullmatch(r"\d*\.?\d*|\d*,\d+", digits):
        return digits.replace(",", ".")
    grouped = re.fullmatch(
        r"([1-9]\d{0,2}([,.'\s])(?:\d{2,3}\2)*\d{3}|\d+)(?:(?!\2)[.,]((?:\d{3}\s)*\d*))?", digits
    )
    if not grouped:
        raise _not_a_number(text)
    return re.sub(r"\D", "", grouped[1]) + "." + re.sub(r"\s", "", grouped[3] or "")


def _multiplied(powers: list[_Power], text: str) -> Fraction:
    if any(base == 0 and exponent < 0 for base, exponent in powers):
        raise InputError(f"{quoted(text)} divides by zero. Type inf or nan for those values.")
    if any(base == 0 and exponent > 0 for base, exponent in powers):
        return Fraction(0)
    powers = [power for power in powers if power.base not in (0, 1)]
    # Size it up by logarithms first: 1e999999999 has three billion bits.
    size = sum(
        exponent * Fraction(math.log2(base.numerator) - math.log2(base.denominator))
        for base, exponent in powers
    )
    bits = sum(abs(exponent) * _bit_length(base) for base, exponent in powers)
    if max(size, -size) > OFF_SCALE_EXPONENT + bits // 10**12:  # the logarithms' own error
        return OffScale(power_of_two(OFF_SCALE_EXPONENT if size > 0 else -OFF_SCALE_EXPONENT))
    if bits > MAX_EXACT_BITS:
        raise _too_long(text)
    return math.prod((base**exponent for base, exponent in powers), start=Fraction(1))


def _bit_length(value: Fraction) -> int:
    return value.numerator.bit_length() + value.denominator.bit_length()


def _bounded(value: Fraction, text: str) -> Fraction:
    if _bit_length(value) > MAX_EXACT_BITS:
        raise _too_long(text)
    return value


def _too_long(text: str) -> InputError:
    return InputError(f"{quoted(text)} has too many digits to work out exactly.")


def _not_a_number(text: str) -> InputError:
    return InputError(
        f"{quoted(text.strip())} is not a number that floatviz can read. "
        "Try 0.1, 1e-8, 1/3, 2^-24, 0x1.8p1, pi or inf."
    )
