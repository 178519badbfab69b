"""The Tensor page."""

from contextlib import AbstractContextManager
from typing import Any

from floatviz.exact.formats import Format
from floatviz.simulate.quantization.schemes import SCHEMES, Scheme
from floatviz.ui import address, controls, failures, layout
from floatviz.ui.tensor import (
    blocks,
    casts,
    every_tensor,
    operands,
    picker,
    results,
    sharing,
    tradeoffs,
)
from floatviz.ui.tensor.sources import Picked

PRESETS: dict[str, dict[str, object]] = {
    "Vanishing gradients": {"data": "gradients"},
    "Loss scaling": {"data": "gradients", "scale": 24},
    "Overflow in fp8": {"data": "activations", "format": "e4m3fn", "scale": 3},
    "A quantized integer": {"data": "weights", "view": "quantize"},
    "Outliers in int8": {"data": "activations", "view": "quantize", "scheme": "int8"},
    "An MX block": {"data": "weights", "view": "quantize", "scheme": "mxfp4"},
    "A llama.cpp block": {"data": "weights", "view": "quantize", "scheme": "q4_0"},
}


def main() -> None:
    row = controls.row()
    controls.presets({name: address.to("tensor", **preset) for name, preset in PRESETS.items()})
    default = "model" if picker.has_model() else "gradients"
    _read_old_links()
    picked = picker.pick(default=default, row=row, clears=["index"], offers_whole_file=True)
    with row:
        views = {"casts": "Cast", "quantize": "Quantize"}
        is_cast = controls.choice("view", "View", "casts", views, buttons=True) == "casts"
        target = controls.format() if is_cast else _scheme()
    if picked.name == picker.WHOLE_FILE:
        layout.lead(every_tensor.table, picked, target)
        layout.reproduce(results.audit_snippet, target, picked.transposed)
    elif isinstance(target, Scheme):
        quantize_view(picked, target)
    else:
        cast_view(picked, target, row)
    failures.offer("range", "casts")


def _read_old_links() -> None:
    """`view=all` asks for the cast of the whole file, which is what no `tensor` now means."""
    values = address.current().values
    if values.get("view") == "all":
        values["view"] = "casts"
        values.pop("tensor", None)


def _scheme() -> Scheme:
    name = controls.choice("scheme", "Scheme", "int4", list(SCHEMES), clears=["zero"], width=140)
    return sharing.ask(name)


def cast_view(picked: Picked, format: Format, row: AbstractContextManager[Any]) -> None:
    with row:
        limit = casts.MAX_SCALE_EXPONENT
        scale = controls.slider("scale", "Scale", 0, -limit, limit, format="2^%d", width=200)
        with controls.more(evident=["formats"]):
            formats = controls.formats("formats", "Compare with", casts.DEFAULT_FORMATS, width=300)
    layout.lead(casts.overview, picked, format, formats, scale)
    layout.section("scales", "Safe scales", casts.scales, picked, format)
    layout.section("formats", "Format by format", casts.comparison, picked, format, formats, scale)
    operands.offer(picked)
    layout.downloads(results.files, picked, format, scale)
    layout.reproduce(results.cast_snippet, picked, format, scale)


def quantize_view(picked: Picked, scheme: Scheme) -> None:
    index = blocks.chosen_index(picked)
    layout.lead(blocks.overview, picked, scheme, index)
    layout.section("value", "Follow one value", blocks.one_value, picked, scheme)
    layout.section("grids", "Integer grid, float grid", tradeoffs.grids, picked, scheme)
    layout.section("bits", "Error for the bits spent", tradeoffs.error_for_bits, picked, scheme)
    operands.offer(picked, scheme)
    layout.fold("outlier", "What one outlier does", blocks.outlier, picked, scheme, index)
    layout.downloads(results.files, picked, scheme)
    layout.reproduce(results.quantize_snippet, picked, scheme)
