"""Bits' number line: every chosen format, from its whole range down to two neighbours."""

from fractions import Fraction
from typing import Any

from markupsafe import Markup

from floatviz.exact import printing
from floatviz.exact.modes import Mode
from floatviz.exact.values import INFINITY, MINUS_INFINITY, Value
from floatviz.studies.number import InEachFormat
from floatviz.studies.number_line import scales
from floatviz.studies.number_line.scales import MAX_ZOOM, Scale, WholeRange
from floatviz.ui import address, controls, layout, markup
from floatviz.ui.number_line import track

TITLE = "Drag it along a number line"


def show(study: InEachFormat, mode: Mode, saturate: bool) -> None:
    here, number, formats = address.current(), study.value, list(study.numbers)
    scale: Scale = WholeRange.of(formats)
    if here.values.get("zoom") != track.WHOLE_RANGE:
        zoom = here.read("zoom", controls.whole_number(-MAX_ZOOM, MAX_ZOOM), None)
        around = here.read("around", track.read_around, None)
        scale = scales.scale_for(number, formats, zoom=zoom, around=around)
    drawn = track.ahead(scale, tuple(formats), mode, saturate)
    stored = list(study.numbers.values())
    track.show(scale, number, stored, drawn, _labels(scale), zooming=_zooming(scale, study))
    layout.note(
        "Each stroke is a value, and a bar is many too close to tell apart. Short ones are "
        "subnormal, and hatching is out of range. Drag the marker, or use the arrow keys, + and −."
    )


def _zooming(scale: Scale, study: InEachFormat) -> dict[str, Any]:
    """The zooms in order, the place of this one among them, and of each format's neighbours."""
    number, formats = study.value, list(study.numbers)
    levels = scales.zooms(number, formats)
    if not levels:
        return {"levels": [track.WHOLE_RANGE], "level": 0, "neighbours": [None] * len(formats)}
    now = [] if isinstance(scale, WholeRange) else [scale.zoom]
    zooms = sorted({*levels, *now})
    return {
        "levels": [track.WHOLE_RANGE, *map(str, zooms)],
        "level": zooms.index(now[0]) + 1 if now else 0,
        "neighbours": [
            zooms.index(window.zoom) + 1
            if (window := scales.between_neighbours(number, format))
            else None
            for format in formats
        ],
    }


def _labels(scale: Scale) -> list[Markup]:
    marks: dict[Value, str]
    if isinstance(scale, WholeRange):
        marks = {MINUS_INFINITY: "−∞", Fraction(0): "0", INFINITY: "∞"}
        if 0.55 < scale.position(Fraction(1)) < 0.93:  # or it would print over another
            marks |= {Fraction(-1): "−1", Fraction(1): "1"}
    else:
        marks = {end: printing.brief(end, scale.digits) for end in scale.cell_ends}
    return [track.label(scale, number, markup.mono(text)) for number, text in marks.items()]
