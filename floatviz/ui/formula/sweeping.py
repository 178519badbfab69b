"""The error across a range of one variable."""

import math

from floatviz.exact.formula import sweep
from floatviz.exact.formula.pacing import MAX_TURNS
from floatviz.exact.formula.program import value_of
from floatviz.exact.formula.sweeps import Sweep
from floatviz.exact.printing import about
from floatviz.server.cache import cached
from floatviz.ui import charts, controls, layout, palette
from floatviz.ui.formula import runs, snippet
from floatviz.ui.formula.asked import Asked

_FLOOR = 100  # a logarithmic axis has no place for an error of 0


def show(asked: Asked) -> snippet.Maker:
    with controls.row():
        variable = runs.variable(asked, "Sweep")
        start, end = _range_around(dict(asked.variables).get(variable, "1"), variable)
        low = controls.text("from", "From", start, width=120)
        high = controls.text("to", "To", end, width=120)
        points = controls.integer("points", "Points", 1_000, 2, MAX_TURNS)
        lines = runs.lines(asked)
    sweeps = runs.each(lines, lambda line: _swept(line, variable, low, high, points))
    first = sweeps[asked]
    beside = [
        f"{runs.name(line, asked)} {swept.verdict}"
        for line, swept in sweeps.items()
        if line != asked
    ]
    layout.finding(first.finding, beside and f" Beside it, {'; '.join(beside)}.", source="exact")
    _chart(list(sweeps), list(sweeps.values()))
    layout.note(f"Errors below 1/{_FLOOR} of a format's epsilon are drawn at that height.")
    runs.detail("at the worst point", first.at_worst, asked)
    return lambda: snippet.for_sweep(asked, variable, first)


@cached
def _swept(asked: Asked, variable: str, low: str, high: str, points: int) -> Sweep:
    with runs.progress_bar("Sweeping") as progress:
        return sweep(
            **asked.arguments,
            variable=variable,
            low=low,
            high=high,
            points=points,
            progress=progress,
        )


def _range_around(typed: str, variable: str) -> list[str]:
    value = value_of(variable, typed)
    if not (1e-300 < value < 1e300 or -1e300 < value < -1e-300):
        return ["-1", "1"]
    return [about(end) for end in sorted((value / 1000, value * 100))]


def _chart(lines: list[Asked], sweeps: list[Sweep]) -> None:
    first = sweeps[0]
    mirrored = first.is_logarithmic and first.points[0].startswith("-")
    top = max([1.0, *(e for swept in sweeps for e in swept.errors if e < math.inf)])
    traces = []
    for line, swept in zip(lines, sweeps, strict=True):
        floor = float(swept.format.epsilon) / _FLOOR
        drawn = _worst_of_each_stretch(swept.errors)
        x = [float(swept.points[i]) * (-1 if mirrored else 1) for i in drawn]
        y = [max(swept.errors[i], floor) for i in drawn]
        style = {"width": 1.2} | ({"dash": "solid"} if line is lines[0] else {})
        traces.append(runs.trace(line, lines[0], x, y, **style))
        if failed := [at for at, error in zip(x, y, strict=True) if error == math.inf]:
            symbol = palette.style(line.format).symbol if line.formula == lines[0].formula else "x"
            marker = {"color": palette.TROUBLE, "symbol": symbol}
            label = f"{runs.name(line, lines[0])}: off the scale"
            crosses = {"mode": "markers", "name": label, "marker": marker}
            traces.append({"type": "scatter", "x": failed, "y": [2 * top] * len(failed), **crosses})
    one_rounding = float(first.format.epsilon) / (2 if "nearest" in lines[0].mode else 1)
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
    title = charts.label("−" * mirrored + first.variable)
    charts.show(
        traces,
        "The relative error at each point of the range",
        height=290,
        xaxis=charts.axis(title, first.is_logarithmic, autorange="reversed" if mirrored else True),
        yaxis=charts.axis("relative error", log=True),
    )


def _worst_of_each_stretch(errors: list[float]) -> list[int]:
    """Thinned for drawing, with no spike lost."""
    stride = -(-len(errors) // runs.DRAWN_POINTS)
    if stride == 1:
        return list(range(len(errors)))
    known = [-1 if math.isnan(error) else error for error in errors]
    places = range(len(errors))
    return [max(places[i : i + stride], key=known.__getitem__) for i in places[::stride]]
