"""One output of the layer: its products, their running sum, and the bits that came out."""

from collections.abc import Sequence

import numpy as np

from floatviz.exact.formats import FP64
from floatviz.exact.rounding import round_number
from floatviz.exact.stored import Stored
from floatviz.simulate import layer_error
from floatviz.simulate.arrays import Floats
from floatviz.simulate.layer_report import LayerRun
from floatviz.simulate.layers import Layer
from floatviz.ui import charts, controls, layout, live, markup, palette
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
    original, layer = (whole.cell(row, column) for whole in setting.layers())
    output = layer_error.output_format(run.format)
    operands = layer_error.multiplied(layer, run.format)
    terms = layer_error.terms(operands, 0, 0)
    exact = layer_error.sum_for_rounding(terms)
    best, measured = (round_number(value, output) for value in (exact, run.output[row, column]))

    layout.finding(
        [
            f"Output [{row}, {column}] came out as ",
            markup.number(measured),
            _comparison(measured, best),
        ],
        source=live.measured_on(setting.device),
    )
    stages = [
        (
            "float64, from the original numbers",
            markup.number(round_number(layer_error.in_float64(original)[0, 0], FP64)),
            None,
        ),
        (
            f"Exact, from the numbers in {run.format}",
            markup.number(round_number(exact, FP64)),
            None,
        ),
        (f"That, rounded to {output}", markup.number(best), markup.bits(best)),
        ("What the device returned", markup.number(measured), markup.bits(measured)),
    ]
    markup.show(
        markup.table("From float64 to the device's result", ("Stage", "Value", "Bits"), stages, [3])
    )
    _running_sum(terms, run)
    _largest_products(operands, terms, run)


def _comparison(measured: Stored, best: Stored) -> list[object]:
    if measured.value == best.value or measured.kind == best.kind == "nan":
        return [", just as if its products were summed exactly and rounded once."]
    return [
        ", where summing its products exactly and rounding once gives ",
        markup.number(best),
        ".",
    ]


def _running_sum(terms: Floats, run: LayerRun) -> None:
    shown = np.linspace(0, len(terms) - 1, min(len(terms), _POINTS)).astype(np.int32)
    with np.errstate(all="ignore"):
        sums = terms.cumsum()
    products = {
        "type": "scatter",
        "mode": "markers",
        "name": "products" if len(shown) == len(terms) else f"products ({_POINTS:,} of them)",
        "x": shown,
        "y": terms[shown],
        "marker": {"color": palette.REFERENCE, "size": 3},
    }
    running = charts.line(shown, sums[shown], run.format, name="running sum, in float64")
    running["line"]["dash"] = "solid"
    charts.show(
        [products, running],
        "The cell's products and their running sum",
        260,
        xaxis=charts.axis("input k; the bias comes last"),
    )


def _largest_products(operands: Layer, terms: Floats, run: LayerRun) -> None:
    x, w = operands.x[0], operands.w[0]
    largest = np.argsort(-np.nan_to_num(abs(terms[: len(x)]), nan=np.inf))[:_LISTED]
    rows = [
        (
            k,
            *(
                markup.number(round_number(value, format))
                for value, format in ((x[k], run.format), (w[k], run.format), (terms[k], FP64))
            ),
        )
        for k in largest.tolist()
    ]
    markup.show(
        markup.table(
            "The largest products",
            ("Largest products, at k", "Input", "Weight", "Exact product"),
            rows,
        )
    )
