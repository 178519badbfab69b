"""The editable bits. strip.js paints them and reports edits; all meaning is decided here."""

from typing import Any

import streamlit as st

from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP32, Format
from floatviz.exact.parsing import read_number
from floatviz.exact.stored import Stored, decode
from floatviz.server.streamlit_internals import SELECTORS
from floatviz.studies.number import InEachFormat
from floatviz.ui import address, assets, layout, markup
from floatviz.ui.bits import rows

MAX_STEPS = 1_000
_KEY = "strip"


def show(study: InEachFormat, typed: str) -> None:
    here, numbers = address.current(), study.numbers

    def edited() -> None:
        try:
            here.write(**_changes(_last_edit()))
        except InputError as error:
            st.session_state["strip-refusal"] = str(error)

    fraction_columns = max(format.fraction_bits for format in numbers)
    assets.component("strip.js")(
        key=_KEY,
        on_edit_change=edited,
        data={
            "sequence": _last_edit().get("sequence", 0),
            "refusal": st.session_state.pop("strip-refusal", None),
            "finding": layout.finding_html(
                markup.tag("b", study.subject), " ", study.predicate, source="exact"
            ),
            "scroller": SELECTORS["scroller"],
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
        "chip": markup.chip(format),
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


def _last_edit() -> dict[str, Any]:
    edit = st.session_state.get(_KEY, {}).get("edit")
    return edit if isinstance(edit, dict) else {}


def _changes(edit: dict[str, Any]) -> dict[str, str | None]:
    if "decimal" in edit:
        read_number(str(edit["decimal"]))
        return {"x": str(edit["decimal"]), "bits": None}
    number = decode(str(edit.get("code")), edit.get("format"))
    steps = edit.get("steps", 0)
    for _ in range(min(abs(steps), MAX_STEPS) if isinstance(steps, int) else 0):
        number = (number.next_up() if steps > 0 else number.next_down()) or number
    return {"x": None, "bits": f"{number.format}:{number.hex}"}
