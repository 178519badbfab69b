"""The error across a range of one variable."""

import math
from collections.abc import Sequence

from floatviz.exact.modes import Mode
from floatviz.formula.pacing import MAX_TURNS
from floatviz.formula.sweeps import Sweep, sweep
from floatviz.studies.formula.asked import Asked
from floatviz.studies.formula.overlay import Overlay
from floatviz.ui import charts, controls, layout, palette
from floatviz.ui.formula import lines, snippet

_FLOOR = 100  # a logarithmic axis has no place for an error of 0


def show(asked: Asked) -> snippet.Maker:
    with controls.row():
        variable = lines.variable(asked, "Sweep")
        start, end = asked.range_around(variable)
        low = controls.text("from", "From", start, width=110)
        high = controls.text("to", "To", end, width=110)
        points = controls.integer("points", "Points", 1_000, 2, MAX_TURNS)
        others = lines.others(asked)
    options = {"variable": variable, "low": low, "high": high, "points": points}
    sweeps = lines.lead(sweep, "Sweeping", asked, others, **options)
    _chart(sweeps)
    layout.note(f"Errors below 1/{_FLOOR} of a format's epsilon are drawn at that height.")
    if sweeps.first.at_worst:
        lines.detail("at the worst point", sweeps.first.at_worst, asked)
    return lambda: snippet.for_sweep(asked, **options)


def _chart(sweeps: Overlay[Sweep]) -> None:
    asked, first = sweeps.asked, sweeps.first
    mirrored = first.is_logarithmic and float(first.points[0]) < 0
    errors = [error for swept in sweeps.lines.values() for error in swept.relative_errors]
    top = max(error for error in [1.0, *errors] if error < math.inf)
    traces = []
    for line, swept in sweeps.lines.items():
        floor = float(swept.format.epsilon) / _FLOOR
        drawn = _worst_of_each_stretch(swept.relative_errors)
        x = [float(swept.points[i]) * (-1 if mirrored else 1) for i in drawn]
        y = [max(swept.relative_errors[i], floor) for i in drawn]
        style = {"width": 1.2} | ({"dash": "solid"} if line == asked else {})
        traces.append(lines.trace(sweeps, line, x, y, **style))
        if failed := [at for at, error in zip(x, y, strict=True) if error == math.inf]:
            symbol = palette.style(line.format).symbol if line.formula == asked.formula else "x"
            marker = {"color": palette.TROUBLE, "symbol": symbol}
            label = f"{sweeps.name(line)}: off the scale"
            crosses = {"mode": "markers", "name": label, "marker": marker}
            traces.append({"type": "scatter", "x": failed, "y": [2 * top] * len(failed), **crosses})
    is_nearest = asked.mode in (Mode.NEAREST_EVEN, Mode.NEAREST_AWAY)
    one_rounding = float(first.format.epsilon) / (2 if is_nearest else 1)
    traces.append(
        {
            "type": "scatter",
            "mode": "lines",
            "name": f"one rounding in {first.format}",
            "x": [x[0], x[-1]],
            "y": [one_rounding] * 2,
            "line": {"color": palette.REFERENCE, "dash": "dot"},
        }
    )
    title = charts.label(f"−{first.variable}" if mirrored else first.variable)
    charts.show(
        traces,
        "The relative error at each point of the range",
        height=290,
        xaxis=charts.axis(title, first.is_logarithmic, autorange="reversed" if mirrored else True),
        yaxis=charts.axis("relative error", log=True),
    )


def _worst_of_each_stretch(errors: Sequence[float]) -> list[int]:
    """The points to draw: the worst in each stretch, so that no spike is lost."""
    stride = math.ceil(len(errors) / lines.DRAWN_POINTS)
    known = [-1 if math.isnan(error) else error for error in errors]
    places = range(len(errors))
    return [max(places[i : i + stride], key=known.__getitem__) for i in places[::stride]]
