"""Floating-point formats as data. A format is a few fields; every limit is derived."""

import re
from dataclasses import astuple, dataclass, fields, replace
from enum import Enum
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, cast

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.values import power_of_two

EXPONENT_BITS = range(2, 12)
FRACTION_BITS = range(1, 53)  # a format without infinities may also have none


class Specials(Enum):
    """Which codes a format sets aside for values that are not finite."""

    IEEE = "infinities and NaNs take the top exponent"
    NAN_ON_TOP = "no infinity; all ones is NaN"
    NAN_FOR_MINUS_ZERO = "no infinity; the code of −0 is NaN"
    NONE = "no infinity and no NaN"


@dataclass(frozen=True)
class Format:
    """A layout of bits: `sign | exponent | fraction`, highest first.

    Raises InputError for a layout that makes no sense, or whose values fp64 cannot hold.
    """

    name: str
    exponent_bits: int
    fraction_bits: int
    bias: int
    specials: Specials = Specials.IEEE
    signed: bool = True
    has_zero: bool = True  # and so subnormals: both live in exponent field 0

    def __post_init__(self) -> None:
        if fault := self._fault():
            raise InputError(f"{quoted(self.name)} cannot be a format: {fault}.")

    def _fault(self) -> str | None:
        for field in fields(self):
            kind = cast(type, field.type)
            if type(getattr(self, field.name)) is not kind:
                return f"its {field.name} must be of type {kind.__name__}"
        if self.exponent_bits not in EXPONENT_BITS or self.fraction_bits not in (0, *FRACTION_BITS):
            return "it may have 2 to 11 exponent bits, and up to 52 fraction bits"
        if self.specials is Specials.IEEE and not self.fraction_bits:
            return "it needs a fraction bit to tell NaN from infinity"
        if not self.signed and self.specials not in (Specials.IEEE, Specials.NAN_ON_TOP):
            return "with no sign bit, it needs a NaN at the top for negative numbers to become"
        if not self.has_zero and (self.signed or self.fraction_bits):
            return "only a format with no sign and no fraction bits, such as e8m0, may lack zero"
        if self.min_exponent < -1022 or self.max_exponent > 1023:
            return "its exponents must stay within those of fp64, from −1022 to 1023"
        return None

    def __str__(self) -> str:
        return self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        """A named format comes back from the worker as the same object, so `is` holds."""
        if FORMATS.get(self.name) is self:
            return get_format, (self.name,)
        return Format, astuple(self)

    @cached_property
    def width(self) -> int:
        sign_bits = 1 if self.signed else 0
        return sign_bits + self.exponent_bits + self.fraction_bits

    @cached_property
    def precision(self) -> int:
        """Significant bits, the hidden one included."""
        return self.fraction_bits + 1

    @cached_property
    def sign_bit(self) -> int:
        return 1 << (self.exponent_bits + self.fraction_bits)

    @cached_property
    def has_infinity(self) -> bool:
        return self.specials is Specials.IEEE

    @cached_property
    def has_nan(self) -> bool:
        return self.specials is not Specials.NONE

    @cached_property
    def has_nan_payloads(self) -> bool:
        """Whether a NaN's fraction is laid out as in IEEE 754: a quiet bit, then a payload."""
        return self.specials is Specials.IEEE

    @cached_property
    def has_negative_zero(self) -> bool:
        return self.signed and self.specials is not Specials.NAN_FOR_MINUS_ZERO

    @cached_property
    def largest_code(self) -> int:
        """Codes from 0 to this one are the finite values without a sign, in rising order."""
        reserved = {Specials.IEEE: 1 << self.fraction_bits, Specials.NAN_ON_TOP: 1}
        return self.sign_bit - 1 - reserved.get(self.specials, 0)

    @cached_property
    def min_exponent(self) -> int:
        """The exponent of the smallest normal value, which subnormals share."""
        lowest_normal_field = 1 if self.has_zero else 0
        return lowest_normal_field - self.bias

    @cached_property
    def max_exponent(self) -> int:
        return (self.largest_code >> self.fraction_bits) - self.bias

    @cached_property
    def largest(self) -> Fraction:
        significand = (1 << self.fraction_bits) | self.largest_code % (1 << self.fraction_bits)
        return significand * self.gap_at(self.max_exponent)

    @cached_property
    def smallest_normal(self) -> Fraction:
        return power_of_two(self.min_exponent)

    @cached_property
    def smallest(self) -> Fraction:
        """The smallest value above zero."""
        return self.gap_at(self.min_exponent)

    @cached_property
    def epsilon(self) -> Fraction:
        """The gap between 1 and the next value."""
        return self.gap_at(0)

    @cached_property
    def first_missing_integer(self) -> int:
        """Where the gaps grow past 1, or the range ends, whichever comes first."""
        if self.smallest > 1:
            return 1
        return min(2**self.precision, int(self.largest)) + 1

    def gap_at(self, exponent: int) -> Fraction:
        """The distance between neighbouring values from 2^exponent to 2^(exponent + 1)."""
        return power_of_two(max(exponent, self.min_exponent) - self.fraction_bits)

    def holds(self, other: "Format") -> bool:
        """Whether every finite value of `other` is a value of this format."""
        return (
            self.precision >= other.precision
            and self.largest >= other.largest
            and self.smallest <= other.smallest
            and (self.signed or not other.signed)
            and (self.has_zero or not other.has_zero)
        )


def _ieee(name: str, exponent_bits: int, fraction_bits: int) -> Format:
    return Format(name, exponent_bits, fraction_bits, bias=2 ** (exponent_bits - 1) - 1)


FP64 = _ieee("fp64", 11, 52)
FP32 = _ieee("fp32", 8, 23)
TF32 = _ieee("tf32", 8, 10)
FP16 = _ieee("fp16", 5, 10)
BF16 = _ieee("bf16", 8, 7)

FORMATS = {
    format.name: format
    for format in (
        FP64,
        FP32,
        TF32,
        FP16,
        BF16,
        Format("e4m3fn", 4, 3, 7, Specials.NAN_ON_TOP),
        _ieee("e5m2", 5, 2),
        _ieee("e4m3", 4, 3),
        Format("e4m3fnuz", 4, 3, 8, Specials.NAN_FOR_MINUS_ZERO),
        Format("e5m2fnuz", 5, 2, 16, Specials.NAN_FOR_MINUS_ZERO),
        Format("e3m2fn", 3, 2, 3, Specials.NONE),
        Format("e2m3fn", 2, 3, 1, Specials.NONE),
        Format("e2m1fn", 2, 1, 1, Specials.NONE),
        Format("e8m0", 8, 0, 127, Specials.NAN_ON_TOP, signed=False, has_zero=False),
    )
}

_SPELLINGS = {
    "fp64": "float64 f64 double binary64 e11m52",
    "fp32": "float32 f32 float single binary32 e8m23 highp",
    "tf32": "tensorfloat32 tfloat32 e8m10",
    "fp16": "float16 f16 half binary16 e5m10 mediump min16float",
    "bf16": "bfloat16 bfloat nvbfloat16 e8m7",
    "e2m1fn": "fp4",
    "e8m0": "e8m0fnu ue8m0",
}
_ALIASES = {alias: name for name, aliases in _SPELLINGS.items() for alias in aliases.split()}
_AMBIGUOUS = {
    "fp8": "e4m3fn or e5m2",
    "float8": "e4m3fn or e5m2",
    "fp6": "e3m2fn or e2m3fn",
    # Hardware manuals mean the fn formats by these, and ml_dtypes does not.
    "fp8e4m3": "e4m3fn (the fp8 of GPUs) or e4m3 (the IEEE-style one)",
    "fp6e3m2": "e3m2fn (the fp6 of GPUs) or e3m2 (the IEEE-style one)",
    "fp6e2m3": "e2m3fn (the fp6 of GPUs) or e2m3 (the IEEE-style one)",
    "fp4e2m1": "e2m1fn (the fp4 of GPUs) or e2m1 (the IEEE-style one)",
}

_FIELD_WIDTHS = re.compile(r"\(?1([-./:, ]) ?(\d\d?)\1 ?(\d\d?)\)?")
_BIAS_IN_WORDS = re.compile(
    r"(.+?)[ ,_-]*(?:with )?(?:an? )?(?:bias|excess)(?: of |-| ?[=:]? ?)(-?\d{1,4})"
)
_BIAS_IN_NAME = re.compile(r"(.*e\d+m\d+)b(-?\d{1,4})(fn|fnuz)?")  # as ml_dtypes writes it
_MAX_NAME = 80


def get_format(format: object) -> Format:
    """The Format that a name, in any usual spelling, or a numpy or torch dtype stands for.

    A name may give the fields' widths and a bias: `1-4-3`, `half excess 16`, `e5m10b16`.
    Raises InputError for a name that is unknown, or that could mean two formats, as "fp8" could.
    """
    if isinstance(format, Format):
        return format
    return _named(format.__name__ if isinstance(format, type) else str(format))


@lru_cache(maxsize=256)
def _named(spelling: str) -> Format:
    text = " ".join(spelling.lower().replace("−", "-").replace("–", "-").split())[:_MAX_NAME]
    if biased := _BIAS_IN_WORDS.fullmatch(text):
        return _with_bias(_with_usual_bias(biased[1], spelling), int(biased[2]))
    if biased := _BIAS_IN_NAME.fullmatch(text):
        usual = _with_usual_bias(biased[1] + (biased[3] or ""), spelling)
        return _with_bias(usual, int(biased[2]))
    return _with_usual_bias(text, spelling)


def _with_usual_bias(text: str, spelling: str) -> Format:
    if widths := _FIELD_WIDTHS.fullmatch(text):
        text = f"e{widths[2]}m{widths[3]}"
    name = re.sub(r"[\s_-]", "", text.rpartition(".")[2])
    name = re.sub(r"^ieee(754)?|precision(float)?$", "", name)
    if name in _AMBIGUOUS:
        raise InputError(f"{quoted(spelling)} can mean {_AMBIGUOUS[name]}. Name one of them.")
    name = re.sub(r"^(float|fp)[468](?=e)", "", name)
    name = _ALIASES.get(name, name)
    if name in FORMATS:
        return FORMATS[name]
    layout = re.fullmatch(r"e([1-9][0-9]?)m([1-9][0-9]?)", name)
    if layout and int(layout[1]) in EXPONENT_BITS and int(layout[2]) in FRACTION_BITS:
        return _ieee(name, int(layout[1]), int(layout[2]))
    raise InputError(
        f"{quoted(spelling)} is not a format. Use one of {', '.join(FORMATS)}, or give the bits "
        "of its sign, exponent (2 to 11) and fraction (1 to 52), as in 1-4-3 or 1-5-10 bias 16."
    )


def _with_bias(format: Format, bias: int) -> Format:
    if bias == format.bias:
        return format
    suffix = "".join(format.name.partition("fn")[1:])
    name = f"e{format.exponent_bits}m{format.fraction_bits}b{bias}{suffix}"
    return replace(format, name=name, bias=bias)


def stored_as(format: Format) -> Format:
    """The format that holds its values in memory. tf32 is only ever kept in fp32."""
    return FP32 if format == TF32 else format
