"""One formula, or two, in several formats side by side."""

import math
from fractions import Fraction

from floatviz.exact.formats import FP64
from floatviz.exact.formula.pacing import paced
from floatviz.exact.formula.run import NoNaN
from floatviz.exact.formula.trace import Evaluation, digits_for, share, shown
from floatviz.exact.formula.truth import Truth
from floatviz.exact.words import listed
from floatviz.ui import controls, layout, markup
from floatviz.ui.formula import steps
from floatviz.ui.formula.asked import Asked, evaluated, second_formula
from floatviz.ui.markup import tag


def show(asked: Asked) -> None:
    with controls.row():
        second = second_formula(asked)
        others = controls.formats(default=("fp64", "fp32", "fp16", "bf16"))
    formulas = [asked, second] if second else [asked]
    formats = others if asked.format in others else [asked.format, *others]
    grid = [[one._replace(format=format) for one in formulas] for format in formats]
    rows = [[markup.chip(formats[row]), *_cells(grid[row])] for row in paced(len(grid), None)]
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


def _cells(row: list[Asked]) -> list[object]:
    cells: list[object] = []
    for asked in row:
        evaluation = _tried(asked)
        if not evaluation:
            cells += [f"NaN, which {asked.format} cannot hold", None]
            continue
        last, first = evaluation.steps[-1], evaluation.first_trouble
        opener = tag("a", "steps", href=asked.link(), data_link="stay")
        result = [markup.number(last.result, digits_for(last.result)), first and steps.badge(first)]
        off = f"off by {share(last.drift)} · " if last.drift else None
        cells += [[*result, tag("small", off, opener)], steps.meter(last)]
    return cells


def _distance(asked: Asked, true: Fraction) -> Fraction | float:
    evaluation = _tried(asked)
    if not evaluation or not evaluation.result.is_finite:
        return math.inf
    return abs(Fraction(evaluation.result.value) - true)


def _gives(asked: Asked) -> str:
    evaluation = _tried(asked)
    if not evaluation:
        return "NaN"
    notes = [f"off by {share(evaluation.error)}"] if evaluation.error else []
    if (step := evaluation.first_trouble) and step.trouble and not evaluation.is_best:
        notes.append(f"{step.trouble.kind} at step {step.number}")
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
    best, *_, worst = sorted(distances, key=distances.__getitem__)
    if distances[best] == distances[worst]:
        return f"{opening}, and every format here does alike: {best.format} gives {_gives(best)}."
    return (
        f"{opening}: {best.format} comes nearest, with {_gives(best)}, "
        f"and {worst.format} does worst, with {_gives(worst)}."
    )


def _of_formulas(first: Asked, second: Asked) -> str:
    trues = [_true(first).text(), _true(second).text()]
    truth = (
        f"the true value of both is {trues[0]}"
        if trues[0].lstrip("≈") == trues[1].lstrip("≈")
        else f"their true values are {trues[0]} and {trues[1]}"
    )
    return (
        f"In {first.format} the first formula gives {_gives(first)} and the second "
        f"{_gives(second)}; {truth}."
    )
