"""A piece of working, laid out as one would hand it in."""

from collections.abc import Sequence

from markupsafe import Markup

from floatviz.studies.working.lines import Equation, Line, Marked, Skipped, Stage
from floatviz.ui.markup import tag


def html(stages: Sequence[Stage]) -> Markup:
    items = [tag("li", tag("b", title), [_line(line) for line in lines]) for title, lines in stages]
    return tag("ol.stages", items)


def _line(line: Line) -> Markup:
    if isinstance(line, Skipped):
        return tag("p.skipped", "⋮ ", line.remark)
    if isinstance(line, Equation):
        remark = [" ", tag("small", line.remark)] if line.remark else None
        return tag("p.equation", tag("span", [_piece(piece) for piece in line.pieces]), remark)
    return tag("p", line)


def _piece(piece: str | Marked) -> object:
    if isinstance(piece, str):
        return piece
    title = "These bits repeat for ever" if piece.role == "cycle" else None
    return tag(f"span.{piece.role}", piece.text, title=title)
