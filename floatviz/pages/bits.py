"""The Bits page."""

from collections.abc import Callable
from functools import partial
from typing import Any

from floatviz.exact.drawing import bit_diagram
from floatviz.exact.errors import InputError
from floatviz.exact.formats import Format, get_format
from floatviz.exact.modes import Mode, get_mode
from floatviz.exact.printing import exact
from floatviz.exact.stored import Stored
from floatviz.exact.values import Value
from floatviz.studies.meanings.meaning import NUMBER
from floatviz.studies.number import InEachFormat, in_each_format
from floatviz.ui import address, controls, downloads, layout, markup, snippets
from floatviz.ui.address import Address
from floatviz.ui.bits import box, rows, strip, working
from floatviz.ui.number_line import track, zooming

FIRST_NUMBER = "0.1"
FORMATS_HELP = "Or type your own, such as `single`, `1-4-3` or `half excess 16`."
PRESETS = {
    "1/3": "1/3",
    "−0": "-0",
    "∞": "inf",
    "NaN": "nan",
    "Largest fp16": "65504",
    "Too large": "1e5",
    "Subnormal": "1e-6",
    "Too small": "1e-8",
}


def read_pattern(here: Address) -> Stored | None:
    """The address's bits. Their format joins the chosen ones, so that its row outlasts them."""
    pattern = here.read("bits", rows.read_bits, None)
    chosen = here.read("formats", controls.format_names, list(controls.USUAL_FORMATS))
    if pattern and pattern.format.name not in chosen and "formats" not in here.problems:
        others = chosen[: controls.MAX_FORMATS - 1]
        here.values["formats"] = address.written([*others, pattern.format])
    return pattern


def chosen_formats(here: Address) -> list[Format]:
    """Those of the rows, and that of the working."""
    usual = list(controls.USUAL_FORMATS)
    names = here.read("formats", controls.format_names, usual) or usual
    return [*map(get_format, names), here.read("format", get_format, get_format(names[0]))]


def edit(here: Address, edit: dict[str, Any]) -> None:
    pattern = read_pattern(here)
    if moved := track.changes(edit):
        replaced = dict.fromkeys(["bits", "as", "way"]) if "x" in moved else {}
        here.write(**moved, **replaced)

    def shown(format: Format) -> Stored:
        number: Stored | Value | None = pattern
        if number is None:
            _, meaning = box.read(here, here.read("x", str, FIRST_NUMBER), chosen_formats(here))
            if meaning is None:
                raise InputError("The box holds no single number, so there are no bits to edit.")
            number = meaning.number
        mode = here.read("mode", get_mode, Mode.NEAREST_EVEN)
        saturate = here.read("saturate", controls.switch, False)
        study = in_each_format(number, [format], mode=mode, saturate=saturate)
        return study.numbers[format] or Stored(format, 0)

    if changes := strip.changes(edit, shown):
        here.write(**changes, **{"as": None})


def main() -> None:
    here = address.current()
    edited = read_pattern(here)
    with controls.row():
        if edited and "x" in here.values:
            here.problems["x"] = "The address has both “x” and “bits”, so “x” is not used."
            del here.values["x"]
        typed = controls.text(
            "x",
            "Number",
            edited.decimal if edited else FIRST_NUMBER,
            help=box.HELP,
            placeholder="A number, hex, bits or bytes",
            clears=["bits", "way"],
            implies=lambda text: box.parameters_for_typed(here, text, chosen_formats(here)),
        )
        with controls.more("More formats", evident=["formats"]):
            formats = controls.formats(help=FORMATS_HELP, width=340, wrap=True)
            mode = controls.mode()
            saturate = controls.toggle("saturate", "Saturate instead of overflowing")
        working.switch()
    cleared = dict.fromkeys(["bits", "as", "way"])
    links = {"Number line": here.changed(open=list(dict.fromkeys([*layout.opened(), "line"])))}
    links |= {name: here.changed(x=text, **cleared) for name, text in PRESETS.items()}
    links["Hex"] = here.changed(x="0xC2ED4000", format=None, **cleared | {"as": "fp32"})
    links["0.1 + 0.2"] = address.to("bits", x="0.1 + 0.2")
    controls.presets(links | {"New here? Start the lessons →": address.to("lessons")})

    number: Stored | Value
    if edited:
        number, meanings = edited, None
    else:
        found, meaning = box.read(here, typed, chosen_formats(here))
        if meaning is None:
            layout.lead(box.show_other, found)
            return
        number, meanings = meaning.number, box.meanings(found, meaning)
        if meaning.key != NUMBER:  # other pages read only plain numbers
            typed = exact(number.value if isinstance(number, Stored) else number)
    study_in = partial(in_each_format, number, mode=mode, saturate=saturate)
    show_bits = partial(strip.show, typed=typed, above=meanings)
    _draw(
        study_in(formats), study_in, show_bits, partial(zooming.show, mode=mode, saturate=saturate)
    )


def _draw(
    study: InEachFormat,
    study_in: Callable[[list[Format]], InEachFormat],
    show_bits: Callable[[InEachFormat], None],
    number_line: Callable[[InEachFormat], None],
) -> None:
    is_embedded, formats = address.current().embedded, list(study.numbers)
    worked = working.chosen_format(study.pattern.format if study.pattern else formats[0])
    is_open = working.is_open()
    # With only its own row above it, the working starts on the first screen.
    alone = study_in([worked]) if is_open or is_embedded else study
    layout.lead(show_bits, alone if is_open else study)
    if is_embedded:
        layout.section("binary", "In binary", working.show_in_binary, alone, worked)
    if (is_open or is_embedded) and layout.shows("working"):
        layout.guarded(working.show, alone, worked, formats)
    layout.fold("line", zooming.TITLE, number_line, study)
    layout.reproduce(snippets.for_each_format, study)
    if (stored := study.stored) and not is_embedded:
        markup.show(
            downloads.link("Download the bits as SVG", "bits.svg", lambda: bit_diagram(stored))
        )
