"""A visitor's file, held from its upload until their tab closes and no longer.

Left alone, Streamlit keeps a closed session and its files until some later visitor displaces
them. So the file is taken out of its store at once, and emptied when the connection ends.
"""

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from weakref import WeakKeyDictionary

import streamlit as st

from floatviz.exact.errors import InputError, quoted
from floatviz.inputs.files import read_file
from floatviz.inputs.reading import AUTOMATIC, Question, Reading
from floatviz.server.streamlit_internals import drop_visitors_uploads
from floatviz.ui import address, controls, layout
from floatviz.ui.tensor import table_choice
from floatviz.ui.tensor.sources import Source

LABEL = (
    "CSV, TSV, text, .npy, .npz or .safetensors. Only you see it, and only while this tab is open."
)
MAX_HELD_BYTES = 400 * 2**20
_READINGS_KEPT = 2  # Linear can take its inputs and its weights from one table

_held: WeakKeyDictionary["Upload", int] = WeakKeyDictionary()
_counting = threading.Lock()


class Upload:
    """A file's bytes, and what came of the latest ways of reading them."""

    def __init__(self, name: str, data: bytes, replacing: "Upload | None") -> None:
        self.name, self.data = name, data
        self._outcomes: dict[Reading, Source | Question] = {}
        first = self.read(AUTOMATIC, replacing)
        self.is_table = isinstance(first, Question) or any(
            tensor.excerpt for tensor in first.tensors.values()
        )

    def read(self, reading: Reading, replacing: "Upload | None" = None) -> Source | Question:
        outcome = self._outcomes.pop(reading, None)
        if outcome is None:
            self._keep_latest(_READINGS_KEPT - 1)
            try:
                outcome = Source("upload", read_file(self.name, self.data, reading=reading))
            except Question as question:  # copied, since its traceback holds every cell
                outcome = Question(str(question), question.answers, question.excerpt)
            self._reserve([*self._outcomes.values(), outcome], replacing)
        self._outcomes[reading] = outcome
        return outcome

    def _reserve(self, outcomes: list[Source | Question], replacing: "Upload | None") -> None:
        """Count what the file may unpack to, before it does, against all visitors' budget."""
        size = len(self.data) + sum(
            max(tensor.read_bytes for tensor in outcome.tensors.values())
            for outcome in outcomes
            if isinstance(outcome, Source)
        )
        with _counting:
            others = sum(held for other, held in _held.items() if other not in (self, replacing))
            if others + size > MAX_HELD_BYTES:
                raise InputError(
                    "This server has no room for it beside other open uploads. Try a smaller "
                    "file, try later, or run floatviz on your own computer."
                )
            _held[self] = size

    def _keep_latest(self, count: int) -> None:
        while len(self._outcomes) > count:
            oldest = self._outcomes.pop(next(iter(self._outcomes)))
            if isinstance(oldest, Source):
                oldest.forget()

    def forget(self) -> None:
        """Free the data now, whatever still refers to this."""
        self.data = b""
        self._keep_latest(0)
        with _counting:
            _held.pop(self, None)


@st.cache_resource(scope="session", on_release=Upload.forget, show_spinner=False)
def _until_disconnected(file_id: str, _upload: Upload) -> Upload:
    return _upload


def uploaded(prefix: str, clears: Sequence[str]) -> Source:
    """The tensors of this picker's file, under the controls that replace it and read it."""
    state, session = address.current(), st.session_state
    upload = _file_in_use(prefix)
    with controls.row():
        if not state.embedded:
            # Each upload changes the key, which empties the uploader and closes its menu.
            key = f"uploader-{prefix}{session.get('uploads', 0)}"
            with st.popover("Replace the file", key=f"{key}-menu") if upload else nullcontext():
                st.file_uploader(LABEL, key=key, on_change=_take, args=(key, prefix, clears))
        reading = AUTOMATIC
        if upload and upload.is_table:
            reading = table_choice.ask(prefix, clears)
        if upload:
            layout.note(upload.name[:80])
    refusal = session.pop(f"refusal-{prefix}", None)
    if not upload:
        raise InputError(refusal or "Choose a file. A link cannot carry one.")
    if refusal:
        state.problems[f"refusal-{prefix}"] = refusal
    outcome = upload.read(reading)
    if isinstance(outcome, Question):
        table_choice.show_question(outcome, prefix)
        raise InputError("There is no result until it is settled how to read this table.")
    if upload.is_table:
        table_choice.show_taken(outcome.tensors[upload.name])
    return outcome


def _file_in_use(prefix: str) -> Upload | None:
    """Tensor's file, unless the address asks for the one uploaded here, as no link from it does."""
    owners = ["", prefix]
    if prefix and address.current().read(prefix + "file", controls.one_of(["own"]), None):
        owners.reverse()
    uploads = [st.session_state.get(f"upload-{owner}") for owner in owners]
    return next((upload for upload in uploads if upload and upload.data), None)


def _take(key: str, prefix: str, clears: Sequence[str]) -> None:
    session = st.session_state
    if (file := session[key]) is None:
        return
    data = file.getvalue()
    file.truncate(0)
    drop_visitors_uploads()
    session["uploads"] = session.get("uploads", 0) + 1
    previous = session.get(f"upload-{prefix}")
    try:
        if not data:
            raise InputError("It is empty.")
        upload = Upload(file.name, data, replacing=previous)
    except InputError as error:
        session[f"refusal-{prefix}"] = f"{quoted(file.name)} was not read. {error}"
        return
    if previous:
        previous.forget()
    session[f"upload-{prefix}"] = _until_disconnected(file.file_id, upload)
    changes: dict[str, str | None] = dict.fromkeys([*choices_about_a_file(prefix), *clears])
    if prefix:
        changes[prefix + "file"] = "own"
    address.current().write(**changes)


def choices_about_a_file(prefix: str) -> list[str]:
    """The parameters that mean nothing for another file."""
    return [prefix + name for name in ("tensor", "transpose", *vars(AUTOMATIC))]
