"""Bit patterns as people paste them: a hex word, a row of bits, fields, bytes or registers."""

import re
from typing import Literal, NamedTuple

_HEX_WORD = re.compile(r"(0x|#|\$|\d+'h)?([0-9a-f]+(?:[_'][0-9a-f]+)*)(h|u?l{0,2}|₁₆)")
_BITS = re.compile(r"(0b|\d+'b)?([01][01 _|']*?) ?(b|₂)?")
_FIELDS = re.compile(r"([01])[ _|,:-]+([01]{2,11})[ _|,:-]+([01][01 _]*?) ?(…|\.\.\.)?")
_BYTES_LITERAL = re.compile(r"(?:bytearray\(|bytes\()?b?(['\"])(.*)\1\)?|((?:\\x\w\w)+)", re.S)
_BRACKETS = re.compile(r"(?:bytes\(|bytearray\()?[\[{(<]?(.*?),? ?[\]})>]?\)?;?", re.S)
_SHORTEST_ROW = 4


class Pattern(NamedTuple):
    """The digits' value as they were written, highest first."""

    code: int
    width: int
    written_as: Literal["hex", "bits", "fields", "bytes", "registers"]
    exponent_bits: int | None = None  # where spaces mark out the fields
    is_decimal: bool = False  # bytes or registers as whole numbers, which may just be a list
    is_marked: bool = False  # by a prefix or a suffix


def find_patterns(text: str) -> list[Pattern]:
    """Each pattern that the text could be."""
    plain = " ".join(text.lower().split())
    if fields := _fields(plain):
        return [fields]
    # A capital B after the 0 is a hex digit, as in 0B11.
    bits = None if re.fullmatch("0B[01]{2}|0B[01]{6}", text.strip()) else _bits(plain)
    if bits and (bits.width > 8 or plain.startswith("0b") or re.search(r"[01]{3} ", plain)):
        return [bits]
    found = (bits, _hex_word(plain), _bytes_literal(text.strip()) or _groups(plain))
    return [pattern for pattern in found if pattern]


def _hex_word(text: str) -> Pattern | None:
    word = _HEX_WORD.fullmatch(text)
    if not word:
        return None
    digits = re.sub("[_']", "", word[2])
    return Pattern(int(digits, 16), 4 * len(digits), "hex", is_marked=bool(word[1] or word[3]))


def _bits(text: str) -> Pattern | None:
    row = _BITS.fullmatch(text)
    digits = re.sub("[^01]", "", row[2]) if row else ""
    if not row or len(digits) < _SHORTEST_ROW:
        return None
    is_bytes = re.fullmatch(r"([01]{2} ){3}[01]{2}|([01]{2} ){7}[01]{2}", text)
    if is_bytes:
        return None
    return Pattern(int(digits, 2), len(digits), "bits", is_marked=bool(row[1] or row[3]))


def _fields(text: str) -> Pattern | None:
    fields = _FIELDS.fullmatch(text)
    if not fields:
        return None
    digits = re.sub("[^01]", "", text)
    return Pattern(int(digits, 2), len(digits), "fields", exponent_bits=len(fields[2]))


def _bytes_literal(text: str) -> Pattern | None:
    """What Python prints, such as `b'\\x00<'`, where a byte may stand as its own letter."""
    literal = _BYTES_LITERAL.fullmatch(text.replace("’", "'").replace("‘", "'"))
    if not literal or not (text.startswith("b") or "\\x" in text):
        return None
    escaped = literal[2] or literal[3] or ""
    if not re.fullmatch(r"(?:[ -\[\]-~]|\\x[0-9a-fA-F]{2}|\\[\\'\"abfnrtv0])+", escaped):
        return None
    try:
        data = escaped.encode().decode("unicode_escape").encode("latin-1")
    except UnicodeError:
        return None
    return Pattern(int.from_bytes(data), 8 * len(data), "bytes", is_marked=True)


def _groups(text: str) -> Pattern | None:
    """Bytes or 16-bit registers, in hex or in decimal."""
    inside = _BRACKETS.fullmatch(text)
    items = re.split(r" ?[,;:] ?| |(?<=\w)-", inside[1]) if inside else []
    if len(items) < 2:
        return None
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,4}", item) for item in items) and not re.fullmatch(
        r"(\d\d[ :-])+\d\d|(\d{4} )+\d{4}", text
    ):
        return _decimal_groups([int(item) for item in items])
    digits = [re.sub("^0x|h$", "", item) for item in items]
    lengths = set(map(len, digits))
    is_marked = digits != items
    if not all(re.fullmatch("[0-9a-f]{1,4}", each) for each in digits):
        return None
    if not is_marked and lengths not in ({2}, {4}):
        return None
    size = 2 if max(lengths) <= 2 else 4
    code = int("".join(each.zfill(size) for each in digits), 16)
    kind: Literal["bytes", "registers"] = "bytes" if size == 2 else "registers"
    return Pattern(code, 4 * size * len(digits), kind, is_marked=is_marked)


def _decimal_groups(numbers: list[int]) -> Pattern | None:
    """Tools print bytes and registers with a sign as often as without."""
    are_bytes = len(numbers) > 2 and all(-128 <= number < 256 for number in numbers)
    bits = 8 if are_bytes else 16
    if not all(-(2**15) <= number < 2**16 for number in numbers):
        return None
    code = 0
    for number in numbers:
        code = code << bits | number % 2**bits
    kind: Literal["bytes", "registers"] = "bytes" if are_bytes else "registers"
    return Pattern(code, bits * len(numbers), kind, is_decimal=True)
