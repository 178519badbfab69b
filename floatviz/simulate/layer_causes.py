"""Where a layer's error comes from, found by making its steps exact one at a time.

    float64 ──────────▶ with quantized ──────▶ exact product ──────▶ best ────────────▶ live
    reference quantizing   weights     inputs   as stored    output  possible accumulating

The differences between these stages add up to the whole error, cell by cell.
"""

import math
from collections.abc import Collection
from enum import Enum
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from floatviz.exact.formats import Format
from floatviz.simulate.arrays import Floats
from floatviz.simulate.layer_error import (
    best_possible,
    in_float64,
    multiplied,
    output_format,
    relative_error,
    same,
)
from floatviz.simulate.layers import Layer
from floatviz.simulate.rounding import round_array

_NOTABLE = 0.9  # a cause must bring the error below this share of itself when it is taken away


class Cause(Enum):
    QUANTIZING = "quantizing the weights"
    INPUTS = "rounding the inputs"
    OUTPUT = "rounding the output"
    ACCUMULATING = "accumulating"


class Split(NamedTuple):
    """Root-mean-square errors over the finite cells, as shares of the reference's own."""

    total: float
    causes: dict[Cause, float]
    changed_by_accumulating: float  # the share of cells that a kernel could have done better
    shares: dict[Cause, float]  # of the total, which they add up to; empty if there is none


class Blame(NamedTuple):
    """The fewest steps that lower the error notably when they are exact, and the error then."""

    steps: tuple[Cause, ...]
    remaining: float
    is_underflow: bool = False  # then only the numbers below the normal range were kept exact


class Breaks(NamedTuple):
    """Outputs that are inf or NaN, by what would make them so on its own. Some may count twice."""

    given: int  # by an inf or NaN that was in the layer from the start
    quantizing: int  # by a scale shared with one of those
    inputs: int
    output: int
    accumulating: int

    def by(self, cause: Cause) -> int:
        counts = (self.quantizing, self.inputs, self.output, self.accumulating)
        return dict(zip(Cause, counts, strict=True))[cause]


class Reference(NamedTuple):
    """A layer and its float64 result, before and after any quantizing of its weights."""

    original: Layer
    sums: Floats
    layer: Layer
    quantized_sums: Floats

    @classmethod
    def of(cls, original: Layer, layer: Layer) -> "Reference":
        sums = in_float64(original)
        return cls(original, sums, layer, sums if layer is original else in_float64(layer))


class Stages:
    """One format's way from the reference to what the device returned."""

    def __init__(self, reference: Reference, format: Format, live: Floats) -> None:
        self.reference, self.format, self.live = reference, format, live
        self.output = output_format(format)
        self.operands = multiplied(reference.layer, format)
        self.exact = in_float64(self.operands)
        self.best = best_possible(self.operands, self.exact, self.output)
        self._scale = np.where(np.isfinite(live) & np.isfinite(self.best), reference.sums, np.nan)

    def split(self) -> Split:
        reference = self.reference
        stages = (reference.sums, reference.quantized_sums, self.exact, self.best, self.live)
        steps = {
            cause: step
            for cause, step in zip(Cause, pairwise(stages), strict=True)
            if cause is not Cause.QUANTIZING or reference.layer is not reference.original
        }
        causes = {
            cause: relative_error(after, before, self._scale)
            for cause, (before, after) in steps.items()
        }
        changed = float(np.mean(~same(self.live, self.best)))
        return Split(self._error(self.live), causes, changed, self._shares(steps))

    def _shares(self, steps: dict[Cause, tuple[Floats, Floats]]) -> dict[Cause, float]:
        """How far each step moves the outputs along the whole error, as a share of its length.

        The steps' sizes do not add up to the error's, but these projections do. A step that
        undoes more of the others than it adds has a share below 0.
        """
        finite = np.isfinite(self._scale)
        error = self.live[finite] - self.reference.sums[finite]
        if not error.any():
            return {}
        direction = error / abs(error).max()  # scaled, so that no product overflows or vanishes
        length = direction @ error
        return {
            cause: float(direction @ (after[finite] - before[finite]) / length)
            for cause, (before, after) in steps.items()
        }

    def blame(self, split: Split) -> Blame:
        if not 0 < split.total < math.inf:
            return Blame((), split.total)
        # Only an error larger than one rounding's is worth the search for underflow.
        if split.total > self.format.epsilon:
            remaining = self._error(self._without_underflow())
            if remaining < split.total / 2:
                return Blame((), remaining, is_underflow=True)
        # A step that cost nothing is a suspect too: it may lose what an earlier one lost first.
        suspects = tuple(split.causes)
        for count in range(1, len(suspects)):
            errors = {
                steps: self._error(self._without(steps)) for steps in combinations(suspects, count)
            }
            steps = min(errors, key=errors.__getitem__)
            if errors[steps] < _NOTABLE * split.total:
                return Blame(steps, errors[steps])
        return Blame(suspects, 0)

    def breaks(self) -> Breaks:
        broken = ~np.isfinite(self.live)
        if not broken.any():
            return Breaks(0, 0, 0, 0, 0)
        given = _cells_fed_inf_or_nan(self.reference.original)
        spread = _cells_fed_inf_or_nan(self.reference.layer) & ~given
        ours = broken & ~given & ~spread
        inputs = _cells_fed_inf_or_nan(self.operands)
        # Where the operands overflow, would the output have done so without that?
        sums = np.where(inputs, self.reference.quantized_sums, self.best)
        output = np.isinf(round_array(sums, self.output))
        masks = (given, spread, ours & inputs, ours & output, ours & np.isfinite(self.best))
        return Breaks(*(int(np.count_nonzero(broken & mask)) for mask in masks))

    def _error(self, result: Floats) -> float:
        return relative_error(result, self.reference.sums, self._scale)

    def _without(self, steps: Collection[Cause]) -> Floats:
        """The result if these steps were exact. Otherwise accumulating costs what it did."""
        reference = self.reference
        if Cause.INPUTS in steps:
            result = reference.sums if Cause.QUANTIZING in steps else reference.quantized_sums
        elif Cause.QUANTIZING in steps:
            result = in_float64(multiplied(reference.original, self.format))
        else:
            result = self.exact
        if Cause.OUTPUT not in steps:
            result = round_array(result, self.output)
        return result if Cause.ACCUMULATING in steps else self._accumulated(result)

    def _without_underflow(self) -> Floats:
        def spared(before: Floats, after: Floats) -> Floats:
            return np.where(abs(before) < float(self.format.smallest_normal), before, after)

        layer, (x, w, bias) = self.reference.layer, self.operands
        if layer.bias is not None and bias is not None:
            bias = spared(layer.bias, bias)
        sums = in_float64(Layer(spared(layer.x, x), spared(layer.w, w), bias))
        return self._accumulated(spared(sums, round_array(sums, self.output)))

    def _accumulated(self, result: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return result + (self.live - self.best)


def _cells_fed_inf_or_nan(layer: Layer) -> np.ndarray:
    rows, columns = (~np.isfinite(part).all(axis=1) for part in (layer.x, layer.w))
    if layer.bias is not None:
        columns |= ~np.isfinite(layer.bias)
    return np.logical_or.outer(rows, columns)
