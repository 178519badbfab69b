"""Shares, errors and values, said the same way in every part of the page."""

from fractions import Fraction

from markupsafe import Markup

from floatviz.exact.formats import FP32, FP64
from floatviz.exact.printing import about, percent
from floatviz.exact.rounding import round_number
from floatviz.ui import markup

ERROR_MEANS = "Error is ‖result − x‖ / ‖x‖, over the values whose result is finite."


def share(count: int, size: int) -> str:
    return percent(Fraction(count, size))


def some(count: int, size: int, one: str, many: str) -> str:
    """`1 value vanishes`, `12 values vanish`, or `3.5% of the values vanish`."""
    if count == 1:
        return f"1 value {one}"
    return f"{count} values {many}" if count < 100 else f"{share(count, size)} of the values {many}"


def error(ratio: float | None) -> str:
    return "–" if ratio is None else percent(ratio)


def bits(count: float) -> str:
    return about(count, 4)


def number(value: float) -> Markup:
    """A float32 or float64, which opens in Bits."""
    narrow = round_number(value, FP32)
    return markup.number(narrow if narrow.is_exact else round_number(value, FP64), 6)
