"""The working of one conversion, under the bits that it leads to or starts from."""

from collections.abc import Mapping

import streamlit as st
from markupsafe import Markup

from floatviz.exact.errors import InputError
from floatviz.exact.formats import Format, get_format
from floatviz.exact.rounding import Rounded, round_number
from floatviz.exact.stored import Stored
from floatviz.studies.number import InEachFormat
from floatviz.studies.working import to_bits
from floatviz.studies.working.conversion import Conversion, working
from floatviz.ui import address, controls, layout, markup, stages
from floatviz.ui.markup import tag

WAYS = {"encode": "Decimal to bits", "decode": "Bits to decimal"}
_PARTS = ("working", "binary")  # only a lesson shows the second on its own


def is_open() -> bool:
    return any(part in _PARTS for part in layout.opened())


def switch() -> None:
    """A link and not a fold, so that it can stand at the top and the working beneath the bits."""
    here = address.current()
    if here.embedded:
        return
    others = [part for part in layout.opened() if part not in _PARTS]
    if is_open():
        label, href = "Hide the working", here.changed(open=others or None, format=None, way=None)
    else:
        label, href = "Show the working", here.changed(open=[*others, "working"])
    st.html(tag("div.drawn", tag("a.show-working", label, href=href, data_link="stay")), width=160)


def chosen_format(usual: Format) -> Format:
    return address.current().read("format", get_format, usual)


def show(study: InEachFormat, format: Format, others: list[Format]) -> None:
    here, number = address.current(), _number(study, format)
    usual = "encode" if isinstance(number, Rounded) else "decode"
    way = here.read("way", controls.one_of(WAYS), usual)
    if way == "decode":
        number = Stored(format, number.code)
    elif not isinstance(number, Rounded):
        number = round_number(number, format)
    conversion = working(number)
    formats = {each.name: each.name for each in [*others, format]}
    choices = [_choices("way", WAYS, way), _choices("format", formats, format.name)]
    markup.show(
        None
        if here.embedded
        else tag("div.working-head", tag("h2.heading", "The working"), choices),
        stages.html(conversion.stages),
        layout.finding_html(conversion.finding, source="calculated"),
    )
    layout.extra("copy", "Copy the working as text or LaTeX", _copies, conversion)


def show_in_binary(study: InEachFormat, format: Format) -> None:
    """Only as far as scientific notation, for a lesson that comes before the fields."""
    markup.show(stages.html(to_bits.in_binary(round_number(study.value, format))))


def _number(study: InEachFormat, format: Format) -> Stored:
    if number := study.numbers[format]:
        return number
    raise InputError(f"{format} has no NaN, so there is nothing to work out.")


def _choices(name: str, labels: Mapping[str, str], taken: str) -> Markup:
    here = address.current()
    links = [
        tag(
            "a",
            label,
            href=here.changed(**{name: value}),
            data_link="stay",
            aria_current="true" if value == taken else None,
        )
        for value, label in labels.items()
    ]
    return tag("div.meanings", links, role="group", aria_label=f"The working's {name}")


def _copies(conversion: Conversion) -> None:
    text, latex = st.tabs(["Text", "LaTeX"])
    text.code(conversion.text, language=None, wrap_lines=True, height=320)
    latex.code(conversion.latex, language="latex", wrap_lines=True, height=320)
