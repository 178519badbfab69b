"""The one queue for heavy work of every kind, which is also its budget of time and memory.

Jobs run one after another, in the order asked. When one turns out slow, the next ones may run
beside it in another process, so there are never more than two at a time, and never two large ones.
A job in slices goes back in line at each pause. While others keep asking for work, it rests there,
since every job that arrives during a slice must wait for its end.

Only the owner's model has a line of its own. A run of it can take minutes, and so would hold up
every other page that uses torch.
"""

import bisect
import itertools
import logging
import math
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from floatviz.device.records import Progress
from floatviz.exact.errors import InputError
from floatviz.server import cache, worker
from floatviz.server.jobs import Environment, Job
from floatviz.server.worker import Cancelled, DeviceError, Finished, Worker

T = TypeVar("T")

MAX_WAITING = 2_000
MAX_PER_VISITOR = 2
_AT_ONCE = 2
_SLOW_SECONDS = 0.5
_LOOK_SECONDS = 0.1
_PATIENCE_SECONDS = 1.0  # how long other jobs may keep overtaking a slice
_LULL_SECONDS = 0.5  # after this long without a new job, the next is not expected at once

# A worker's name: the environment of one with torch, or the number of one without.
Home = Environment | int

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Ticket(Generic[T]):
    """A job's place in the queue, and what has come of it."""

    job: Job[T]
    result: "Future[T]" = field(default_factory=Future)
    progress: Progress[T] | None = None
    visitors: list[str] = field(default_factory=list)
    number: int = field(default_factory=itertools.count().__next__)
    due: float = 0.0
    left_at: float = 0.0
    started_at: float | None = None  # of its latest run, once its worker was ready
    home: Home = 0

    @property
    def seconds_unwanted(self) -> float:
        """A slice is short, and is left to reach its pause."""
        return 0 if self.visitors or self.job.is_sliced else time.monotonic() - self.left_at


class _Request(NamedTuple):
    visitor: str
    time: float


class Queue:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[Ticket[Any]] = []
        self._running: list[Ticket[Any]] = []
        self._shared: dict[bytes, Ticket[Any]] = {}  # of both, by key
        self._workers: dict[Home, Worker] = {}
        self._is_serving = False
        self._latest_request = _Request("", -math.inf)
        self.torch_restarts = 0

    def submit(self, job: Job[T], visitor: str) -> Ticket[T]:
        """Queue a job, or join an identical shared one."""
        ticket = Ticket(job, visitors=[visitor])
        with self._changed:
            with cache.lock:
                if finished := cache.results.get(job.key):
                    ticket.result.set_result(finished.value)
                    return ticket
            if job.key and (twin := self._shared.get(job.key)):
                twin.visitors.append(visitor)
                return twin
            own = [other for other in self._waiting if visitor in other.visitors]
            if len(own) >= MAX_PER_VISITOR:  # after quick clicks, the newest is the one wanted
                self.leave(own[0], visitor)
            if len(self._waiting) >= MAX_WAITING:
                raise DeviceError("Too many people are waiting. Try again in a minute.")
            if job.key:
                self._shared[job.key] = ticket
            if not job.is_sliced:
                self._latest_request = _Request(visitor, time.monotonic())
            self._line_up(ticket)
            if not self._is_serving:
                self._is_serving = True
                for _ in range(_AT_ONCE):
                    threading.Thread(target=self._serve, name="jobs", daemon=True).start()
        return ticket

    def place(self, ticket: Ticket[Any]) -> int:
        """How many jobs are ahead; 0 once it runs."""
        with self._changed:
            return (self._running + self._waiting).index(ticket) if ticket in self._waiting else 0

    def leave(self, ticket: Ticket[Any], visitor: str) -> None:
        """Stop waiting. A job that nobody waits for is cancelled within a second."""
        with self._changed:
            ticket.left_at = time.monotonic()
            if visitor in ticket.visitors:
                ticket.visitors.remove(visitor)
            if not ticket.visitors and ticket.started_at is None and ticket in self._waiting:
                self._waiting.remove(ticket)
                self._record(ticket, Cancelled())

    def stop(self) -> None:
        """End the processes. A later job starts them again."""
        for each in list(self._workers.values()):
            each.stop()

    def _line_up(self, ticket: Ticket[Any]) -> None:
        ticket.due = time.monotonic() + (_PATIENCE_SECONDS if ticket.job.is_sliced else 0)
        bisect.insort(self._waiting, ticket, key=lambda other: other.due)
        if not self._running:
            self._changed.notify_all()

    def _serve(self) -> None:
        while True:
            self._take_a_turn()  # a function, so that no upload lingers in a variable here

    def _take_a_turn(self) -> None:
        with self._changed:
            while not (ticket := self._next()):
                self._changed.wait(_LOOK_SECONDS if self._running or self._waiting else None)
            self._waiting.remove(ticket)
            environment, taken = ticket.job.environment, [other.home for other in self._running]
            ticket.home = (1 if 0 in taken else 0) if environment is None else environment
            ticket.started_at = None
            self._running.append(ticket)
            is_wanted = bool(ticket.visitors)
        try:
            outcome = self._run(ticket) if is_wanted else self._cancel(ticket)
        except InputError as error:
            outcome = error
        except Exception as error:
            log.exception("A job could not be handed to a worker.")
            outcome = error
        with self._changed:
            self._running.remove(ticket)
            self._record(ticket, outcome)

    def _next(self) -> Ticket[Any] | None:
        """The first job that may start now."""
        ready = (each for each in self._waiting if not self._is_resting(each))
        if not self._running:
            return next(ready, None)
        (running,) = self._running
        if running.started_at and time.monotonic() - running.started_at < _SLOW_SECONDS:
            return None
        return next((each for each in ready if _may_run_beside(each.job, running)), None)

    def _is_resting(self, ticket: Ticket[Any]) -> bool:
        """Whether this is a slice that holds back for others, while it has the patience."""
        visitor, asked_at = self._latest_request
        is_busy = time.monotonic() < min(ticket.due, asked_at + _LULL_SECONDS)
        return is_busy and bool(ticket.visitors) and visitor not in ticket.visitors

    def _record(self, ticket: Ticket[Any], outcome: Finished | Progress[Any] | Exception) -> None:
        if isinstance(outcome, Progress):
            ticket.progress = outcome
            self._line_up(ticket)
        elif isinstance(outcome, Cancelled) and ticket.visitors:  # someone came just too late
            self._line_up(ticket)
        else:
            self._shared.pop(ticket.job.key or b"", None)
            self._finish(ticket, outcome)

    def _finish(self, ticket: Ticket[Any], outcome: Finished | Exception) -> None:
        if isinstance(outcome, Exception):
            ticket.result.set_exception(outcome)
            return
        if ticket.job.key:
            with cache.lock, suppress(ValueError):  # raised for what exceeds the whole budget
                cache.results[ticket.job.key] = outcome
        ticket.result.set_result(outcome.value)

    def _run(self, ticket: Ticket[Any]) -> Finished | Progress[Any] | Exception:
        job, ready = ticket.job, self._ready_for(ticket)
        ticket.started_at = time.monotonic()
        ticket.left_at = max(ticket.left_at, ticket.started_at)
        try:
            if job.is_sliced:
                return ready.call(partial(worker.next_slice, ticket.number, job.call))
            call = partial(worker.with_reports, job.call) if job.reports_progress else job.call
            return Finished(ready.call(call, ticket))
        finally:
            if not ready.is_alive:
                self._forget(ticket.home)

    def _cancel(self, ticket: Ticket[Any]) -> Exception:
        if holder := self._workers.get(ticket.home):
            holder.call(partial(worker.cancel, ticket.number))
        return Cancelled()

    def _ready_for(self, ticket: Ticket[Any]) -> Worker:
        """A live process that has imported the job's module, outside the job's own time."""
        home, load = ticket.home, partial(callable, ticket.job.call.func)
        if known := self._workers.get(home):
            with suppress(DeviceError):  # it may be ending just now
                if known.is_alive and known.call(load):
                    return known
            self._forget(home)
        job = ticket.job
        new = Worker(
            job.environment or (), is_spare=home not in (0, ()), is_resident=job.is_resident
        )
        self._workers[home] = new
        new.call(load)
        return new

    def _forget(self, home: Home) -> None:
        self._workers.pop(home).stop()
        if home == ():
            self.torch_restarts += 1


def _may_run_beside(job: Job[Any], running: Ticket[Any]) -> bool:
    if job.is_large and running.job.is_large:
        return False
    if job.environment is not None:  # one at a time on the device, or each would time the other
        return running.job.environment is None
    # A worker that is only starting is no reason to start a second of its kind.
    return running.job.environment is not None or running.started_at is not None


queue, resident_queue = Queue(), Queue()


def queue_for(job: Job[Any]) -> Queue:
    return resident_queue if job.is_resident else queue
