"""`x = f(x)` over and over, beside the path that it should take."""

from floatviz.exact.formula import repeat
from floatviz.exact.formula.pacing import MAX_TURNS
from floatviz.exact.formula.repeats import Repeat
from floatviz.exact.formula.syntax import left_side
from floatviz.exact.formula.wording import shown
from floatviz.exact.words import listed
from floatviz.server.cache import cached
from floatviz.ui import charts, controls, layout, markup, palette
from floatviz.ui.formula import runs, snippet
from floatviz.ui.formula.asked import Asked


def show(asked: Asked) -> snippet.Maker:
    typed = left_side(asked.formula)
    with controls.row():
        variable = typed if typed and typed in asked.names else runs.variable(asked, "Assign to")
        times = controls.integer("n", "Repeats", 1_000, 1, MAX_TURNS)
        lines = runs.lines(asked)
    if typed and typed != variable:
        layout.note(f"The formula does not use {typed}, so each result goes to {variable}.")
    repeats = runs.each(lines, lambda line: _repeated(line, variable, times))
    first = repeats[asked]
    beside = [
        f"{runs.name(line, asked)} ends at {shown(repeated.result)}"
        for line, repeated in repeats.items()
        if line != asked
    ]
    layout.finding(first.finding, beside and f" Beside it, {listed(beside)}.", source="exact")
    _chart(list(repeats), list(repeats.values()))
    layout.note(
        "It ends at ",
        markup.number(first.result),
        ", with the bits ",
        markup.bits(first.result),
        ".",
    )
    runs.detail(f"of repeat {first.turning_point or 0:,}", first.at_turning_point, asked)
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
