"""The Compare view: a table of one formula, or two, by format."""

from floatviz.exact.formats import Format
from floatviz.formula.wording import digits_for, share
from floatviz.server.jobs import Job
from floatviz.studies.formula.asked import Asked
from floatviz.studies.formula.comparison import Column, compare
from floatviz.ui import address, controls, layout, live, markup
from floatviz.ui.formula import steps
from floatviz.ui.formula.shared import second_formula
from floatviz.ui.markup import tag

_QUICK_FORMATS = 4


def show(asked: Asked) -> None:
    with controls.row():
        second = second_formula()
        formats = controls.formats(default=("fp64", "fp32", "fp16", "bf16"))
    is_quick = asked._replace(formula=asked.formula + second).is_quick
    job = Job.of(compare, asked, tuple(formats), second).shared()
    comparison = live.run(job, "Comparing", in_page=is_quick and len(formats) <= _QUICK_FORMATS)
    if comparison.second_left_out:
        layout.problem(f"The table leaves out the second formula. {comparison.second_left_out}")
    layout.finding(comparison.finding, source="calculated")
    head: list[object] = ["Format"]
    rows: list[list[object]] = [[markup.chip(format)] for format in comparison.formats]
    for column in comparison.columns:
        head += [markup.mono(steps.shortened(column.formula, 80)), "Good bits"]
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
    element = f"element {evaluation.element:,} · " if evaluation.steps[-1].is_vector else None
    outcome = [
        markup.number(result, digits_for(result)),
        steps.badge(first, evaluation) if first and not evaluation.is_ordinary else None,
        tag("small", element, off, tag("a", "steps", href=href, data_link="stay")),
    ]
    return [outcome, steps.meter(evaluation.steps[-1])]
