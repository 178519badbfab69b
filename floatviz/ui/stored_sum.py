"""A stored sum beside the stored answer, as for 0.1 + 0.2 and 0.3."""

from collections.abc import Sequence

from markupsafe import Markup

from floatviz.studies.two_numbers import Row, SumBesideAnswer
from floatviz.ui import markup
from floatviz.ui.markup import tag

_DIGITS = 60  # all of them, for an everyday number in fp64


def table(rows: Sequence[Row], element: str = "div.stored-sum") -> Markup:
    return tag(
        element,
        [
            tag("div", tag("span", label), markup.number(number, _DIGITS), markup.bits(number))
            for label, number in rows
        ],
    )


def compared(study: SumBesideAnswer) -> Markup:
    step = tag("p.note", "A step is the gap from one value of the format to the next.")
    return markup.join(table(study.results, "div.stored-sum.compared"), step)
