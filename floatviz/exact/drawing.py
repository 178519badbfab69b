"""Bits as a free-standing SVG, for notebooks and slides."""

from collections.abc import Sequence

from markupsafe import Markup

from floatviz.exact.printing import brief
from floatviz.exact.results import EqualByBits, render

# Each field's colour on a light and on a dark page.
FIELD_COLOURS = {
    "sign": ("#b4234d", "#ff8fab"),
    "exponent": ("#0b7261", "#4fd6b8"),
    "fraction": ("#2f55c9", "#9db4ff"),
}


def bit_diagram(numbers: Sequence[EqualByBits]) -> Markup:
    """One row for each Stored, with the binary points in line."""
    return render("bits.svg", numbers=numbers, colours=FIELD_COLOURS, brief=brief)
