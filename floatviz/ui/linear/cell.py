"""One output of the layer: its products, their running sum, and the bits that came out."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from floatviz.exact.formats import FP64, Format
from floatviz.exact.rounding import round_number
from floatviz.simulate.arrays import Floats
from floatviz.simulate.layer_report import LayerRun
from floatviz.studies.layer.cell import Cell, open_cell
from floatviz.ui import address, charts, controls, layout, live, markup, palette
from floatviz.ui.linear.choices import Setting

_POINTS = 1_024
_LISTED = 5


def show(setting: Setting, runs: Sequence[LayerRun]) -> None:
    by_name = {run.format.name: run for run in runs}
    with controls.row():
        run = by_name[
            controls.choice("format", "Format", runs[-1].format.name, list(by_name), buttons=True)
        ]
        worst_row, worst_column = run.picture.worst_cell
        row = controls.integer("row", "Row", worst_row, 0, setting.recipe.batch - 1)
        column = controls.integer("column", "Column", worst_column, 0, setting.recipe.outputs - 1)
    cell = open_cell(*setting.layers(), run, row, column)
    layout.finding(cell.finding, source=live.measured_on(setting.device))
    stages = [
        ("fp64, from the original numbers", _in_float64(cell.reference), None),
        (f"Exact, from the numbers in {cell.format}", _in_float64(cell.exact), None),
        (f"That, rounded to {cell.best.format}", markup.number(cell.best), markup.bits(cell.best)),
        ("What the device returned", markup.number(cell.measured), markup.bits(cell.measured)),
    ]
    head = ("Stage", "Value", "Bits")
    markup.show(markup.table("From fp64 to the device's result", head, stages, marked=[3]))
    _running_sum(cell.terms, cell.format)
    _largest_products(cell)


def chosen_place(runs: Sequence[LayerRun]) -> tuple[int, int]:
    """The row and column that `show`'s controls hold."""
    here, by_name = address.current(), {run.format.name: run for run in runs}
    run = by_name[here.read("format", controls.one_of(list(by_name)), runs[-1].format.name)]
    places = zip(("row", "column"), run.output.shape, run.picture.worst_cell, strict=True)
    row, column = (
        here.read(name, controls.whole_number(0, count - 1), worst) for name, count, worst in places
    )
    return row, column


def _in_float64(value: float) -> Markup:
    return markup.number(round_number(value, FP64))


def _running_sum(terms: Floats, format: Format) -> None:
    shown = np.linspace(0, len(terms) - 1, min(len(terms), _POINTS)).astype(np.int32)
    with np.errstate(all="ignore"):
        sums = terms.cumsum()
    name = "products" if len(shown) == len(terms) else f"products ({_POINTS:,} of them)"
    dot = {"color": palette.REFERENCE, "size": 3}
    products = charts.points(shown, terms[shown], dot, name=name)
    running = charts.line(shown, sums[shown], format, name="running sum, in fp64")
    running["line"]["dash"] = "solid"
    charts.show(
        [products, running],
        "The cell's products and their running sum",
        260,
        xaxis=charts.axis("input k; the bias comes last"),
    )


def _largest_products(cell: Cell) -> None:
    x, w = cell.operands.x[0], cell.operands.w[0]
    largest = np.argsort(-np.nan_to_num(abs(cell.terms[: len(x)]), nan=np.inf))[:_LISTED]
    rows = []
    for k in largest.tolist():
        factors = [markup.number(round_number(value, cell.format)) for value in (x[k], w[k])]
        rows.append((k, *factors, _in_float64(cell.terms[k])))
    head = ("Largest products, at k", "Input", "Weight", "Exact product")
    markup.show(markup.table("The largest products", head, rows))
