"""What the sweep and the repeat share: the variable, the lines to draw, and a progress bar."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import streamlit as st

from floatviz.exact.errors import InputError
from floatviz.exact.formula.pacing import Progress
from floatviz.exact.formula.trace import Evaluation
from floatviz.ui import address, charts, controls, layout, markup, palette
from floatviz.ui.formula import steps
from floatviz.ui.formula.asked import Asked, menu_until_used, second_formula

T = TypeVar("T")

MAX_LINES = 4
DRAWN_POINTS = 2_000


def variable(asked: Asked, label: str) -> str:
    names = asked.names
    if not names:
        raise InputError("This formula has no variable. Put one in, such as x.")
    return controls.choice("var", label, "x" if "x" in names else names[0], names, width=100)


def lines(asked: Asked) -> list[Asked]:
    """The formula as asked, the second formula beside it, and the first in other formats."""
    with menu_until_used("Beside it", "g", "also"):
        second = second_formula(asked)
        formats = controls.formats("also", "Other formats", default=(), width=240)
    others = [asked._replace(format=format) for format in formats if format != asked.format]
    chosen = [asked, *([second] if second else []), *others]
    if len(chosen) > MAX_LINES:
        raise InputError(f"A chart can have up to {MAX_LINES} lines. Choose fewer formats.")
    return chosen


def each(lines: list[Asked], work: Callable[[Asked], T]) -> dict[Asked, T]:
    """A result for each line. Only a mistake in the first one stops the others."""
    first, *others = lines
    results = {first: work(first)}
    for line in others:
        try:
            results[line] = work(line)
        except InputError as error:
            layout.problem(f"The chart leaves out {name(line, first)}. {error}")
    return results


def detail(where: str, evaluation: Evaluation | None, asked: Asked) -> None:
    """One point's steps, on request. They open here, so that no typed value is replaced."""
    is_open = controls.is_on("detail")
    if evaluation is None:
        return
    href = address.current().changed(detail=None if is_open else 1, step=None)
    label = f"{'Hide' if is_open else 'See'} the steps {where}"
    layout.note(markup.tag("a", label, href=href, data_link="stay"))
    if is_open:
        steps.draw(evaluation, asked.format)


def name(line: Asked, first: Asked) -> str:
    return line.format.name if line.formula == first.formula else "the second formula"


def trace(line: Asked, first: Asked, x: Any, y: Iterable[float], **style: Any) -> charts.Trace:
    drawn = charts.line(x, plottable(y), line.format, name=name(line, first), showlegend=True)
    if line.formula != first.formula:
        drawn["line"] |= {"color": palette.ACCENT, "dash": "longdashdot"}
    drawn["line"] |= style
    return drawn


def plottable(values: Iterable[float]) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values]


@contextmanager
def progress_bar(doing: str) -> Iterator[Progress]:
    """Appears only if the work is slow. Each report is also a chance for a new click to stop it."""
    place = st.empty()
    try:
        yield lambda done: place.html(markup.progress(doing, done))
    finally:
        place.empty()
