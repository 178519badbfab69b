"""Picked tensors as the inputs or weights of the Linear page's layer."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from floatviz.exact.errors import InputError
from floatviz.simulate.arrays import Floats
from floatviz.simulate.layers import MAX_SIDE, rows_that_fit
from floatviz.simulate.quantization.schemes import Scheme
from floatviz.sitemap import picker_parameters
from floatviz.studies.layer.rows import (
    AsRows,
    chosen_rows,
    input_rows,
    quantized_rows,
    shape_as_rows,
    weight_rows,
    worst_rows,
)
from floatviz.ui import address, controls, layout, markup
from floatviz.ui.tensor import picker
from floatviz.ui.tensor.sources import Picked

ROLES = {"none": "Neither", "weights": "Weights", "inputs": "Inputs", "both": "Both"}
PLACES = ("row", "column", "block")  # parameters that point into the layer


class Operands(NamedTuple):
    x: Floats | None = None
    w: Floats | None = None
    quantized_w: Floats | None = None


def row_count(name: str, label: str, default: int) -> int:
    return controls.integer(name, label, default, 1, MAX_SIDE, clears=("row", "column"), width=110)


def ask(role: str, batch: int, outputs: int, scheme: Scheme | None) -> Operands:
    """The visitor's own operands. `batch` and `outputs` are the row counts of random ones."""
    if role == "none":
        return Operands()
    row, inputs, weights = controls.row(), None, None
    if role in ("inputs", "both"):
        inputs = picker.pick("x_", "Input tensor", "activations", row, ["m", *PLACES])
    if role in ("weights", "both"):
        weights = picker.pick("w_", "Weight tensor", "weights", row, ["n", *PLACES])
    if inputs and weights:
        x_shape = shape_as_rows(inputs.shape, input_rows)
        _check_lengths(x_shape, shape_as_rows(weights.shape, weight_rows))
        batch = min(batch, x_shape[0])

    x = w = quantized_w = None
    if weights:
        with row:
            used, note = _rows_used(weights, weight_rows, "n", "Outputs", batch, scheme)
        picker.describe(weights, note)
        w = weights.array(chosen_rows, weight_rows, used)
        outputs = len(w)
        if scheme:
            quantized_w = weights.array(quantized_rows, scheme, used)
    if inputs:
        with row:
            used, note = _rows_used(inputs, input_rows, "m", "Batch", outputs, None)
        picker.describe(inputs, note)
        x = inputs.array(chosen_rows, input_rows, used)
    return Operands(x, w, quantized_w)


def _check_lengths(x_shape: tuple[int, ...], w_shape: tuple[int, ...]) -> None:
    (x_rows, x_length), (w_rows, w_length) = x_shape, w_shape
    if x_length != w_length:
        could_transpose = x_length == w_rows or w_length == x_rows
        advice = "Choose another, or transpose one." if could_transpose else "Choose another."
        raise InputError(
            f"Rows of the inputs have {x_length:,} values and rows of the weights have "
            f"{w_length:,}, but a layer needs the same in both. {advice}"
        )


def _rows_used(
    picked: Picked, as_rows: AsRows, name: str, label: str, other_rows: int, scheme: Scheme | None
) -> tuple[slice | NDArray[np.intp], str]:
    """Every row that fits, or that the visitor allows, and a sentence that says which."""
    total, length = shape_as_rows(picked.shape, as_rows)
    most = rows_that_fit(length, other_rows)
    count = min(row_count(name, label, min(total, most)), most)
    if count >= total:
        return slice(None), " Every row is used."
    limit = "No more fit in a layer here" if count == most else f"“{label}” sets how many"
    measure = "largest values or quantization errors" if scheme else "largest values"
    note = f" Only the worst {count:,} of its {total:,} rows are used: those with the {measure}. "
    return picked.ask(worst_rows, as_rows, count, scheme), f"{note}{limit}."


def offer(picked: Picked, scheme: Scheme | None = None) -> None:
    """Links from the Tensor page that open Linear on the same tensor."""
    state = address.current()
    if state.embedded:
        return
    same = {name: state.values.get(name) for name in picker_parameters()}
    same["data"] = picked.source.kind
    if same["data"] == "paste" and "values" in state.problems:
        layout.note(
            "These numbers are too long for a link: paste them on Linear to use them there."
        )
        return
    weights = {f"w_{name}": value for name, value in same.items()}
    if scheme:
        weights |= {"quantize": scheme.name} | {k: state.values.get(k) for k in ("per", "zero")}
    inputs = {f"x_{name}": value for name, value in same.items()}
    as_weights = "the quantized weights" if scheme else "the weights"
    as_inputs = "the inputs, which are not quantized" if scheme else "the inputs"
    layout.note(
        "See the effect on a layer's output: run it in Linear as ",
        markup.link(as_weights, "linear", own="weights", **weights),
        " or as ",
        markup.link(as_inputs, "linear", own="inputs", **inputs),
        "." if scheme else ". Linear takes it unscaled, and runs only 16-bit and 32-bit formats.",
    )
