"""The controls that choose a tensor: an example, pasted numbers, an upload or the checkpoint's."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import streamlit as st

from floatviz.inputs.examples import EXAMPLES
from floatviz.inputs.pasted import pasted_tensor
from floatviz.server.jobs import Job
from floatviz.ui import controls, layout, live, markup, terms
from floatviz.ui.tensor import sources, uploads
from floatviz.ui.tensor.sources import Picked, Source

PASTED = "tensor([[0.12, -0.07, 3.1e-8, 0.45],\n        [70000, 0.91, -0.33, 2e-5]])"
WHOLE_FILE = "*"  # the name that is picked when no one tensor is
_SHORT_PASTE = 3_000  # characters, which take a few milliseconds to read


def has_model() -> bool:
    return bool(os.environ.get("FLOATVIZ_MODEL"))


def pick(
    prefix: str = "",
    label: str = "Tensor",
    default: str = "weights",
    row: AbstractContextManager[Any] | None = None,
    clears: Sequence[str] = (),
    offers_whole_file: bool = False,
) -> Picked:
    """The menu goes in `row`, a `controls.row()`, and any text box or uploader goes here.

    A change of tensor removes the parameters in `clears`. Until there is a tensor to return,
    this raises InputError, once its controls are drawn.
    """
    stale = [*uploads.choices_about_a_file(prefix), *clears]
    kinds = EXAMPLES | {"paste": "Paste numbers…", "upload": "Upload a file…"}
    if has_model():
        kinds["model"] = "The checkpoint"
    with row or nullcontext():
        kind = controls.choice(prefix + "data", label, default, kinds, clears=stale, width=220)
    if kind in EXAMPLES:
        return Picked(sources.of_example(kind), kind)
    if kind == "model":
        with st.empty():
            source = sources.of_checkpoint(os.environ["FLOATVIZ_MODEL"])
    elif kind == "paste":
        source = _pasted(prefix, clears)
    else:
        source = uploads.uploaded(prefix, clears)
    return _chosen_from(source, prefix, clears, offers_whole_file)


def describe(picked: Picked, more: str = "") -> None:
    """Say what was taken as data."""
    tensor, shape = picked.tensor, " × ".join(f"{length:,}" for length in picked.shape)
    name = markup.tag("b", EXAMPLES.get(picked.source.kind, picked.name[:200]))
    note = None if tensor.excerpt else tensor.note  # a table's stands beside its first rows
    stored = f"already quantized as {tensor.dtype}" if tensor.is_quantized else tensor.stored_as
    layout.note(name, f": {shape}, {stored}. ", note, more)


def _pasted(prefix: str, clears: Sequence[str]) -> Source:
    text = controls.text(
        prefix + "values",
        "Numbers, or a printed list, array or tensor",
        PASTED,
        lines=2,
        clears=clears,
    )
    last_text, last_source = st.session_state.get(f"pasted-{prefix}", (None, None))
    status = st.empty()
    if text == last_text:
        return last_source
    with status:
        job = Job.of(pasted_tensor, text)
        tensor = live.run(job, "Reading the numbers", in_page=len(text) <= _SHORT_PASTE)
    source = Source("paste", {"Pasted numbers": tensor})
    st.session_state[f"pasted-{prefix}"] = text, source
    return source


def _chosen_from(
    source: Source, prefix: str, clears: Sequence[str], offers_whole_file: bool
) -> Picked:
    tensors = source.tensors
    floats = [name for name in tensors if tensors[name].holds_floats] or list(tensors)
    name = next((name for name in floats if len(tensors[name].shape) == 2), floats[0])
    names = {name: name for name in tensors}
    if offers_whole_file and len(tensors) > 1:
        name, names = WHOLE_FILE, {WHOLE_FILE: f"All {len(tensors):,} tensors"} | names
    with controls.row():
        if len(tensors) > 1:
            name = controls.choice(prefix + "tensor", "Name", name, names, clears=clears, width=420)
        has_rows = name == WHOLE_FILE or len(tensors[name].shape) > 1
        transposed = has_rows and controls.toggle(
            prefix + "transpose",
            "Transpose",
            help="Channels and blocks lie along rows. GPT-2 stores its weights the other way.",
        )
    terms.leave_alone(name)
    return Picked(source, name, transposed, st.empty())
