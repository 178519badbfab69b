"""The Compare view: a table of one formula, or two, by format."""

from floatviz.exact.formats import Format
from floatviz.formula.wording import digits_for, share
from floatviz.server.cache import cached
from floatviz.studies.formula.asked import Asked
from floatviz.studies.formula.comparison import Column, compare
from floatviz.ui import address, controls, layout, markup
from floatviz.ui.formula import steps
from floatviz.ui.formula.shared import second_formula
from floatviz.ui.markup import tag

_compared = cached(compare)


def show(asked: Asked) -> None:
    with controls.row():
        second = second_formula()
        formats = controls.formats(default=("fp64", "fp32", "fp16", "bf16"))
    comparison = _compared(asked, tuple(formats), second)
    if comparison.second_left_out:
        layout.problem(f"The table leaves out the second formula. {comparison.second_left_out}")
    layout.finding(comparison.finding, source="calculated")
    head: list[object] = ["Format"]
    rows: list[list[object]] = [[markup.chip(format)] for format in comparison.formats]
    for column in comparison.columns:
        head += [markup.mono(column.formula), "Good bits"]
        for row, format in zip(rows, comparison.formats, strict=True):
            row += _cells(column, format, asked)
    table = markup.table("Results by format", head, rows, [comparison.formats.index(asked.format)])
    markup.show(tag("div.formula-steps", table))


def _cells(column: Column, format: Format, asked: Asked) -> list[object]:
    evaluation = column.results[format]
    if evaluation is None:
        return [f"NaN, which {format} cannot hold", None]
    # The second formula's steps open with the two swapped, so that neither is lost.
    swap = {} if column.formula == asked.formula else {"f": column.formula, "g": asked.formula}
    href = address.current().changed(view=None, step=None, format=format, **swap)
    result, error, first = evaluation.result, evaluation.relative_error, evaluation.first_trouble
    off = f"off by {share(error)} · " if error else None
    outcome = [
        markup.number(result, digits_for(result)),
        steps.badge(first, evaluation) if first and not evaluation.is_ordinary else None,
        tag("small", off, tag("a", "steps", href=href, data_link="stay")),
    ]
    return [outcome, steps.meter(evaluation.steps[-1])]
