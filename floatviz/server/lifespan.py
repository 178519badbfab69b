"""What the server does as it starts and as it ends."""

import asyncio
import gc
import os
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from floatviz.server import disk
from floatviz.server.streamlit_internals import read_the_theme_once, run_unknown_fragments_as_pages
from floatviz.sitemap import HOME, PAGES

OPEN_FILES = 10_240  # the most that every Mac allows


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    # At Python's usual pace, a full collection walks the whole cache every few seconds.
    gc.set_threshold(10_000, 10, 20)
    # A click needs the interpreter dozens of times, and waits this long for it each time.
    sys.setswitchinterval(0.001)
    allow_more_open_files()
    run_unknown_fragments_as_pages()
    read_the_theme_once()
    if os.environ.get("FLOATVIZ_WARM_UP"):
        threading.Thread(target=_warm_up, daemon=True).start()
    sweeping = asyncio.create_task(disk.keep_sweeping())
    yield
    from floatviz.server.queue import queue, resident_queue

    queue.stop()
    resident_queue.stop()
    sweeping.cancel()
    disk.delete_all()


def allow_more_open_files() -> None:
    """A visitor takes four, and the usual limit is 1,024, or 256 on a Mac. Windows has none."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _warm_up() -> None:
    for name in (HOME, *PAGES):  # by the sitemap, where they take turns with the first visitors
        _ = PAGES[name].body
    from floatviz.server import warm_up  # loads numba, which the first page must not wait for

    warm_up.run()
