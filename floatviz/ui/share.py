"""The share control: this page's link, a QR code for the room, and presenter mode."""

import ipaddress
from urllib.parse import urljoin, urlsplit

import streamlit as st

from floatviz.sitemap import HOME
from floatviz.ui import address, controls, markup
from floatviz.ui.markup import tag

MAX_QR_CHARACTERS = 1_200  # past this the squares are too fine to scan from a screen


def control() -> None:
    popover = st.popover(
        "Share", icon=":material/share:", type="tertiary", key="share", on_change=address.keep
    )
    if popover.open:
        with popover:
            _contents()


def _contents() -> None:
    state = address.current()
    here = (st.context.url or "http://localhost").rstrip("/")
    link = urljoin(f"{here}/" if state.page == HOME else here, state.changed())
    link, obstacle = reachable(
        link, st.get_option("server.address"), st.get_option("browser.serverAddress")
    )
    st.code(link, language=None, wrap_lines=True, width=340)
    if obstacle:
        markup.show(tag("p.note", obstacle, style="max-width:340px"))
    else:
        import segno

        picture = segno.make(link, micro=False).svg_data_uri(light="#fff", omitsize=True)
        markup.show(tag("img", src=picture, alt="QR code of this link", width=340))
    controls.toggle("present", "Presenter mode", help="Large type and no sidebar.")


def reachable(link: str, listening_on: str | None, public_name: str) -> tuple[str, str | None]:
    """The link as another device must type it, and the reason if none can open it."""
    parts = urlsplit(link)
    if _is_loopback(parts.hostname):
        if _is_loopback(listening_on) or _is_loopback(public_name):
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
