"""Hex such as 0x3f800000, which may be a whole number or the bits of a float."""

import re

from floatviz.exact.formats import get_format
from floatviz.exact.parsing import read_number
from floatviz.exact.stored import decode
from floatviz.exact.values import Value

PATTERN = re.compile(r"0x[\da-f]+", re.IGNORECASE)
INTEGERS = "integers"

_USUAL_FORMATS = ("e4m3fn", "e5m2", "fp16", "bf16", "fp32", "fp64")


def likely_formats(patterns: list[str]) -> list[str]:
    """The narrowest of the usual formats that have room for all the digits."""
    bits = 4 * (max(map(len, patterns)) - len("0x"))
    widths = {name: get_format(name).width for name in _USUAL_FORMATS}
    narrowest = min((width for width in widths.values() if width >= bits), default=None)
    return [name for name, width in widths.items() if width == narrowest]


def read_pattern(pattern: str, meaning: str) -> Value:
    """`meaning` is a format's name, or INTEGERS."""
    return read_number(pattern) if meaning == INTEGERS else decode(pattern, meaning).value
