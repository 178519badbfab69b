"""The page at /join: one small file, with no Streamlit session behind it."""

import base64
import gzip
import hashlib
import json
from functools import cache
from pathlib import Path
from string import Template

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from floatviz.server.rooms.keys import ALPHABET, CODE_LENGTH


def _text(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


@cache
def _page() -> tuple[bytes, dict[str, str]]:
    """The page, and headers under which nothing but its own script can run."""
    constants = f"const ALPHABET = {json.dumps(ALPHABET)}, CODE_LENGTH = {CODE_LENGTH};\n"
    script = constants + _text("screen.js") + _text("line.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
        "connect-src 'self'; img-src data:; base-uri 'none'"
    )
    page = Template(_text("page.html")).substitute(style=_text("page.css"), script=script)
    headers = {"Content-Security-Policy": policy, "Cache-Control": "no-cache"}
    return page.encode(), headers | {"Vary": "Accept-Encoding"}


@cache
def _compressed() -> bytes:
    """Once, and not for each of a thousand phones."""
    return gzip.compress(_page()[0])


async def _serve(request: Request) -> Response:
    page, headers = _page()
    if "gzip" in request.headers.get("accept-encoding", ""):
        return HTMLResponse(_compressed(), headers=headers | {"Content-Encoding": "gzip"})
    return HTMLResponse(page, headers=headers)


async def _drop_slash(_: Request) -> Response:
    return RedirectResponse("../join")


ROUTES = [Route("/{sub_path:path}join", _serve), Route("/{sub_path:path}join/", _drop_slash)]
