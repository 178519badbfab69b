"""Running a job on the device from a page, with its place in the queue on show."""

import time
import uuid
from collections.abc import Callable
from concurrent.futures import wait
from typing import TypeVar

import streamlit as st

from floatviz.device import remote
from floatviz.device.records import Device, Progress
from floatviz.server.jobs import Job
from floatviz.server.queue import Ticket, queue
from floatviz.ui import address, controls, markup

T = TypeVar("T")

_LOOK_SECONDS = 0.1
_QUIET_SECONDS = 0.3  # a shorter wait needs no message


def run(
    job: Job[T],
    doing: str = "Running on the device",
    on_progress: Callable[[Progress[T]], object] | None = None,
) -> T:
    """The job's result. A visitor's next click interrupts the wait, and cancels the job.

    A long job gets a progress bar, unless `on_progress` is there to draw each slice's report.
    """
    visitor = st.session_state.setdefault("visitor", uuid.uuid4().hex)
    ticket = queue.submit(job, visitor)
    try:
        status, drawn, quiet_since = st.empty(), None, time.monotonic()
        while not wait([ticket.result], _LOOK_SECONDS).done:
            progress = ticket.progress
            if on_progress and progress and progress is not drawn:
                status.empty()
                on_progress(progress)
                drawn, quiet_since = progress, time.monotonic()
            elif (waited := time.monotonic() - quiet_since) > _QUIET_SECONDS:
                message = f"{_activity(ticket, doing)}… {waited:.0f} s"
                status.html(markup.progress(message, progress.done if progress else None))
        status.empty()
    finally:
        queue.leave(ticket, visitor)
    return ticket.result.result()


def _activity(ticket: Ticket[T], doing: str) -> str:
    if ahead := queue.place(ticket):
        return f"Waiting for the device, with {ahead} ahead in the queue"
    return doing if queue.is_warm else "Starting torch, which happens only once"


def devices() -> list[Device]:
    # After a fatal error, the new worker may find other devices than the last one did.
    return run(Job.of(remote.hardware.devices).shared(queue.workers_lost))


def device() -> Device:
    """The visitor's choice of device, or the best one. The menu appears only if there are two."""
    state, present = address.current(), {device.kind: device for device in devices()}
    best = next(iter(present))
    if len(present) > 1:
        names = {kind: device.name for kind, device in present.items()}
        return present[controls.choice("device", "Device", best, names)]
    if reason := present[best].stands_in_for:
        state.notes["device"] = f"This runs on the CPU. {reason}"
    return present[state.read("device", controls.one_of([best]), best)]


def measured_on(device: Device) -> str:
    return f"measured on {device.name}"
