"""Picked tensors as the inputs or weights of the Linear page's layer."""

from typing import NamedTuple

from floatviz.exact.errors import InputError
from floatviz.simulate.arrays import Floats
from floatviz.simulate.quantization.schemes import Scheme
from floatviz.sitemap import picker_parameters
from floatviz.ui import address, controls, layout, markup
from floatviz.ui.tensor import picker
from floatviz.ui.tensor.sources import Picked

ROLES = {"none": "Neither", "weights": "Weights", "inputs": "Inputs", "both": "Both"}


class Operands(NamedTuple):
    x: Floats | None
    w: Floats | None


def ask(role: str, batch: int, outputs: int, clears: tuple[str, ...]) -> Operands:
    """Up to `batch` rows of inputs and `outputs` rows of weights."""
    row, x, w = controls.row(), None, None
    if role in ("inputs", "both"):
        picked = picker.pick("x_", "Input tensor", "activations", row, clears)
        x = _first_rows(picked, picked.values.reshape(-1, picked.shape[-1]), batch, "Batch")
    if role in ("weights", "both"):
        picked = picker.pick("w_", "Weight tensor", "weights", row, clears)
        channels = picked.shape[0] if len(picked.shape) > 1 else 1
        w = _first_rows(picked, picked.values.reshape(channels, -1), outputs, "Outputs")
    if x is not None and w is not None and x.shape[1] != w.shape[1]:
        raise InputError(
            f"Rows of the inputs have {x.shape[1]:,} values and rows of the weights have "
            f"{w.shape[1]:,}, but a layer needs the same in both. Choose another"
            f"{', or transpose one' * (x.shape[1] == len(w) or w.shape[1] == len(x))}."
        )
    return Operands(x, w)


def _first_rows(picked: Picked, matrix: Floats, count: int, control: str) -> Floats:
    used = f" Only its first {count:,} of {len(matrix):,} rows are used; “{control}” sets that."
    whole = f" All {len(matrix):,} rows are used; “{control}” is only an upper limit."
    picker.describe(picked, used if count < len(matrix) else whole * (count > len(matrix)))
    return matrix[:count]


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
    layout.note(
        "See the effect on a layer's output: run it in Linear as ",
        markup.link(
            f"the {'quantized ' * bool(scheme)}weights", "linear", own="weights", **weights
        ),
        " or as ",
        markup.link("the inputs", "linear", own="inputs", **inputs),
        ".",
    )
