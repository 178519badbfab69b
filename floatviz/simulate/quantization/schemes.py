"""Quantization schemes as data: what an element is, and which values share a scale."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache

from floatviz.exact.errors import InputError, as_whole_number, checked_switch, quoted
from floatviz.exact.formats import FORMATS, FP16, FP32, Format, get_format
from floatviz.exact.stored import Stored

E4M3, E8M0 = FORMATS["e4m3fn"], FORMATS["e8m0"]
# QLoRA's NormalFloat: quantiles of a normal distribution, as float32 values from −1 to 1.
NF4 = (
    -1.0,
    -0.6961928009986877,
    -0.5250730514526367,
    -0.39491748809814453,
    -0.28444138169288635,
    -0.18477343022823334,
    -0.09105003625154495,
    0.0,
    0.07958029955625534,
    0.16093020141124725,
    0.24611230194568634,
    0.33791524171829224,
    0.44070982933044434,
    0.5626170039176941,
    0.7229568362236023,
    1.0,
)


class Library(Enum):
    """A library that defines a scheme, down to its order of operations."""

    GGUF = "gguf"
    BITSANDBYTES = "bitsandbytes"
    TORCHAO = "torchao"


@dataclass(frozen=True)
class Scheme:
    name: str
    # A small float, the integers that the codes run through, or the levels that they stand for.
    element: Format | range | tuple[float, ...]
    per: str | int = "tensor"  # "tensor", "channel", or a count of values along the last axis
    scale_format: Format = FP32
    zero_point: bool = False
    library: Library | None = None
    block_height: int = 1  # rows that a block spans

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
        return self.library is not None or self.scale_format is not FP32

    @property
    def has_signed_scales(self) -> bool:
        """q4_0 wastes no code: its scale's sign puts each block's extreme value on the lowest."""
        return self.library is Library.GGUF and self.element == range(16)

    @property
    def may_have_zero_point(self) -> bool:
        return isinstance(self.element, range) and not self.has_fixed_blocks

    @property
    def width(self) -> int:
        element = self.element
        return element.width if isinstance(element, Format) else len(element).bit_length() - 1

    @property
    def largest(self) -> float:
        """The largest element on either side of a centred zero: 127 in int8, 6 in fp4."""
        element = self.element
        if isinstance(element, Format):
            return float(element.largest)
        if isinstance(element, tuple):
            return element[-1]
        return len(element) // 2 if self.has_signed_scales else len(element) // 2 - 1

    @property
    def elements(self) -> Sequence[float]:
        """Every value that an element can take, rising. Symmetric integers skip the lowest code."""
        element = self.element
        if isinstance(element, Format):
            return _values_of(element)
        uses_all = isinstance(element, tuple) or self.zero_point or self.has_signed_scales
        return element if uses_all else element[1:]

    def layout(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """The length of a row, and of a block. No block runs past the end of its row."""
        if isinstance(self.per, int):
            row = math.prod(shape if self._runs_across_rows else shape[-1:])
            return row, min(self.per, row)
        row = math.prod(shape[1:] if self.per == "channel" and len(shape) > 1 else shape)
        return row, row

    def rows_of_matrix(self, shape: tuple[int, ...]) -> int:
        """A block of several rows stays within one matrix, which is the last two axes."""
        return math.prod(shape[-2:-1])

    def shape_of_scales(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        if self.per == "tensor":
            return ()
        row, block = self.layout(shape)
        if self.per == "channel":
            return (math.prod(shape) // row,)
        across = math.ceil(row / block)
        if self._runs_across_rows or len(shape) < 2:
            return (across,)
        return *shape[:-2], math.ceil(shape[-2] / self.block_height), across

    def block_at(self, shape: tuple[int, ...], index: int) -> tuple[int, int]:
        """For a flat index: the flat index of its scale, and how many values share that."""
        row_length, length = self.layout(shape)
        row, column = divmod(index, row_length)
        across, height = column // length, self.block_height
        size = min(length, row_length - across * length)
        if height > 1:
            rows = self.rows_of_matrix(shape)
            matrix, row = divmod(row, rows)
            size *= min(height, rows - row // height * height)
            row = matrix * math.ceil(rows / height) + row // height
        return row * math.ceil(row_length / length) + across, size

    @property
    def _runs_across_rows(self) -> bool:
        """bitsandbytes flattens a tensor before it cuts the blocks."""
        return self.library is Library.BITSANDBYTES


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
        Scheme("q8_0", range(-128, 128), 32, FP16, library=Library.GGUF),
        Scheme("q4_0", range(16), 32, FP16, library=Library.GGUF),
        Scheme("nf4", NF4, 64, library=Library.BITSANDBYTES),
        Scheme("fp8-block", E4M3, 128, library=Library.TORCHAO, block_height=128),
    )
}
# These have names too, but no place in a menu.
_OTHERS = (
    Scheme("uint4", range(16), zero_point=True),
    Scheme("int6", range(-32, 32)),
    Scheme("fp6", FORMATS["e2m3fn"]),
    Scheme("fp4", FORMATS["e2m1fn"]),
)
_SEPARATORS = re.compile(r"^torch\.|[\s_-]")
_SPELLINGS = {_SEPARATORS.sub("", each.name): each for each in (*SCHEMES.values(), *_OTHERS)} | {
    "fp8blockwise": SCHEMES["fp8-block"],
    "fp8128x128": SCHEMES["fp8-block"],
    "fp8in128x128blocks": SCHEMES["fp8-block"],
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
            size = f"{scheme.block_height}×{scheme.per}" if scheme.block_height > 1 else scheme.per
            raise InputError(f"{scheme} always has blocks of {size}, so it takes no “per”.")
        scheme = replace(scheme, per=count or per)
    if zero_point is not None:
        zero_point = checked_switch(zero_point, "zero_point")
        if zero_point and not isinstance(scheme.element, range):
            raise InputError(f"Only integers have a zero point; {scheme.name} holds floats.")
        if zero_point and not scheme.may_have_zero_point:
            raise InputError(f"{scheme} stores no zero point. int{scheme.width} can have one.")
        scheme = replace(scheme, zero_point=zero_point)
    return scheme


def _named(name: object) -> Scheme:
    """Also from a numpy or torch dtype, or a small format, which is given one fp32 scale."""
    text = (name.__name__ if isinstance(name, type) else str(name)).strip().lower()
    if printed := _PRINTED.fullmatch(text):
        per = printed["per"] or int(printed["group"])
        zero_point = bool(printed["zero"]) if printed["zero"] or printed["symmetric"] else None
        return get_scheme(printed["name"], per=per, zero_point=zero_point)
    if scheme := _SPELLINGS.get(_SEPARATORS.sub("", text).replace("×", "x")):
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
