"""A whole file or checkpoint against one format or scheme, a tensor at a time."""

import streamlit as st

from floatviz.exact.formats import Format
from floatviz.exact.words import counted
from floatviz.server.tensor_jobs import Request
from floatviz.simulate.quantization.schemes import Scheme
from floatviz.studies.tensor import words
from floatviz.studies.tensor.one_tensor import audit_tensor
from floatviz.studies.tensor.whole_file import FileAudit, float_tensors
from floatviz.ui import address, layout
from floatviz.ui.markup import tag
from floatviz.ui.tensor import findings
from floatviz.ui.tensor.sources import Picked

_TABLE_KEY = "every-tensor"
_STALE = {"scale": None, "index": None}  # parameters that were about some other tensor


def table(picked: Picked, target: Format | Scheme) -> None:
    audit, state = _audit(picked, target), address.current()
    names = list(audit.tensors)
    links = {
        words.name(name): tag(
            "a", name[:200], href=state.changed(tensor=name, **_STALE), data_link=""
        )
        for name in audit.named
    }
    findings.show(audit, target, links=links)
    if not names:
        return

    def open_clicked_row() -> None:
        for row, _ in st.session_state[_TABLE_KEY].selection.cells:
            state.write(tensor=names[row], **_STALE)

    st.dataframe(
        [
            {
                "Tensor": _as_text(name),
                **each.figures(),
                "Stored as": picked.source.tensors[name].stored_as,
            }
            for name, each in audit.tensors.items()
        ],
        column_config={
            "Tensor": st.column_config.TextColumn(pinned=True),
            "Largest": st.column_config.NumberColumn(format="%.4g"),
            "Error (%)": st.column_config.NumberColumn(format="%.3g"),
        },
        alt=f"Each tensor in {target}",
        key=_TABLE_KEY,
        on_select=open_clicked_row,
        selection_mode="single-cell",
    )
    left_out = counted(len(audit.left_out), "tensor")
    layout.note(
        "The riskiest come first. Click a row to open its tensor, or a heading to sort. ",
        f"Left out, as integer, packed or empty: {left_out}. " if audit.left_out else None,
        words.ERROR_MEANS,
    )


def _audit(picked: Picked, target: Format | Scheme) -> FileAudit:
    tensors = float_tensors(picked.source.tensors)
    transposes = picked.transposed and isinstance(target, Scheme)  # a cast takes no notice
    requests = [
        Request(name, transposes and len(tensor.shape) > 1, audit_tensor, (target,))
        for name, tensor in tensors.items()
    ]
    audits = picked.answers(requests, f"Reading {counted(len(tensors), 'tensor')}")
    return FileAudit.of(target, dict(zip(tensors, audits, strict=True)), picked.source.tensors)


def _as_text(name: str) -> str:
    """The table can be saved as CSV, and a spreadsheet runs a cell that starts like a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
