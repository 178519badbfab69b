"""The first screen: the running sum against the true one."""

from collections.abc import Iterable
from typing import Any

from markupsafe import Markup

from floatviz.exact.printing import about, brief
from floatviz.exact.values import Value, difference
from floatviz.studies.sums.asked import TYPED, Asked
from floatviz.studies.sums.causes import name_of, shares
from floatviz.studies.sums.total import Total
from floatviz.ui import charts, layout, markup, palette, reading

LANDMARKS = {
    "inexact": ("First inexact", "circle-open"),
    "stall": ("Stall", "square-open"),
    "overflow": ("Overflow", "x-thin-open"),
    "invalid": ("Not finite", "x-thin-open"),
    "cause": ("Cause", "diamond-open"),
}
_SLOW_SERIES = ("harmonic", "alternating", "squares")
_DRAWABLE = 1e300  # Plotly's own arithmetic overflows near the end of float64


def show(asked: Asked, total: Total) -> None:
    traces, size = _traces(total), total.terms.size
    opening, digits, rest = total.sentence
    log = asked.kind in _SLOW_SERIES and size >= 100
    layout.finding(opening, markup.number(total.result, digits), rest, source="simulated")
    charts.show(
        traces,
        "The running sum and the true sum, and under them the error, against the terms taken.",
        height=340,
        xaxis=charts.axis(
            "Terms taken", log=log, anchor="y2", dtick=1 if log or size < 12 else None
        ),
        yaxis=charts.axis("Sum", domain=[0.36, 1]),
        yaxis2=charts.axis("Error", domain=[0, 0.28]),
        hovermode="x unified",
    )
    markup.show(_facts(asked, total))


def _traces(total: Total) -> list[charts.Trace]:
    trace, format = total.trace, total.method.accumulator
    running, true = _plotted(trace.running), _plotted(trace.true)
    errors = _plotted(map(difference, trace.running, trace.true))
    drawn: dict[str, Any] = {"mode": "lines+markers" if len(trace.terms) <= 40 else "lines"}
    truth = "True sum of the stored terms" if total.method.order == "sorted" else "True sum"
    grey = {"color": palette.REFERENCE, "width": 2}
    traces = [
        {"type": "scatter", "x": trace.terms, "y": true, "name": truth, "line": grey, **drawn},
        charts.line(trace.terms, running, format, name=f"Sum in {format}", **drawn),
        charts.line(
            trace.terms, errors, format, name="Error", yaxis="y2", showlegend=False, **drawn
        ),
    ]
    for kind, (addition, term) in total.landmarks.items():
        (name, symbol), place = LANDMARKS[kind], trace.terms.index(term)
        # An overflow is marked where the line ends.
        height = running[place - 1] if running[place] is None else running[place]
        marker = {"color": palette.TROUBLE, "symbol": symbol, "size": 13, "line": {"width": 2.5}}
        label = f"{name}: addition {addition:,}"
        traces.append(charts.points([term], [height or 0], marker, name=label, hoverinfo="name"))
    return traces


def _plotted(values: Iterable[Value | None]) -> list[float | None]:
    return [None if value is None else _height(value) for value in values]


def _height(value: Value) -> float | None:
    try:
        height = float(value)
    except OverflowError:
        return None
    return height if abs(height) < _DRAWABLE else None


def _facts(asked: Asked, total: Total) -> Markup:
    by_stage = shares(total)
    source = "calculated" if asked.kind in TYPED else "calculated from the terms in fp64"
    return markup.facts(
        {
            "True sum": markup.join(markup.mono(brief(total.true, 20)), markup.source(source)),
            "Error": reading.error(total),
            **{
                f"from {name_of(stage, total)}": markup.mono("+" if error > 0 else "", about(error))
                for stage, error in by_stage.items()
                if len(by_stage) > 1
            },
            "Inexact additions": f"{total.trace.tally.inexact.size:,} of {total.terms.size:,}",
        }
    )
