"""What the server does as it starts and as it ends."""

import gc
import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    # At Python's usual pace, a full collection walks the whole cache every few seconds.
    gc.set_threshold(10_000, 10, 20)
    if os.environ.get("FLOATVIZ_WARM_UP"):
        threading.Thread(target=_warm_up, daemon=True).start()
    yield
    from floatviz.server.queue import queue

    queue.stop()


def _warm_up() -> None:
    from floatviz.server import warm_up  # loads numba, which the first page must not wait for

    warm_up.run()
