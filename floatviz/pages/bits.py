"""The Bits page."""

from typing import Any

from floatviz.exact.drawing import bit_diagram
from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode, get_mode
from floatviz.exact.parsing import read_number
from floatviz.exact.stored import Stored
from floatviz.studies.number import in_each_format
from floatviz.ui import address, controls, downloads, layout, markup, reading, snippets
from floatviz.ui.address import Address
from floatviz.ui.bits import rows, strip

FIRST_NUMBER = "0.1"
PRESETS = {
    "1/3": "1/3",
    "π": "pi",
    "−0": "-0",
    "∞": "inf",
    "NaN": "nan",
    "Largest fp16": "65504",
    "Too large": "1e5",
    "Smallest normal": "2^-14",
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


def edit(here: Address, edit: dict[str, Any]) -> None:
    pattern = read_pattern(here)

    def shown(format: Format) -> Stored:
        number = pattern or read_number(here.read("x", str, FIRST_NUMBER))
        mode = here.read("mode", get_mode, Mode.NEAREST_EVEN)
        saturate = here.read("saturate", controls.switch, False)
        study = in_each_format(number, [format], mode=mode, saturate=saturate)
        return study.numbers[format] or Stored(format, 0)

    here.write(**strip.changes(edit, shown))


def main() -> None:
    here = address.current()
    edited = read_pattern(here)
    with controls.row():
        shown = edited.decimal if edited else FIRST_NUMBER
        if edited and "x" in here.values:
            here.problems["x"] = "The address has both “x” and “bits”, so “x” is not used."
            del here.values["x"]
        typed = controls.text("x", "Number", shown, help=reading.HELP, clears=["bits"])
        with controls.more("More formats", evident=["formats"]):
            formats = controls.formats(help="Or type your own, such as e6m9.", width=340, wrap=True)
            mode = controls.mode()
            saturate = controls.toggle("saturate", "Saturate instead of overflowing")
    links = {name: here.changed(x=text, bits=None) for name, text in PRESETS.items()}
    controls.presets(links | {"New here? Start the lessons →": address.to("lessons")})

    study = in_each_format(edited or read_number(typed), formats, mode=mode, saturate=saturate)
    layout.lead(strip.show, study, shown if edited else typed)
    layout.reproduce(snippets.for_each_format, study)
    if stored := study.stored:
        markup.show(
            downloads.link("Download the bits as SVG", "bits.svg", lambda: bit_diagram(stored))
        )
