"""One block with its shared scale, one value on its way through, and one outlier among them."""

from bisect import bisect_left, bisect_right

from floatviz.exact.formats import Format
from floatviz.exact.printing import about, brief
from floatviz.exact.rounding import round_number
from floatviz.exact.stored import Stored
from floatviz.simulate.quantization.schemes import E8M0, Library, Scheme
from floatviz.studies.tensor.blocks import (
    NEIGHBOURHOOD,
    FollowedValue,
    follow_value,
    plant_outlier,
    telling_index,
)
from floatviz.ui import address, charts, controls, layout, markup, palette
from floatviz.ui.markup import tag
from floatviz.ui.tensor import findings, picker
from floatviz.ui.tensor.sources import Picked

MAX_OUTLIER_FACTOR = 1000


def colour(scheme: Scheme) -> str:
    is_float = isinstance(scheme.element, Format)
    return palette.style(scheme.element).colour if is_float else palette.ACCENT


def overview(picked: Picked, scheme: Scheme, index: int) -> None:
    findings.show(findings.audit(picked, scheme), scheme)
    followed = picked.ask(follow_value, scheme, index)
    if followed.has_grid:
        _block_chart(followed, index)
    picker.describe(picked)


def _block_chart(block: FollowedValue, index: int) -> None:
    scheme, places, elements = block.scheme, list(block.window), block.scheme.elements
    if block.step < 0:
        elements = elements[::-1]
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
    marker = {
        "color": colour(scheme),
        "opacity": 1,
        "size": [14 if place == index else 8 for place in places],
        "symbol": ["diamond" if place == index else "circle" for place in places],
    }
    stored = charts.points(places, block.results, marker, name="quantized", yaxis="y2")
    bars = {"type": "bar", "name": "original", "x": places, "y": block.values, "width": 0.5}
    title = f"Index ({len(places)} of {block.block_size:,} with the scale {about(block.step)})"
    charts.show(
        [bars | {"marker": {"color": palette.REFERENCE, "opacity": 0.6}}, grid, stored],
        "Values that share a scale, and the grid points that they round to",
        height=340,
        xaxis=charts.axis(title, range=[left, right], tickformat=",d", zeroline=False),
        yaxis=charts.axis("Value", range=span, showgrid=False),
        yaxis2=charts.axis(
            "Integer code" if isinstance(scheme.element, range) else "Element",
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
    return address.current().read("index", parse, picked.ask(telling_index))


def one_value(picked: Picked, scheme: Scheme) -> None:
    last = picked.profile.size - 1
    index = controls.integer("index", "Index, row by row", chosen_index(picked), 0, last)
    followed = picked.ask(follow_value, scheme, index)
    numbers = {"= ": followed.value, "back as ": followed.result}
    links = {
        before + brief(number, 6): [before, findings.number(number)]
        for before, number in numbers.items()
    }
    findings.show(followed, scheme, links=links)
    if followed.has_grid:
        _journey(followed)


def _journey(followed: FollowedValue) -> None:
    scheme, code, zero_point = followed.scheme, followed.code, followed.zero_point
    element, width = scheme.element, f"{scheme.width} bits"
    if isinstance(element, Format):
        stored = Stored(element, code)
        held, bits, kind = markup.number(stored), markup.bits(stored), f"{element} value"
    elif isinstance(element, tuple):
        held, kind = markup.mono(about(element[code], 4)), f"of {scheme}'s {len(element)} levels"
        bits = tag("span.bits", f"{code:0{scheme.width}b}")
        width += f", for level {code}"
    else:
        held, kind = markup.mono(code), "integer"
        bits = tag("span.bits", f"{code % len(element):0{scheme.width}b}")
        if element[0] < 0:
            width += ", two's complement"
    divided, back = "value ÷ scale", held
    if followed.divisor != followed.step:
        divided = f"value ÷ {about(followed.divisor, 6)} (the scale before it is rounded)"
    if zero_point:
        added, taken = ("+", "−") if zero_point > 0 else ("−", "+")
        divided += f" {added} {abs(zero_point)}, the zero point"
        back = markup.join(f"({code} {taken} {abs(zero_point)})")
    rounded = "clipped to the end of the grid" if followed.is_clipped else f"the nearest {kind}"
    error = about(followed.result - followed.value)
    steps = [
        ("Scale", findings.number(followed.step), _origin_of_scale(followed)),
        ("Divide", markup.mono(about(followed.scaled, 6)), divided),
        ("Round", held, rounded),
        ("Store", bits, width),
        ("Multiply", findings.number(followed.result), [back, f" × scale; off by {error}"]),
    ]
    cards = [
        tag("li", tag("b", name), tag("div", figure), tag("small", why))
        for name, figure, why in steps
    ]
    markup.show(tag("ol.journey", cards))


def _origin_of_scale(block: FollowedValue) -> object:
    scheme = block.scheme
    stored, largest = round_number(block.scale, scheme.scale_format), about(float(scheme.largest))
    if block.tensor_scale is not None:
        whole = findings.number(block.tensor_scale)
        return ["the block's ", markup.number(stored), " in e4m3fn × the tensor's ", whole]
    if scheme.has_signed_scales:
        return f"(the value farthest from 0) ÷ −{largest}, rounded to {stored.format}"
    if scheme.library is Library.GGUF:
        return f"largest magnitude ÷ {largest}, rounded to {stored.format}"
    if block.scale <= scheme.scale_format.smallest_normal or block.scale == stored.format.largest:
        return f"as far as a scale in {stored.format} goes"
    if scheme.scale_format is E8M0:
        return ["a power of two, set by the block's largest; in e8m0 ", markup.bits(stored)]
    if scheme.zero_point:
        return f"(highest − lowest) ÷ {2**scheme.width - 1}, with 0 kept in range"
    return "largest magnitude" if scheme.largest == 1 else f"largest magnitude ÷ {largest}"


def outlier(picked: Picked, scheme: Scheme, index: int) -> None:
    label = "Times the largest value near it"
    factor = controls.integer("outlier", label, 20, 1, MAX_OUTLIER_FACTOR, width=230)
    planted = picked.ask(plant_outlier, scheme, index, factor)
    layout.finding(planted.finding, source="simulated")
    places = list(planted.window)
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
        [with_it, without],  # the second in front, so that only the added error is red
        "The error of each value near an outlier, with and without it",
        height=260,
        xaxis=charts.axis("Index", tickformat=",d"),
        yaxis=charts.axis("Absolute error"),
        barmode="overlay",
        annotations=[{"x": index, "y": 0, "text": "outlier", "ax": 0, "ay": 22, "arrowhead": 2}],
    )
    layout.note(
        f"Up to {NEIGHBOURHOOD} values around the chosen one are quantized on their own, "
        "with any NaN or infinity as 0. Smaller blocks confine the harm."
    )
