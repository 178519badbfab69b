"""An experiment is a link into the app: a page, its parameters, and the parts to draw."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from floatviz.exact.errors import InputError, quoted
from floatviz.sitemap import HOME, OF_ONE_SCREEN, PAGES

_PAGES = {name: page for name, page in PAGES.items() if page.in_lessons}


class Experiment(NamedTuple):
    page: str
    parameters: dict[str, str]
    parts: tuple[str, ...]


def read_link(link: str, parts: Sequence[str] = ("lead",)) -> Experiment:
    """`sum?x=3`, or a whole address copied from any server, of which only the end counts."""
    try:
        address = urlsplit(link.strip(), allow_fragments=False)
    except ValueError:
        raise InputError(f"{quoted(link)} is not a link.") from None
    name = address.path.rstrip("/").rpartition("/")[2].lower()
    if name not in _PAGES and address.path[-1:] in ("", "/"):
        name = HOME  # perhaps under a sub-path
    if name not in _PAGES:
        raise InputError(f"{quoted(name)} is not a page for a lesson. Use {', '.join(_PAGES)}.")
    page = _PAGES[name]
    for part in parts:
        if part not in page.parts:
            raise InputError(f"{name} has no part {quoted(part)}. It has {', '.join(page.parts)}.")
    pairs = parse_qsl(address.query, keep_blank_values=True)
    parameters = {key: value for key, value in pairs if key not in OF_ONE_SCREEN}
    return Experiment(name, parameters, tuple(parts))
