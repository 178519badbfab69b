"""A limit on the uploads that are on their way in. Streamlit limits only each one's size."""

import asyncio

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from floatviz.server.streamlit_internals import drop_upload_at, unread_upload_bytes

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
        if self._arriving + unread_upload_bytes() + size > MAX_ARRIVING_BYTES:
            refusal = PlainTextResponse("Too many uploads at once. Try again in a moment.", 429)
            await refusal(scope, receive, send)
            return
        self._arriving += size
        try:
            await self._app(scope, receive, send)
        finally:
            self._arriving -= size
            # If its tab has closed by now, no page will ever take the file.
            asyncio.get_running_loop().call_later(_UNREAD_SECONDS, drop_upload_at, scope["path"])
