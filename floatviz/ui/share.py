"""The share control: this page's link, a QR code for the room, and presenter mode."""

import ipaddress
from functools import lru_cache
from urllib.parse import urljoin, urlsplit

import streamlit as st
from markupsafe import Markup

from floatviz.server.streamlit_internals import FRAME_PATH
from floatviz.ui.edits import Line
from floatviz.ui.kept import is_reference
from floatviz.ui.markup import tag

MAX_QR_CHARACTERS = 1_200  # past this the squares are too fine to scan from a screen

# shell.js gives them their actions, and room.js adds those of a room.
BUTTONS = [
    tag("span", data_room="bar"),
    tag("button.leave", "Leave presenter mode", data_action="leave"),
    tag("button.share", "Share", data_action="share", aria_haspopup="dialog"),
]


def panel(line: Line) -> Markup | None:
    """What Share shows, from when it is pressed until the address changes.

    The link is made of the address as the server has it, and the root that our scripts run at.
    The address bar may lag behind, or belong to a page that frames the app.
    """
    root, values = line.share or ("", None)
    if values != line.here.values or not is_web_address(root):
        return None
    link, obstacle = public_link(root, line.here.changed())
    left_out = None
    if any(map(is_reference, line.here.values.values())):
        left_out = tag("p.note", "Your text is too long for this link. Send it separately.")
    words = tag(
        "div",
        tag("code", link, tabindex=0),
        left_out,
        tag("p.note", obstacle) if obstacle else None,
        tag(
            "p",
            tag("button", "Copy the link", data_action="copy"),
            tag("button.present", "Presenter mode", data_action="present", title="Large type"),
        ),
    )
    return words if obstacle else qr_code(link) + words


def public_link(root: str, relative: str) -> tuple[str, str | None]:
    """A link from the root that our scripts run at, as `reachable` gives it."""
    link = urljoin(root.removesuffix(FRAME_PATH), relative)
    return reachable(link, st.get_option("browser.serverAddress"))


def is_web_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and parts.port != 0 and text.isascii()
    except ValueError:
        return False


@lru_cache(32)
def qr_code(link: str, alt: str = "QR code of this link") -> Markup:
    """The largest square that fits both its parent's width and the window's height.

    Set `--around-qr` in CSS to the height that all else on the screen needs.
    """
    import segno

    picture = segno.make(link, micro=False).svg_data_uri(light="#fff", omitsize=True)
    return tag("img.qr", src=picture, alt=alt)


def reachable(link: str, public_name: str) -> tuple[str, str | None]:
    """The link as another device must type it, and the reason if none can open it."""
    parts = urlsplit(link)
    if _is_loopback(parts.hostname):
        if _is_loopback(public_name):
            return link, (
                "This link opens on this computer only, so there is no QR code. "
                "To let other devices in, start the app with: floatviz --classroom"
            )
        host = f"{public_name}:{parts.port}" if parts.port else public_name
        link = parts._replace(netloc=host).geturl()
    if len(link) > MAX_QR_CHARACTERS:
        return link, "This link is too long for a QR code. Copy it instead."
    return link, None


def _is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return (host or "").rpartition(".")[2] == "localhost"
