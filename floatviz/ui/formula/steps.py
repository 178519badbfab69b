"""A formula's steps as a table, any addition or multiplication of which opens."""

from collections.abc import Sequence
from typing import cast

from markupsafe import Markup

from floatviz.exact.by_hand import Sign, work_by_hand
from floatviz.exact.errors import InputError
from floatviz.exact.formats import Format
from floatviz.exact.printing import about, brief
from floatviz.formula.evaluation import Evaluation
from floatviz.formula.steps import Step
from floatviz.formula.syntax import Place
from floatviz.formula.wording import digits_for, share
from floatviz.studies.formula.asked import Asked
from floatviz.ui import address, by_hand, controls, layout, markup
from floatviz.ui.formula.shared import evaluated
from floatviz.ui.markup import tag

_HEAD = (
    "Step",
    "Part of the formula",
    "Exact result",
    "Rounded, and its bits",
    "Its own error",
    "True value",
    "Good bits",
)
_BY_HAND = ("+", "-", "*")


def show(asked: Asked) -> None:
    draw(evaluated(asked), asked.format)


def draw(evaluation: Evaluation, format: Format) -> None:
    first, last = evaluation.first_trouble, evaluation.steps[-1]
    opened = _opened(evaluation.steps)
    rows = []
    for step in evaluation.steps:
        cells = [tag("td", cell) for cell in _cells(step, evaluation, format, step is opened)]
        rows.append(tag("tr.marked" if step is first else "tr", cells))
        if step is opened:
            rows.append(tag("tr", tag("td.working", _working(step), colspan=len(_HEAD))))
    head = tag("thead", tag("tr", [tag("th", name, scope="col") for name in _HEAD]))
    layout.finding(evaluation.finding, source="calculated")
    markup.show(
        tag(
            "p.formula-line",
            pointed(first.place) if first else last.place.formula,
            " → ",
            tag("b", markup.number(last.result, digits_for(last.result))),
            tag("small", f"true value {last.true.text(digits_for(last.result))}"),
        ),
        markup.scrolls("The steps", tag("table.data.formula-steps", head, tag("tbody", rows))),
    )
    layout.note(
        evaluation.evidence,
        " An exact result starts from rounded operands, and a true value from the numbers as typed."
        " ≈ marks a high-precision reference.",
    )


def hand(asked: Asked) -> None:
    """The opened step alone, for a lesson."""
    steps = evaluated(asked).steps
    step = _opened(steps) or next((s for s in reversed(steps) if s.operation in _BY_HAND), None)
    if not step:
        raise InputError("This formula has no addition or multiplication to do by hand.")
    markup.show(_working(step))


def pointed(place: Place) -> Markup:
    """The formula, with one stretch of it marked."""
    before, after = place.formula[: place.start], place.formula[place.end :]
    return markup.join(before, tag("mark", place.text), after)


def meter(step: Step) -> Markup:
    good, precision = step.good_bits, step.result.format.precision
    if good is None:
        return markup.join("–")
    return markup.join(markup.meter(good / precision), tag("small", f"{good} of {precision}"))


def badge(step: Step, evaluation: Evaluation) -> Markup | None:
    is_harmless = step in evaluation.blame.harmless
    element = "span.formula-badge.harmless" if is_harmless else "span.formula-badge"
    return tag(element, evaluation.label(step)) if step.trouble else None


def _opened(steps: Sequence[Step]) -> Step | None:
    def chosen(typed: str) -> Step:
        step = steps[controls.whole_number(1, len(steps))(typed) - 1]
        if step.operation not in _BY_HAND:
            raise InputError(f"Step {step.number} is not an addition or a multiplication.")
        return step

    return address.current().read("step", chosen, None)


def _cells(step: Step, evaluation: Evaluation, format: Format, is_open: bool) -> list[object]:
    result, here = step.result, address.current()
    opener = None
    if step.operation in _BY_HAND and not here.embedded:
        href = here.changed(step=None if is_open else step.number)
        opener = tag("a", "close" if is_open else "by hand", href=href, data_link="stay")
    text = step.text if len(step.text) <= 32 else f"{step.text[:15]}…{step.text[-15:]}"
    error = "–"
    if step.error is not None:
        error = f"+{about(step.error)}" if step.error > 0 else about(step.error)
    return [
        tag("span.muted", step.number),
        [
            tag("span.mono", text, title=step.text),
            badge(step, evaluation),
            tag("small", step.calculation if step.operands else "as typed", " ", opener),
        ],
        markup.mono(brief(result.exact, digits_for(result))),
        [
            markup.number(result, digits_for(result)),
            [" ", markup.chip(result.format)] if result.format != format else None,
            tag("small", markup.bits(result)),
        ],
        markup.mono(error),
        [
            markup.mono(step.true.text()),
            tag("small", f"off by {share(step.drift)}") if step.drift else None,
        ],
        meter(step),
    ]


def _working(step: Step) -> Markup:
    left, right = (operand.result for operand in step.operands)
    result, sign = step.result, cast(Sign, step.operation)
    working = work_by_hand(
        left, right, result.format, result.mode, sign, result.saturate, result.draw
    )
    return markup.join(
        layout.finding_html(step.finding, source="calculated"), by_hand.paper(working)
    )
