"""The Bits page."""

from floatviz.exact.drawing import bit_diagram
from floatviz.exact.parsing import read_number
from floatviz.studies.number import in_each_format
from floatviz.ui import address, controls, downloads, layout, markup, reading, snippets
from floatviz.ui.bits import rows, strip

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


def main() -> None:
    here = address.current()
    edited = here.read("bits", rows.read_bits, None)
    with controls.row():
        shown = edited.decimal if edited else "0.1"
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
