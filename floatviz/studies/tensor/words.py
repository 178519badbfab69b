"""Shares, errors and sizes, said the same way in every finding about a tensor."""

from fractions import Fraction

from floatviz.exact.formats import FP32
from floatviz.exact.printing import about, percent
from floatviz.simulate.quantization.schemes import Scheme

ERROR_MEANS = (
    "The error is the typical size (root mean square) of the changes, as a share of that of the "
    "values. It leaves out results that are inf or NaN."
)
ON_TOP = "so any error here comes on top of what that lost"


def share(count: int, size: int) -> str:
    return percent(Fraction(count, size))


def some(count: int, size: int, one: str, many: str, whole: str = " of the values") -> str:
    """`1 value vanishes`, `12 values vanish`, or `3.5% of the values vanish`."""
    if count == 1:
        return f"1 value {one}"
    return f"{count} values {many}" if count < 100 else f"{share(count, size)}{whole} {many}"


def error(ratio: float | None) -> str:
    return "–" if ratio is None else percent(ratio)


def bits(count: float) -> str:
    return about(count, 4)


def too_large(size: float, scheme: Scheme) -> str:
    """Why a scheme that follows a library cannot store a finite value of this size."""
    stored = scheme.scale_format
    if stored is FP32:
        return f"{about(size)} overflows fp32, which {scheme} works in"
    needed, limit = about(size / scheme.largest, 5), about(float(stored.largest), 5)
    return f"{about(size)} needs a scale of {needed}, and {scheme}'s {stored} scales end at {limit}"


def name(tensor: str) -> str:
    """A tensor's name as a finding gives it, which a page can pick out and turn into a link."""
    return f"“{tensor[:200]}”"
