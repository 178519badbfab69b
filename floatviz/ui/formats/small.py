"""Every value of a small format, on a number line."""

from markupsafe import Markup

from floatviz.exact.errors import InputError
from floatviz.exact.formats import Format
from floatviz.exact.printing import brief
from floatviz.exact.stored import Stored
from floatviz.server.cache import cached
from floatviz.ui import charts, layout, markup, palette

MAX_WIDTH = 10


def number_line(format: Format) -> None:
    if format.width > MAX_WIDTH:
        raise InputError(
            f"{format} has {2**format.width:,} codes, too many to draw. "
            f"Choose a format of up to {MAX_WIDTH} bits."
        )
    values, labels = _values(format)
    below_one = sum(value < 1 for value in values)
    mirrored = ", mirrored below zero" if format.signed else ""
    layout.finding(
        f"{format} has {len(values)} values from {brief(values[0], 3)} to "
        f"{brief(format.largest, 6)}{mirrored}, and {below_one} of them are below 1.",
        source="exact",
    )
    first_normal = values.index(float(format.smallest_normal))
    kinds = {
        "zero and subnormal": (slice(first_normal), palette.REFERENCE, 14),
        "normal": (slice(first_normal, None), palette.style(format).colour, 30),
    }
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": values[part],
            "y": [0] * len(values[part]),
            "text": labels[part],
            "hoverinfo": "text",
            "marker": {"symbol": "line-ns", "size": size, "line": {"color": colour, "width": 2}},
        }
        for name, (part, colour, size) in kinds.items()
    ]
    charts.show(
        traces, f"The values of {format}", 150, xaxis={"showgrid": False}, yaxis={"visible": False}
    )
    markup.show(_listing(format))


@cached
def _values(format: Format) -> tuple[list[float], list[str]]:
    numbers = [Stored(format, code) for code in range(format.largest_code + 1)]
    return [float(number) for number in numbers], [
        f"{number.bits} = {brief(number.value)}" for number in numbers
    ]


@cached
def _listing(format: Format) -> Markup:
    links = [
        [markup.number(Stored(format, code), 8), " "] for code in range(format.largest_code + 1)
    ]
    return markup.tag("details.every-value", markup.tag("summary", "List them"), links)
