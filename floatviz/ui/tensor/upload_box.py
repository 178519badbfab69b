"""The box that sends a file to the server, and that holds this tab's secret through a reload."""

import re

import streamlit as st

from floatviz.server import disk, uploads
from floatviz.server.uploads import Locker
from floatviz.ui import assets

KINDS = "CSV, TSV, text, .npy, .npz, .safetensors or .gguf"
TERMS = (
    f"{KINDS}, up to {uploads.MAX_BYTES >> 20} MB. Only this tab can see it. "
    f"It is deleted after {disk.MAX_IDLE_SECONDS // 60} minutes without use."
)
_NOUNS = {"": "file", "x_": "file of inputs", "w_": "file of weights"}


def locker() -> Locker:
    if "locker" not in st.session_state:
        st.session_state["locker"] = uploads.open_locker()
    return st.session_state["locker"]


def show(slot: str, file_name: str | None) -> None:
    """The box reports after each upload, and whenever the page lacks the tab's secret."""
    key = f"upload-box-{slot}"

    def reported() -> None:
        report = st.session_state[key].get("report")
        if isinstance(report, dict) and re.fullmatch("[0-9a-f]{64}", str(report.get("secret"))):
            st.session_state["locker"] = uploads.open_locker(str(report["secret"]))
            st.session_state[f"{key}-heard"] = report.get("number")

    data = {
        "secret": locker().secret,
        "heard": st.session_state.get(f"{key}-heard"),
        "slot": slot,
        "label": f"{'Replace the' if file_name else 'Choose a'} {_NOUNS[slot]}",
        "note": file_name or f"Or drop it here: {TERMS}",
        "terms": TERMS,
        "isEmpty": not file_name,
        "maxBytes": uploads.MAX_BYTES,
        "tooLarge": uploads.TOO_LARGE,
    }
    assets.component("upload.js")(key=key, data=data, on_report_change=reported)
