"""The Rounding page."""

from typing import Any

from floatviz.exact.rounding import round_number
from floatviz.ui import address, controls, layout, reading
from floatviz.ui.address import Address
from floatviz.ui.number_line import track
from floatviz.ui.rounding import bias, casts, explanation

PRESETS = {
    "A tie": {"x": "2049", "format": "fp16"},
    "A carry": {"x": "0.999", "format": "bf16"},
    "Truncation": {"x": "3.14", "format": "bf16", "mode": "toward-zero"},
    "Overflow": {"x": "65520", "format": "fp16"},
    "Underflow": {"x": "1e-8", "format": "fp16"},
    "fp8: NaN or 448?": {"x": "465", "format": "e4m3fn"},
    "Double rounding": {"x": "63343.99805", "format": "fp16", "via": "fp32"},
}


def edit(here: Address, edit: dict[str, Any]) -> None:
    if moved := track.changes(edit):
        del moved["zoom"]  # here the format decides it
        here.write(**moved)


def main() -> None:
    with controls.row():
        typed = controls.text("x", "Number", "0.1", help=reading.HELP, clears=["around"])
        format = controls.format(default="bf16")
        mode = controls.mode()
        with controls.more(evident=["via"]):
            saturate = controls.toggle("saturate", "Saturate instead of overflowing")
            seed = controls.seed(help="For stochastic rounding.")
            via = controls.formats("via", "Cast by way of", default=(), width=300)
    controls.presets({name: address.to("rounding", **preset) for name, preset in PRESETS.items()})

    direct = round_number(typed, format, mode=mode, saturate=saturate, seed=seed)
    if via:
        layout.lead(casts.chain, direct, via, seed)
        layout.section("direct", "Rounded directly", explanation.why, direct, seed)
    else:
        layout.lead(explanation.why, direct, seed)
    layout.section("modes", "Every mode", explanation.every_mode, direct, seed)
    if not via:
        layout.fold("chain", "By way of fp32", casts.by_way_of_fp32, direct, seed)
    layout.fold("range", "The error across a range", bias.across_a_range, direct, seed)
    layout.fold("torch", "What torch's own cast gives", casts.in_torch, direct)
    layout.reproduce(casts.snippet, direct, via, seed)
