"""Marks the glossary's terms in our own words, for terms.js to open. `markup.tag` calls this."""

import re
from contextvars import ContextVar
from functools import lru_cache

from markupsafe import Markup, escape

from floatviz.teaching import glossary

_PIECE = re.compile(r"(<[^>]*>|“[^”<]*)")
# Links and buttons have a click of their own, and the rest hold code, names or a term already.
_LEFT_ALONE = re.compile(r'<(a|button|label|code|svg|dfn)\b|class="(mono|bits)\b')
_LONGEST_CACHED = 600

_visitors_terms: ContextVar[frozenset[str]] = ContextVar("visitors_terms", default=frozenset())


def begin_page() -> None:
    _visitors_terms.set(frozenset())


def leave_alone(text: str) -> None:
    """The page may repeat this text of a visitor's, so it marks no term that the text holds."""
    words = re.sub(r"[(.]", " ", text)
    _visitors_terms.set(_visitors_terms.get() | {each.meaning for each in glossary.mentions(words)})


def explained(html: Markup) -> Markup:
    """With the first mention of each term marked. What is in quotes may be a visitor's."""
    mark = _marked if len(html) > _LONGEST_CACHED else _marked_before
    return mark(str(html), _visitors_terms.get())


def help_for(label: str) -> str | None:
    """For one of Streamlit's widgets, whose label cannot hold our markup."""
    return next((mention.meaning for mention in glossary.mentions(label)), None)


def _marked(html: str, passed_over: frozenset[str]) -> Markup:
    seen, pieces = set(passed_over), []
    depth = 0  # of elements, within one that is left alone
    for piece in _PIECE.split(html):
        if piece.startswith("</"):
            depth = max(depth - 1, 0)
        elif piece.startswith("<"):
            depth += 1 if depth or _LEFT_ALONE.search(piece) else 0
        elif not depth and not piece.startswith("“"):
            piece = _with_terms(piece, seen)
        pieces.append(piece)
    return Markup("".join(pieces))


_marked_before = lru_cache(maxsize=2048)(_marked)


def _with_terms(text: str, seen: set[str]) -> str:
    pieces, position = [], 0
    for start, end, meaning in glossary.mentions(text):
        if meaning not in seen:
            seen.add(meaning)
            term = f'<dfn tabindex="0" aria-description="{escape(meaning)}">{text[start:end]}</dfn>'
            pieces += [text[position:start], term]
            position = end
    return "".join(pieces) + text[position:]
