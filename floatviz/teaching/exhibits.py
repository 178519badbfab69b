"""What a lesson's question shows: a number's bits, binary digits, or a few lines of code."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.rounding import Rounded, round_number

MAX_EXHIBITS = 4


class BinaryDigits(NamedTuple):
    whole: str
    fraction: str


class Code(NamedTuple):
    text: str


Exhibit = Rounded | BinaryDigits | Code


def read_exhibits(texts: Sequence[str]) -> tuple[Exhibit, ...]:
    if len(texts) > MAX_EXHIBITS:
        raise InputError(f"A step can show up to {MAX_EXHIBITS} things.")
    return tuple(map(_exhibit, texts))


def _exhibit(text: str) -> Exhibit:
    kind, _, content = (part.strip() for part in text.partition(":"))
    if not content:
        raise InputError(f"{quoted(text)} should be like fp16: 6.5, binary: 110.1 or code: a @ b.")
    if kind == "code":
        return Code(content)
    if kind != "binary":
        return round_number(content, kind)
    if digits := re.fullmatch(r"([01]{1,12})(?:\.([01]{1,12}))?", content):
        return BinaryDigits(*digits.groups(""))
    raise InputError(
        f"{quoted(content)} is not binary, with up to 12 digits each side of the point."
    )
