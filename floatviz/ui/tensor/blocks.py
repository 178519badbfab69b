"""One block with its shared scale, one value on its way through, and one outlier among them."""

import math
from bisect import bisect_left, bisect_right

import numpy as np

from floatviz.exact.formats import Format
from floatviz.exact.printing import about
from floatviz.exact.rounding import round_number
from floatviz.exact.stored import Stored
from floatviz.simulate.quantization import studies
from floatviz.simulate.quantization.schemes import E8M0, Scheme
from floatviz.studies.tensor import words
from floatviz.ui import address, charts, controls, layout, markup, palette
from floatviz.ui.markup import tag
from floatviz.ui.tensor import findings, picker
from floatviz.ui.tensor.sources import Picked

MAX_OUTLIER_FACTOR = 1000


def colour(scheme: Scheme) -> str:
    is_float = isinstance(scheme.element, Format)
    return palette.style(scheme.element).colour if is_float else palette.ACCENT


def _block(picked: Picked, scheme: Scheme, index: int) -> studies.Block:
    return picked.ask(studies.block_at, picked.profile.largest, scheme, index)


def overview(picked: Picked, scheme: Scheme, index: int) -> None:
    findings.show(findings.audit(picked, scheme), scheme)
    block = _block(picked, scheme, index)
    if not math.isnan(block.scale):
        _block_chart(block, scheme, index)
    picker.describe(picked)


def _block_chart(block: studies.Block, scheme: Scheme, index: int) -> None:
    places = list(range(block.start, block.start + len(block.values)))
    elements = studies.elements(scheme)
    levels = [(element - block.zero_point) * block.step for element in elements]
    low, high = min(0, *block.values), max(0, *block.values)
    shown = slice(max(bisect_left(levels, low) - 1, 0), bisect_right(levels, high) + 1)
    elements, levels = elements[shown], levels[shown]
    low, high = min(low, levels[0]), max(high, levels[-1])
    ticks: list[int] = []
    for at, level in enumerate(levels):  # as many as can be read
        if not ticks or level - levels[ticks[-1]] > (high - low) / 18:
            ticks.append(at)
    span = [low - (high - low) / 20, high + (high - low) / 20]
    left, right = places[0] - 0.6, places[-1] + 0.6
    grid = {
        "type": "scatter",
        "mode": "lines",
        "name": "grid",
        "x": [left, right, None] * len(levels),
        "y": [end for level in levels for end in (level, level, None)],
        "line": {"color": colour(scheme), "width": 1},
        "opacity": 0.45 if len(levels) < 40 else 0.2,
        "hoverinfo": "skip",
    }
    stored = {
        "type": "scatter",
        "mode": "markers",
        "name": "quantized",
        "x": places,
        "y": block.results,
        "yaxis": "y2",
        "marker": {
            "color": colour(scheme),
            "opacity": 1,
            "size": [14 if place == index else 8 for place in places],
            "symbol": ["diamond" if place == index else "circle" for place in places],
        },
    }
    bars = {"type": "bar", "name": "original", "x": places, "y": block.values, "width": 0.5}
    title = f"Index ({len(places)} of {block.size:,} with the scale {about(block.step)})"
    charts.show(
        [bars | {"marker": {"color": palette.REFERENCE, "opacity": 0.6}}, grid, stored],
        "Values that share a scale, and the grid points that they round to",
        height=340,
        xaxis=charts.axis(title, range=[left, right], tickformat=",d", zeroline=False),
        yaxis=charts.axis("Value", range=span, showgrid=False),
        yaxis2=charts.axis(
            "Element" if isinstance(scheme.element, Format) else "Integer code",
            range=span,
            overlaying="y",
            side="right",
            showgrid=False,
            zeroline=False,
            tickvals=[levels[at] for at in ticks],
            ticktext=[about(float(elements[at]), 5) for at in ticks],
        ),
    )


def chosen_index(picked: Picked) -> int:
    """For the parts drawn above the control that sets it."""
    parse = controls.whole_number(0, picked.profile.size - 1)
    return address.current().read("index", parse, picked.ask(studies.telling_index))


def one_value(picked: Picked, scheme: Scheme) -> None:
    last = picked.profile.size - 1
    index = controls.integer("index", "Index, row by row", chosen_index(picked), 0, last)
    block = _block(picked, scheme, index)
    at, element = index - block.start, scheme.element
    value, code, result = block.values[at], block.codes[at], block.results[at]
    place = f"x[{', '.join(map(str, np.unravel_index(index, picked.shape)))}]"
    if math.isnan(block.scale):
        cause = " comes back as NaN: a NaN or an infinity in its block leaves no usable scale."
        layout.finding(f"{place} = ", findings.number(value), cause, source="simulated")
        return
    scaled = value / block.step + block.zero_point
    if isinstance(element, Format):
        stored = Stored(element, code)
        held, bits, kind = markup.number(stored), markup.bits(stored), f"{element} value"
    else:
        held, kind = markup.mono(code), "integer"
        bits = tag("span.bits", f"{code % len(element):0{scheme.width}b}")
    layout.finding(
        [f"{place} = ", findings.number(value), f" is stored as the {kind} ", held],
        [" and comes back as ", findings.number(result), "."],
        source="simulated",
    )
    elements = studies.elements(scheme)
    clipped = not elements[0] - 0.001 <= scaled <= elements[-1] + 0.001
    shift = f" {'+−'[block.zero_point < 0]} {abs(block.zero_point)}" * bool(block.zero_point)
    back = f"({code} {'−+'[block.zero_point < 0]} {abs(block.zero_point)})" if shift else held
    signed = isinstance(element, range) and element[0] < 0
    divided = f"value ÷ scale{shift}" + ", the zero point" * bool(shift)
    steps = [
        ("Scale", findings.number(block.step), _origin_of_scale(block, scheme)),
        ("Divide", markup.mono(about(scaled, 6)), divided),
        ("Round", held, "clipped to the end of the grid" if clipped else f"the nearest {kind}"),
        ("Store", bits, f"{scheme.width} bits" + ", two's complement" * signed),
        ("Multiply", findings.number(result), [back, f" × scale; off by {about(result - value)}"]),
    ]
    cards = [
        tag("li", tag("b", name), tag("div", figure), tag("small", why))
        for name, figure, why in steps
    ]
    markup.show(tag("ol.journey", cards))


def _origin_of_scale(block: studies.Block, scheme: Scheme) -> object:
    stored, largest = round_number(block.scale, scheme.scale_format), about(float(scheme.largest))
    if block.tensor_scale is not None:
        whole = findings.number(block.tensor_scale)
        return ["the block's ", markup.number(stored), " in e4m3fn × the tensor's ", whole]
    if block.scale <= scheme.scale_format.smallest_normal or block.scale == stored.format.largest:
        return f"as far as a scale in {stored.format} goes"
    if scheme.scale_format is E8M0:
        return ["a power of two, set by the block's largest; in e8m0 ", markup.bits(stored)]
    if scheme.zero_point:
        return f"(highest − lowest) ÷ {2**scheme.width - 1}, with 0 kept in range"
    return f"largest magnitude ÷ {largest}"


def outlier(picked: Picked, scheme: Scheme, index: int) -> None:
    label = "Times the largest value near it"
    factor = controls.integer("outlier", label, 20, 1, MAX_OUTLIER_FACTOR, width=230)
    planted = picked.ask(studies.plant_outlier, scheme, index, factor)
    (before, after), count = planted.harm, planted.neighbours
    if before.error is None:
        sentence = "Only zeros, if anything, share this value's scale, so an outlier harms nothing."
    else:
        sentence = (
            f"One outlier of {about(planted.size)} takes the error of the values that share its "
            f"scale from {words.error(before.error)} to {words.error(after.error)}; "
            f"of {count}, {before.vanished} vanished before and {after.vanished} do now."
        )
    layout.finding(sentence, source="simulated")
    first = index - planted.place
    places = list(range(first, first + planted.errors[0].size))
    without, with_it = (
        {"type": "bar", "name": name, "x": places, "y": errors.tolist(), "marker": {"color": tint}}
        for name, errors, tint in zip(
            ("without it", "with the outlier"),
            planted.errors,
            (palette.REFERENCE, palette.TROUBLE),
            strict=True,
        )
    )
    charts.show(
        [with_it, without | {"width": 0.45}],
        "The error of each value near an outlier, with and without it",
        height=260,
        xaxis=charts.axis("Index", tickformat=",d"),
        yaxis=charts.axis("Absolute error"),
        barmode="overlay",
        annotations=[{"x": index, "y": 0, "text": "outlier", "ax": 0, "ay": 22, "arrowhead": 2}],
    )
    layout.note(
        f"Up to {studies.NEIGHBOURHOOD} values around the chosen one are quantized on their own, "
        "with any NaN or infinity as 0. Smaller blocks confine the harm."
    )
