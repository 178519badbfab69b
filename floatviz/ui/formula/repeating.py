"""`x = f(x)` over and over, beside the path that it should take."""

from floatviz.formula.pacing import MAX_TURNS
from floatviz.formula.repeats import Repeat, repeat
from floatviz.formula.syntax import left_side
from floatviz.studies.formula.asked import Asked
from floatviz.studies.formula.overlay import Overlay
from floatviz.ui import charts, controls, layout, markup, palette
from floatviz.ui.formula import lines, snippet

_LATE = 0.8  # past this share of the axis, a phone has no room for a label on the right


def show(asked: Asked) -> snippet.Maker:
    typed = left_side(asked.formula)
    with controls.row():
        variable = typed if typed and typed in asked.names else lines.variable(asked, "Assign to")
        times = controls.integer("n", "Repeats", 1_000, 1, MAX_TURNS)
        others = lines.others(asked)
    if typed and typed != variable:
        layout.note(f"The formula does not use {typed}, so each result goes to {variable}.")
    repeats = lines.lead(repeat, "Repeating", asked, others, variable=variable, times=times)
    _chart(repeats)
    end, turn = repeats.first.result, repeats.first.turning_point
    layout.note("It ends at ", markup.number(end), ", with the bits ", markup.bits(end), ".")
    if turn:
        lines.detail(f"of repeat {turn.number:,}", turn.evaluation, asked)
    return lambda: snippet.for_repeat(asked, repeats.first)


def _chart(repeats: Overlay[Repeat]) -> None:
    first = repeats.first
    times = len(first.values) - 1
    # An odd stride, so that a value that flips at each repeat is still seen to.
    stride = times // lines.DRAWN_POINTS | 1
    stops = [repeated.stall - 1 for repeated in repeats.lines.values() if repeated.stall]
    x = sorted({*range(0, times, stride), times, *stops})
    true = {
        "type": "scatter",
        "mode": "lines",
        "name": "true",
        "x": x,
        "y": lines.plottable(first.true_values[n] for n in x),
        "line": {"color": palette.REFERENCE, "width": 5},
        "opacity": 0.6,
    }
    traces: list[charts.Trace] = [true]
    for line, repeated in repeats.lines.items():
        traces.append(lines.trace(repeats, line, x, (repeated.values[n] for n in x)))
        if repeated.stall and repeated.is_stuck:
            side = "top" if repeated.values[-1] > repeated.true_values[-1] else "bottom"
            has_room = repeated.stall < _LATE * times
            stall = {
                "mode": "markers+text",
                "text": ["stalls"],
                "textposition": f"{side} {'right' if has_room else 'center'}",
                "cliponaxis": False,
            }
            at = [repeated.stall - 1], [repeated.values[-1]]
            traces.append(charts.line(*at, line.format, showlegend=False, **stall))
    charts.show(
        traces,
        "The value after each repeat, beside the true one",
        height=270,
        legend={"orientation": "h", "x": 0, "y": 1.06, "yanchor": "bottom"},  # above any label
        xaxis=charts.axis("repeats"),
        yaxis=charts.axis(charts.label(first.variable)),
    )
