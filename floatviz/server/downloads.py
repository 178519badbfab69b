"""Files that are made when their link is followed, and never stored.

Streamlit's own button will not do. Given bytes, it keeps them after the visitor has gone. Given
a function, it lets other visitors' clicks sweep the file away before the browser has fetched it.
"""

import asyncio
import mimetypes
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

import streamlit as st
from starlette.concurrency import run_in_threadpool
from starlette.responses import PlainTextResponse, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

MAX_SECONDS = 300
_PIECE = 2**20


@dataclass
class _Offer:
    file_name: str = ""
    make: Callable[[], str | bytes] = bytes
    large: bool = False
    token: str = field(default_factory=secrets.token_urlsafe)


# Each offer is held by its visitor's session, and goes with it.
_offers: WeakValueDictionary[str, _Offer] = WeakValueDictionary()
_one_large_file = asyncio.Lock()


def offer(slot: str, file_name: str, make: Callable[[], str | bytes], large: bool) -> str:
    """The address of a file, which replaces this visitor's last one in the same `slot`.

    Large files take turns, so that their memory cannot add up.
    """
    held = st.session_state.setdefault(f"download-{slot}", _Offer())
    held.file_name, held.make, held.large = file_name, make, large
    _offers[held.token] = held
    return f"download/{held.token}"


class _Serve:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        offer = _offers.get(scope["path_params"]["token"])
        async with _one_large_file if offer and offer.large else nullcontext():
            contents = await run_in_threadpool(_contents, offer)
            if offer is None or contents is None:
                gone = PlainTextResponse("This file is no longer on offer. Reload the page.", 410)
                await gone(scope, receive, send)
                return
            headers = {
                "Content-Disposition": f'attachment; filename="{offer.file_name}"',
                "Cache-Control": "no-store",
                "Content-Encoding": "identity",  # compressing it would stall every visitor
            }
            kind = mimetypes.guess_type(offer.file_name)[0] or "application/octet-stream"
            async with asyncio.timeout(MAX_SECONDS):
                await StreamingResponse(_pieces(contents), 200, headers, kind)(scope, receive, send)


def _contents(offer: _Offer | None) -> bytes | None:
    try:
        contents = offer.make() if offer else None
    except (KeyError, ValueError):  # the upload that it is made from has been dropped
        return None
    return contents.encode() if isinstance(contents, str) else contents


async def _pieces(contents: bytes) -> AsyncIterator[bytes]:
    for start in range(0, len(contents), _PIECE):
        yield contents[start : start + _PIECE]


ROUTE = Route("/{sub_path:path}download/{token}", _Serve(), methods=["GET"])
