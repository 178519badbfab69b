"""What the text in Bits' box is taken to mean, and what else it could.

An address's `x` is a number wherever it can be, so `x=0x3C00` is 15360. When typed text is more
likely something else, `as` names that meaning beside it.
"""

from collections.abc import Sequence
from contextlib import suppress

from markupsafe import Markup

from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP64, Format
from floatviz.exact.stored import Stored
from floatviz.studies.meanings.meaning import NUMBER, Meaning, format_in
from floatviz.studies.meanings.of_text import Meanings, meanings_of
from floatviz.studies.two_numbers import sum_beside_answer
from floatviz.ui import address, controls, layout, markup, stored_sum
from floatviz.ui.address import Address
from floatviz.ui.markup import tag

HELP = (
    "A number: `0.1`, `1/3`, `2^-24`, `1101.101₂`, `FLT_MAX`, `np.float16(0.1)`. "
    "Or its bits: `0xC2ED4000`, `3C00`, `0 01111 0000000000`, `00 00 C4 41`."
)


def parameters_for_typed(
    here: Address, text: str, formats: Sequence[Format]
) -> dict[str, str | None]:
    """What makes newly typed text open on its likeliest meaning."""
    changes: dict[str, str | None] = {"as": None}
    with suppress(InputError):
        found = meanings_of(text, formats)
        if found.meanings:
            likeliest = found.meanings[0]
            if found.named(NUMBER) and likeliest.key != NUMBER:
                changes["as"] = likeliest.key
            if isinstance(likeliest.number, Stored) and "format" in here.values:
                changes["format"] = likeliest.number.format.name  # bits are worked in their own
    return changes


def read(here: Address, text: str, formats: Sequence[Format]) -> tuple[Meanings, Meaning | None]:
    """All of the text's meanings, and the one that the address asks for."""
    found = meanings_of(text, formats)
    key = here.read("as", str, "")
    if key and not found.named(key):  # its format may no longer be among those chosen
        found = meanings_of(text, [*formats, *format_in(key)])
    if not found.meanings:
        return found, None
    usual = found.named(NUMBER) or found.meanings[0]
    keys = [meaning.key for meaning in found.meanings]
    return found, found.named(here.read("as", controls.one_of(keys), usual.key))


def meanings(found: Meanings, taken: Meaning) -> Markup | None:
    here = address.current()
    is_plain = len(found.meanings) == 1 and not isinstance(taken.number, Stored) and not found.also
    if here.embedded or is_plain:
        return None
    choices = [
        tag(
            "a",
            markup.mono(meaning.shown),
            " ",
            tag("small", meaning.label),
            href=here.changed(**{"as": meaning.key, "format": None, "way": None}),
            data_link="stay",
            aria_current="true" if meaning is taken else None,
        )
        for meaning in found.meanings
    ]
    return markup.join(
        tag(
            "div.meanings",
            tag("span", "Read as"),
            choices,
            _onward(found) if found.also else None,
            role="group",
            aria_label="Ways to read the text",
        ),
        tag("p.note", taken.remark) if taken.remark else None,
    )


def _onward(found: Meanings, format: Format = FP64) -> Markup:
    if found.also == "list":
        return markup.link("Open the list in Tensor →", "tensor", data="paste", values=found.text)
    return markup.link("Work it out in Formula →", "formula", f=found.text, format=format)


def show_other(found: Meanings) -> None:
    """Text that is no single number. A plain sum is in fp64, as in most languages."""
    format = FP64
    if sum_beside_answer(found.text, format):
        with controls.row():
            format = controls.format(default=FP64.name)
    if study := sum_beside_answer(found.text, format):
        layout.finding(study.finding, source="calculated")
        markup.show(stored_sum.table(study.operands), stored_sum.compared(study))
    else:
        layout.note(f"That is a {found.also}, and this page shows one number at a time.")
    markup.show(tag("p.onward", _onward(found, format)))
