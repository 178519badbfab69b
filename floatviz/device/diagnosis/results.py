"""The answers about a whole model, and their findings. Like the records, they need no torch."""

import math
from collections.abc import Iterator, Sequence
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
    family_of,
    layers_of,
)
from floatviz.exact.formats import Format
from floatviz.exact.printing import about, percent
from floatviz.exact.results import Result, Table
from floatviz.exact.words import counted, listed, size

_MOST_NAMED = 3
_SIMULATED_PRODUCTS = "16-bit matrix products were done in fp32 and rounded once"
_SIMULATED_WEIGHTS = "the weights were stored and read back, and the arithmetic was fp32"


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
        how = _SIMULATED_PRODUCTS if self.precision.is_native else _SIMULATED_WEIGHTS
        return f"Simulated on {self.device}: {how}."

    def _sentences(self) -> Iterator[str]:
        is_faulty = self.verdict != "fine" and self.precision.is_native
        yield f"In {self.precision}, this model is {self.verdict}: {self._outcome()}."
        if self.answers and not self.score.non_finite:
            yield _answers_in_words(self.answers)
        if self.cause:
            yield _cause_in_words(self.cause)
        elif is_faulty and not self.score.failure:
            yield "No single step was found that is enough to cause this."
        if nan := self.first_nan:
            yield f"The first NaN comes from {where(nan.name, nan.module, nan.source)}."
        if self.fix:
            yield _fix_in_words(self.fix)
        elif is_faulty:
            yield "No fix was found that keeps only a few modules in fp32."
        if self.harmless:
            yield _harmless_in_words(self.harmless, self.precision)
        if not self.precision.is_native:
            yield f"Its weights take {size(self.size)}, against {size(self.fp32_size)} in fp32."
        if self.worst_layers:
            yield f"Storing them moves these outputs most: {_worst_in_words(self.worst_layers)}."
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
                _error_in_words(layer.error),
            )
            for layer in layers
        ]
        blamed = self.cause.operation if self.cause else None
        marked = [row for row, layer in enumerate(layers) if blamed in layer.operations]
        return Table(("Layer", "Largest", "Smallest", "Error so far"), rows, marked)


def where(operation: str, module: str, source: Source | None) -> str:
    """`add in blocks.2 (model.py:40)`."""
    place = _named(module)
    named = f"{operation} in {place}" if operation else place
    return f"{named} ({source})" if source else named


def _named(module: str) -> str:
    """A bare number, as nn.Sequential gives, would read as a count."""
    if not module:
        return "the model's own forward"
    return f"module {module}" if module[0].isdigit() else module


def past(value: float, format: Format) -> str:
    """`94032 is past 65504`."""
    limit = -format.largest if value < 0 else format.largest
    return f"{about(round(value), 6)} is past {about(limit, 6)}"


def _cause_in_words(cause: Cause) -> str:
    fault = "rounding" if cause.kind == "rounding" else f"an {cause.kind}"
    if cause.operation is None and cause.source is None:
        place = f"the {cause.op} of {_named(cause.module)}" if cause.module else f"the {cause.op}"
    else:
        place = where(cause.op, cause.module, cause.source)
    opening = "The cause is" if cause.is_enough else "Part of the cause is"
    return f"{opening} {fault} at {place}: {cause.numbers}."


def _fix_in_words(fix: Fix) -> str:
    if fix.modules:
        change = f"Keeping {_modules_in_words(fix.modules)} in fp32"
    else:
        change = f"Rounding each layer's inputs to {fix.precision}"
    sentence = f"{change} brings the error to {percent(fix.error)}"
    if answers := fix.score.answers:
        changed = counted(answers.changed, "top token") if answers.changed else "no top token"
        sentence += f", with {changed} changed and a KL divergence of {about(answers.kl, 2)}"
    return f"{sentence}."


def _modules_in_words(modules: Sequence[str]) -> str:
    families: dict[str, list[str]] = {}
    for module in modules:
        families.setdefault(family_of(module), []).append(module)
    return _first_few([_family_in_words(members) for members in families.values()])


def _family_in_words(members: Sequence[str]) -> str:
    """`3 modules named blocks.*.mlp`."""
    if len(members) == 1:
        return _named(members[0])
    columns = zip(*(member.split(".") for member in members), strict=True)
    pattern = ".".join(column[0] if len(set(column)) == 1 else "*" for column in columns)
    return f"{len(members)} modules named {pattern}"


def _first_few(names: Sequence[str]) -> str:
    if len(names) <= _MOST_NAMED + 1:
        return listed(names)
    return listed([*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} more"])


def _harmless_in_words(harmless: Sequence[Operation], precision: Precision) -> str:
    first = harmless[0]
    place = where(first.name, first.module, first.source)
    if first.largest > precision.format.largest:  # and not only a step inside the kernel
        place += f", where {past(first.largest, precision.format)}"
    if len(harmless) == 1:
        return f"One overflow is harmless, at {place}."
    return f"{len(harmless)} overflows are harmless. The first is at {place}."


def _answers_in_words(answers: Answers) -> str:
    kept, positions = answers.positions - answers.changed, counted(answers.positions, "position")
    sentence = (
        f"Its top token is fp32's at {kept:,} of {positions}, with a KL divergence of "
        f"{about(answers.kl, 2)}"
    )
    if answers.perplexity is not None and answers.fp32_perplexity is not None:
        perplexities = about(answers.perplexity, 4), about(answers.fp32_perplexity, 4)
        sentence += " and a perplexity of {} against {}".format(*perplexities)
    return f"{sentence}."


def _worst_in_words(layers: Sequence[LayerError]) -> str:
    worst = layers[:_MOST_NAMED]
    return listed(
        f"{_named(name) if name else 'the model'} ({_error_in_words(error)})"
        for name, error in worst
    )


def _error_in_words(error: float | None) -> str:
    if error is None:
        return ""
    return percent(error) if math.isfinite(error) else "not finite"


class Row(NamedTuple):
    """A model in one precision. The last three properties are None unless it predicts tokens."""

    precision: Precision
    size: int  # of the weights, in bytes
    score: Score
    verdict: Verdict
    worst_layers: tuple[LayerError, ...]  # worst first
    simulated: bool

    @property
    def name(self) -> str:
        return str(self.precision)

    @property
    def error(self) -> float:
        return self.score.error

    @property
    def agreement(self) -> float | None:
        return self.score.answers.agreement if self.score.answers else None

    @property
    def kl(self) -> float | None:
        return self.score.answers.kl if self.score.answers else None

    @property
    def perplexity(self) -> float | None:
        return self.score.answers.perplexity if self.score.answers else None


class Comparison(Result):
    """One model in several precisions. It is a sequence of rows, and prints as their table."""

    rows: tuple[Row, ...]
    fp32_size: int
    device: str

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Row:
        return self.rows[index]

    @property
    def finding(self) -> str:
        return f"{self.summary} {self.method}"

    @property
    def summary(self) -> str:
        if best := self._smallest_fine:
            return (
                f"The smallest of these that is fine is {best.name}: {size(best.size)} against "
                f"{size(self.fp32_size)} in fp32, with an error of {percent(best.error)}."
            )
        closest = min(self.rows, key=lambda row: row.error)
        if math.isinf(closest.error):
            return "None of these gives an output that can be compared with fp32's."
        return (
            f"None of these is fine. The closest to fp32 is {closest.name}, with an error of "
            f"{percent(closest.error)}."
        )

    @property
    def method(self) -> str:
        simulated = [row.precision for row in self.rows if row.simulated]
        ways = []
        if any(precision.is_native for precision in simulated):
            ways.append(_SIMULATED_PRODUCTS)
        if not all(precision.is_native for precision in simulated):
            ways.append(f"for a scheme, {_SIMULATED_WEIGHTS}")
        return (
            f"Simulated on {self.device}: {'; '.join(ways)}."
            if ways
            else f"Measured on {self.device}."
        )

    @property
    def _smallest_fine(self) -> Row | None:
        fine = (row for row in self.rows if row.verdict == "fine")
        return min(fine, key=lambda row: (row.size, row.error), default=None)

    def _figure(self) -> Table:
        has_answers = any(row.score.answers for row in self.rows)
        head = ["Precision", "Size", "Verdict", "Error"]
        if has_answers:
            head += ["Same top token", "KL", "Perplexity"]
        rows = []
        for row in self.rows:
            cells = [row.name, size(row.size), row.verdict, _error_in_words(row.error)]
            if has_answers:
                cells.append(_error_in_words(row.agreement))
                cells.append("" if row.kl is None else about(row.kl, 2))
                cells.append("" if row.perplexity is None else about(row.perplexity, 4))
            rows.append([*cells, _worst_in_words(row.worst_layers[:1]) if row.worst_layers else ""])
        marked = [index for index, row in enumerate(self.rows) if row is self._smallest_fine]
        return Table([*head, "Suffers most"], rows, marked)

    def __repr__(self) -> str:
        table = self._figure()
        lines = [list(map(str, cells)) for cells in (table.head, *table.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = ("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in lines)
        return "\n".join([self.finding, *aligned])


class Difference(NamedTuple):
    """The first operation that gives one input another result in a batch than alone."""

    module: str
    op: str
    source: Source | None
    changed: int
    values: int
    alone: float  # the value that moves furthest
    in_batch: float


class BatchComparison(Result):
    """One row of a batch, run alone and among the others."""

    precision: Precision
    row: int
    batch_size: int
    error: float  # of its output in the batch, relative to its output alone
    changed: int  # values of its output
    values: int
    first_difference: Difference | None
    device: str

    @property
    def finding(self) -> str:
        opening = f"In {self.precision}, row {self.row:,} gives"
        batch = f"in this batch of {self.batch_size:,}"
        if self.changed:
            sentences = [
                f"{opening} another output {batch} than alone: the two differ in {self.changed:,} "
                f"of {counted(self.values, 'value')}, and the error between them is "
                f"{_error_in_words(self.error)}."
            ]
        else:
            sentences = [f"{opening} exactly the same output alone and {batch}."]
        if first := self.first_difference:
            sentences.append(
                f"The first operation to differ is {where(first.op, first.module, first.source)}, "
                f"in {first.changed:,} of {counted(first.values, 'value')}: one is "
                f"{about(first.alone, 9)} alone and {about(first.in_batch, 9)} in the batch."
            )
        stored = "" if self.precision.is_native else f", where {_SIMULATED_WEIGHTS}"
        return " ".join([*sentences, f"Measured on {self.device}{stored}."])
