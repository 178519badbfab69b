"""Charts of schemes against each other: their grids, and their error for the bits spent."""

import math
from itertools import accumulate

from floatviz.exact.formats import Format
from floatviz.simulate.quantization.schemes import Scheme
from floatviz.studies.tensor import words
from floatviz.studies.tensor.tradeoffs import COMPARED, RIVALS, ErrorForBits, Grids, histogram
from floatviz.ui import charts, layout, markup, palette
from floatviz.ui.markup import tag
from floatviz.ui.tensor import findings
from floatviz.ui.tensor.blocks import colour
from floatviz.ui.tensor.sources import Picked

BINS = 121
TICKS = [step * 10.0**power for power in range(-8, 3) for step in (1, 3)]


def grids(picked: Picked, scheme: Scheme) -> None:
    held, rivals = picked.profile, RIVALS[scheme.width]
    study = Grids(*findings.audits(picked, rivals).values())
    layout.finding(study.finding, source="simulated")
    if study.integer.relative_error is None:
        return
    data = {
        "type": "bar",
        "name": "values",
        "x": [held.largest * ((2 * at + 1) / BINS - 1) for at in range(BINS)],
        "y": picked.ask(histogram, held.largest, BINS),
        "marker": {"color": palette.REFERENCE},
    }
    rows = []
    for rival in rivals:
        x = [held.largest * (element / rival.largest) for element in rival.elements]
        stroke = {"color": colour(rival), "width": 8 / rival.width}
        tick = {"symbol": "line-ns", "size": 16, "line": stroke}
        rows.append(charts.points(x, [rival.name] * len(x), tick, name=rival.name, yaxis="y2"))
    charts.show(
        [data, *rows],
        "A histogram of the values, over an integer grid and a float grid",
        height=280,
        xaxis=charts.axis("Value", anchor="y2", zeroline=False),
        yaxis=charts.axis("Count", log=True, domain=[0.34, 1], dtick=1),
        yaxis2={"domain": [0, 0.3], "range": [1.5, -0.5], "automargin": True, "showgrid": False},
        showlegend=False,
        bargap=0.1,
    )


def error_for_bits(picked: Picked, scheme: Scheme) -> None:
    audits = findings.audits(picked, [scheme, *COMPARED])
    study = ErrorForBits(scheme, audits)
    layout.finding(study.finding, source="simulated")
    if errors := {each: error for each, error in study.errors.items() if error}:
        _scatter(study, sorted(errors, key=errors.__getitem__, reverse=True))
    table = markup.table("Error and size by scheme", *study.table)
    markup.show(tag("details.as-table", tag("summary", "As a table"), table))
    layout.note(words.ERROR_MEANS)


def _scatter(study: ErrorForBits, schemes: list[Scheme]) -> None:
    """The schemes come in falling order of error, so that their labels can be stacked."""
    chosen = study.chosen
    bits = [study.audits[scheme].bits_per_value for scheme in schemes]
    errors = [100 * study.errors[scheme] for scheme in schemes]
    heights = [math.log10(error) for error in errors]
    line = max(heights[0] - heights[-1], 1) / 20
    label_heights = list(accumulate(heights, lambda above, own: min(own, above - line)))
    middle = (min(bits) + max(bits)) / 2
    marker = {
        "color": [colour(scheme) for scheme in schemes],
        "symbol": ["diamond" if isinstance(s.element, Format) else "circle" for s in schemes],
        "size": [16 if scheme == chosen else 9 for scheme in schemes],
        "opacity": 1,
    }
    hover = "%{hovertext}: %{y:.3g}% for %{x:.4g} bits<extra></extra>"
    names = [str(scheme) for scheme in schemes]
    dots = charts.points(bits, errors, marker, hovertext=names, hovertemplate=hover)
    labels = [
        {
            "text": f"<b>{_short(scheme)}</b>" if scheme == chosen else _short(scheme),
            "x": x,
            "y": height,
            "ax": 24 if x < middle else -24,
            "xanchor": "left" if x < middle else "right",
            "ay": label_height,
            "ayref": "y",
            "arrowcolor": palette.REFERENCE,
            "arrowwidth": 1,
            "standoff": 5,
        }
        for scheme, x, height, label_height in zip(
            schemes, bits, heights, label_heights, strict=True
        )
    ]
    charts.show(
        [dots],
        "Each scheme's error against its bits per value",
        height=420,
        xaxis=charts.axis("Bits a value, including the scales"),
        yaxis=charts.axis(
            "Error",
            log=True,
            range=[label_heights[-1] - line, heights[0] + line],
            tickvals=TICKS,
            ticktext=[f"{tick:g}%" for tick in TICKS],
        ),
        annotations=labels,
    )


def _short(scheme: Scheme) -> str:
    return str(scheme).replace(" in groups of ", "/").replace(" with a zero point", " + zero")
