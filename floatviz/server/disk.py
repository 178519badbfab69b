"""Room on disk for visitors' files, in one private folder and under one budget.

A file on disk costs the server no memory, and a worker needs only its path.
"""

import asyncio
import atexit
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from loky.backend import resource_tracker

from floatviz.exact.errors import InputError

MAX_BYTES = 2048 * 2**20
MAX_IDLE_SECONDS = 3600
GIVES_WAY_AFTER_SECONDS = 120
_LEAST_BYTES = 2**20  # what even an empty space counts as, which bounds their number
_SWEEP_SECONDS = 30
_PREFIX = "floatviz-files-"

_lock = threading.RLock()
_spaces: set["Space"] = set()
_folder: Path | None = None


class NoRoom(InputError):
    def __init__(self) -> None:
        super().__init__(
            "This server has no room beside the files that others are using. "
            "Try again in a few minutes, or run floatviz on your own computer."
        )


class Space:
    """A folder for one upload or one download. Raises NoRoom if there is none."""

    def __init__(self) -> None:
        self.size, self.is_released = 0, False
        self._used_at: float | None = None  # None while it is not to be taken away
        self._on_release: Callable[[], object] | None = None
        with _lock:
            self.grow_to(_LEAST_BYTES)
            try:
                self.path = Path(tempfile.mkdtemp(dir=_own_folder()))
            except OSError as error:
                raise NoRoom from error
            _spaces.add(self)

    def grow_to(self, size: int) -> None:
        """Count it as this large, if need be at the cost of those that have been idle longest."""
        with _lock:
            others = [space for space in _spaces if space is not self]
            lacking = size + sum(space.size for space in others) - MAX_BYTES
            if lacking > 0:
                idle = [space for space in others if space.idle_seconds > GIVES_WAY_AFTER_SECONDS]
                if sum(space.size for space in idle) < lacking:
                    raise NoRoom
                idle.sort(key=lambda space: space.idle_seconds)
                while lacking > 0:
                    lacking -= idle[-1].size
                    idle.pop().release()
            self.size = max(size, _LEAST_BYTES)

    def recount(self) -> None:
        """Count what a worker has written here."""
        with suppress(FileNotFoundError):
            self.grow_to(sum(file.stat().st_size for file in self.path.iterdir()))

    def keep_while_used(self, on_release: Callable[[], object]) -> None:
        """From now on it is released once it has been idle for too long."""
        self._on_release = on_release
        self.touch()

    def touch(self) -> None:
        self._used_at = time.time()  # a monotonic clock may stand still while a laptop sleeps

    @property
    def idle_seconds(self) -> float:
        return 0 if self._used_at is None else time.time() - self._used_at

    def release(self) -> None:
        with _lock:
            _spaces.discard(self)
            self.is_released = True
            on_release, self._on_release = self._on_release, None
        shutil.rmtree(self.path, ignore_errors=True)
        if on_release:
            on_release()


def _own_folder() -> Path:
    global _folder
    if _folder is None or not _folder.is_dir():
        _folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
        # The tracker is a process of its own, which deletes the folder if the server is killed.
        resource_tracker.register(str(_folder), "folder")
    return _folder


def sweep() -> None:
    """Delete idle files, and the folder of any server that died together with its tracker."""
    with _lock:
        for space in [space for space in _spaces if space.idle_seconds > MAX_IDLE_SECONDS]:
            space.release()
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # it is another user's, or has just gone
            if folder == _folder:
                folder.touch()  # which shows other servers that this one lives
            elif time.time() - folder.stat().st_mtime > MAX_IDLE_SECONDS:
                shutil.rmtree(folder)


async def keep_sweeping() -> None:
    while True:
        await asyncio.to_thread(sweep)
        await asyncio.sleep(_SWEEP_SECONDS)


@atexit.register
def delete_all() -> None:
    global _folder
    with _lock:
        for space in list(_spaces):
            space.release()
        if _folder:
            shutil.rmtree(_folder, ignore_errors=True)
            resource_tracker.unregister(str(_folder), "folder")
        _folder = None
