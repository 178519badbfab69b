"""Text read as a number: in decimal or binary, by a limit's name, or inside a cast."""

import re

from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP64
from floatviz.exact.limits import named_limit
from floatviz.exact.parsing import plain_symbols, read_number
from floatviz.exact.patterns import Pattern
from floatviz.exact.rounding import round_number
from floatviz.exact.stored import Stored, decode
from floatviz.studies.meanings.meaning import NUMBER, Meaning, format_in

_LONG_ROW = 12  # bits: from here on, nobody means a decimal number

_WRAPPED = re.compile(
    r"""(?:\w+\.)* (?P<call>\w+) \( [\[ '"]* (?P<number>[^,()\[\]'"]+) [\] '"]*
        (?P<options>(?:,\ ?(?:\w+\ ?=.*|…|\.\.\.))?) \)""",
    re.VERBOSE,
)
_BINARY = re.compile(
    r"([-+]?)\(?([01]+(?:\.[01]+)?)\)? ?(_2|b|\(2\)|\(?base ?2\)?|(?<=\))2)?( ?[*x].*)?"
)


def as_number(text: str) -> Meaning:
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


def with_stated_format(text: str) -> list[Meaning]:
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


def as_binary(text: str, patterns: list[Pattern]) -> tuple[list[Meaning], list[Meaning]]:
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
