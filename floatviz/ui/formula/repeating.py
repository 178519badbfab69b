"""`x = f(x)` over and over, beside the path that it should take."""

from floatviz.exact.formula import repeat
from floatviz.exact.formula.pacing import MAX_TURNS
from floatviz.exact.formula.repeats import Repeat
from floatviz.exact.formula.trace import shown
from floatviz.exact.printing import exact
from floatviz.exact.values import from_float
from floatviz.server.cache import cached
from floatviz.ui import charts, controls, layout, markup, palette
from floatviz.ui.formula import runs, snippet
from floatviz.ui.formula.asked import Asked
from floatviz.ui.markup import tag


def show(asked: Asked) -> snippet.Maker:
    with controls.row():
        variable = runs.variable(asked, "Assign to")
        times = controls.integer("n", "Repeats", 1_000, 1, MAX_TURNS)
        lines = runs.lines(asked)
    repeats = [_repeated(line, variable, times) for line in lines]
    first, *others = repeats
    beside = [
        f"; {runs.name(line, asked)} ends at {shown(repeated.result)}"
        for line, repeated in zip(lines[1:], others, strict=True)
    ]
    layout.finding(first.finding[:-1], beside, ".", source="exact")
    _chart(lines, repeats)
    link = None
    if telling := first.first_failure or first.stall:
        href = asked.where({variable: exact(from_float(first.values[telling - 1]))}).link()
        link = tag("a", f"See the steps of repeat {telling:,}", href=href, data_link="stay")
    end = [markup.number(first.result), ", with the bits ", markup.bits(first.result)]
    layout.note("It ends at ", end, ". ", link)
    return lambda: snippet.for_repeat(asked, variable, first)


@cached
def _repeated(asked: Asked, variable: str, times: int) -> Repeat:
    with runs.progress_bar("Repeating") as progress:
        return repeat(**asked.arguments, times=times, variable=variable, progress=progress)


def _chart(lines: list[Asked], repeats: list[Repeat]) -> None:
    first = repeats[0]
    times = len(first.values) - 1
    # An odd stride, so that a value that flips at each repeat is still seen to.
    stride = times // runs.DRAWN_POINTS | 1
    stops = [repeated.stall - 1 for repeated in repeats if repeated.stall]
    x = sorted({*range(0, times, stride), times, *stops})
    true = {
        "type": "scatter",
        "mode": "lines",
        "name": "true",
        "x": x,
        "y": runs.plottable(first.true_values[n] for n in x),
        "line": {"color": palette.REFERENCE, "width": 5},
        "opacity": 0.6,
    }
    traces: list[charts.Trace] = [true]
    for line, repeated in zip(lines, repeats, strict=True):
        traces.append(runs.trace(line, lines[0], x, (repeated.values[n] for n in x)))
        if repeated.stall and repeated.is_stuck:
            side = "top" if repeated.values[-1] > repeated.true_values[-1] else "bottom"
            stall = {"mode": "markers+text", "text": ["stalls"], "textposition": f"{side} right"}
            at = [repeated.stall - 1], [repeated.values[-1]]
            traces.append(charts.line(*at, line.format, showlegend=False, **stall))
    charts.show(
        traces,
        "The value after each repeat, beside the true one",
        height=290,
        xaxis=charts.axis("repeats"),
        yaxis=charts.axis(charts.label(first.variable)),
    )
