"""One output of a layer: its products, their exact sum, and what the device made of them."""

from floatviz.exact.formats import Format
from floatviz.exact.printing import brief
from floatviz.exact.results import Result
from floatviz.exact.rounding import round_number
from floatviz.exact.stored import Stored
from floatviz.simulate import layer_error
from floatviz.simulate.arrays import Floats
from floatviz.simulate.layer_report import LayerRun
from floatviz.simulate.layers import Layer


class Cell(Result, eq=False):
    row: int
    column: int
    format: Format
    operands: Layer  # of this cell alone, as the format stores them
    terms: Floats  # their exact products, then the bias
    reference: float  # in float64, from the original numbers
    exact: float  # the sum of the terms
    best: Stored  # that, rounded once
    measured: Stored

    @property
    def finding(self) -> str:
        measured, best = self.measured, self.best
        result = f"Output [{self.row}, {self.column}] came out as {brief(measured.value)}"
        if measured.value == best.value or measured.kind == best.kind == "nan":
            return f"{result}, just as if its products were summed exactly and rounded once."
        exactly = "summing its products exactly and rounding once"
        return f"{result}, where {exactly} gives {brief(best.value)}."


def open_cell(original: Layer, layer: Layer, run: LayerRun, row: int, column: int) -> Cell:
    """`layer` is `original` as it was run, with its weights perhaps quantized."""
    operands = layer_error.multiplied(layer.cell(row, column), run.format)
    terms = layer_error.terms(operands, 0, 0)
    exact = layer_error.sum_for_rounding(terms)
    reference = layer_error.in_float64(original.cell(row, column)).item()
    output = layer_error.output_format(run.format)
    best, measured = (round_number(value, output) for value in (exact, run.output[row, column]))
    return Cell(row, column, run.format, operands, terms, reference, exact, best, measured)
