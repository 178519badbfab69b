"""The links that a room hands to phones, which lead only to this app's own pages."""

from typing import NamedTuple
from urllib.parse import parse_qsl, quote, urlencode

from floatviz.exact.errors import InputError
from floatviz.sitemap import HOME, OF_ONE_SCREEN, PAGES

MAX_LINK_CHARACTERS = 8_000


class Link(NamedTuple):
    title: str
    href: str


def checked(link: str) -> Link:
    """From a relative link, such as `sum?n=5`."""
    if len(link) > MAX_LINK_CHARACTERS:
        raise InputError(f"A link for the room can have up to {MAX_LINK_CHARACTERS:,} characters.")
    path, _, query = link.partition("?")
    page = PAGES.get(path.removeprefix("./") or HOME)
    if page is None:
        raise InputError("Only a link to one of floatviz's pages can go to the room.")
    pairs = parse_qsl(query, keep_blank_values=True)
    shared = [(name, value) for name, value in pairs if name not in OF_ONE_SCREEN]
    href = "./" if page.name == HOME else page.name
    if shared:
        href += "?" + urlencode(shared, quote_via=quote, safe=":,/")
    return Link(page.title, href)
