"""How to get into a room: an address and a code to type, and a QR code."""

import asyncio
from urllib.parse import urlencode, urlsplit

from markupsafe import Markup
from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response

from floatviz.exact.errors import InputError
from floatviz.server.rooms import routes
from floatviz.ui import markup, share
from floatviz.ui.markup import tag


class _Asked(Struct, frozen=True):
    root: str  # the address that our scripts run at
    code: str
    ticket: str


async def _invite(request: Request) -> Response:
    asked = await routes.body(request, _Asked)
    if not share.is_web_address(asked.root):
        raise InputError("A room needs an address that starts with http or https.")
    query = urlencode({"room": asked.code, "ticket": asked.ticket})
    link, obstacle = share.public_link(asked.root, f"join?{query}")
    parts = urlsplit(link)
    door = parts.netloc + parts.path
    drawn = await asyncio.to_thread(_drawn, link, door, asked.code, obstacle)
    return routes.json({"markup": str(drawn)})


def _drawn(link: str, door: str, code: str, obstacle: str | None) -> Markup:
    words = tag(
        "div.way-in",
        tag("p", "Go to" if obstacle else "Scan the QR code, or go to"),
        tag("a.door", door, href=link, target="_blank", style=f"--characters:{len(door)}"),
        tag("p", "and type the room code"),
        tag("p.room-code", code),
        tag("p.note", obstacle) if obstacle else None,
    )
    return markup.join(None if obstacle else share.qr_code(link, "QR code of this room"), words)


ROUTE = routes.route("POST", "rooms/invitation", _invite)
