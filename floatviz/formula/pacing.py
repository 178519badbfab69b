"""Long loops that are bounded, and report their progress."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from floatviz.exact.errors import InputError, as_whole_number, quoted

T = TypeVar("T")
Progress = Callable[[float], object]  # is told the share that is done

MAX_TURNS = 100_000
MAX_WORK = 1_000_000  # turns × steps
MAX_SECONDS = 20  # of processor time: some steps, such as sin(1e300), cost a hundred others

_REPORT_SECONDS = 0.25


def checked_turns(turns: object, noun: str, least: int, steps: int) -> int:
    most = min(MAX_TURNS, MAX_WORK // max(steps, 1))
    whole = as_whole_number(turns)
    if whole is None or not least <= whole <= most:
        raise InputError(f"This formula can take {least} to {most:,} {noun}, not {quoted(turns)}.")
    return whole


def paced(items: Sequence[T], noun: str = "steps", progress: Progress | None = None) -> Iterator[T]:
    """The items one by one, for as long as the loop stays within its time."""
    if not (progress is None or callable(progress)):
        raise InputError(f"progress must be a function, such as print, not {quoted(progress)}.")
    turns, deadline = len(items), time.thread_time() + MAX_SECONDS
    looked = time.perf_counter()
    for turn, item in enumerate(items):
        yield item
        if time.perf_counter() - looked < _REPORT_SECONDS:
            continue
        looked = time.perf_counter()
        if time.thread_time() > deadline:
            raise InputError(
                f"Only {turn:,} of {turns:,} {noun} were done in {MAX_SECONDS} seconds. "
                "Ask for fewer."
            )
        if progress:
            progress(turn / turns)
