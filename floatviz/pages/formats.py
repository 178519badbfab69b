"""The Formats page."""

from floatviz.exact.formats import EXPONENT_BITS, FRACTION_BITS, Format, get_format
from floatviz.ui import controls, layout
from floatviz.ui.formats import comparison, small

DEFAULT = ("fp32", "tf32", "fp16", "bf16", "e4m3fn", "e5m2", "e2m1fn")


def own_design(others: list[Format]) -> None:
    with controls.row():
        exponent_bits = controls.slider(
            "e", "Exponent bits", 6, EXPONENT_BITS[0], EXPONENT_BITS[-1]
        )
        fraction_bits = controls.slider(
            "m", "Fraction bits", 5, FRACTION_BITS[0], FRACTION_BITS[-1]
        )
    comparison.designed(get_format(f"e{exponent_bits}m{fraction_bits}"), others)


def every_value() -> None:
    with controls.row():
        format = controls.format("small", "Small format", "e3m2fn")
    small.number_line(format)


def main() -> None:
    formats = controls.formats(default=DEFAULT)
    layout.lead(comparison.range_and_precision, formats)
    layout.section("table", "The limits of each", comparison.table, formats)
    layout.section("spacing", "Gaps grow with the numbers", comparison.spacing, formats)
    layout.section("values", "Every value of a small format", every_value)
    layout.section("design", "Design your own", own_design, formats)
    layout.reproduce(comparison.snippet, formats)
