"""The process in which jobs run, seen from the server and from inside.

torch's flags, seed and threads belong to a process, so in the server one visitor's setting would
change another's result. A process can also be killed. It is a bare process and not a pool, since
loky's pool retires a worker that grows by 300 MB, as one does when it first uses a GPU.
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
from typing import Any, NamedTuple

import psutil
from loky import cpu_count
from loky.backend.process import LokyProcess

from floatviz.device.records import Progress, Slices
from floatviz.exact.errors import InputError
from floatviz.server.jobs import Environment

_SPARE_IDLE_SECONDS = 60  # a worker with a special environment leaves when unused

log = logging.getLogger(__name__)


class DeviceError(InputError):
    """The job did not run to its end. The next one can."""


class Finished(NamedTuple):
    value: Any


class _Failed(NamedTuple):
    error: InputError
    traceback: str | None = None
    is_fatal: bool = False


class Worker:
    """The server's end. Only one thread may call it, though any may stop it."""

    def __init__(self, environment: Environment) -> None:
        # Leave the server a core: a torch thread that has to wait for one stalls all the others.
        spare_cores = max(1, cpu_count(only_physical_cores=True) - 1)
        threads = os.environ.get("OMP_NUM_THREADS", str(spare_cores))
        idle_seconds = _SPARE_IDLE_SECONDS if environment else None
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

    def call(self, call: Callable[[], Any], seconds: float) -> Any:
        """What `call` returns there. Any failure is an InputError that a page can show."""
        try:
            self._line.send_bytes(pickle.dumps(call))
            reply = self._line.recv() if self._line.poll(seconds) else _too_slow(seconds)
        except (EOFError, OSError):
            message = "The process that runs torch died, perhaps for lack of memory."
            reply = _Failed(DeviceError(f"{message} The next run starts a new one."), is_fatal=True)
        if isinstance(reply, Finished):
            return reply.value
        if reply.traceback:
            log.error("A job failed.\n%s", reply.traceback)
        if reply.is_fatal:
            log.warning("The worker is being replaced. %s", reply.error)
            self.stop()
        raise reply.error

    def stop(self) -> None:
        with suppress(psutil.NoSuchProcess):
            if self.is_alive:
                psutil.Process(self._process.pid).kill()
        self._process.join()


def _too_slow(seconds: float) -> _Failed:
    message = f"The run was stopped after {seconds:g} seconds. Try a smaller one."
    return _Failed(DeviceError(message), is_fatal=True)


# All that follows runs inside the worker.

_paused: dict[int, Slices[Any]] = {}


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
    threading.Thread(target=_exit_with, args=(psutil.Process(server_id),), daemon=True).start()
    with suppress(EOFError, KeyboardInterrupt):
        while line.poll(idle_seconds):
            line.send_bytes(_answer(line.recv_bytes()))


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


def _exit_with(server: psutil.Process) -> None:
    """End in the middle of a job if the server does, even if it was killed outright."""
    with suppress(psutil.Error):
        while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(0)
