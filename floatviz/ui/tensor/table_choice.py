"""The cells that were taken from a table, and the means to take others."""

from collections.abc import Sequence

from markupsafe import Markup

from floatviz.exact.formats import FORMATS
from floatviz.exact.words import counted
from floatviz.inputs.patterns import INTEGERS
from floatviz.inputs.reading import CHOICES, Excerpt, Question, Reading
from floatviz.inputs.tensors import Tensor
from floatviz.ui import address, controls, markup
from floatviz.ui.markup import tag

_BUTTONS = {"": "Choose cells", "x_": "Choose input cells", "w_": "Choose weight cells"}
_MENUS = {
    "split": ("Split at", {name: name for name in CHOICES["split"]}),
    "decimal": ("Decimal mark", {name: name for name in CHOICES["decimal"]}),
    "words": ("Text among the numbers", {"nan": "is read as NaN"}),
    "hex": ("Hex is", {INTEGERS: "whole numbers"} | {name: f"bits of {name}" for name in FORMATS}),
}


def ask(prefix: str, clears: Sequence[str]) -> Reading:
    chosen = {}
    with controls.more(_BUTTONS[prefix]):
        for name in ("rows", "columns"):
            hint = "automatic, or such as 2-5, 8-"
            chosen[name] = controls.text(
                prefix + name, name.title(), "", clears=clears, placeholder=hint
            ).strip()
        for name, (label, choices) in _MENUS.items():
            menu = {"": "automatic"} | choices
            chosen[name] = controls.choice(prefix + name, label, "", menu, clears=clears)
    return Reading(**chosen)


def show_taken(tensor: Tensor) -> None:
    markup.show(tag("div.table-read", tag("p.note", tensor.note), _table(tensor.excerpt)))


def show_question(question: Question, prefix: str) -> None:
    answers = [
        tag(
            "a",
            wording,
            href=address.current().changed(**{prefix + k: v for k, v in choices.items()}),
            data_link="stay",
        )
        for wording, choices in question.answers.items()
    ]
    asking = tag("div", tag("p.question", str(question)), tag("div.presets", answers))
    markup.show(tag("div.table-read", asking, _table(question.excerpt)))


def _table(excerpt: Excerpt | None) -> Markup | None:
    if excerpt is None:
        return None
    shown = len(excerpt.rows[0][1])
    head: list[object] = ["Row", *range(1, shown + 1)]
    if excerpt.columns > shown:
        head.append(f"and {counted(excerpt.columns - shown, 'more column')}")
    rows = [
        [number, *(tag("mark", cell.text or "–") if cell.taken else cell.text for cell in cells)]
        for number, cells in excerpt.rows
    ]
    return markup.table(
        "The file's first rows and its last, with the taken cells marked", head, rows
    )
