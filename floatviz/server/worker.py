"""A process in which jobs run, seen from the server and from inside.

Work in the server itself would hold up every click, and could not be stopped. torch's flags, seed
and threads also belong to a whole process, so one visitor's setting would change another's result.
It is a bare process and not a pool, since loky's pool retires a worker that grows by 300 MB, as
one does when it first uses a GPU.
"""

import logging
import os
import pickle
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, Protocol

import psutil
from loky import cpu_count
from loky.backend.process import LokyProcess

from floatviz.device.records import Progress, Slices
from floatviz.exact.errors import InputError
from floatviz.server.jobs import Environment

MAX_SECONDS = 30.0  # for a job, or for one slice of a long one
MAX_RESIDENT_SECONDS = 1_800.0
_STARVED_FACTOR = 10  # how much longer a job may take while it is kept from the processor
_SPARE_IDLE_SECONDS = 60
_LOOK_SECONDS = 0.05
_STOP = b"stop"
# A click leaves a job and may ask for it again at once, so it is not stopped straight away.
_ASK_AFTER_SECONDS, _KILL_AFTER_SECONDS = 0.2, 0.6
_KILL_RESIDENT_AFTER_SECONDS = 300  # which unloads its model, so it is a last resort
_LOW_PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 5)

log = logging.getLogger(__name__)


class DeviceError(InputError):
    """The job did not run to its end. The next one can."""


class Cancelled(DeviceError):
    def __init__(self, message: str = "A newer run took this one's place.") -> None:
        super().__init__(message)


class Audience(Protocol):
    """Those who wait for a call."""

    progress: Progress[Any] | None

    @property
    def seconds_unwanted(self) -> float: ...


class Finished(NamedTuple):
    value: Any


class _Failed(NamedTuple):
    error: InputError
    traceback: str | None = None
    is_fatal: bool = False


class Worker:
    """The server's end. Only one thread may call it, though any may stop it."""

    def __init__(self, environment: Environment, is_spare: bool, is_resident: bool = False) -> None:
        """A spare worker leaves when it has had no job for a while. A resident one gets longer."""
        self._is_resident = is_resident
        # Leave the server a core: a torch thread that has to wait for one stalls all the others.
        spare_cores = max(1, cpu_count(only_physical_cores=True) - 1)
        threads = os.environ.get("OMP_NUM_THREADS", str(spare_cores))
        idle_seconds = _SPARE_IDLE_SECONDS if is_spare else None
        self._line, far_end = Pipe()
        # Unlike multiprocessing's own, this process does not run the server's script again.
        self._process = LokyProcess(
            target=_answer_calls,
            args=(far_end, os.getpid(), idle_seconds),
            env={"OMP_NUM_THREADS": threads, **dict(environment)},
            daemon=True,
        )
        self._process.start()
        far_end.close()

    @property
    def is_alive(self) -> bool:
        return bool(self._process.is_alive())

    def call(self, call: Callable[[], Any], audience: Audience | None = None) -> Any:
        """What `call` returns there. Any failure is an InputError that a page can show."""
        try:
            self._line.send_bytes(pickle.dumps(call))
            reply = self._reply(audience)
        except (EOFError, OSError, psutil.Error):
            message = "The process for this work died, perhaps for lack of memory."
            reply = _Failed(DeviceError(f"{message} The next run starts a new one."), is_fatal=True)
        if isinstance(reply, Finished):
            return reply.value
        if reply.traceback:
            log.error("A job failed.\n%s", reply.traceback)
        if reply.is_fatal:
            level = logging.INFO if isinstance(reply.error, Cancelled) else logging.WARNING
            log.log(level, "A worker is being replaced. %s", reply.error)
            self.stop()
        raise reply.error

    def _reply(self, audience: Audience | None) -> Finished | _Failed:
        started, processor_before, was_asked = time.monotonic(), None, False
        most_seconds = MAX_RESIDENT_SECONDS if self._is_resident else MAX_SECONDS
        kill_after = _KILL_RESIDENT_AFTER_SECONDS if self._is_resident else _KILL_AFTER_SECONDS
        while True:
            if self._line.poll(_LOOK_SECONDS):
                message = self._line.recv()
                if not isinstance(message, Progress):
                    return message
                if audience:
                    audience.progress = message
            unwanted = audience.seconds_unwanted if audience else 0
            if unwanted > kill_after:
                return _Failed(Cancelled(), is_fatal=True)
            if unwanted > _ASK_AFTER_SECONDS and not was_asked:
                self._line.send_bytes(_STOP)
                was_asked = True
            seconds = time.monotonic() - started
            processor = sum(psutil.Process(self._process.pid).cpu_times()[:2])
            if processor_before is None:
                processor_before = processor
            worked = max(min(seconds, processor - processor_before), seconds / _STARVED_FACTOR)
            if worked > most_seconds:
                message = f"The run was stopped after {most_seconds:g} seconds. Try a smaller one."
                return _Failed(DeviceError(message), is_fatal=True)

    def stop(self) -> None:
        with suppress(psutil.NoSuchProcess):
            if self.is_alive:
                psutil.Process(self._process.pid).kill()
        self._process.join()


# All that follows runs inside the worker.

_paused: dict[int, Slices[Any]] = {}
_server: Connection


def with_reports(call: "partial[Any]") -> Any:
    def progress(done: float) -> None:
        if _server.poll():  # during a job, the server sends nothing but _STOP
            raise Cancelled
        _server.send(Progress(done, None))

    return call(progress=progress)


def next_slice(number: int, begin: "partial[Slices[Any]]") -> Progress[Any] | Finished:
    """Run a long job to its next pause. In a new process, it begins again."""
    slices = _paused.pop(number, None) or begin()
    try:
        progress = next(slices)
    except StopIteration as end:
        return Finished(end.value)
    _paused[number] = slices
    return progress


def cancel(number: int) -> None:
    if slices := _paused.pop(number, None):
        slices.close()


def _answer_calls(line: Connection, server_id: int, idle_seconds: float | None) -> None:
    global _server
    _server = line
    psutil.Process().nice(max(_LOW_PRIORITY, psutil.Process().nice()))  # clicks come first
    threading.Thread(target=_exit_with, args=(server_id,), daemon=True).start()
    with suppress(EOFError, KeyboardInterrupt):
        while line.poll(idle_seconds):
            if (request := line.recv_bytes()) != _STOP:
                line.send_bytes(_answer(request))


def _answer(request: bytes) -> bytes:
    try:
        return pickle.dumps(Finished(pickle.loads(request)()))
    except InputError as error:
        failure = _Failed(error)
    except (RuntimeError, MemoryError) as error:  # how torch reports a full or failing device
        first_line = str(error).partition("\n")[0][:200] or "out of memory"
        refusal = DeviceError(f"The device could not run this: {first_line}")
        failure = _Failed(refusal, traceback.format_exc(), is_fatal=not _gpu_is_sound())
    except Exception:
        bug = DeviceError("This run met a bug in floatviz. The server's log has the details.")
        failure = _Failed(bug, traceback.format_exc())
    return pickle.dumps(failure)


def _gpu_is_sound() -> bool:
    hardware = sys.modules.get("floatviz.device.hardware")  # absent if no job has used torch
    return hardware is None or hardware.gpu_is_sound()


def _exit_with(server_id: int) -> None:
    """End in the middle of a job if the server does, even if it was killed outright."""
    with suppress(psutil.Error):
        server = psutil.Process(server_id)
        while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(0)
