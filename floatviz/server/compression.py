"""Streamlit's own scripts, compressed once for all visitors.

Streamlit sends them as they are, which is three times the bytes, since it would otherwise
compress them anew each time. Their names hold a hash of their contents, so they never change.
"""

import asyncio
import gzip
import re

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from floatviz.server.streamlit_internals import STATIC_SCRIPTS


class CompressedOnce:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._files: dict[str, asyncio.Future[Response | None]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = None
        if scope.get("method") == "GET" and "gzip" in Headers(scope=scope).get(
            "accept-encoding", ""
        ):
            response = await self._compressed(scope)
        await (response or self._app)(scope, receive, send)

    async def _compressed(self, scope: Scope) -> Response | None:
        if not (found := re.search(STATIC_SCRIPTS, scope["path"])):
            return None
        name = found[0]
        if name not in self._files:
            self._files[name] = asyncio.ensure_future(self._fetched(scope))
        response = await asyncio.shield(self._files[name])
        if response is None:  # so that made-up names fill no memory
            self._files.pop(name, None)
        return response

    async def _fetched(self, scope: Scope) -> Response | None:
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        # Without the headers that could ask for only a part of the file.
        host = [header for header in scope["headers"] if header[0] == b"host"]
        await self._app({**scope, "headers": host}, asyncio.Future, keep)
        start, *pieces = messages
        headers = MutableHeaders(raw=list(start["headers"]))
        if start["status"] != 200 or headers.get("content-type", "").startswith("text/html"):
            return None
        body = await run_in_threadpool(gzip.compress, b"".join(each["body"] for each in pieces))
        kept = {name: headers[name] for name in ("content-type", "cache-control")}
        return Response(
            body, headers={**kept, "content-encoding": "gzip", "vary": "accept-encoding"}
        )
