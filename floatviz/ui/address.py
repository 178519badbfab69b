"""A page's whole state, kept in its address.

Streamlit's own binding drops a bad value in silence and stores labels rather than values,
so the controls read and write the address through this module instead.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar
from urllib.parse import quote, urlencode

import streamlit as st

from floatviz.exact.errors import InputError, quoted
from floatviz.sitemap import HOME, PAGES

T = TypeVar("T")


@dataclass
class Address:
    page: str
    values: dict[str, str]
    # Inside a lesson, only these parts of the page are drawn, and no controls.
    parts: Collection[str] | None = None
    problems: dict[str, str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)  # shown above the page, as problems are
    refusals: list[str] = field(default_factory=list)  # the messages of parts that bad input ended
    parts_offered: set[str] = field(default_factory=set)
    written: bool = False

    def begin_run(self) -> None:
        self.problems, self.notes, self.refusals, self.parts_offered = {}, {}, [], set()
        self.written = False

    @property
    def embedded(self) -> bool:
        return self.parts is not None

    def read(self, name: str, parse: Callable[[str], T], default: T) -> T:
        """A parameter's value. A bad one is named on the page, and the default stands in."""
        assert PAGES[self.page].takes(name), f"add {name!r} to the parameters in the sitemap"
        if name not in self.values:
            return default
        try:
            return parse(self.values[name])
        except InputError as error:
            self.problems[name] = (
                f"The address has a bad {quoted(name)}, so it is not used. {error}"
            )
            return default

    def write(self, **changes: object) -> None:
        """Change parameters, from a widget's callback. None removes one."""
        self.values = _as_text(self.values | changes)
        self.written = True
        if not self.embedded:
            st.query_params.from_dict(self.values)

    def changed(self, **changes: object) -> str:
        """A link to this page as it stands, but for `changes`."""
        return to(self.page, **(self.values | {"present": None} | changes))


def to(page: str, /, **parameters: object) -> str:
    """A link that is relative, so that it also works under a sub-path."""
    query = urlencode(_as_text(parameters), quote_via=quote, safe=":,/")
    return ("./" if page == HOME else page) + ("?" + query if query else "")


def _as_text(parameters: dict[str, object]) -> dict[str, str]:
    return {name: _written(value) for name, value in parameters.items() if value is not None}


def _written(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(int(value) if isinstance(value, bool) else value)


def current() -> Address:
    address: Address = st.session_state["address"]
    return address


def keep() -> None:
    """The callback of a widget that changes no parameter, so that `arrive` keeps the others."""
    current().write()


def arrive(page: str) -> Address:
    """Start a run of `page` from the address that the browser sent.

    After a widget's callback that one may be a click behind, so what was written stands.
    """
    address: Address | None = st.session_state.get("address")
    # One object serves a whole stay on a page, since callbacks from any earlier run may hold it.
    if address is None or address.page != page:
        address = st.session_state["address"] = Address(page, {})
    if not address.written:
        address.values = st.query_params.to_dict()
    address.begin_run()
    return address


@contextmanager
def embedding(page: str, values: dict[str, str], parts: Collection[str]) -> Iterator[Address]:
    """Let a page run inside another. What the visitor edits there lasts until `values` change."""
    outer = current()
    asked, inner = st.session_state.get("embedding", (None, None))
    if asked != (page, values, parts):
        inner = Address(page, dict(values), parts)
        st.session_state["embedding"] = (page, values, parts), inner
    inner.begin_run()
    st.session_state["address"] = inner
    try:
        yield inner
    finally:
        st.session_state["address"] = outer
