"""Taking in a visitor's file, and keeping it where only their tab can find it.

Streamlit's own uploader holds a file in memory, for one connection, with no deadline. Here each
tab has a locker, and its secret, which the tab keeps through a reload and sends in a header.
Only a page opens a locker, and Streamlit serves pages to no other site, so no other site can
upload either.
"""

import asyncio
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from weakref import WeakValueDictionary

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from floatviz.server.disk import NoRoom, Space
from floatviz.server.streamlit_internals import OWN_UPLOAD_ROUTE

MAX_BYTES = 50 * 2**20
MAX_STALL_SECONDS = 20
MAX_SECONDS = 1800
SLOTS = ("", "x_", "w_")  # the prefixes of the pickers: Tensor's, and Linear's two

TOO_LARGE = (
    f"A file can have up to {MAX_BYTES >> 20} MB ({MAX_BYTES:,} bytes). "
    "For a larger one, start floatviz on your own computer with --model."
)
_MAX_NAME_CHARACTERS = 200
_PIECE_BYTES = 2**18

# Uploads take turns at one thread. If all were read at once, a click would wait behind them all.
_writer = ThreadPoolExecutor(1, "uploads")


@dataclass(eq=False)
class Upload:
    name: str
    space: Space
    readings: dict[Any, Any] = field(default_factory=dict)  # what pages have made of it

    @property
    def path(self) -> Path:
        return self.space.path / "upload"


@dataclass(eq=False)
class Locker:
    """One tab's files, by slot. A new one replaces the old only once it has proved readable."""

    secret: str = field(repr=False)
    files: dict[str, Upload] = field(default_factory=dict)
    arrived: dict[str, Upload] = field(default_factory=dict)

    def put(self, slot: str, upload: Upload) -> None:
        # The space holds this callback, and with it the locker, for as long as the file is kept.
        upload.space.keep_while_used(lambda: self._forget(upload))
        with _lock:
            unread, self.arrived[slot] = self.arrived.get(slot), upload
        if unread:
            unread.space.release()

    def settle(self, slot: str, upload: Upload, *, is_readable: bool) -> None:
        """Keep a file that has arrived, in place of the last one, or else delete it."""
        with _lock:
            if self.arrived.get(slot) is not upload:
                return
            unwanted: Upload | None = self.arrived.pop(slot)
            if is_readable:
                unwanted, self.files[slot] = self.files.get(slot), upload
        if unwanted:
            unwanted.space.release()

    def _forget(self, upload: Upload) -> None:
        upload.readings.clear()  # its name stays, so that a page can say what has gone


# A locker is held by its sessions and by its files, and goes with the last of them.
_lockers: WeakValueDictionary[str, Locker] = WeakValueDictionary()
_lock = threading.Lock()


def open_locker(secret: str | None = None) -> Locker:
    """The locker with this secret, which is empty if the server has since forgotten it."""
    secret = secret or secrets.token_hex()
    with _lock:
        return _lockers.setdefault(secret, Locker(secret))


async def _take(request: Request) -> Response:
    headers = request.headers
    locker, slot = (
        _lockers.get(headers.get("floatviz-secret", "")),
        headers.get("floatviz-slot", ""),
    )
    is_foreign = headers.get("sec-fetch-site", "same-origin") != "same-origin"
    if locker is None or slot not in SLOTS or is_foreign:
        return _refusal(403, "The server does not know this page. Reload it, and try again.")
    if not headers.get("content-length", "").isdecimal():
        return _refusal(411, "The upload did not say how large it is.")
    if int(headers["content-length"]) > MAX_BYTES:
        return _refusal(413, TOO_LARGE)
    name = unquote(headers.get("floatviz-name", "file"))[-_MAX_NAME_CHARACTERS:]
    try:
        await asyncio.to_thread(locker.put, slot, await _received(name, request))
    except (TimeoutError, ClientDisconnect):
        return _refusal(408, "The upload stalled. Check your connection, and try again.")
    except (NoRoom, OSError):
        return _refusal(507, str(NoRoom()))
    return Response(status_code=204)


async def _received(name: str, request: Request) -> Upload:
    """Only the bytes that have come count against the budget, so a stalled upload takes little."""
    upload, piece = Upload(name, await asyncio.to_thread(Space)), bytearray()
    loop = asyncio.get_running_loop()
    try:
        async with asyncio.timeout(MAX_SECONDS), asyncio.timeout(MAX_STALL_SECONDS) as stall:
            async for chunk in request.stream():
                piece += chunk
                if len(piece) >= _PIECE_BYTES:
                    await loop.run_in_executor(_writer, _append, upload, piece)
                    piece.clear()
                stall.reschedule(loop.time() + MAX_STALL_SECONDS)
        await loop.run_in_executor(_writer, _append, upload, piece)
    except BaseException:
        upload.space.release()
        raise
    return upload


def _append(upload: Upload, piece: bytearray) -> None:
    with upload.path.open("ab") as file:
        if file.tell() + len(piece) > MAX_BYTES:  # a chunked body can belie its stated length
            raise NoRoom
        upload.space.grow_to(file.tell() + len(piece))
        file.write(piece)


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"message": message}, status)


ROUTES = [
    Route("/{sub_path:path}upload", _take, methods=["PUT"]),
    # Nothing would ever read or delete what was sent to Streamlit's own route.
    Route(OWN_UPLOAD_ROUTE, _refusal(404, "Files are not taken here."), methods=["PUT"]),
]
