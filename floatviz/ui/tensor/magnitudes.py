"""The histogram of a tensor's magnitudes, laid over the formats' ranges."""

import math
from collections.abc import Sequence
from typing import Any

from floatviz.exact.formats import FP16, Format
from floatviz.exact.printing import power
from floatviz.simulate.casts import Profile
from floatviz.studies.tensor import words
from floatviz.ui import charts, palette


def show(held: Profile, formats: Sequence[Format], exponent: int, overflowed: int) -> None:
    """Drawn on a linear axis of exponents, which no value can run off."""
    counts = {binade + exponent: count for binade, count in held.binades.items()}
    low = min(*counts, FP16.min_exponent - FP16.fraction_bits) - 3
    high = max(*counts, FP16.max_exponent) + 4
    decade = math.log2(10)
    stride = math.ceil((high - low) / decade / 9)
    decades = [d for d in range(int(low / decade), int(high / decade) + 1) if d % stride == 0]
    rows = 22 * len(formats)
    split = rows / (rows + 190)
    first = formats[0]
    charts.show(
        [
            *_bars(counts, held.size, first, overflowed),
            *(t for format in formats for t in _range(format)),
        ],
        f"A histogram of magnitudes over the ranges of {', '.join(map(str, formats))}",
        height=rows + 270,
        xaxis=charts.axis(
            "Magnitude, scaled (thin ends: subnormal)",
            range=[low, high],
            anchor="y2",
            tickvals=[d * decade for d in decades],
            ticktext=[f"10<sup>{d}</sup>" if d else "1" for d in decades],
            zeroline=False,
        ),
        yaxis={"domain": [split + 0.02, 1], "visible": False},
        yaxis2={
            "domain": [0, split],
            "type": "category",
            "range": [len(formats) - 0.5, -0.5],
            "automargin": True,
            "showgrid": False,
            "dtick": 1,
        },
        shapes=[
            {
                "type": "rect",
                "x0": first.min_exponent - first.fraction_bits,
                "x1": math.log2(first.largest),
                "yref": "paper",
                "y0": split,
                "y1": 1,
                "fillcolor": palette.style(first).colour,
                "opacity": 0.1,
                "line": {"width": 0},
                "layer": "below",
            }
        ],
        barmode="stack",
        showlegend=True,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom", "traceorder": "normal"},
    )


def _bars(counts: dict[int, int], size: int, format: Format, overflowed: int) -> list[charts.Trace]:
    def between(start: float, stop: float) -> dict[int, int]:
        return {binade: count for binade, count in counts.items() if start <= binade < stop}

    lowest, top = format.min_exponent - format.precision, format.max_exponent
    normal, over = between(format.min_exponent, top + 1), between(top + 1, math.inf)
    if top in normal:  # the format ends within this binade
        over[top] = overflowed - sum(over.values())
        normal[top] -= over[top]
    own = {"color": palette.style(format).colour}
    fates = {
        "vanish": (between(-math.inf, lowest), _hatched(palette.REFERENCE, "/")),
        "subnormal": (between(lowest, format.min_exponent), own),
        "normal": (normal, own),
        "overflow": (over, _hatched(palette.TROUBLE, "x")),
    }
    least = max(counts.values()) / 50  # so that a lone outlier still shows
    return [
        {
            "type": "bar",
            "name": fate,
            "x": [binade + 0.5 for binade in bars],
            "y": [max(count, least) for count in bars.values()],
            "width": 0.9,
            "marker": marker,
            "opacity": 0.5 if fate == "subnormal" else 1,
            "hoverinfo": "text",
            "hovertext": [
                f"{power(binade)} to {power(binade + 1)}: {count:,} ({words.share(count, size)})"
                for binade, count in bars.items()
            ],
        }
        for fate, (part, marker) in fates.items()
        if (bars := {binade: count for binade, count in part.items() if count})
    ]


def _hatched(colour: str, shape: str) -> dict[str, Any]:
    return {"color": colour, "pattern": {"shape": shape, "fillmode": "overlay", "size": 6}}


def _range(format: Format) -> list[charts.Trace]:
    ends = (
        format.min_exponent - format.fraction_bits,
        format.min_exponent,
        math.log2(format.largest),
    )
    shared = {"yaxis": "y2", "showlegend": False, "hoverinfo": "skip"}
    colour = palette.style(format).colour
    return [
        charts.line(
            span, [format.name] * 2, format, line={"color": colour, "width": wide}, **shared
        )
        for span, wide in ((ends[:2], 4), (ends[1:], 12))
    ]
