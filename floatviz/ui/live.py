"""Running a job from a page, with its place in the queue on show."""

import time
import uuid
from collections.abc import Callable
from concurrent.futures import wait
from typing import Any, TypeVar

import streamlit as st

from floatviz.device import remote
from floatviz.device.records import Device, Progress
from floatviz.server import cache, turns
from floatviz.server.jobs import Job
from floatviz.server.queue import Ticket, queue, queue_for
from floatviz.server.streamlit_internals import let_a_click_interrupt
from floatviz.ui import address, controls, markup

T = TypeVar("T")

_LOOK_SECONDS = 0.15
_QUIET_SECONDS = 0.25  # a shorter wait needs no message
_NEAR_THE_FRONT = 20  # those further back are told less often, since hundreds may be waiting


def run(
    job: Job[T],
    doing: str = "Running on the device",
    on_progress: Callable[[Progress[T]], object] | None = None,
    *,
    in_page: bool = False,
) -> T:
    """The job's result. A visitor's next click interrupts the wait, and cancels the job.

    A long job gets a progress bar, unless `on_progress` is there to draw each slice's report.
    A job that takes a few milliseconds is better done `in_page` than sent to wait in line.
    """
    if in_page:
        st.empty()  # where the status would be, so that what follows keeps its place
        return cache.remembered(job.key, job.call) if job.key else job.call()
    visitor = st.session_state.setdefault("visitor", uuid.uuid4().hex)
    ticket = queue_for(job).submit(job, visitor)
    try:
        status = st.empty()
        if not ticket.result.done():
            with turns.aside():
                _wait_for(ticket, status, doing, on_progress)
    finally:
        queue_for(job).leave(ticket, visitor)
    return ticket.result.result()


def _wait_for(
    ticket: Ticket[T], status: Any, doing: str, on_progress: Callable[[Progress[T]], object] | None
) -> None:
    drawn, said, quiet_until = None, None, time.monotonic() + _QUIET_SECONDS
    while not wait([ticket.result], _LOOK_SECONDS).done:
        let_a_click_interrupt()
        progress, now = ticket.progress, time.monotonic()
        if on_progress and progress and progress is not drawn:
            status.empty()
            on_progress(progress)
            drawn, said, quiet_until = progress, None, now + _QUIET_SECONDS
        elif now > quiet_until:
            ahead = queue_for(ticket.job).place(ticket)
            saying = _activity(ticket, ahead, doing), progress.done if progress else None
            if saying != said:
                markup.show(markup.progress(*saying), into=status)
            said, quiet_until = saying, now + min(ahead / _NEAR_THE_FRONT, 3)
    if said:
        status.empty()


def _activity(ticket: Ticket[T], ahead: int, doing: str) -> str:
    if ahead:
        return f"Waiting for your turn, with {ahead:,} ahead in the queue…"
    return f"{doing}…" if ticket.started_at else "Getting ready…"


def devices() -> list[Device]:
    # After a fatal error, the new worker may find other devices than the last one did.
    return run(Job.of(remote.hardware.devices).shared(queue.torch_restarts))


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
