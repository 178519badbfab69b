"""What `diagnose` returns. It needs no torch, so a page can hold it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from floatviz.device.diagnosis.precisions import Precision
from floatviz.device.diagnosis.records import (
    Answers,
    Cause,
    Fix,
    Layer,
    LayerError,
    Operation,
    Score,
    Source,
    Verdict,
    layers_of,
)
from floatviz.device.diagnosis.wording import (
    SIMULATED_PRODUCTS,
    SIMULATED_WEIGHTS,
    answers_in_words,
    cause_in_words,
    error_in_words,
    fix_in_words,
    harmless_in_words,
    where,
    worst_in_words,
)
from floatviz.exact.printing import about, percent
from floatviz.exact.results import Result, Table
from floatviz.exact.words import counted, size


class Fp32Output(NamedTuple):
    """What a reader should know about the output that the others are compared with."""

    has_numbers: bool  # whether any value is finite
    is_zero: bool
    nans: int
    first_nan: tuple[str, str, Source | None] | None  # the operation, its module and its line
    is_widened: bool  # whether the model came in 16 bits


class Diagnosis(Result):
    """What one precision does to a model."""

    precision: Precision
    score: Score
    tolerance: float
    cause: Cause | None
    fix: Fix | None
    harmless: tuple[Operation, ...]  # overflows that leave the output fine; the first of each line
    first_nan: Operation | None  # if the output is not finite
    operations: tuple[Operation, ...]
    worst_layers: tuple[LayerError, ...]  # of a scheme, worst first
    size: int  # of the weights, in bytes
    fp32_size: int
    fp32_output: Fp32Output
    device: str
    simulated: bool

    @property
    def verdict(self) -> Verdict:
        if not self.fp32_output.has_numbers:
            return "broken"
        verdict = self.score.verdict(self.tolerance)
        if self.cause and self.cause.kind == "overflow":  # another input may fare far worse
            return "degraded" if verdict == "fine" else "broken"
        return verdict

    @property
    def error(self) -> float:
        """‖output − fp32's‖ / ‖fp32's‖. It is NaN if fp32's output has no finite value."""
        return self.score.error if self.fp32_output.has_numbers else math.nan

    relative_error = error

    @property
    def answers(self) -> Answers | None:
        return self.score.answers

    @property
    def layers(self) -> tuple[Layer, ...]:
        return layers_of(self.operations)

    @property
    def finding(self) -> str:
        return f"{self.summary} {self.method}"

    @property
    def summary(self) -> str:
        """The finding, without its method."""
        if not self.fp32_output.has_numbers:
            return (
                "No value of this model's output is finite even in fp32, so "
                f"{self.precision} is not to blame.{self._nan_in_fp32()}"
            )
        return " ".join(self._sentences())

    @property
    def method(self) -> str:
        if not self.simulated:
            return f"Measured on {self.device}."
        how = SIMULATED_PRODUCTS if self.precision.is_native else SIMULATED_WEIGHTS
        return f"Simulated on {self.device}: {how}."

    def _sentences(self) -> Iterator[str]:
        is_faulty = self.verdict != "fine" and self.precision.is_native
        yield f"In {self.precision}, this model is {self.verdict}: {self._outcome()}."
        if self.answers and not self.score.non_finite:
            yield answers_in_words(self.answers)
        if self.cause:
            yield cause_in_words(self.cause)
        elif is_faulty and not self.score.failure:
            yield "No single step was found that is enough to cause this."
        if nan := self.first_nan:
            yield f"The first NaN comes from {where(nan.name, nan.module, nan.source)}."
        if self.fix:
            yield fix_in_words(self.fix)
        elif is_faulty:
            yield "No fix was found that keeps only a few modules in fp32."
        if self.harmless:
            yield harmless_in_words(self.harmless, self.precision)
        if not self.precision.is_native:
            yield f"Its weights take {size(self.size)}, against {size(self.fp32_size)} in fp32."
        if self.worst_layers:
            yield f"Storing them moves these outputs most: {worst_in_words(self.worst_layers)}."
        if nans := self.fp32_output.nans:
            count = counted(nans, "NaN")
            yield f"The output has {count} even in fp32, left out here.{self._nan_in_fp32()}"
        if self.fp32_output.is_widened:
            yield "The model came with 16-bit weights, so “fp32” is those weights, widened."

    def _outcome(self) -> str:
        score = self.score
        output = f"its output “{score.output}”" if score.output else "its output"
        if failure := score.failure:
            place = where("", failure.module, failure.source)
            return f"{place} raises “{failure.message}”"
        if score.non_finite:
            return f"its output has {counted(score.non_finite, 'infinite or NaN value')}"
        if math.isinf(score.error):
            if self.fp32_output.is_zero:
                return f"{output} is all zeros in fp32, and here it is not"
            return f"{output} has another shape than in fp32, or is zero only there"
        if not score.error:
            return f"{output} is the same as in fp32"
        return f"{output} is {percent(score.error)} from fp32's"

    def _nan_in_fp32(self) -> str:
        origin = self.fp32_output.first_nan
        return f" The first NaN comes from {where(*origin)}." if origin else ""

    def _figure(self) -> Table:
        layers = self.layers
        rows = [
            (
                layer.name or "(the model's own forward)",
                about(layer.largest),
                about(layer.smallest),
                error_in_words(layer.error),
            )
            for layer in layers
        ]
        blamed = self.cause.operation if self.cause else None
        marked = [row for row, layer in enumerate(layers) if blamed in layer.operations]
        return Table(("Layer", "Largest", "Smallest", "Error so far"), rows, marked)
