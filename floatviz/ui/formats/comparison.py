"""Formats side by side: range against precision, their limits, and their spacing."""

import math
from collections.abc import Sequence
from fractions import Fraction

from markupsafe import Markup

from floatviz.exact.formats import FP16, Format
from floatviz.exact.printing import about, power
from floatviz.exact.rounding import round_number
from floatviz.exact.stored import Stored
from floatviz.exact.values import floor_log2
from floatviz.server.cache import cached
from floatviz.studies.format_trade import FormatTrade, OneFormat, end_of
from floatviz.ui import charts, layout, markup, palette, snippets
from floatviz.ui.markup import tag


def range_and_precision(formats: Sequence[Format]) -> None:
    layout.finding(FormatTrade(formats).finding, source="calculated")
    markup.show(_picture(tuple(formats)))


def _log10(value: Fraction) -> float:
    return math.log10(value.numerator) - math.log10(value.denominator)


@cached
def _picture(formats: tuple[Format, ...]) -> Markup:
    """A bar for the range, on a logarithmic scale, beside a square for each significant bit."""
    low = min(0, *(_log10(format.smallest) for format in formats))  # 1 is always marked
    high = max(0, *(_log10(format.largest) for format in formats))

    def place(exponent: float) -> str:
        return f"{100 * (exponent - low) / (high - low):.2f}%"

    def bar(kind: str, start: Fraction, end: Fraction) -> Markup:
        return tag(
            f"i.{kind}",
            style=f"left:{place(_log10(start))};right:calc(100% - {place(_log10(end))})",
        )

    rows = [
        tag(
            "div",
            markup.chip(format),
            tag("span.mono.from", about(format.smallest, 2)),
            tag(
                "span.track",
                bar("subnormal", format.smallest, format.smallest_normal),
                bar("normal", format.smallest_normal, format.largest),
            ),
            tag("span.mono", end_of(format)),
            tag("span.squares", tag("i", style=f"--count:{format.precision}"), format.precision),
            style=f"--colour:{palette.style(format).colour}",
        )
        for format in formats
    ]
    titles = ["", "from", "Range (logarithmic; subnormals hatched)", "to", "Significant bits"]
    head = tag("div.muted", [tag("span", title) for title in titles])
    blank = tag("span")
    one = tag("div.muted", blank, blank, tag("span.track", tag("b", 1)), blank, blank)
    most = max(format.precision for format in formats)
    return tag("div.ranges", head, rows, one, style=f"--one:{place(0)};--most:{most}")


def table(formats: Sequence[Format]) -> None:
    markup.show(_table(tuple(formats)))
    if any(format.name in ("e4m3", "e4m3fn") for format in formats):
        layout.note(
            "The fp8 of GPUs is e4m3fn, which ends at 448. Plain e4m3 is the IEEE-style "
            "textbook format, which ends at 240."
        )


@cached
def _table(formats: tuple[Format, ...]) -> Markup:
    head = (
        "Format",
        "Sign, exponent, fraction",
        "Bias",
        "Largest",
        "Smallest normal",
        "Smallest",
        "Gap at 1",
        "First missing integer",
        "Special values",
    )
    return markup.table("The limits of each format", head, map(_limits, formats))


def _limits(format: Format) -> list[object]:
    widths = {
        "sign": 1 if format.signed else 0,
        "exponent": format.exponent_bits,
        "fraction": format.fraction_bits,
    }
    specials = {"inf": format.has_infinity, "NaN": format.has_nan, "-0": format.has_negative_zero}
    missing = format.first_missing_integer
    return [
        markup.chip(format),
        tag("span.bits", [tag(f"span.{field}", width) for field, width in widths.items()]),
        format.bias,
        markup.number(Stored(format, format.largest_code), 5),
        markup.number(round_number(format.smallest_normal, format), 3),
        markup.number(round_number(format.smallest, format), 3),
        power(-format.fraction_bits),
        markup.link(f"{missing:,}", "rounding", x=missing, format=format),
        ",\N{NO-BREAK SPACE}".join(name for name, is_held in specials.items() if is_held),
    ]


def spacing(formats: Sequence[Format]) -> None:
    layout.finding(FormatTrade(formats).spacing, source="calculated")
    # A chart cannot hold fp64's ends, and the steps would be too small to see.
    low = max(min(floor_log2(*format.smallest.as_integer_ratio()) for format in formats), -30)
    high = min(max(format.max_exponent for format in formats) + 1, 30)
    charts.show(
        [_staircase(format, low, high) for format in formats],
        "The gap to the next value against the size of the value, for each format",
        360,
        xaxis=charts.axis("size of the number", log=True),
        yaxis=charts.axis("gap to the next value", log=True),
    )


def _staircase(format: Format, low: int, high: int) -> charts.Trace:
    own = range(format.min_exponent - format.fraction_bits, format.max_exponent + 1)
    # An unusual bias can put a whole format outside the usual window.
    exponents = range(max(own.start, low), min(own.stop, high)) or own
    end = min(format.largest, Fraction(2) ** exponents.stop)
    sizes = [2.0**exponent for exponent in exponents] + [float(end)]
    gaps = [float(format.gap_at(exponent)) for exponent in exponents]
    trace = charts.line(sizes, [*gaps, gaps[-1]], format, hovertemplate="from %{x:.3g}: %{y:.3g}")
    # Dashes would hide the steps, so a symbol at each end tells the lines apart.
    trace["line"] |= {"shape": "hv", "width": 2, "dash": "solid"}
    trace["marker"] |= {"size": [10, *(0 for _ in sizes[1:-1]), 10], "opacity": 1}
    return trace | {"mode": "lines+markers"}


def designed(format: Format, others: Sequence[Format]) -> None:
    link = markup.link("Open it in Bits", "bits", formats=list(dict.fromkeys([format, FP16])))
    layout.finding(OneFormat(format).finding, " ", link, source="calculated")
    nearest = sorted(
        (other for other in others if other != format),
        key=lambda other: abs(other.width - format.width),
    )
    markup.show(_picture((format, *nearest[:2])), _table((format,)))


def snippet(formats: Sequence[Format]) -> str:
    lines = []
    for format in formats:
        dtype = snippets.NUMPY_DTYPES.get(format.name)
        largest = f"ml_dtypes.finfo({dtype}).max" if dtype else f'fv.get_format("{format}").largest'
        lines.append(f"print(float({largest}))  # {float(format.largest)!r}")
    return snippets.with_imports("\n".join(lines))
