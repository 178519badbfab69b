"""A vector's elements side by side, with the wrong ones and the opened one marked."""

import math
from bisect import bisect_left

from markupsafe import Markup

from floatviz.exact.printing import about
from floatviz.exact.values import from_float
from floatviz.exact.words import counted
from floatviz.formula.steps import Step
from floatviz.ui.markup import tag

_MOST_WRITTEN = 8
_MOST_BARS = 64


def elements(step: Step) -> Markup:
    count = counted(len(step.values), "element")
    tally = f"{count}, {len(step.wrong):,} wholly wrong" if step.wrong else count
    cells = _written(step) if len(step.values) <= _MOST_WRITTEN else _bars(step)
    return tag(
        "div.formula-strip", cells, tag("small", f"{tally}; element {step.element:,} is open")
    )


def _written(step: Step) -> Markup:
    cells = [
        _cell("span", step, range(i, i + 1), about(from_float(value), 4).replace("nan", "NaN"))
        for i, value in enumerate(step.values)
    ]
    return tag("span.written", cells)


def _bars(step: Step) -> Markup:
    """Each is as tall as the largest element of its stretch."""
    places, stride = range(len(step.values)), math.ceil(len(step.values) / _MOST_BARS)
    sizes = [abs(value) if math.isfinite(value) else 0 for value in step.values]
    largest = max(sizes) or 1
    bars = [
        _cell(
            "i",
            step,
            places[i : i + stride],
            style=f"--size:{max(sizes[i : i + stride]) / largest:.0%}",
        )
        for i in places[::stride]
    ]
    return tag("span.bars", bars, aria_hidden="true")


def _cell(
    name: str, step: Step, stretch: range, text: str = "", style: str | None = None
) -> Markup:
    first_wrong = bisect_left(step.wrong, stretch.start)
    if first_wrong < len(step.wrong) and step.wrong[first_wrong] in stretch:
        name += ".wrong"
    if step.element in stretch:
        name += ".opened"
    return tag(name, text, style=style)
