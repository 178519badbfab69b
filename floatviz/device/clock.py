"""Timing work on a machine that is also serving a class.

On the wall clock, every pause that the system makes for another process counts as the work's own
time. So work on one CPU thread is timed by that thread's processor time, which leaves pauses out.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import psutil
import torch
from loky import cpu_count

_FINE_TICK_SECONDS = 1e-4
_SPARE_CORES = 0.25  # other work may take this much of a core that the timing needs
_QUICKEST_SECONDS, _QUICKEST_CALLS = 0.01, 25

Work = Callable[[], object]


@contextmanager
def cpu_threads(all_cores: bool) -> Iterator[int]:
    """One thread, or one for each core that a container's quota allows."""
    before = torch.get_num_threads()
    torch.set_num_threads(cpu_count(only_physical_cores=True) if all_cores else 1)
    try:
        yield torch.get_num_threads()
    finally:
        torch.set_num_threads(before)


def seconds_for(work: Work, kind: str, repeats: int = 1) -> float:
    """The mean time of a call. A GPU only queues work, so wait for it before and after."""
    clock = time.thread_time if _uses_processor_time(kind) else time.perf_counter
    synchronize = torch.get_device_module(kind).synchronize
    synchronize()
    started = clock()
    for _ in range(repeats):
        work()
    synchronize()
    return (clock() - started) / repeats


def quickest(work: Work, kind: str) -> float | None:
    """The least time of several calls on one thread, or None if other work may have added to it."""
    with cpu_threads(all_cores=False):
        watch, times = LoadWatch(kind), [seconds_for(work, kind)]
        while sum(times) < _QUICKEST_SECONDS and len(times) < _QUICKEST_CALLS:
            times.append(seconds_for(work, kind))
        return None if watch.is_disturbed() else min(times)


class LoadWatch:
    """Notices other work that competes with CPU work which only the wall clock can time."""

    def __init__(self, kind: str) -> None:
        self._matters = kind == "cpu" and not _uses_processor_time(kind)
        self._started, self._others = time.monotonic(), _others_processor_time()

    def is_disturbed(self) -> bool:
        if not self._matters:
            return False
        free_cores = max(cpu_count() - torch.get_num_threads(), 0) + _SPARE_CORES
        # The system counts in ticks of 10 ms, so a short timing gets that much slack.
        allowed = (time.monotonic() - self._started) * free_cores + 0.01 * cpu_count()
        return bool(_others_processor_time() - self._others > allowed)


def _others_processor_time() -> float:
    machine = psutil.cpu_times()
    return float(machine.user + machine.system - time.process_time())


def _uses_processor_time(kind: str) -> bool:
    return kind == "cpu" and torch.get_num_threads() == 1 and _processor_time_is_usable()


@cache
def _processor_time_is_usable() -> bool:
    """Windows and some sandboxes count it in ticks of 10 ms or more. On a Mac, Apple's matrix
    library may hand the work to threads of its own."""
    started = time.thread_time()
    while (tick := time.thread_time() - started) == 0:
        pass
    return tick < _FINE_TICK_SECONDS and sys.platform != "darwin"
