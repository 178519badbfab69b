"""The editable bits. strip.js paints them and reports edits; all meaning is decided here."""

from collections.abc import Callable
from typing import Any

from markupsafe import Markup

from floatviz.exact.formats import FP32, Format, get_format
from floatviz.exact.parsing import read_number
from floatviz.exact.stored import Stored, decode
from floatviz.studies.number import InEachFormat
from floatviz.ui import address, assets, edits, layout, markup, terms
from floatviz.ui.bits import rows


def show(study: InEachFormat, typed: str, above: Markup | None = None) -> None:
    """What is `above` may come and go: the strip keeps an edited row under the pointer."""
    here, numbers = address.current(), study.numbers
    before, subject, after = study.finding_parts
    finding = layout.finding_html(before, markup.tag("b", subject), after, source="calculated")
    fraction_columns = max(format.fraction_bits for format in numbers)
    assets.component("strip.js")(
        key="strip",
        data={
            "target": here.target,
            "answered": edits.line().answered,
            "refusal": here.refused.get("edit"),
            "finding": markup.join(above, finding),
            "legend": rows.legend(),
            "exponentColumns": max(format.exponent_bits for format in numbers),
            "fractionColumns": fraction_columns,
            "rows": [
                _row(format, number, typed, fraction_columns) for format, number in numbers.items()
            ],
        },
    )


def _row(
    format: Format, number: Stored | None, typed: str, fraction_columns: int
) -> dict[str, Any]:
    return {
        "format": format.name,
        "chip": terms.explained(markup.chip(format)),
        "fields": [(field.name, len(field.bits)) for field in Stored(format, 0).fields],
        "bits": number.bits if number else "",
        "changed": f"{rows.changed_bits(number):0{format.width}b}",
        "dropped": rows.dropped_bits(
            number, min(fraction_columns, FP32.fraction_bits) - format.fraction_bits
        ),
        "decimal": number.shortest if number else "",
        "hex": number.hex if number else "",
        "canStep": {
            "1": bool(number and number.next_up()),
            "-1": bool(number and number.next_down()),
        },
        "summary": rows.summary(number),
        "details": rows.details(format, number, typed),
    }


def changes(edit: dict[str, Any], shown: Callable[[Format], Stored]) -> dict[str, str | None]:
    """The parameters after an edit. `shown` gives a row's number, as earlier edits have left it."""
    match edit:
        case {"decimal": str(typed)}:
            read_number(typed)
            return {"x": typed, "bits": None}
        case {"format": str(format), "code": str(code)}:
            number = decode(code, format)
        case {"format": str(format), "step": int(direction)}:
            number = shown(get_format(format))
            number = (number.next_up() if direction > 0 else number.next_down()) or number
        case {"format": str(format), "start": int(start), "end": int(end), "bit": "0" | "1" as bit}:
            number = shown(get_format(format))
            bits = [bit if start <= place < end else old for place, old in enumerate(number.bits)]
            number = Stored(number.format, int("".join(bits), 2))
        case _:
            return {}
    return {"x": None, "bits": f"{number.format}:{number.hex}"}
