"""A piece of working, laid out as one would hand it in."""

import re
import unicodedata
from collections.abc import Sequence

from markupsafe import Markup

from floatviz.studies.working.lines import Equation, Line, Marked, Skipped, Stage
from floatviz.ui import terms
from floatviz.ui.markup import join, tag

_SMALL = re.compile("(₂|[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+)")


def html(stages: Sequence[Stage]) -> Markup:
    items = [tag("li", tag("b", title), [_line(line) for line in lines]) for title, lines in stages]
    return tag("ol.stages", items)


def _line(line: Line) -> Markup:
    if isinstance(line, Skipped):
        return tag("p.skipped", "⋮ ", line.remark)
    if isinstance(line, Equation):
        remark = [" ", tag("small", line.remark)] if line.remark else None
        return tag("p.equation", tag("span", [_piece(piece) for piece in line.pieces]), remark)
    return tag("p", terms.explained(join(line)))


def _piece(piece: str | Marked) -> object:
    if isinstance(piece, str):  # a monospace font's own ₂ and ⁻³ are too small to read
        plain_and_small = _SMALL.split(piece)
        return [_typeset(part) if place % 2 else part for place, part in enumerate(plain_and_small)]
    title = "These bits repeat for ever" if piece.role == "cycle" else None
    return tag(f"span.{piece.role}", piece.text, title=title)


def _typeset(small: str) -> Markup:
    return tag("sub" if small == "₂" else "sup", unicodedata.normalize("NFKC", small))
