"""What the Sweep and Repeat views share: their variable, their lines, and a progress bar."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from floatviz.formula.evaluation import Evaluation
from floatviz.formula.variables import usual_variable
from floatviz.server.jobs import Job
from floatviz.studies.formula.asked import Asked
from floatviz.studies.formula.overlay import Line, Overlay, line_of, overlay
from floatviz.ui import address, charts, controls, layout, live, markup, palette
from floatviz.ui.formula import steps
from floatviz.ui.formula.shared import second_formula

DRAWN_POINTS = 2_000


def variable(asked: Asked, label: str) -> str:
    names = asked.names
    return controls.choice("var", label, usual_variable(names), names, width=100)


def others(asked: Asked) -> list[Asked]:
    """The second formula, and the first one in other formats."""
    second = second_formula() if address.current().values.get("g") else None  # in use, so in sight
    with controls.more("Beside it"):
        second = second_formula() if second is None else second
        formats = controls.formats("also", "Other formats", default=(), width=300)
    lines = [asked._replace(formula=second)] if second else []
    lines += [asked._replace(format=format) for format in formats]
    return [line for line in lines if line != asked]


def lead(
    work: Callable[..., Line], doing: str, asked: Asked, others: list[Asked], **options: Any
) -> Overlay[Line]:
    """Run `sweep` or `repeat` for each line, and show the finding."""

    def worked(line: Asked) -> Line:
        return live.run(Job.reporting(line_of, work, line, options).shared(), doing)

    lines = overlay(asked, others, worked)
    for line, reason in lines.left_out.items():
        layout.problem(f"The chart leaves out {lines.name(line)}. {reason}")
    layout.finding(lines.finding, source="calculated")
    return lines


def detail(where: str, evaluation: Evaluation, asked: Asked) -> None:
    """One point's steps, on request. They open here, so that no typed value is replaced."""
    is_open = controls.is_on("detail")
    href = address.current().changed(detail=None if is_open else 1, step=None)
    label = f"{'Hide' if is_open else 'See'} the steps {where}"
    layout.note(markup.tag("a", label, href=href, data_link="stay"))
    if is_open:
        steps.draw(evaluation)


def trace(
    lines: Overlay[Line], line: Asked, x: Any, y: Iterable[float], **style: Any
) -> charts.Trace:
    drawn = charts.line(x, plottable(y), line.format, name=lines.name(line), showlegend=True)
    if line.formula != lines.asked.formula:
        drawn["line"] |= {"color": palette.ACCENT, "dash": "longdashdot"}
    drawn["line"] |= style
    return drawn


def plottable(values: Iterable[float]) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values]
