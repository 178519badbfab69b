"""One formula, or two, in several formats side by side."""

import math
from fractions import Fraction

from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP64
from floatviz.exact.formula.blame import distance
from floatviz.exact.formula.pacing import paced
from floatviz.exact.formula.run import NoNaN
from floatviz.exact.formula.trace import Evaluation
from floatviz.exact.formula.truth import Truth
from floatviz.exact.formula.wording import digits_for, share, shown
from floatviz.exact.words import listed
from floatviz.ui import address, controls, layout, markup
from floatviz.ui.formula import steps
from floatviz.ui.formula.asked import Asked, evaluated, second_formula
from floatviz.ui.markup import tag


def show(asked: Asked) -> None:
    with controls.row():
        second = second_formula(asked)
        others = controls.formats(default=("fp64", "fp32", "fp16", "bf16"))
    try:
        if second:
            _tried(second)
    except InputError as error:
        layout.problem(f"The table leaves out the second formula. {error}")
        second = None
    formulas = [asked, second] if second else [asked]
    formats = others if asked.format in others else [asked.format, *others]
    grid = [[one._replace(format=format) for one in formulas] for format in formats]
    rows = [
        [markup.chip(formats[row]), *_cells(grid[row], asked)] for row in paced(len(grid), None)
    ]
    finding = _of_formulas(asked, second) if second else _of_formats([row[0] for row in grid])
    layout.finding(finding, source="exact")
    head = [part for one in formulas for part in (markup.mono(one.formula), "Good bits")]
    table = markup.table(
        "Results by format", ["Format", *head], rows, [formats.index(asked.format)]
    )
    markup.show(tag("div.formula-steps", table))


def _tried(asked: Asked) -> Evaluation | None:
    try:
        return evaluated(asked)
    except NoNaN:
        return None


def _cells(row: list[Asked], typed: Asked) -> list[object]:
    cells: list[object] = []
    for asked in row:
        evaluation = _tried(asked)
        if not evaluation:
            cells += [f"NaN, which {asked.format} cannot hold", None]
            continue
        last, first = evaluation.steps[-1], evaluation.first_trouble
        opener = tag("a", "steps", href=_steps_link(asked, typed), data_link="stay")
        result = [
            markup.number(last.result, digits_for(last.result)),
            first and steps.badge(first, evaluation),
        ]
        off = f"off by {share(last.drift)} · " if last.drift else None
        cells += [[*result, tag("small", off, opener)], steps.meter(last)]
    return cells


def _steps_link(asked: Asked, typed: Asked) -> str:
    """The second formula's steps open with the two swapped, so that neither is lost."""
    swap = {} if asked.formula == typed.formula else {"f": asked.formula, "g": typed.formula}
    return address.current().changed(view=None, step=None, format=asked.format, **swap)


def _distance(asked: Asked, true: Fraction) -> Fraction:
    evaluation = _tried(asked)
    return distance(evaluation.result.value if evaluation else math.nan, true)


def _gives(asked: Asked) -> str:
    evaluation = _tried(asked)
    if not evaluation:
        return "NaN"
    notes = [f"off by {share(evaluation.error)}"] if evaluation.error else []
    if evaluation.cause and not evaluation.is_ordinary:
        notes.append(evaluation.cause)
    return shown(evaluation.result) + f" ({'; '.join(notes)})" * bool(notes)


def _true(asked: Asked) -> Truth:
    return (_tried(asked) or evaluated(asked._replace(format=FP64))).true


def _of_formats(column: list[Asked]) -> str:
    true = _true(column[0])
    opening = f"The true value is {true.text()}"
    if true.finite is None or len(column) == 1:
        results = [f"{asked.format} gives {_gives(asked)}" for asked in column[:3]]
        return f"{opening}; {listed(results)}."
    distances = {asked: _distance(asked, true.finite) for asked in column}
    nearest = [asked for asked in column if distances[asked] == min(distances.values())]
    furthest = [asked for asked in column if distances[asked] == max(distances.values())]
    if nearest == furthest:
        only = f"{column[0].format} gives {_gives(column[0])}"
        return f"{opening}, and no format here comes nearer than another: {only}."
    return f"{opening}. The nearest is {_example(nearest)}. The furthest is {_example(furthest)}."


def _example(tied: list[Asked]) -> str:
    first, *others = tied
    alike = f", level with {listed(asked.format for asked in others)}" if others else ""
    return f"{first.format}, with {_gives(first)}{alike}"


def _of_formulas(first: Asked, second: Asked) -> str:
    trues = [_true(first).text(), _true(second).text()]
    truth = (
        f"the true value of both is {max(trues, key=len)}"
        if trues[0].lstrip("≈") == trues[1].lstrip("≈")
        else f"their true values are {trues[0]} and {trues[1]}"
    )
    return (
        f"In {first.format} the first formula gives {_gives(first)} and the second "
        f"{_gives(second)}; {truth}."
    )
