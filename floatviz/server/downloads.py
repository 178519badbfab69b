"""Files that are made when their link is followed, and kept only until they are sent.

Streamlit's own button will not do. Given bytes, it keeps them after the visitor has gone. Given
a function, it lets other visitors' clicks sweep the file away before the browser has fetched it.
"""

import asyncio
import mimetypes
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import streamlit as st
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from floatviz.exact.errors import InputError
from floatviz.server.disk import Space
from floatviz.server.jobs import Job
from floatviz.server.queue import queue

MAX_STALL_SECONDS = 60
MAX_SECONDS = 1800

# What makes a file: a quick function that returns it, or a job that writes it to a given path.
Maker = Callable[[], str | bytes]
Writer = Callable[[Path], Job[Any]]


@dataclass
class _Offer:
    file_name: str = ""
    make: Maker = bytes
    writer: Writer | None = None
    token: str = field(default_factory=secrets.token_urlsafe)

    @property
    def headers(self) -> dict[str, str]:
        return {
            "Content-Disposition": f'attachment; filename="{self.file_name}"',
            "Cache-Control": "no-store",
            "Content-Encoding": "identity",  # compressing it would stall every visitor
        }

    @property
    def media_type(self) -> str:
        return mimetypes.guess_type(self.file_name)[0] or "application/octet-stream"


# Each offer is held by its visitor's session, and goes with it.
_offers: WeakValueDictionary[str, _Offer] = WeakValueDictionary()


def offer(slot: str, file_name: str, make: Maker = bytes, writer: Writer | None = None) -> str:
    """The address of a file, which replaces this visitor's last one in the same `slot`."""
    held = st.session_state.setdefault(f"download-{slot}", _Offer())
    held.file_name, held.make, held.writer = file_name, make, writer
    _offers[held.token] = held
    return f"download/{held.token}"


class _Serve:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        offer, space = _offers.get(scope["path_params"]["token"]), None
        response: Response
        try:
            try:
                if offer is None:
                    raise InputError("This file is no longer on offer. Reload the page.")
                headers, media_type, writer = offer.headers, offer.media_type, offer.writer
                if writer:
                    space = await asyncio.to_thread(Space)
                    await _run_while_wanted(writer(space.path / "file"), offer.token, receive)
                    await asyncio.to_thread(space.recount)
                    response = FileResponse(space.path / "file", 200, headers, media_type)
                else:
                    response = Response(
                        await asyncio.to_thread(offer.make), 200, headers, media_type
                    )
            except InputError as error:
                response = PlainTextResponse(str(error), 410)
            await _send_in_time(response, scope, receive, send)
        finally:
            if space:
                await asyncio.to_thread(space.release)


async def _run_while_wanted(job: Job[Any], visitor: str, receive: Receive) -> None:
    loop, ended = asyncio.get_running_loop(), asyncio.Event()

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        queue.leave(ticket, visitor)

    ticket, watcher = queue.submit(job, visitor), asyncio.create_task(watch())
    ticket.result.add_done_callback(lambda _: loop.call_soon_threadsafe(ended.set))
    try:
        await ended.wait()
    finally:
        watcher.cancel()
    ticket.result.result()


async def _send_in_time(response: Response, scope: Scope, receive: Receive, send: Send) -> None:
    async def send_piece(message: Message) -> None:
        async with asyncio.timeout(MAX_STALL_SECONDS):
            await send(message)

    with suppress(TimeoutError):  # the connection is then closed
        async with asyncio.timeout(MAX_SECONDS):
            await response(scope, receive, send_piece)


ROUTE = Route("/{sub_path:path}download/{token}", _Serve(), methods=["GET"])
