"""HTML in which all text is escaped unless it is MarkupSafe's Markup.

Streamlit's own text calls render Markdown, so nothing that a visitor typed may reach them.
"""

import json
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import streamlit as st
from markupsafe import Markup, escape

from floatviz.exact.printing import brief
from floatviz.exact.stored import Stored
from floatviz.ui import address, palette, terms

# Findings, notes and labels, in which each of the glossary's terms opens its meaning.
_EXPLAINED = frozenset({"p.finding", "p.note", "p.intro", "p.takeaway", "dt", "th"})
_TAG_OR_EXPONENT = re.compile(r"(<[^>]*>)|[\d…]e-\d+")


def join(*parts: object) -> Markup:
    """Text and markup side by side. Lists are opened; None is left out."""
    return Markup(_escaped(parts))


def _escaped(part: object) -> str:
    if isinstance(part, Markup):
        return part
    if isinstance(part, (list, tuple)):
        return "".join(map(_escaped, part))
    return "" if part is None else escape(part)


def tag(element: str, /, *children: object, **attributes: object) -> Markup:
    """`tag("p.note.warn", "Hello", aria_label="x")`. An attribute of None is left out."""
    name, classes = _name_and_classes(element)
    written = ""
    for key, value in attributes.items():
        if value is not None:
            written += f' {key.replace("_", "-")}="{escape(value)}"'
    inside = terms.explained(join(*children)) if element in _EXPLAINED else _escaped(children)
    return Markup(f"<{name}{written}{classes}>{inside}</{name}>")


@lru_cache(1024)  # a click makes hundreds of elements, of a few kinds
def _name_and_classes(element: str) -> tuple[str, str]:
    name, *classes = element.split(".")
    listed = " ".join(filter(None, classes))
    return name, f' class="{escape(listed)}"' if listed else ""


def unbroken(*parts: object) -> Markup:
    """Joined so that no line ends at the hyphen of a number such as 3.9e-7."""
    return Markup(
        _TAG_OR_EXPONENT.sub(lambda found: found[1] or tag("span.whole", found[0]), join(*parts))
    )


def show(*parts: object, into: Any = None) -> None:
    """Draw here, or `into` a placeholder. The class lets our styles outweigh Streamlit's."""
    (into or st).html(tag("div.drawn", *parts))


def link(text: object, page: str, /, **parameters: object) -> Markup:
    return tag("a", text, href=address.to(page, **parameters), data_link="")


def form(edit: Mapping[str, object], *fields: object) -> Markup:
    """When it is submitted, the page's `edit` function gets `edit` and the named fields."""
    reported = {"target": address.current().target, **edit}
    return tag("form", *fields, data_edit=json.dumps(reported))


def chip(format: object) -> Markup:
    return tag("span.chip", format, style=f"--colour:{palette.style(format).colour}")


def mono(*parts: object) -> Markup:
    return tag("span.mono", *parts)


def figure(*parts: object) -> Markup:
    """A number that floatviz wrote, in which a power such as e-9 opens its meaning."""
    return mono(terms.explained(join(*parts)))


def number(stored: Stored, digits: int = 12) -> Markup:
    """A stored value, which opens in Bits."""
    href = address.to("bits", bits=f"{stored.format}:{stored.hex}")
    return tag(
        "a.number", brief(stored.value, digits), href=href, data_link="", title="Open in Bits"
    )


def bits(stored: Stored) -> Markup:
    return tag("span.bits", [tag(f"span.{field.name}", field.bits) for field in stored.fields])


def source(kind: str) -> Markup:
    """Where a figure comes from: "calculated", "simulated", or "measured on" a named device."""
    return tag("span.source", kind)


def facts(pairs: Mapping[str, object]) -> Markup:
    """Labelled values in a row that wraps. Those that are None are left out."""
    return tag(
        "dl.facts",
        [
            tag("div", tag("dt", name), tag("dd", value))
            for name, value in pairs.items()
            if value is not None
        ],
    )


def table(
    label: str,
    head: Sequence[object],
    rows: Iterable[Sequence[object]],
    marked: Container[int] = (),
) -> Markup:
    """A table that scrolls sideways on a phone. `label` names it to a screen reader."""
    body = [
        tag("tr.marked" if place in marked else "tr", [tag("td", cell) for cell in row])
        for place, row in enumerate(rows)
    ]
    heading = tag("thead", tag("tr", [tag("th", cell, scope="col") for cell in head]))
    return scrolls(label, tag("table.data", heading, tag("tbody", body)))


def scrolls(label: str, *parts: object) -> Markup:
    return tag("div.scrolls", *parts, tabindex=0, role="group", aria_label=label)


def meter(share: float, colour: str = "var(--good)") -> Markup:
    """A short bar. Its number must stand beside it."""
    return tag("span.meter", style=f"--share:{min(share, 1):.0%};--colour:{colour}")


def progress(message: str | None, done: float | None = None) -> Markup:
    bar = tag("progress", value=done and f"{done:.2f}", aria_label="Progress")
    return tag("p.note", bar, " ", message, role="status")
