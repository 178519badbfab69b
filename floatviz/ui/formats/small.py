"""Every value of a small format, on a number line."""

from markupsafe import Markup

from floatviz.exact.errors import InputError
from floatviz.exact.formats import Format
from floatviz.exact.printing import brief
from floatviz.exact.stored import Stored
from floatviz.server.cache import cached
from floatviz.studies.format_trade import OneFormat
from floatviz.ui import charts, layout, markup, palette

MAX_WIDTH = 10


def number_line(format: Format) -> None:
    if format.width > MAX_WIDTH:
        raise InputError(
            f"{format} has {2**format.width:,} codes, too many to draw. "
            f"Choose a format of up to {MAX_WIDTH} bits."
        )
    values, labels = _values(format)
    layout.finding(OneFormat(format).census, source="calculated")
    first_normal = values.index(float(format.smallest_normal))
    kinds = {
        "zero and subnormal": (slice(first_normal), palette.REFERENCE, 14),
        "normal": (slice(first_normal, None), palette.style(format).colour, 30),
    }
    traces = []
    for name, (part, colour, size) in kinds.items():
        x, text = values[part], labels[part]
        tick = {"symbol": "line-ns", "size": size, "line": {"color": colour, "width": 2}}
        traces.append(charts.points(x, [0] * len(x), tick, name=name, text=text, hoverinfo="text"))
    charts.show(
        traces, f"The values of {format}", 150, xaxis={"showgrid": False}, yaxis={"visible": False}
    )
    markup.show(_listing(format))


@cached
def _values(format: Format) -> tuple[list[float], list[str]]:
    numbers = [Stored(format, code) for code in range(format.largest_code + 1)]
    labels = [f"{number.bits} = {brief(number.value)}" for number in numbers]
    return [float(number) for number in numbers], labels


@cached
def _listing(format: Format) -> Markup:
    links = [
        [markup.number(Stored(format, code), 8), " "] for code in range(format.largest_code + 1)
    ]
    return markup.tag("details.every-value", markup.tag("summary", "List them"), links)
