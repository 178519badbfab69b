"""A page's whole state, kept in its address.

Streamlit's own binding drops a bad value in silence and stores labels rather than values,
so the controls read and write the address through this module instead.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar
from urllib.parse import parse_qsl, quote, urlencode

import streamlit as st

from floatviz.exact.errors import InputError, quoted
from floatviz.sitemap import HOME, PAGES
from floatviz.ui.kept import Kept, is_reference

T = TypeVar("T")

MAX_TEXT_IN_ADDRESS = 2_500
EDITED = "edited"  # the parameter that holds an embedded page's address, once it has been edited

_TEXT_IS_HERE = (
    "This text is too long for an address. This browser keeps it, but a link will not carry it."
)
_TEXT_IS_ELSEWHERE = (
    "The text was too long for this link, so only the browser where it was pasted has it. "
    "Paste it again."
)


@dataclass
class Address:
    page: str
    values: dict[str, str]
    kept: Kept
    # Inside a lesson, only these parts of the page are drawn, and no controls.
    parts: Collection[str] | None = None
    outer: "Address | None" = None
    problems: dict[str, str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)  # shown above the page, as problems are
    refusals: list[str] = field(default_factory=list)  # the messages of parts that bad input ended
    parts_offered: set[str] = field(default_factory=set)
    # Why the last edit changed nothing, by its control's name, or under "edit" for a script's.
    refused: dict[str, str] = field(default_factory=dict)
    written: bool = False

    def begin_run(self) -> None:
        self.problems, self.notes, self.refusals, self.parts_offered = {}, {}, [], set()
        self.kept.begin_run()

    @property
    def embedded(self) -> bool:
        return self.outer is not None

    def read(self, name: str, parse: Callable[[str], T], default: T) -> T:
        """A parameter's value. A bad one is named on the page, and the default stands in."""
        assert PAGES[self.page].takes(name), f"add {name!r} to the parameters in the sitemap"
        if name not in self.values:
            return default
        text = self.values[name]
        if is_reference(text):
            text = self.kept.text(text)
            if text:
                self.notes["long text"] = _TEXT_IS_HERE
            else:
                self.problems["long text"] = _TEXT_IS_ELSEWHERE
        try:
            return parse(text)
        except InputError as error:
            self.problems[name] = (
                f"The address has a bad {quoted(name)}, so it is not used. {error}"
            )
            return default

    def write(self, **changes: object) -> None:
        """Change parameters. None removes one."""
        for name, text in _as_text(changes).items():
            if len(text) > MAX_TEXT_IN_ADDRESS:
                changes[name] = self.kept.reference_to(text)
        self.values = _as_text(self.values | changes)
        self.refused.clear()
        self.written = True
        if self.outer:
            self.outer.write(**{EDITED: _query(self.values)})

    def go_to(self, values: dict[str, str]) -> None:
        self.values, self.written = dict(values), False
        self.refused.clear()

    @property
    def target(self) -> dict[str, str]:
        """What a script must send with an edit, so that `find` can tell what it was made on."""
        if self.outer is None:
            return {"page": self.page}
        return {"page": self.page, "query": _query(self.values), "inside": self.outer._place}

    def find(self, target: object) -> "Address | None":
        """This address, or one embedded in it. None if the visitor has since gone elsewhere."""
        if target == self.target:
            return self
        match target:
            case {"page": str(page), "query": str(query), "inside": self._place}:
                if page in PAGES and PAGES[page].in_lessons and PAGES[self.page].takes(EDITED):
                    return Address(page, self.edited(_parameters(query)), self.kept, outer=self)
        return None

    @property
    def _place(self) -> str:
        return self.changed(**{EDITED: None})

    def edited(self, values: dict[str, str]) -> dict[str, str]:
        """An embedded page's parameters: `values`, until the visitor edits something there."""
        return self.read(EDITED, _parameters, dict(values))

    def changed(self, **changes: object) -> str:
        """A link to this page as it stands, but for `changes`."""
        return to(self.page, **(self.values | {"present": None} | changes))


def to(page: str, /, **parameters: object) -> str:
    """A link that is relative, so that it also works under a sub-path."""
    query = _query(_as_text(parameters))
    return ("./" if page == HOME else page) + ("?" + query if query else "")


def _query(values: dict[str, str]) -> str:
    return urlencode(values, quote_via=quote, safe=":,/")


def _parameters(query: str) -> dict[str, str]:
    return dict(parse_qsl(query, keep_blank_values=True))


def _as_text(parameters: dict[str, object]) -> dict[str, str]:
    return {name: written(value) for name, value in parameters.items() if value is not None}


def written(value: object) -> str:
    """A control's value, as an address holds it."""
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(int(value) if isinstance(value, bool) else value)


def current() -> Address:
    address: Address = st.session_state["address"]
    return address


@contextmanager
def embedding(page: str, values: dict[str, str], parts: Collection[str]) -> Iterator[Address]:
    """Let a page run inside another, whose address then holds what the visitor edits there."""
    outer = current()
    inner = Address(page, outer.edited(values), outer.kept, parts, outer, refused=outer.refused)
    st.session_state["address"] = inner
    try:
        yield inner
    finally:
        st.session_state["address"] = outer
