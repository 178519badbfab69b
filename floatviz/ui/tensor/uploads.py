"""The file that a picker uses, and the ways in which it has been read."""

import secrets
import weakref
from collections.abc import Sequence

import streamlit as st

from floatviz.exact.errors import InputError, quoted
from floatviz.inputs.reading import AUTOMATIC, Question, Reading
from floatviz.server import tensor_jobs
from floatviz.server.jobs import Job
from floatviz.server.queue import queue
from floatviz.server.uploads import Upload
from floatviz.server.worker import Cancelled
from floatviz.ui import address, controls, live
from floatviz.ui.tensor import table_choice, upload_box
from floatviz.ui.tensor.sources import Source

_CHOSEN_READINGS_KEPT = 2  # Linear can take its inputs and its weights from one table
_LARGE_BYTES = 10 * 2**20


def uploaded(prefix: str, clears: Sequence[str]) -> Source:
    """The tensors of this picker's file, under the controls that replace it and read it."""
    state, locker, upload = address.current(), upload_box.locker(), _file_in_use(prefix)
    is_kept = upload is not None and not upload.space.is_released
    with (row := controls.row()):
        if not state.embedded:
            upload_box.show(prefix, upload.name[:80] if upload and is_kept else None)
    status, refusal = st.empty(), None
    if arrived := locker.arrived.get(prefix):
        st.empty()  # which wipes “Choose a file” from the page while this one is read
        with status:
            refusal = _try_out(arrived, prefix, clears)
        if not refusal:
            st.rerun()  # what is drawn so far was about the last file
    if upload is None:
        # By the time that a file has been chosen, a worker is ready to read it.
        queue.submit(Job.of(tensor_jobs.warm_up).shared(), "warm-up")
        raise InputError(refusal or "Choose a file. A link cannot carry one.")
    if not is_kept:
        gone = f"{quoted(upload.name)} was deleted after a time without use. Choose it again."
        raise InputError(refusal or gone)
    if refusal:
        state.problems[f"refusal-{prefix}"] = refusal
    upload.space.touch()
    with status:
        outcome = _read(upload, AUTOMATIC)
    if isinstance(outcome, Question) or any(each.excerpt for each in outcome.tensors.values()):
        with row:
            reading = table_choice.ask(prefix, clears)
        with status:
            outcome = _read(upload, reading)
        if isinstance(outcome, Question):
            table_choice.show_question(outcome, prefix)
            raise InputError("There is no result until it is settled how to read this table.")
        table_choice.show_taken(outcome.tensors[upload.name])
    return outcome


def _file_in_use(prefix: str) -> Upload | None:
    """Tensor's file, unless the address asks for the one uploaded here, as no link from it does."""
    slots, files = ["", prefix], upload_box.locker().files
    if prefix and address.current().read(prefix + "file", controls.one_of(["own"]), None):
        slots.reverse()
    return next((files[slot] for slot in slots if slot in files), None)


def _try_out(arrived: Upload, prefix: str, clears: Sequence[str]) -> str | None:
    """Put a file that has just arrived in use, or else say why it was refused."""
    locker = upload_box.locker()
    try:
        _read(arrived, AUTOMATIC)
    except Cancelled:
        raise
    except InputError as error:
        locker.settle(prefix, arrived, is_readable=False)
        return f"{quoted(arrived.name)} was not read. {error}"
    changes: dict[str, str | None] = dict.fromkeys([*choices_about_a_file(prefix), *clears])
    if prefix:
        changes[prefix + "file"] = "own"
    address.current().write(**changes)
    locker.settle(prefix, arrived, is_readable=True)
    return None


def _read(upload: Upload, reading: Reading) -> Source | Question:
    readings = upload.readings
    outcome = readings.pop(reading, None) or _read_in_worker(upload, reading)
    readings[reading] = outcome  # at the end, as the one last used
    chosen = [each for each in list(readings) if each != AUTOMATIC]
    for old in chosen[:-_CHOSEN_READINGS_KEPT]:
        readings.pop(old, None)
    return outcome


def _read_in_worker(upload: Upload, reading: Reading) -> Source | Question:
    parsed = upload.space.path / f"{secrets.token_hex(8)}.npy"
    job = Job.reporting(tensor_jobs.describe_upload, upload.path, upload.name, reading, parsed)
    found = live.run(job.large(upload.space.size > _LARGE_BYTES), "Reading the file")
    if isinstance(found, Question):
        return found
    source = Source("upload", found)
    weakref.finalize(source, parsed.unlink, missing_ok=True)
    upload.space.recount()
    return source


def choices_about_a_file(prefix: str) -> list[str]:
    """The parameters that mean nothing for another file."""
    return [prefix + name for name in ("tensor", "transpose", *vars(AUTOMATIC))]
