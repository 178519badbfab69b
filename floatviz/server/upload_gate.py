"""A limit on the uploads that are on their way in. Streamlit limits only each one's size."""

import asyncio
from typing import cast

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from streamlit.runtime import Runtime
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager

MAX_ARRIVING_BYTES = 160 * 2**20
_UNREAD_SECONDS = 60


class UploadGate:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._arriving = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "PUT":
            await self._app(scope, receive, send)
            return
        size = int(Headers(scope=scope).get("content-length", MAX_ARRIVING_BYTES))
        if self._arriving + _unread_bytes() + size > MAX_ARRIVING_BYTES:
            refusal = PlainTextResponse("Too many uploads at once. Try again in a moment.", 429)
            await refusal(scope, receive, send)
            return
        self._arriving += size
        try:
            await self._app(scope, receive, send)
        finally:
            self._arriving -= size
            # If its tab has closed by now, no page will ever take the file.
            session, file = ["", *scope["path"].split("/")][-2:]
            files = cast(MemoryUploadedFileManager, Runtime.instance().uploaded_file_mgr)
            asyncio.get_running_loop().call_later(_UNREAD_SECONDS, files.remove_file, session, file)


def _unread_bytes() -> int:
    """Files that have arrived, and that no page has yet taken."""
    stats = Runtime.instance().uploaded_file_mgr.get_stats()
    return sum(getattr(stat, "byte_length", 0) for family in stats.values() for stat in family)
