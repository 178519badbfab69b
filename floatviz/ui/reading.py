"""How a typed number was read and how far it moved, for the pages that start from one."""

from fractions import Fraction

from markupsafe import Markup

from floatviz.exact import printing
from floatviz.exact.rounding import Rounded
from floatviz.exact.values import OffScale, Value
from floatviz.ui import markup

HELP = "Such as 0.1, 1e-8, 1/3, 2^-24, 1.5×10^3, 0x1.8p1, 1,5, pi, inf or nan."


def read_as(value: Value, length: int = 30) -> str:
    """Its leading digits, and the ratio too if that is short and the digits never end."""
    digits = printing.brief(value, length)
    if (
        isinstance(value, Fraction)
        and not isinstance(value, OffScale)
        and value.denominator < 10**9
    ):
        ratio = printing.exact(value)
        if "/" in ratio and len(ratio) < 30:
            return f"{ratio} = {printing.brief(value)}"
    return digits


def error(rounded: Rounded) -> Markup | None:
    difference, relative = rounded.error, rounded.relative_error
    if difference is None:
        return None
    size = printing.about(difference)
    mark = "≈" * (size != printing.about(difference, 40)) + "+" * (difference > 0)
    return markup.mono(mark, size, f" ({printing.percent(relative)})" if relative else "")
