"""Pages take turns, so that a hundred at once cannot crowd out one click on Bits.

Python runs one thread at a time anyway. Left alone, it shares that time equally among all the
pages being drawn, and a quick one then takes as long as all the others together.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_TURN_SECONDS = 0.1  # after this a page goes on, but the next one starts beside it

_next_in_line = threading.Lock()
_changed = threading.Condition()
_holder: threading.Thread | None = None


def _take() -> None:
    global _holder
    with _next_in_line, _changed:
        _changed.wait_for(lambda: _holder is None, _LONGEST_TURN_SECONDS)
        _holder = threading.current_thread()


def _give_up() -> None:
    global _holder
    with _changed:
        if _holder is threading.current_thread():
            _holder = None
            _changed.notify()


class _Page(threading.local):
    takes_turns = False


_page = _Page()


@contextmanager
def in_turn() -> Iterator[None]:
    _take()
    _page.takes_turns = True
    try:
        yield
    finally:
        _page.takes_turns = False
        _give_up()


@contextmanager
def aside() -> Iterator[None]:
    """Let other pages go on while this one waits."""
    _give_up()
    yield
    if _page.takes_turns:
        _take()
