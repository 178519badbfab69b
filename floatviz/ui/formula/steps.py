"""A formula's steps as a table, any addition or multiplication of which opens."""

from collections.abc import Sequence
from typing import cast

from markupsafe import Markup

from floatviz.exact.by_hand import Sign, work_by_hand
from floatviz.exact.errors import InputError
from floatviz.exact.modes import Mode
from floatviz.exact.printing import about, brief
from floatviz.formula.evaluation import Evaluation
from floatviz.formula.fixes import Fix
from floatviz.formula.places import Place
from floatviz.formula.steps import Step
from floatviz.formula.syntax import parse
from floatviz.formula.wording import digits_for, share
from floatviz.studies.formula.asked import Asked
from floatviz.studies.two_numbers import sum_beside_answer
from floatviz.ui import address, by_hand, controls, layout, markup, stored_sum
from floatviz.ui.formula import strip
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
    draw(evaluated(asked), asked)


def draw(evaluation: Evaluation, asked: Asked | None = None) -> None:
    """With what was `asked`, a fix is offered too."""
    first, last = evaluation.first_trouble, evaluation.steps[-1]
    layout.finding(evaluation.finding, source="calculated")
    which = f"element {last.element:,}, " if last.is_vector else None
    outcome = [
        tag("b", "→ ", markup.number(last.result, digits_for(last.result))),
        tag("small", which, f"true value {last.true.text(digits_for(last.result))}"),
    ]
    if last.is_test:
        outcome = [
            tag("b", f"→ {_yes_or_no(last.result.value)}"),
            tag("small", which, f"with no rounding, {_true_value(last)}"),
        ]
    code = pointed(first.place) if first else tag("code", last.place.formula)
    markup.show(
        tag("p.formula-line", code, " ", tag("span", outcome)),
        [tag("p.note.warn", note) for note in evaluation.program.notes],
        _fix(evaluation.fix, asked) if asked and evaluation.fix else None,
        _beside_answer(evaluation, asked) if asked else None,
        _table(evaluation),
    )
    layout.note(
        evaluation.evidence,
        " A step's exact result is worked out from the rounded values before it. Its true value is"
        " what no rounding at all would give, and ≈ marks one that is not written in full.",
    )


def _beside_answer(evaluation: Evaluation, asked: Asked) -> Markup | None:
    """For a plain sum such as 0.1 + 0.2 that misses the stored 0.3."""
    study = sum_beside_answer(asked.formula, asked.format)
    if not study or not study.steps_apart or asked.mode is not Mode.NEAREST_EVEN:
        return None
    if study.total != evaluation.result or address.current().embedded:
        return None
    finding = layout.finding_html(study.finding, source="calculated")
    return markup.join(finding, stored_sum.compared(study))


def _fix(fix: Fix, asked: Asked) -> Markup:
    here = address.current()
    href = here.changed(f=fix.code, format=fix.format, step=None)
    link = None if here.embedded else tag("a", "Use this fix", href=href, data_link="stay")
    code = None if fix.format != asked.format else tag("code", _changed_lines(fix.code, asked))
    return tag("div.formula-fix", tag("p", tag("b", "A fix. "), fix.finding, " ", link), code)


def _changed_lines(code: str, asked: Asked) -> str:
    before = parse(asked.formula).text.splitlines()
    return "\n".join(line.strip() for line in code.splitlines() if line not in before)


def _table(evaluation: Evaluation) -> Markup:
    opened, rows = _opened(evaluation.steps), []
    for step in evaluation.steps:
        row = "tr.marked" if step is evaluation.first_trouble else "tr"
        cells = [tag("td", cell) for cell in _cells(step, evaluation, step is opened)]
        rows.append(tag(f"{row}.vector" if step.is_vector else row, cells))
        if step.is_vector:
            elements = tag("td.elements", strip.elements(step), colspan=len(_HEAD))
            rows.append(tag(row, elements))
        if step is opened:
            rows.append(tag("tr", tag("td.working", _working(step), colspan=len(_HEAD))))
    head = tag("thead", tag("tr", [tag("th", name, scope="col") for name in _HEAD]))
    return markup.scrolls("The steps", tag("table.data.formula-steps", head, tag("tbody", rows)))


def shortened(code: str, most: int) -> str:
    line = " ".join(code.split())
    return line if len(line) <= most else f"{line[: most // 2]}…{line[-most // 2 :]}"


def _opens_by_hand(step: Step) -> bool:
    return step.operation in _BY_HAND and step.instruction.by_way_of is None


def hand(asked: Asked) -> None:
    """The opened step alone, for a lesson."""
    steps = evaluated(asked).steps
    step = _opened(steps) or next((s for s in reversed(steps) if _opens_by_hand(s)), None)
    if not step:
        raise InputError("This formula has no addition or multiplication to do by hand.")
    markup.show(_working(step))


def pointed(place: Place) -> Markup:
    """The formula, with one stretch of it marked."""
    before, after = place.formula[: place.start], place.formula[place.end :]
    return tag("code", before, tag("mark", place.text), after)


def meter(step: Step) -> Markup:
    good, precision = step.good_bits, step.result.format.precision
    if good is None or step.is_test:
        return markup.join("–")
    return markup.join(markup.meter(good / precision), tag("small", f"{good} of {precision}"))


def badge(step: Step, evaluation: Evaluation) -> Markup | None:
    is_harmless = step in evaluation.blame.harmless
    element = "span.formula-badge.harmless" if is_harmless else "span.formula-badge"
    return tag(element, evaluation.label(step)) if step.trouble else None


def _opened(steps: Sequence[Step]) -> Step | None:
    def chosen(typed: str) -> Step:
        step = steps[controls.whole_number(1, len(steps))(typed) - 1]
        if not _opens_by_hand(step):
            raise InputError(f"Step {step.number} is not an addition or a multiplication.")
        return step

    return address.current().read("step", chosen, None)


def _cells(step: Step, evaluation: Evaluation, is_open: bool) -> list[object]:
    result, here = step.result, address.current()
    opener = None
    if _opens_by_hand(step) and not here.embedded:
        href = here.changed(step=None if is_open else step.number)
        opener = tag("a", "close" if is_open else "by hand", href=href, data_link="stay")
    is_other_format = result.format != evaluation.program.format and not step.is_test
    error = "–"
    if step.error is not None:
        error = f"+{about(step.error)}" if step.error > 0 else about(step.error)
    return [
        tag("span.muted", step.number),
        [
            tag("span.mono", shortened(step.text, 36), title=step.text),
            badge(step, evaluation),
            tag("small", step.calculation if step.operands else "as typed", " ", opener),
        ],
        markup.mono(brief(result.exact, digits_for(result))),
        [
            markup.number(result, digits_for(result)),
            [" ", markup.chip(result.format)] if is_other_format else None,
            tag(
                "small",
                _yes_or_no(result.value) if step.is_test else markup.bits(result),
            ),
        ],
        markup.mono(error),
        [
            markup.mono(_true_value(step)),
            tag("small", f"off by {share(step.drift)}")
            if step.drift and not step.is_test
            else None,
        ],
        meter(step),
    ]


def _yes_or_no(value: object) -> str:
    return "true" if value else "false"


def _true_value(step: Step) -> str:
    true = step.true
    return _yes_or_no(true.finite) if step.is_test and true.finite is not None else true.text()


def _working(step: Step) -> Markup:
    left, right = (source.result for source in step.sources)
    result, sign = step.result, cast(Sign, step.operation)
    working = work_by_hand(
        left, right, result.format, result.mode, sign, result.saturate, result.draw
    )
    return markup.join(
        layout.finding_html(step.finding, source="calculated"), by_hand.paper(working)
    )
