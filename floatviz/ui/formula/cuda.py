"""CUDA's half arithmetic, natively and through float, and the program that prints it."""

from pathlib import Path

import streamlit as st

from floatviz.studies.formula.cuda import COLUMNS, asked_at, half_ways
from floatviz.ui import layout, markup
from floatviz.ui.markup import tag

KERNEL = Path(__file__).with_name("half.cu")


def show() -> None:
    ways = half_ways()
    layout.finding(ways.finding, source="calculated")
    rows = []
    for x, evaluations in enumerate(ways.rows):
        cells: list[object] = [x]
        for asked, evaluation in zip(asked_at(x), evaluations, strict=True):
            link = markup.link("steps", "formula", f=asked.formula, vars=asked.typed_variables)
            cells.append([markup.number(evaluation.result), tag("small", link)])
        rows.append(cells)
    table = markup.table("Natively and through float", ["x", *COLUMNS], rows, ways.differing)
    markup.show(tag("div.formula-steps", table))
    layout.note(
        "Storing as half halves the memory traffic whichever way you compute. Native half "
        "arithmetic needs compute capability 5.3; current CUDA also runs it on the host, as this "
        "program does where it finds no GPU."
    )
    st.code(KERNEL.read_text(encoding="utf-8"), language="cpp")
