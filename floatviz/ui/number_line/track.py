"""What number_line.js paints. Each stop's snaps are sent ahead, to show in the next frame."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

from markupsafe import Markup

from floatviz.exact import printing
from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode
from floatviz.exact.parsing import read_number
from floatviz.exact.stored import Stored
from floatviz.exact.values import OffScale, Value, is_finite, is_nan
from floatviz.studies.number_line.line import Lane, number_line
from floatviz.studies.number_line.scales import Scale, WholeRange
from floatviz.ui import address, assets, edits, markup, palette
from floatviz.ui.markup import tag

WHOLE_RANGE = "all"


def show(
    scale: Scale,
    number: Value,
    stored: Sequence[Stored | None],
    drawn: dict[str, Any],
    labels: Iterable[Markup],
    *,
    zooming: dict[str, Any] | None = None,
    can_move: bool = True,
) -> None:
    """`drawn` is from `ahead`, and `stored` has the number in each of its formats."""
    assets.component("number_line.js")(
        key="number-line",
        data={
            "target": address.current().target if can_move else None,
            "answered": edits.line().answered,
            "line": drawn,
            "labels": markup.join(*labels),
            "zooming": zooming,
            "now": {
                "at": _position(scale, number),
                "text": "NaN" if is_nan(number) else printing.brief(number, scale.digits + 2),
                "snaps": [_snap(scale, each) for each in stored],
            },
        },
    )


@lru_cache(32)
def ahead(
    scale: Scale, formats: tuple[Format, ...], mode: Mode, saturate: bool, seed: int = 0
) -> dict[str, Any]:
    """All that stays the same while the number moves."""
    line = number_line(scale, formats, mode=mode, saturate=saturate, seed=seed)
    return {
        "finding": line.finding,
        "views": _views(scale),
        "stops": [
            (_position(scale, stop), printing.brief(stop, scale.digits + 2), printing.exact(stop))
            for stop in line.stops
        ],
        "lanes": [_lane(scale, lane) for lane in line.lanes],
    }


def _views(scale: Scale) -> dict[str, dict[str, object]]:
    """What the address must hold for the view to stay, or to move one cell along."""
    if isinstance(scale, WholeRange):
        return {"same": {"zoom": WHOLE_RANGE}}
    offsets = {"same": Fraction(1, 2), "left": Fraction(-1, 4), "right": Fraction(5, 4)}
    return {
        name: {"zoom": str(scale.zoom), "around": printing.exact(scale.inside(cells))}
        for name, cells in offsets.items()
    }


def _lane(scale: Scale, lane: Lane) -> dict[str, Any]:
    format = lane.format
    distinct = {snap.code: snap for snap in lane.snaps}
    places = {code: place for place, code in enumerate(distinct)}
    return {
        "chip": markup.chip(format),
        "colour": palette.style(format).colour,
        "fields": [(field.name, len(field.bits)) for field in Stored(format, 0).fields],
        "values": _picture(scale, lane),
        "snaps": [_snap(scale, snap) for snap in distinct.values()],
        "snapOfStop": [places[snap.code] for snap in lane.snaps],
    }


def _picture(scale: Scale, lane: Lane) -> Markup:
    def stretch(kind: str, start: float, end: float) -> Markup:
        return tag(f"i.{kind}", style=f"left:{start:.2%};width:{end - start:.2%}")

    marks = [
        stretch("subnormal" if span.is_subnormal else "", span.start, span.end)
        for span in lane.spans
    ]
    format = lane.format
    least = -format.largest if format.signed else Fraction(0)
    low, high = (min(max(scale.position(end), 0), 1) for end in (least, format.largest))
    beyond = [stretch("beyond", start, end) for start, end in ((0, low), (high, 1)) if start < end]
    return markup.join(beyond, marks)


def _snap(scale: Scale, stored: Stored | None) -> tuple[float | None, str, str]:
    if stored is None:
        return None, "has no NaN", ""
    value, kind = stored.value, stored.kind
    text = "NaN" if kind == "nan" else printing.brief(value, max(scale.digits + 2, 12))
    return (
        _position(scale, value),
        f"{text}, subnormal" if kind == "subnormal" else text,
        stored.bits,
    )


def _position(scale: Scale, number: Value) -> float | None:
    """NaN has none. What is out of view is at -1 or 2."""
    if is_nan(number):
        return None
    position = scale.position(number)
    return round(position, 4) if 0 <= position <= 1 else 0.5 + math.copysign(1.5, position)


def label(scale: Scale, number: Value, *parts: object, chosen_by: Stored | None = None) -> Markup:
    """Words under the line. They light up while a format snaps to `chosen_by`."""
    position = scale.position(number)
    side = {0.0: "first", 1.0: "last"}.get(position, "inner")
    bits = chosen_by.bits if chosen_by else None
    return tag(f"span.{side}", *parts, style=f"--at:{position:.4f}", data_bits=bits)


def read_around(text: str) -> Fraction:
    number = read_number(text)
    if not is_finite(number) or isinstance(number, OffScale):
        raise InputError(f"{quoted(text)} has no place on the number line.")
    return Fraction(number)


def changes(edit: dict[str, Any]) -> dict[str, str | None]:
    """The parameters after a drag or a zoom. They are checked when read, as any address is."""
    match edit:
        case {"view": {"zoom": str(zoom)} as view}:
            around = view.get("around")
            changed = {"zoom": zoom, "around": around if isinstance(around, str) else None}
            if isinstance(number := edit.get("to"), str):
                changed["x"] = number
            return changed
    return {}
