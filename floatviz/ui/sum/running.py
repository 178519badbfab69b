"""The first screen: the running sum against the true one."""

from collections.abc import Iterable
from typing import Any

from markupsafe import Markup

from floatviz.exact.printing import about, brief
from floatviz.exact.values import Value
from floatviz.server.cache import cached
from floatviz.simulate.sums import Total
from floatviz.simulate.sums.truth import difference
from floatviz.ui import charts, layout, markup, palette, reading
from floatviz.ui.sum import verdict
from floatviz.ui.sum.asked import TYPED, Asked, worked

EVENTS = {
    "inexact": "First inexact",
    "stall": "Stall",
    "overflow": "Overflow",
    "invalid": "Not finite",
}
_SYMBOLS = {"inexact": "circle-open", "stall": "square-open", "overflow": "x", "invalid": "x"}
_SLOW_SERIES = ("harmonic", "alternating", "squares")
_DRAWABLE = 10**300  # Plotly's own arithmetic overflows near the end of float64


def show(asked: Asked) -> None:
    sentence, traces, facts = _drawn(asked)
    size = worked(asked).terms.size
    log = asked.kind in _SLOW_SERIES and size >= 100
    layout.finding(sentence, source="simulated")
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
    markup.show(facts)


@cached
def _drawn(asked: Asked) -> tuple[Markup, list[charts.Trace], Markup]:
    total = worked(asked)
    return verdict.sentence(asked), _traces(total), _facts(asked, total)


def _traces(total: Total) -> list[charts.Trace]:
    trace, format = total.trace, total.method.accumulator
    running, true = _plotted(trace.running), _plotted(trace.true)
    errors = _plotted(map(difference, trace.running, trace.true))
    drawn: dict[str, Any] = {"mode": "lines+markers" if len(trace.terms) <= 40 else "lines"}
    is_sorted = total.method.order == "sorted"
    traces = [
        {
            "type": "scatter",
            "x": trace.terms,
            "y": true,
            "name": "True sum of the stored terms" if is_sorted else "True sum",
            "line": {"color": palette.REFERENCE, "width": 2},
            **drawn,
        },
        charts.line(trace.terms, running, format, name=f"Sum in {format}", **drawn),
        charts.line(
            trace.terms, errors, format, name="Error", yaxis="y2", showlegend=False, **drawn
        ),
    ]
    for kind, event in trace.events.items():
        place = trace.terms.index(event.term)
        place -= running[place] is None  # an overflow is marked where the line ends
        marker = {"color": palette.TROUBLE, "symbol": _SYMBOLS[kind], "size": 13}
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "x": [event.term],
                "y": [running[place] or 0],
                "name": f"{EVENTS[kind]}: addition {event.addition:,}",
                "marker": marker | {"line": {"width": 2.5 * ("open" in _SYMBOLS[kind])}},
                "hoverinfo": "name",
            }
        )
    return traces


def _plotted(values: Iterable[Value | None]) -> list[float | None]:
    return [float(v) if v is not None and -_DRAWABLE < v < _DRAWABLE else None for v in values]


def _facts(asked: Asked, total: Total) -> Markup:
    shares = verdict.shares(total)
    source = "exact" if asked.kind in TYPED else "exact, of the terms in fp64"
    return markup.facts(
        {
            "True sum": markup.join(markup.mono(brief(total.true, 20)), markup.source(source)),
            "Error": reading.error(verdict.against(total.result, total.true)),
            **{
                f"from {name}": markup.mono("+" * (error > 0), about(error))
                for name, error in shares.items()
                if len(shares) > 1
            },
            "Inexact additions": f"{total.trace.inexact:,} of {total.terms.size:,}",
        }
    )
