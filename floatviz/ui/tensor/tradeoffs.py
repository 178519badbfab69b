"""Schemes against each other: the integer grid and the float grid, and error for bits spent."""

import math
from itertools import accumulate

from floatviz.exact.formats import FORMATS, Format
from floatviz.simulate.quantization import studies
from floatviz.simulate.quantization.schemes import SCHEMES, Scheme, get_scheme
from floatviz.studies.tensor import words
from floatviz.ui import charts, layout, markup, palette
from floatviz.ui.markup import tag
from floatviz.ui.tensor.blocks import colour
from floatviz.ui.tensor.sources import Picked

BINS = 121
TICKS = [step * 10.0**power for power in range(-8, 3) for step in (1, 3)]
SIMILAR_BITS = 0.75

# By width: an integer and a float, each with one scale for the tensor.
RIVALS = {
    4: (SCHEMES["int4"], Scheme("fp4", FORMATS["e2m1fn"])),
    6: (Scheme("int6", range(-32, 32)), Scheme("fp6", FORMATS["e2m3fn"])),
    8: (SCHEMES["int8"], SCHEMES["fp8"]),
}
COMPARED = (
    *(get_scheme("int4", per) for per in ("tensor", "channel", 32)),
    get_scheme("int4", 32, zero_point=True),
    *(get_scheme("int8", per) for per in ("tensor", "channel", 32)),
    *(SCHEMES[name] for name in ("fp8", "mxfp8", "mxfp6", "mxfp4", "nvfp4")),
)


def cost(picked: Picked, scheme: Scheme) -> studies.Cost:
    return picked.ask(studies.cost, picked.profile.largest, scheme)


def grids(picked: Picked, scheme: Scheme) -> None:
    held, rivals = picked.profile, RIVALS[scheme.width]
    even, floating = (cost(picked, rival).damage.error for rival in rivals)
    if even is None:
        cause = "a NaN or an infinity" if held.not_finite else "nothing but zeros"
        layout.finding(f"With {cause} in it, this tensor has no range to fit.", source="exact")
        return
    layout.finding(
        f"With one scale for the whole tensor, the even steps of {rivals[0].name} give an error of "
        f"{words.error(even)}, and those of {rivals[1].name}, which crowd toward 0, give "
        f"{words.error(floating)}.",
        source="simulated",
    )
    data = {
        "type": "bar",
        "name": "values",
        "x": [held.largest * ((2 * at + 1) / BINS - 1) for at in range(BINS)],
        "y": picked.ask(studies.spread, held.largest, BINS),
        "marker": {"color": palette.REFERENCE},
    }
    rows = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": rival.name,
            "x": [held.largest * (element / rival.largest) for element in studies.elements(rival)],
            "y": [rival.name] * len(studies.elements(rival)),
            "yaxis": "y2",
            "marker": {
                "symbol": "line-ns",
                "size": 16,
                "line": {"color": colour(rival), "width": 8 / rival.width},
            },
        }
        for rival in rivals
    ]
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
    costs = {each: cost(picked, each) for each in dict.fromkeys([scheme, *COMPARED])}
    points = {
        each: (bits, harm.error)
        for each, (bits, harm) in costs.items()
        # A scheme that turns more values to NaN has its error taken over fewer.
        if harm.error is not None and harm.overflowed <= costs[scheme].damage.overflowed
    }
    layout.finding(_best_buy(points, scheme), source="simulated")
    if drawn := {each: point for each, point in points.items() if point[1]}:
        _scatter(drawn, scheme)
    rows = [
        [
            each,
            words.bits(bits),
            words.error(harm.error),
            words.share(harm.vanished, picked.profile.size),
        ]
        for each, (bits, harm) in sorted(costs.items(), key=lambda item: item[1].bits_per_value)
    ]
    head, chosen = (
        ["Scheme", "Bits a value", "Error", "Vanish"],
        [row[0] for row in rows].index(scheme),
    )
    table = markup.table("Error and size by scheme", head, rows, marked=[chosen])
    markup.show(tag("details.as-table", tag("summary", "As a table"), table))
    layout.note(words.ERROR_MEANS)


def _best_buy(points: dict[Scheme, tuple[float, float]], scheme: Scheme) -> str:
    if scheme not in points:
        return f"{scheme} leaves no finite value but 0, so it has no error to compare."
    bits, error = points[scheme]
    affordable = [each for each in points if points[each][0] <= bits + SIMILAR_BITS]
    best = min(affordable, key=lambda each: points[each][::-1])
    own = f"{scheme} gives an error of {words.error(error)} for {words.bits(bits)} bits a value"
    if points[best][1] >= error:
        return f"{own}, and nothing here of about that size does better."
    return f"{own}; {best} gives {words.error(points[best][1])} for {words.bits(points[best][0])}."


def _scatter(points: dict[Scheme, tuple[float, float]], chosen: Scheme) -> None:
    schemes = sorted(points, key=lambda scheme: -points[scheme][1])
    bits = [points[scheme][0] for scheme in schemes]
    errors = [100 * points[scheme][1] for scheme in schemes]
    heights = [math.log10(error) for error in errors]
    line = max(heights[0] - heights[-1], 1) / 20
    label_heights = list(accumulate(heights, lambda above, own: min(own, above - line)))
    middle = (min(bits) + max(bits)) / 2
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": bits,
        "y": errors,
        "hovertext": [str(scheme) for scheme in schemes],
        "hovertemplate": "%{hovertext}: %{y:.3g}% for %{x:.4g} bits<extra></extra>",
        "marker": {
            "color": [colour(scheme) for scheme in schemes],
            "symbol": ["diamond" if isinstance(s.element, Format) else "circle" for s in schemes],
            "size": [16 if scheme == chosen else 9 for scheme in schemes],
            "opacity": 1,
        },
    }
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
        xaxis=charts.axis("Bits a value, scales counted"),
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
