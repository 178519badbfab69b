"""Every honest meaning of a typed text, the likeliest first.

`0x3C00` is 1 in fp16, 0.0078125 in bf16, or the whole number 15360. Each meaning gets an
oddness: roughly, how many digits a person would need to write its value. The least odd leads.
"""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Literal, NamedTuple

from floatviz.exact.byte_orders import BYTE_ORDERS, ByteOrder, joined
from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import BF16, FORMATS, FP16, FP32, FP64, Format, get_format
from floatviz.exact.limits import named_limit
from floatviz.exact.parsing import MAX_CHARACTERS, plain_symbols, read_number
from floatviz.exact.patterns import Pattern, find_patterns
from floatviz.exact.printing import brief
from floatviz.exact.results import Result, Table
from floatviz.exact.rounding import round_number
from floatviz.exact.stored import Stored, decode
from floatviz.exact.values import Value
from floatviz.exact.words import counted

NUMBER = "number"  # the key of the meaning that `read_number` gives

# The formats that a pattern is tried in unasked, and how much odder each makes it.
_USUAL = {FP64: 0, FP32: 0, FP16: 0, BF16: 2} | {
    FORMATS[name]: 1000 * place for place, name in enumerate(("e4m3", "e4m3fn", "e5m2"))
}
_ORDERS: dict[str, dict[ByteOrder, int]] = {
    "bytes": {"little": 0, "big": 0, "swapped-words": 2, "swapped-bytes": 4},
    "registers": {"big": 0, "swapped-words": 0, "little": 4, "swapped-bytes": 4},
    "hex": {"big": 0, "little": 0, "swapped-words": 2},
}
_EVERYDAY = 18  # the oddness of nine digits times 1e±9
_ROUND = 5  # and of 24.5
_LONG_ROW = 12  # bits: from here on, nobody means a decimal number

_WRAPPED = re.compile(
    r"""(?:\w+\.)* (?P<call>\w+) \( [\[ '"]* (?P<number>[^,()\[\]'"]+) [\] '"]*
        (?P<options>(?:,\ ?(?:\w+\ ?=.*|…|\.\.\.))?) \)""",
    re.VERBOSE,
)
_BINARY = re.compile(
    r"([-+]?)\(?([01]+(?:\.[01]+)?)\)? ?(_2|b|\(2\)|\(?base ?2\)?|(?<=\))2)?( ?[*x].*)?"
)


class Meaning(NamedTuple):
    key: str  # as an address holds it
    label: str
    number: Value | Stored
    remark: str = ""

    @property
    def shown(self) -> str:
        if isinstance(self.number, Stored):
            return brief(self.number.value, 9)
        return brief(self.number, 20)


class Meanings(Result):
    text: str
    meanings: tuple[Meaning, ...]
    also: Literal["formula", "list"] | None  # what else it may be, which is no single number

    def named(self, key: str) -> Meaning | None:
        return next((meaning for meaning in self.meanings if meaning.key == key), None)

    @property
    def finding(self) -> str:
        if not self.meanings:
            return f"{quoted(self.text)} is a {self.also}, and not a single number."
        first = self.meanings[0]
        return f"{quoted(self.text)} is most likely {first.shown}, read as {first.label}."

    def _figure(self) -> Table:
        return Table(["Read as", "Value"], [(m.label, m.shown) for m in self.meanings], [0])


def meanings_of(text: str, formats: Sequence[Format] = ()) -> Meanings:
    """What `text` may mean. A pattern is tried in `formats` first, and then in the usual ones.

    Raises InputError if it has no meaning, and is neither a formula nor a list.
    """
    text = text.strip()
    try:
        numbers, refusal = [_as_number(text)], None
    except InputError as error:
        numbers, refusal = [], error
        if len(text) > MAX_CHARACTERS:
            raise
    if stated := _with_stated_format(text):
        return Meanings(text, tuple(stated), None)
    patterns = find_patterns(text)
    likely_binary, trailing = _as_binary(text, patterns)
    leading = []
    for pattern in patterns:
        decoded = _decoded(pattern, formats)
        if numbers and not _outweighs_number(pattern, text, decoded, formats):
            trailing += [each for each in decoded if _is_worth_offering(each, pattern)]
        else:
            leading += decoded
        if decoded and not pattern.is_decimal and pattern.written_as not in ("bits", "fields"):
            trailing += _as_integers(pattern, text, numbers)
    meanings: dict[str, Meaning] = {}
    for meaning in [*leading, *likely_binary, *numbers, *trailing]:
        meanings.setdefault(meaning.key, meaning)
    also = _other_kind(text, patterns) if refusal and not likely_binary else None
    if refusal and not meanings and not also:
        raise _wrong_length(patterns) or refusal
    return Meanings(text, tuple(meanings.values()), also)


def format_in(key: str) -> list[Format]:
    """The format that a meaning's key names, if it names one."""
    with suppress(InputError):
        return [get_format(key.partition(":")[0])]
    return []


def _as_number(text: str) -> Meaning:
    value = read_number(text)
    if limit := named_limit(text.lstrip("+-− ")):
        number = round_number(value, limit.format)
        if number.is_exact:
            label = f"{limit.meaning} of {limit.format}"
            label = f"minus {label}" if value != limit.value else label
            return Meaning(NUMBER, label, Stored(limit.format, number.code))
    if re.fullmatch(r"-?0x[\da-f_]+", text.lower()):
        return Meaning(NUMBER, "a whole number in hex", value)
    is_binary = text.lower().lstrip("+-").startswith("0b") or "₂" in text
    return Meaning(NUMBER, "a binary number" if is_binary else "a decimal number", value)


def _with_stated_format(text: str) -> list[Meaning]:
    """`fp16:3C00`, or a number inside a cast or a printout, such as `np.float16(0.1)`."""
    name, _, code = text.partition(":")
    if code and format_in(name):
        stored = decode(code, name)
        return [Meaning(stored.format.name, f"{stored.format} bits", stored)]
    wrapped = _WRAPPED.fullmatch(text)
    if not wrapped:
        return []
    dtype = re.search(r"dtype ?= ?['\"]?([\w.]+)", wrapped["options"])
    call = wrapped["call"].lower()
    usual = {"tensor": "fp32", "array": "fp64", "float": "fp64"}  # Python's float has 64 bits
    try:
        value = read_number(wrapped["number"])
    except InputError:
        return []
    plain = Meaning("digits", "the digits alone", value)
    type_name = dtype[1] if dtype else usual.get(call, call)
    formats = format_in("fp64" if type_name == "float" else type_name)
    is_whole = call in usual and not dtype and wrapped["number"].strip("-").isdigit()
    if not formats or (is_whole and call != "float"):
        return [plain] if call in usual else []
    # The language reads the digits as an fp64 before it casts them.
    stored = round_number(round_number(value, FP64), formats[0])
    remark = "torch prints only a few digits, so your tensor's last bits may differ."
    cast = Meaning(
        stored.format.name,
        f"a value stored in {stored.format}",
        Stored(stored.format, stored.code),
        remark if text.startswith("tensor(") else "",
    )
    return [cast] if stored.value == value or not stored.cut else [cast, plain]


def _as_binary(text: str, patterns: list[Pattern]) -> tuple[list[Meaning], list[Meaning]]:
    """Digits that may be a binary number: as likelier than a decimal one, or as less likely."""
    plain = plain_symbols(text).lower()
    row = next((each for each in patterns if each.written_as == "bits"), None)
    if row and not plain.startswith("0b") and "₂" not in plain:
        plain = f"{row.code:0{row.width}b}" + ("b" if row.is_marked else "")
    binary = _BINARY.fullmatch(plain)
    if not binary:
        return [], []
    sign, digits, mark, scale = binary.groups("")
    try:
        meaning = Meaning("binary", "a binary number", read_number(f"{sign}0b0{digits}{scale}"))
    except InputError:
        return [], []
    is_long_row = row and row.width >= _LONG_ROW and digits.count("1") > 2
    if row and is_long_row and row.width not in (16, 32, 64):
        remark = f"These are {row.width} bits, where fp16 has 16, fp32 has 32 and fp64 has 64."
        meaning = meaning._replace(remark=remark)
    if mark or is_long_row or ("." in digits and re.match(r" ?[*x] ?2 ?\^", scale)):
        return [meaning], []
    is_telling = digits.count("1") > 1 and len(digits) > 3 and not scale
    return [], [meaning] if is_telling else []


def _decoded(pattern: Pattern, chosen: Sequence[Format]) -> list[Meaning]:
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


def _outweighs_number(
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


def _is_worth_offering(meaning: Meaning, pattern: Pattern) -> bool:
    """Few who type 65 or 16777217 want to hear that it is also some bits."""
    if pattern.is_marked or pattern.written_as == "bits":
        return True
    if pattern.width == 16:
        return isinstance(meaning.number, Stored) and _oddness(meaning.number) < _ROUND
    return pattern.width > 16 and _is_everyday(meaning)


def _as_integers(pattern: Pattern, text: str, numbers: list[Meaning]) -> list[Meaning]:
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


def _other_kind(text: str, patterns: list[Pattern]) -> Literal["formula", "list"] | None:
    if any(pattern.written_as in ("bits", "fields") for pattern in patterns):
        return None
    if _is_plain_list(text) or re.match(r"(\w+\.)*(tensor|array)\(\[", text):
        return "list"
    if patterns:
        return None
    has_operation = re.search(r"[\w)] ?(?:[-+*/^]|[=<>]=?) ?[-\w(.]|\w\(.*\)", plain_symbols(text))
    is_number_at_fault = re.fullmatch(r"[-+]?[\d.,]+(/[\d.]+|(e[-+]?\d+)?\^[-+]?\d+)", text)
    return "formula" if has_operation and not is_number_at_fault else None


def _is_plain_list(text: str) -> bool:
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}(e\d+)?", text):  # ambiguous, as its message says
        return False
    items = re.findall(r"[^\s,;\[\](){}]+", plain_symbols(text))
    number = r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[-+]?\d+|/\d+)?f?|[-+]?inf|nan|0x[\da-f]{5,}"
    return len(items) > 1 and all(re.fullmatch(number, item.lower()) for item in items)


def _wrong_length(patterns: list[Pattern]) -> InputError | None:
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
