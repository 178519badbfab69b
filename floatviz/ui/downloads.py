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
from markupsafe import Markup
from starlette.concurrency import run_in_threadpool
from starlette.responses import PlainTextResponse, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from floatviz.ui import address, markup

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


def link(
    label: str, file_name: str, make: Callable[[], str | bytes], large: bool = False
) -> Markup | None:
    """Inside a lesson there is none. Large files take turns, so that their memory cannot add up."""
    if address.current().embedded:
        return None
    offer = st.session_state.setdefault(f"download-{label}", _Offer())
    offer.file_name, offer.make, offer.large = file_name, make, large
    _offers[offer.token] = offer
    return markup.tag("a.download", label, href=f"download/{offer.token}", download=file_name)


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
