"""CUDA's half arithmetic, natively and through float: what half.cu prints, and why."""

from pathlib import Path

import streamlit as st
from markupsafe import Markup

from floatviz.exact.formats import FP16
from floatviz.exact.formula.wording import shown
from floatviz.ui import address, layout, markup
from floatviz.ui.formula.asked import Asked, evaluated
from floatviz.ui.markup import tag

KERNEL = Path(__file__).with_name("half.cu")
NATIVE_CHAIN = "__hadd_rn(__hmul_rn(x, s), b)"
FLOAT_CHAIN = "__float2half(__half2float(x) * __half2float(s) + __half2float(b))"
CONSTANTS = {"s": "0.1", "b": "-0.3"}
COLUMNS = {
    "x × 0.5, native": "__hmul(x, 0.5)",
    "x × 0.5, through float": "__float2half(__half2float(x) * 0.5f)",
    "x × 0.1 − 0.3, native": NATIVE_CHAIN,
    "x × 0.1 − 0.3, through float": FLOAT_CHAIN,
}


def table() -> list[list[Asked]]:
    return [
        [Asked(formula, FP16, ()).where({"x": str(x), **CONSTANTS}) for formula in COLUMNS.values()]
        for x in range(4)
    ]


def show() -> None:
    grid = table()
    results = [[evaluated(asked).result for asked in row] for row in grid]
    scalings, chains = (
        [x for x, row in enumerate(results) if row[column].code != row[column + 1].code]
        for column in (0, 2)
    )
    differences = [
        f"at x = {x} it gives {shown(results[x][2])} natively "
        f"and {shown(results[x][3])} through float"
        for x in chains
    ]
    layout.finding(
        f"One multiplication gives the same bits either way for {len(grid) - len(scalings)} of "
        f"{len(grid)} inputs, but a chain depends on where it is rounded back to half: ",
        "; ".join(differences),
        ".",
        source="exact",
    )
    rows = [
        [x, *([markup.number(evaluated(one).result), _steps_link(one)] for one in row)]
        for x, row in enumerate(grid)
    ]
    drawn = markup.table("Natively and through float", ["x", *COLUMNS], rows, scalings + chains)
    markup.show(tag("div.formula-steps", drawn))
    layout.note(
        "Storing as half halves the memory traffic whichever way you compute. Native half "
        "arithmetic needs compute capability 5.3; current CUDA also runs it on the host, as this "
        "program does where it finds no GPU."
    )
    st.code(KERNEL.read_text(encoding="utf-8"), language="cpp")


def _steps_link(asked: Asked) -> Markup:
    href = address.to("formula", f=asked.formula, vars=asked.typed_variables)
    return tag("small", tag("a", "steps", href=href, data_link=""))
