"""The things that a question asks about, drawn above it."""

from collections.abc import Sequence

from markupsafe import Markup

from floatviz.exact.printing import brief
from floatviz.exact.rounding import Rounded
from floatviz.teaching.exhibits import BinaryDigits, Code, Exhibit
from floatviz.ui import markup
from floatviz.ui.markup import tag


def html(exhibits: Sequence[Exhibit]) -> Markup | None:
    return tag("div.exhibits", list(map(_drawn, exhibits))) if exhibits else None


def _drawn(exhibit: Exhibit) -> Markup:
    if isinstance(exhibit, Code):
        return tag("div.listing", exhibit.text)
    if isinstance(exhibit, BinaryDigits):
        return _under_place_values(exhibit)
    return _fields(exhibit)


def _labelled(label: object, digits: str, colour: str = "") -> Markup:
    cells = tag("span", [tag("b", digit) for digit in digits])
    return tag(f"span.labelled.{colour}", tag("small", label), cells)


def _under_place_values(number: BinaryDigits) -> Markup:
    whole = [_labelled(2**place, digit) for place, digit in enumerate(reversed(number.whole))]
    after = [_labelled(f"1/{2**place}", digit) for place, digit in enumerate(number.fraction, 1)]
    point = tag("span.point", ".") if after else None
    return tag("div.places", tag("span.caption", "Each place is worth"), whole[::-1], point, after)


def _fields(number: Rounded) -> Markup:
    caption = tag("span.caption", brief(number.exact), " in ", markup.chip(number.format))
    fields = [_labelled(field.name, field.bits, field.name) for field in number.fields]
    return tag("div", caption, fields)
