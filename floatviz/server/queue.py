"""The one queue of jobs. They run one at a time, and a long one goes back in line at each slice."""

import itertools
import logging
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from floatviz.device.records import Progress
from floatviz.exact.errors import InputError
from floatviz.server import cache, worker
from floatviz.server.jobs import Environment, Job
from floatviz.server.worker import DeviceError, Finished, Worker

T = TypeVar("T")

MAX_WAITING = 64
MAX_PER_VISITOR = 2
MAX_SECONDS = 30.0  # for a job, or for one slice of a long one
_START_SECONDS = 120.0  # loading torch from a cold disk
_PATIENCE_SECONDS = 2.0  # how long short jobs may keep overtaking a slice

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


class Queue:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[Ticket[Any]] = []
        self._running: list[Ticket[Any]] = []
        self._workers: dict[Environment, Worker] = {}
        self._thread = threading.Thread(target=self._serve, name="device", daemon=True)
        self.workers_lost = 0

    @property
    def is_warm(self) -> bool:
        """Whether a job would start without waiting for torch to load."""
        return () in self._workers

    def submit(self, job: Job[T], visitor: str) -> Ticket[T]:
        """Queue a job, or join an identical shared one."""
        ticket = Ticket(job, visitors=[visitor])
        with self._changed:
            with cache.lock:
                if finished := cache.results.get(job.key):
                    ticket.result.set_result(finished.value)
                    return ticket
            for other in self._running + self._waiting:
                if job.key and other.job.key == job.key:
                    other.visitors.append(visitor)
                    return other
            own = [other for other in self._waiting if visitor in other.visitors]
            if len(own) >= MAX_PER_VISITOR:  # after quick clicks, the newest is the one wanted
                self.leave(own[0], visitor)
            if len(self._waiting) >= MAX_WAITING:
                raise DeviceError("The device's queue is full. Try again in a few seconds.")
            self._line_up(ticket)
            if self._thread.ident is None:
                self._thread.start()
        return ticket

    def place(self, ticket: Ticket[Any]) -> int:
        """How many jobs are ahead; 0 once it runs."""
        with self._changed:
            return (self._running + self._waiting).index(ticket) if ticket in self._waiting else 0

    def leave(self, ticket: Ticket[Any], visitor: str) -> None:
        """Stop waiting. A job that nobody waits for is cancelled, a long one at its next pause."""
        with self._changed:
            if visitor in ticket.visitors:
                ticket.visitors.remove(visitor)
            if not ticket.visitors and ticket in self._waiting and ticket.progress is None:
                self._waiting.remove(ticket)
                ticket.result.set_exception(_cancellation())

    def stop(self) -> None:
        """End the processes. A later job starts them again."""
        for each in list(self._workers.values()):
            each.stop()

    def _line_up(self, ticket: Ticket[Any]) -> None:
        ticket.due = time.monotonic() + (_PATIENCE_SECONDS if ticket.job.is_sliced else 0)
        self._waiting = sorted([*self._waiting, ticket], key=lambda other: other.due)
        self._changed.notify()

    def _serve(self) -> None:
        while True:
            self._take_a_turn()  # a function, so that no upload lingers in a variable here

    def _take_a_turn(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting)
            ticket = self._waiting.pop(0)
            is_wanted = bool(ticket.visitors)
            self._running = [ticket] if is_wanted else []
        try:
            outcome = self._run(ticket) if is_wanted else self._cancel(ticket)
        except InputError as error:
            outcome = error
        except Exception as error:
            log.exception("A job could not be handed to the worker.")
            outcome = error
        with self._changed:
            self._running = []
            self._record(ticket, outcome)

    def _record(self, ticket: Ticket[Any], outcome: Finished | Progress[Any] | Exception) -> None:
        if isinstance(outcome, Exception):
            ticket.result.set_exception(outcome)
        elif isinstance(outcome, Finished):
            if ticket.job.key:
                with cache.lock, suppress(ValueError):  # raised for what exceeds the whole budget
                    cache.results[ticket.job.key] = outcome
            ticket.result.set_result(outcome.value)
        else:
            ticket.progress = outcome
            self._line_up(ticket)

    def _run(self, ticket: Ticket[Any]) -> Finished | Progress[Any] | Exception:
        job = ticket.job
        ready = self._ready_for(job)
        try:
            if job.is_sliced:
                return ready.call(partial(worker.next_slice, ticket.number, job.call), MAX_SECONDS)
            return Finished(ready.call(job.call, MAX_SECONDS))
        finally:
            if not ready.is_alive:
                self._forget(job.environment)

    def _cancel(self, ticket: Ticket[Any]) -> Exception:
        if holder := self._workers.get(ticket.job.environment):
            holder.call(partial(worker.cancel, ticket.number), MAX_SECONDS)
        return _cancellation()

    def _ready_for(self, job: Job[Any]) -> Worker:
        """A live process that has imported the job's module, outside the job's own time."""
        load = partial(callable, job.call.func)
        if known := self._workers.get(job.environment):
            with suppress(DeviceError):  # it may be ending just now
                if known.is_alive and known.call(load, _START_SECONDS):
                    return known
            self._forget(job.environment)
        new = Worker(job.environment)
        try:
            new.call(load, _START_SECONDS)
        except DeviceError:
            new.stop()
            raise
        self._workers[job.environment] = new
        return new

    def _forget(self, environment: Environment) -> None:
        self._workers.pop(environment).stop()
        if not environment:
            self.workers_lost += 1


def _cancellation() -> DeviceError:
    return DeviceError("A newer run took this one's place.")


queue = Queue()
