"""Quantization schemes as data: what an element is, and which values share a scale."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from floatviz.exact.errors import InputError, as_whole_number, checked_switch, quoted
from floatviz.exact.formats import FORMATS, FP32, Format, get_format
from floatviz.exact.stored import Stored

E4M3, E8M0 = FORMATS["e4m3fn"], FORMATS["e8m0"]


@dataclass(frozen=True)
class Scheme:
    name: str
    element: Format | range  # a small float, or the integers that the codes run through
    per: str | int = "tensor"  # "tensor", "channel", or a count of values along the last axis
    scale_format: Format = FP32
    zero_point: bool = False

    def __str__(self) -> str:
        if self.has_fixed_blocks:
            return self.name
        sharing = f"per {self.per}" if isinstance(self.per, str) else f"in groups of {self.per}"
        if self.zero_point:
            return f"{self.name} {sharing} with a zero point"
        is_unsigned = isinstance(self.element, range) and self.element[0] == 0
        return f"{self.name} {sharing}, symmetric" if is_unsigned else f"{self.name} {sharing}"

    @property
    def has_fixed_blocks(self) -> bool:
        return self.scale_format is not FP32

    @property
    def width(self) -> int:
        element = self.element
        return element.width if isinstance(element, Format) else len(element).bit_length() - 1

    @property
    def largest(self) -> float:
        """The largest element on either side of a centred zero: 127 in int8, 6 in fp4."""
        element = self.element
        return float(element.largest) if isinstance(element, Format) else len(element) // 2 - 1

    @property
    def elements(self) -> Sequence[float]:
        """Every value that an element can take, rising. Symmetric integers skip the lowest code."""
        element = self.element
        if isinstance(element, Format):
            return _values_of(element)
        return element if self.zero_point else element[1:]

    def layout(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """The length of a row, and of a block. No block runs past the end of its row."""
        if isinstance(self.per, int):
            row = shape[-1] if shape else 1
            return row, min(self.per, row)
        row = math.prod(shape[1:] if self.per == "channel" and len(shape) > 1 else shape)
        return row, row


SCHEMES = {
    scheme.name: scheme
    for scheme in (
        Scheme("int8", range(-128, 128)),
        Scheme("uint8", range(256), zero_point=True),
        Scheme("int4", range(-8, 8)),
        Scheme("fp8", E4M3),
        Scheme("fp8-e5m2", FORMATS["e5m2"]),
        Scheme("mxfp8", E4M3, 32, E8M0),
        Scheme("mxfp8-e5m2", FORMATS["e5m2"], 32, E8M0),
        Scheme("mxfp6", FORMATS["e2m3fn"], 32, E8M0),
        Scheme("mxfp6-e3m2", FORMATS["e3m2fn"], 32, E8M0),
        Scheme("mxfp4", FORMATS["e2m1fn"], 32, E8M0),
        Scheme("nvfp4", FORMATS["e2m1fn"], 16, E4M3),
    )
}
# These have names too, but no place in a menu.
_OTHERS = (
    Scheme("uint4", range(16), zero_point=True),
    Scheme("int6", range(-32, 32)),
    Scheme("fp6", FORMATS["e2m3fn"]),
    Scheme("fp4", FORMATS["e2m1fn"]),
)
_SPELLINGS = {scheme.name.replace("-", ""): scheme for scheme in (*SCHEMES.values(), *_OTHERS)} | {
    "fp8e4m3": SCHEMES["fp8"],
    "mxfp8e4m3": SCHEMES["mxfp8"],
    "mxfp6e2m3": SCHEMES["mxfp6"],
    "mxfp4e2m1": SCHEMES["mxfp4"],
}
_PRINTED = re.compile(
    r"(?P<name>\S+) (?:per (?P<per>\w+)|in groups of (?P<group>\d{1,9}))"
    r"(?:(?P<zero> with a zero point)|(?P<symmetric>, symmetric))?"
)


def get_scheme(
    name: object, *, per: str | int | None = None, zero_point: bool | None = None
) -> Scheme:
    """A scheme by its name, or as it prints. An option that is None keeps the scheme's own."""
    scheme = name if isinstance(name, Scheme) else _named(name)
    if per is not None:
        count = 0 if isinstance(per, bool) else as_whole_number(per) or 0
        if count < 1 and not (isinstance(per, str) and per in ("tensor", "channel")):
            raise InputError(f"{quoted(per)} is not “tensor”, “channel” or a group size above 0.")
        if scheme.has_fixed_blocks and count != scheme.per:
            raise InputError(f"{scheme} always has blocks of {scheme.per}, so it takes no “per”.")
        scheme = replace(scheme, per=count or per)
    if zero_point is not None:
        zero_point = checked_switch(zero_point, "zero_point")
        if zero_point and isinstance(scheme.element, Format):
            raise InputError(f"Only integers have a zero point; {scheme.name} holds floats.")
        scheme = replace(scheme, zero_point=zero_point)
    return scheme


def _named(name: object) -> Scheme:
    """Also from a numpy or torch dtype, or a small format, which is given one fp32 scale."""
    text = (name.__name__ if isinstance(name, type) else str(name)).strip().lower()
    if printed := _PRINTED.fullmatch(text):
        per = printed["per"] or int(printed["group"])
        zero_point = bool(printed["zero"]) if printed["zero"] or printed["symmetric"] else None
        return get_scheme(printed["name"], per=per, zero_point=zero_point)
    if scheme := _SPELLINGS.get(re.sub(r"^torch\.|[\s_-]", "", text)):
        return scheme
    try:
        format = get_format(name)
    except InputError:
        raise InputError(
            f"{quoted(name)} is not a scheme or a format. The schemes are {', '.join(SCHEMES)}, "
            f"and the formats {', '.join(FORMATS)}."
        ) from None
    is_near_one = abs(format.bias) <= 64  # or the kernels' float32 arithmetic would run out of room
    if format.width > 8 or not (format.signed and format.has_zero and is_near_one):
        raise InputError(
            f"{format} cannot be a scheme's element, which has at most 8 bits, a sign, a zero and "
            "a bias of at most 64. To cast to it with no scale, use round_array."
        )
    for scheme in _SPELLINGS.values():
        if scheme.element == format and not scheme.has_fixed_blocks:
            return scheme
    return Scheme(format.name, format)


@cache
def _values_of(format: Format) -> tuple[float, ...]:
    sizes = [float(Stored(format, code)) for code in range(1, format.largest_code + 1)]
    return *(-size for size in reversed(sizes)), 0.0, *sizes
